portable_sources += files('identity.c', 'keyfile.c', 'signing.c', 'userkey.c')
