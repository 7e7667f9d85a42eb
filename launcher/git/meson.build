portable_sources += files('command.c', 'config.c', 'layout.c', 'settings.c')
