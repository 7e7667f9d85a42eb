portable_sources += files(
  'copy.c', 'formats.c', 'merge.c', 'scrub.c', 'servers.c', 'settings.c', 'source.c', 'toml.c',
  'update.c',
)
