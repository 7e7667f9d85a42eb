portable_sources += files('command.c', 'config.c', 'layout.c', 'roles.c', 'settings.c')
