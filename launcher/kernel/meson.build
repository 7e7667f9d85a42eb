portable_sources += files('seccomp.c', 'yama.c')
