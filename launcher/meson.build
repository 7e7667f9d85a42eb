# The monitor needs a port to each processor. Without one, the commands that rest on it refuse.
is_ported = host_machine.cpu_family() in ['x86_64', 'aarch64']
if not is_ported
  warning('enclos will refuse to run commands on @0@'.format(host_machine.cpu_family()))
endif

portable_sources = files('reasons.c', 'setup.c')
ported_sources = []
foreach part : [
  'agent', 'attach', 'carry', 'changes', 'commands', 'doctor', 'git', 'held', 'init', 'kernel',
  'keys', 'ledger', 'live', 'managers', 'monitor', 'net', 'pin', 'policy', 'profiles', 'protect',
  'run', 'signer', 'state', 'suggest',
]
  subdir(part)
endforeach

launcher_needs = [
  audit, cli['enclos'], landlock, dependency('jansson'), dependency('libseccomp'),
  dependency('libssl'), dependency('threads'),
]
launcher_lib = static_library(
  'launcher', portable_sources, profiles_sources, dependencies: launcher_needs,
)
monitor_lib = static_library(
  'monitor', is_ported ? ported_sources : unported_sources, dependencies: launcher_needs,
)
launcher = declare_dependency(link_with: [monitor_lib, launcher_lib], dependencies: launcher_needs)

launcher_main = files('main.c')
executable('enclos', launcher_main, dependencies: launcher, install: true)
