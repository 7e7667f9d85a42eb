/* How package and version managers lay out what they install. */
#pragma once

/*
 * The directory that a program needs to be pinned, or NULL if the one that holds it will do. The
 * paths are canonical, and the result is to be freed.
 */
char *install_around(const char *program);

/* The virtual environment that a directory of programs belongs to, or NULL. */
char *virtual_environment_of(const char *directory);

/* The interpreter in a script's "#!" line: a path, or the name after env. NULL for other files. */
char *interpreter_named_by(const char *program);
