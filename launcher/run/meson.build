ported_sources += files(
  'advice.c', 'agent_state.c', 'confine.c', 'finish.c', 'front.c', 'guarantees.c', 'header.c', 'job.c', 'logcopy.c',
  'descriptors.c', 'dropped_variables.c', 'git_outside.c', 'git_remotes.c', 'git_signing.c',
  'hide_advice.c', 'own_program.c', 'plan.c', 'private.c', 'summary.c', 'supervise.c',
)
