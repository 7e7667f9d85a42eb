portable_sources += files(
  'compare.c', 'hooks.c', 'protect.c', 'repositories.c', 'search.c', 'survey.c',
)
