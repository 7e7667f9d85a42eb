portable_sources += files(
  'changes.c', 'content.c', 'edits.c', 'filters.c', 'head.c', 'history.c', 'index_edits.c',
  'inspect.c', 'jail.c', 'marks.c', 'mirror.c', 'observer.c', 'open_files.c', 'records.c',
  'scope.c', 'snapshot.c', 'touches.c', 'work_tree.c',
)
