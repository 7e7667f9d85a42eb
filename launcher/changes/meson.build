portable_sources += files(
  'changes.c', 'compare.c', 'course.c', 'dirty.c', 'jail.c', 'refs.c', 'snapshot.c', 'written.c',
)
