portable_sources += files('lease.c', 'leftovers.c', 'places.c', 'prune.c', 'tenancy.c', 'workspace.c')
