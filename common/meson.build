common_needs = [sodium, dependency('yaml-0.1', static: static)]
common_lib = static_library(
  'common',
  'address.c', 'alloc.c', 'arena.c', 'buf.c', 'clock.c', 'colour.c', 'diag.c', 'dir.c', 'document.c',
  'escape.c', 'fdpass.c', 'file.c', 'flags.c', 'git.c', 'links.c', 'path.c', 'progress.c', 'release.c',
  'git_objects.c', 'host.c',
  'span.c', 'spelling.c', 'subprocess.c', 'table.c', 'text.c', 'thread.c',
  include_directories: top,
  dependencies: common_needs,
)
common = declare_dependency(
  link_with: common_lib, include_directories: top, dependencies: common_needs,
)
embed = find_program('embed.sh')
