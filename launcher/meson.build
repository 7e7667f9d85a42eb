subdir('doctor')
subdir('profiles')
subdir('suggest')

launcher_needs = [
  audit, landlock, dependency('jansson'), dependency('libseccomp'), dependency('threads'),
]
launcher_lib = static_library(
  'launcher',
  'identity.c', 'keyfile.c', 'places.c', 'setup.c', 'syscalls.c', 'userkey.c', 'yama.c',
  'lease.c', 'leftovers.c', 'prune.c', 'tenancy.c', 'commands/prune.c',
  'policy/approval.c', 'policy/decide.c', 'policy/environment.c', 'policy/network.c',
  'policy/overlap.c', 'policy/parse.c', 'policy/policy.c', 'policy/procfs.c', 'policy/rules.c',
  'policy/secrets.c', 'policy/sources.c', 'policy/spell.c', 'policy/install.c',
  'policy/tools.c',
  'pin/hash.c', 'pin/manifest.c', 'pin/pins.c', 'pin/rehash.c', 'pin/scan.c', 'pin/stamp.c',
  'pin/store.c',
  'git/command.c', 'git/config.c', 'git/layout.c', 'git/settings.c',
  'changes/changes.c', 'changes/compare.c', 'changes/course.c', 'changes/dirty.c',
  'changes/jail.c', 'changes/refs.c', 'changes/snapshot.c', 'changes/written.c',
  'attach/bases.c', 'attach/candidates.c', 'attach/choose.c', 'attach/commit.c',
  'attach/credential.c', 'attach/preview.c',
  'protect/compare.c', 'protect/hooks.c', 'protect/protect.c', 'protect/repositories.c',
  'protect/search.c', 'protect/survey.c',
  'net/channel.c', 'net/confine.c', 'net/dial.c', 'net/hello.c', 'net/http.c', 'net/link.c',
  'net/proxy.c', 'net/relay.c', 'net/session.c', 'net/spawn.c', 'net/upstream.c',
  'commands/attach.c', 'commands/commands.c', 'commands/key.c', 'commands/logs.c',
  'commands/options.c', 'commands/pin.c', 'commands/policy.c', 'commands/redact.c',
  'commands/trust.c', 'commands/profiles.c', 'commands/suggest.c',
  profiles_sources, suggest_sources,
  dependencies: launcher_needs,
)

# What needs a port to the processor. Without one, the commands that rest on it refuse.
ported_sources = files(
  'monitor/belongings.c', 'monitor/calls.c', 'monitor/catalog.c', 'monitor/code.c',
  'monitor/exec_stop.c', 'monitor/filter.c', 'monitor/handover.c', 'monitor/image.c',
  'monitor/interpreter.c', 'monitor/judge_debug.c', 'monitor/judge_device.c',
  'monitor/judge_exec.c', 'monitor/judge_ipc.c', 'monitor/judge_load.c', 'monitor/judge_metadata.c',
  'monitor/judge_open.c', 'monitor/judge_process.c', 'monitor/judge_question.c',
  'monitor/judge_tree.c', 'monitor/maps.c', 'monitor/notify.c', 'monitor/operand.c',
  'monitor/reap.c', 'monitor/recorder.c', 'monitor/remainder.c', 'monitor/repair.c',
  'monitor/request.c', 'monitor/resolve.c', 'monitor/serve.c', 'monitor/task.c', 'monitor/trace.c',
  'monitor/familiar.c', 'monitor/plain_read.c',
  'monitor/sockets/accounts.c', 'monitor/sockets/call.c', 'monitor/sockets/gate.c',
  'monitor/sockets/judge_bind.c', 'monitor/sockets/judge_connect.c',
  'monitor/sockets/judge_socket.c', 'monitor/sockets/keeper.c', 'monitor/sockets/listeners.c',
  'monitor/sockets/names.c', 'monitor/sockets/waiting.c',
  'run/advice.c', 'run/confine.c', 'run/finish.c', 'run/front.c', 'run/header.c', 'run/job.c',
  'run/logcopy.c', 'run/plan.c', 'run/private.c', 'run/state.c', 'run/supervise.c',
  'commands/doctor.c', 'commands/run.c', 'commands/why.c', 'commands/why_address.c',
  'commands/why_file.c',
)
unported_sources = files('commands/unported.c')
is_ported = host_machine.cpu_family() == 'x86_64'
if is_ported
  ported_sources += files('monitor/arch_@0@.c'.format(host_machine.cpu_family())) + doctor_sources
else
  warning('enclos will refuse to run commands on @0@'.format(host_machine.cpu_family()))
endif
monitor_lib = static_library(
  'monitor', is_ported ? ported_sources : unported_sources, dependencies: launcher_needs,
)
launcher = declare_dependency(link_with: [monitor_lib, launcher_lib], dependencies: launcher_needs)

launcher_main = files('main.c')
executable('enclos', launcher_main, dependencies: launcher, install: true)
