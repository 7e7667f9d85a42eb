portable_sources += files('question.c', 'seccomp.c', 'yama.c')
