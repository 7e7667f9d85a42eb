ported_sources += files(
  'accounts.c', 'call.c', 'gate.c', 'judge_bind.c', 'judge_connect.c', 'judge_socket.c', 'keeper.c',
  'listeners.c', 'names.c', 'rehearsal.c', 'waiting.c',
)
