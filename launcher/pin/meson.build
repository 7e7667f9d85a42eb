portable_sources += files(
  'hash.c', 'manifest.c', 'pins.c', 'rehash.c', 'scan.c', 'stamp.c', 'store.c',
)
