portable_sources += files(
  'home_lock.c', 'lease.c', 'leftovers.c', 'places.c', 'prune.c', 'space.c', 'workspace.c',
)
