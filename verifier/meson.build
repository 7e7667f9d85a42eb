page_parts = []
foreach part : ['page.css', 'page.js']
  page_parts += custom_target(
    input: 'report' / part,
    output: part + '.c',
    command: [embed, part.underscorify(), '@INPUT@'],
    capture: true,
  )
endforeach

verifier_needs = [audit, landlock, dependency('jansson')]
verifier_lib = static_library(
  'verifier',
  'compliance.c', 'confine.c', 'inputs.c', 'proposal.c', 'request.c', 'requirements.c', 'review.c',
  'revoked.c', 'sensitive.c', 'signers.c',
  'report/activity.c', 'report/brief.c', 'report/brief_log.c', 'report/brief_range.c',
  'report/codequality.c', 'report/events.c', 'report/html.c', 'report/json.c',
  'report/json_range.c', 'report/junit.c', 'report/markdown.c', 'report/quote.c', 'report/report.c',
  'report/sarif.c', 'report/text.c', 'report/text_brief.c', 'report/text_code.c',
  'report/text_denials.c', 'report/text_list.c', 'report/text_traffic.c', 'report/values.c',
  page_parts,
  dependencies: verifier_needs,
)
verifier = declare_dependency(link_with: verifier_lib, dependencies: verifier_needs)

executable('auditverify', 'main.c', dependencies: verifier, install: true)
