portable_sources += files(
  'attachment.c', 'bases.c', 'candidates.c', 'choose.c', 'commit.c', 'confine.c', 'coverage.c',
  'complete.c', 'forecast.c', 'preview.c', 'sign.c', 'useful.c',
)
