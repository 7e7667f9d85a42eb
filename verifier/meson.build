verifier_needs = [audit, landlock, dependency('jansson')]
verifier_lib = static_library(
  'verifier',
  'inputs.c', 'review.c', 'revoked.c', 'signers.c',
  'report/events.c', 'report/json.c', 'report/text.c',
  'report/text_code.c', 'report/text_denials.c', 'report/text_traffic.c', 'report/values.c',
  dependencies: verifier_needs,
)
verifier = declare_dependency(link_with: verifier_lib, dependencies: verifier_needs)

executable('auditverify', 'main.c', dependencies: verifier, install: true)
