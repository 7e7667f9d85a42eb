executable('landlock-only', 'landlock_only.c', dependencies: launcher)

# The linker takes this list of advisories before it looks in the library.
executable(
  'auditverify-advised',
  meson.project_source_root() / 'verifier/main.c',
  custom_target(
    input: 'advisories.yml',
    output: 'advisories.yml.c',
    command: [embed, 'advisories_yml', '@INPUT@'],
    capture: true,
  ),
  dependencies: verifier,
)

# enclos as other processors get it. It fails to link if a portable part needs the monitor.
executable(
  'enclos-unported', launcher_main, unported_sources,
  link_with: launcher_lib, dependencies: launcher_needs,
)
