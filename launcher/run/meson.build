ported_sources += files(
  'announce.c',
  'advice.c', 'agent_state.c', 'confine.c', 'descriptors.c', 'dropped_variables.c', 'finish.c',
  'front.c', 'git_outside.c', 'git_remotes.c', 'git_signing.c', 'guarantees.c', 'header.c',
  'hide_advice.c', 'job.c', 'logcopy.c', 'logins.c', 'own_program.c', 'plan.c', 'private.c',
  'summary.c', 'supervise.c',
)
