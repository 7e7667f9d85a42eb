launcher_needs = [audit, landlock, dependency('libseccomp'), dependency('threads')]
launcher_lib = static_library(
  'launcher',
  'gitconfig.c', 'identity.c', 'keyfile.c', 'places.c',
  'policy/decide.c', 'policy/environment.c', 'policy/overlap.c', 'policy/policy.c',
  'policy/rules.c',
  'pin/hash.c', 'pin/manifest.c', 'pin/pins.c', 'pin/rehash.c', 'pin/scan.c', 'pin/stamp.c',
  'pin/store.c',
  'monitor/arch_@0@.c'.format(host_machine.cpu_family()),
  'monitor/calls.c', 'monitor/catalog.c', 'monitor/code.c', 'monitor/exec_stop.c',
  'monitor/filter.c', 'monitor/handover.c', 'monitor/image.c', 'monitor/interpreter.c',
  'monitor/judge_debug.c', 'monitor/judge_exec.c', 'monitor/judge_load.c',
  'monitor/judge_metadata.c', 'monitor/judge_network.c', 'monitor/judge_open.c',
  'monitor/judge_process.c', 'monitor/judge_tree.c', 'monitor/maps.c', 'monitor/notify.c',
  'monitor/operand.c', 'monitor/reap.c', 'monitor/recorder.c', 'monitor/remainder.c',
  'monitor/repair.c', 'monitor/request.c', 'monitor/resolve.c', 'monitor/task.c', 'monitor/trace.c',
  'run/confine.c', 'run/finish.c', 'run/front.c', 'run/header.c', 'run/job.c', 'run/logcopy.c',
  'run/plan.c', 'run/private.c', 'run/supervise.c',
  'commands/commands.c', 'commands/key.c', 'commands/logs.c', 'commands/pin.c', 'commands/run.c',
  dependencies: launcher_needs,
)
launcher = declare_dependency(link_with: launcher_lib, dependencies: launcher_needs)

executable('enclos', 'main.c', dependencies: launcher, install: true)
