portable_sources += files('identity.c', 'keyfile.c', 'userkey.c')
