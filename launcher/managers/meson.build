portable_sources += files('asdf.c', 'config.c', 'mise.c', 'shims.c', 'volta.c')
