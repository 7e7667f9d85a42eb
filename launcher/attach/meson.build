portable_sources += files(
  'attachment.c', 'bases.c', 'candidates.c', 'choose.c', 'commit.c', 'coverage.c', 'credential.c',
  'preview.c', 'useful.c',
)
