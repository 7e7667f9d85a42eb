portable_sources += files('channel.c', 'client.c', 'signer.c')
