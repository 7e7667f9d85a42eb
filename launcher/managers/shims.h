/*
 * A version manager's shim chooses a version by the current directory. It cannot work in a run,
 * which has another home, so the launcher makes that choice. A run may have written the files that
 * name the version, so the choice is only ever among the manager's own installs.
 */
#pragma once

#include "common/span.h"

/* All zero means that the manager passes the name on to the rest of PATH. */
struct choice {
    char *path;    /* of the program, below the manager's installs */
    char *problem; /* why there is none */
    bool is_unset; /* the problem is only that no version is asked for */
};

/* Whether the program is a shim; if so, makes the choice. `target` is its canonical path. */
bool shim_choose(const char *path, const char *target, struct choice *choice);

/* The directory of the installed version that holds a canonical path, or NULL. Free it. */
char *managed_install_around(const char *program);

bool is_program(const char *path);

/* For the managers' own files. Strings are the caller's to free. */

/* Whether it names one entry of a directory, and is safe to show. */
bool is_version_name(struct span name);

char *mise_installs(void);
struct choice mise_choose(const char *mise, const char *name);
char *asdf_installs(void);
/* Fails if the script is not asdf's: pyenv and rbenv have shims too. */
bool asdf_choose(const char *shim, struct choice *choice);
char *volta_installs(void);
struct choice volta_choose(const char *name);
