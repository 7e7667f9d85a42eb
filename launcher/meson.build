launcher_needs = [audit, landlock, dependency('libseccomp'), dependency('threads')]
launcher_lib = static_library(
  'launcher',
  'identity.c', 'keyfile.c', 'places.c', 'setup.c',
  'policy/approval.c', 'policy/decide.c', 'policy/environment.c', 'policy/overlap.c',
  'policy/parse.c', 'policy/policy.c', 'policy/procfs.c', 'policy/rules.c', 'policy/secrets.c',
  'policy/sources.c',
  'pin/hash.c', 'pin/manifest.c', 'pin/pins.c', 'pin/rehash.c', 'pin/scan.c', 'pin/stamp.c',
  'pin/store.c',
  'git/command.c', 'git/config.c', 'git/layout.c', 'git/settings.c',
  'protect/compare.c', 'protect/hooks.c', 'protect/protect.c', 'protect/repositories.c',
  'protect/search.c', 'protect/survey.c',
  'monitor/arch_@0@.c'.format(host_machine.cpu_family()),
  'monitor/belongings.c', 'monitor/calls.c', 'monitor/catalog.c', 'monitor/code.c',
  'monitor/exec_stop.c', 'monitor/filter.c', 'monitor/handover.c', 'monitor/image.c',
  'monitor/interpreter.c', 'monitor/judge_debug.c', 'monitor/judge_device.c',
  'monitor/judge_exec.c', 'monitor/judge_ipc.c', 'monitor/judge_load.c', 'monitor/judge_metadata.c',
  'monitor/judge_network.c', 'monitor/judge_open.c', 'monitor/judge_process.c',
  'monitor/judge_question.c', 'monitor/judge_tree.c', 'monitor/maps.c', 'monitor/notify.c',
  'monitor/operand.c', 'monitor/reap.c', 'monitor/recorder.c', 'monitor/remainder.c',
  'monitor/repair.c', 'monitor/request.c', 'monitor/resolve.c', 'monitor/serve.c', 'monitor/task.c',
  'monitor/trace.c',
  'run/confine.c', 'run/finish.c', 'run/front.c', 'run/header.c', 'run/job.c', 'run/logcopy.c',
  'run/plan.c', 'run/private.c', 'run/supervise.c',
  'commands/commands.c', 'commands/key.c', 'commands/logs.c', 'commands/options.c',
  'commands/pin.c', 'commands/policy.c', 'commands/run.c', 'commands/trust.c', 'commands/why.c',
  'commands/why_file.c',
  dependencies: launcher_needs,
)
launcher = declare_dependency(link_with: launcher_lib, dependencies: launcher_needs)

executable('enclos', 'main.c', dependencies: launcher, install: true)
