portable_sources += files(
  'home_lock.c', 'journal.c', 'lease.c', 'leftovers.c', 'places.c', 'prune.c', 'shared_dir.c', 'space.c', 'spares.c', 'workspace.c',
)
