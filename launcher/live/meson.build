ported_sources += files('control.c', 'desktop.c', 'tell.c')
