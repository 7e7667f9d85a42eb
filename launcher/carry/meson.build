portable_sources += files('caches.c', 'carry.c', 'certificates.c', 'mirrors.c', 'overlay.c')
