subdir('sockets')
ported_sources += files(
  'actor.c', 'editors.c', 'object.c', 'observe.c', 'task_memory.c', 'walk.c',
  'belongings.c', 'calls.c', 'catalog.c', 'code.c', 'exec_stop.c', 'familiar.c', 'filter.c',
  'handover.c', 'image.c', 'interpreter.c', 'judge_debug.c', 'judge_device.c', 'judge_exec.c',
  'judge_ipc.c', 'judge_load.c', 'judge_metadata.c', 'judge_open.c', 'judge_process.c',
  'judge_question.c', 'judge_tree.c', 'maps.c', 'notify.c', 'operand.c', 'plain_read.c', 'reap.c',
  'recorder.c', 'remainder.c', 'repair.c', 'request.c', 'resolve.c', 'serve.c', 'task.c', 'trace.c',
)
if is_ported
  ported_sources += files('arch_@0@.c'.format(host_machine.cpu_family()))
endif
