portable_sources += files(
  'base_terms.c', 'command.c', 'config.c', 'config_diff.c', 'config_edit.c', 'keys.c', 'layout.c',
  'roles.c', 'settings.c', 'unsigned.c', 'url.c',
)
