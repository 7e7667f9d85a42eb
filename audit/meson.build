audit_needs = [common, proto, dependency('libcrypto', static: static)]
audit_lib = static_library(
  'audit',
  'change.c', 'concern.c', 'denials.c', 'digest.c', 'event.c', 'format.c', 'frames.c', 'host.c',
  'ledger.c', 'merkle.c', 'message.c', 'reader.c', 'ssh.c', 'sshkey.c', 'summary.c', 'traffic.c',
  'verdict.c', 'writer.c',
  'range/contents.c', 'range/cover.c', 'range/graph.c', 'range/range.c', 'range/replay.c',
  'range/repository.c',
  dependencies: audit_needs,
)
audit = declare_dependency(link_with: audit_lib, dependencies: audit_needs)
