audit_needs = [common, landlock, proto, dependency('libcrypto', static: static)]
audit_lib = static_library(
  'audit',
  'blob.c', 'change.c', 'decoder.c', 'digest.c', 'format.c', 'frames.c', 'ledger_entry.c',
  'libcrypto.c', 'lookalike.c', 'merkle.c', 'message.c', 'reader.c', 'ssh.c', 'sshcert.c',
  'sshkey.c', 'sshsig.c', 'sshtoken.c', 'verdict.c', 'writer.c',
  'summary/commands.c', 'summary/shell.c', 'range/content_hash.c',
  'summary/concern.c', 'summary/denials.c', 'summary/requests.c', 'summary/summary.c',
  'summary/traffic.c', 'summary/words.c',
  'range/authors.c', 'range/contents.c', 'range/cover.c', 'range/graph.c', 'range/inquiry.c',
  'range/moves.c', 'range/range.c', 'range/rename.c', 'range/replay.c', 'range/repository.c',
  'review/checks.c', 'review/krl.c', 'review/ledgers.c', 'review/omissions.c',
  'review/compliance.c', 'review/proposal.c', 'review/requirements.c', 'review/review.c',
  'review/revoked.c', 'review/sensitive.c', 'review/signers.c', 'review/targets.c',
  dependencies: audit_needs,
)
audit = declare_dependency(link_with: audit_lib, dependencies: audit_needs)
