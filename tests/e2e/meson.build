executable('landlock-only', 'landlock_only.c', dependencies: launcher)
