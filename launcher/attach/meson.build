portable_sources += files(
  'bases.c', 'candidates.c', 'choose.c', 'commit.c', 'credential.c', 'preview.c',
)
