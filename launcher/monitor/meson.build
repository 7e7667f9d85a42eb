ported_sources += files(
  'calls/filter.c', 'calls/notify.c', 'calls/request.c', 'calls/table.c',
  'task/maps.c', 'task/resolve.c', 'task/task.c',
  'files/editors.c', 'files/emulate.c', 'files/judge_metadata.c', 'files/judge_open.c',
  'files/judge_git_config.c', 'files/judge_query.c', 'files/judge_tree.c', 'files/observe.c',
  'files/own_entries.c', 'files/owned_objects.c', 'files/packages.c', 'files/pnpm.c',
  'files/deputies.c', 'files/hidden_objects.c', 'files/make_open.c', 'files/make_tree.c',
  'files/secret_reads.c',
  'code/admit.c', 'code/code_cache.c', 'code/image.c', 'code/interpreter.c', 'code/judge_exec.c',
  'code/judge_load.c', 'code/operand.c',
  'processes/handover.c', 'processes/judge_debug.c', 'processes/judge_ipc.c',
  'processes/judge_process.c', 'processes/reap.c', 'processes/syscall_restart.c',
  'processes/judge_question.c', 'processes/signal_path.c', 'processes/trace.c',
  'sockets/blocking_connect.c', 'sockets/call.c', 'sockets/connect_probe.c',
  'sockets/connection_table.c', 'sockets/judge_bind.c', 'sockets/judge_connect.c',
  'sockets/judge_socket.c', 'sockets/listeners.c', 'sockets/names.c', 'sockets/proxy_listener.c',
  'sockets/proxies.c', 'sockets/proxy_supervisor.c',
  'sockets/aliases.c', 'sockets/name_server.c', 'sockets/resolver_files.c', 'sockets/udp.c',
  'log/catalog.c', 'log/recorder.c', 'log/refusals.c',
)
if is_ported
  ported_sources += files('task/arch_@0@.c'.format(host_machine.cpu_family()))
endif
