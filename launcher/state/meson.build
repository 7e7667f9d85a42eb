portable_sources += files(
  'lease.c', 'leftovers.c', 'places.c', 'prune.c', 'space.c', 'tenancy.c', 'workspace.c',
)
