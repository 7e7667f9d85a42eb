landlock_lib = static_library('landlock', 'landlock.c', include_directories: top)
landlock = declare_dependency(link_with: landlock_lib, include_directories: top)
