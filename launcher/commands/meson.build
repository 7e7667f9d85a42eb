portable_sources += files(
  'attach.c', 'command_typos.c', 'commands.c', 'init.c', 'key.c', 'ledger.c',
  'logout.c', 'logs.c', 'options.c',
  'pin.c', 'policy.c', 'profiles.c', 'prune.c', 'redact.c', 'suggest.c', 'trust.c',
)
ported_sources += files(
  'allow.c', 'doctor.c', 'refusals.c', 'run.c', 'status.c', 'why.c', 'why_address.c', 'why_call.c',
  'why_file.c',
)
unported_sources = files('unported.c')
