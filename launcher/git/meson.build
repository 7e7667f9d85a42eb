portable_sources += files(
  'base_terms.c', 'command.c', 'config.c', 'layout.c', 'roles.c', 'settings.c',
)
