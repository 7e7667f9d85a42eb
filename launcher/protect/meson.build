portable_sources += files(
  'compare.c', 'flagged.c', 'hooks.c', 'protect.c', 'repositories.c', 'search.c', 'survey.c',
)
