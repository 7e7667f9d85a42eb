portable_sources += files(
  'choose.c', 'gather.c', 'inspect.c', 'landmarks.c', 'merge.c', 'print.c', 'services.c',
  'suggestion.c', 'veto.c', 'zones.c',
)
