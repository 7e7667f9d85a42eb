portable_sources += files('address.c', 'runs.c', 'witness.c')
