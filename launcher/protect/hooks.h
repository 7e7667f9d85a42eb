/* The files that make git execute something: hooks, configuration, and what that names. */
#pragma once

#include "launcher/protect/survey.h"

/* A look at one repository, or at the user's own configuration. */
struct visit {
    struct survey *survey;
    bool guarded; /* what is found gets a guard, unless git tracks it */
    /* As configuration names them: directories of hooks, and the words of command lines. */
    strings hook_places, scripts;
    struct buf destinations; /* if guarded: a listing of the remotes and branches */
    struct table seen;       /* configuration files, which can include each other */
};

#define AUTO_VISIT __attribute__((cleanup(visit_free)))
void visit_free(struct visit *visit);

/* Notes and guards the links on the way. Returns the canonical path, to be freed, or NULL. */
char *visit_path(struct visit *visit, const char *path);
/* The same, and guards the end too. */
char *visit_file(struct visit *visit, const char *path);
/* A configuration file and all that it includes, whatever the conditions. */
void visit_config(struct visit *visit, const char *path);
/*
 * Gives a repository's own configuration file the guard that lets a run change some keys. Comes
 * before visit_config(). Returns the canonical path if it is guarded so, to be freed, or NULL.
 */
char *visit_own_config(struct visit *visit, const char *path);
/* A hook, or a directory of them. */
void visit_hooks(struct visit *visit, const char *path);
/* A word of a command line that git runs in the directory `base`. */
void visit_script(struct visit *visit, const char *base, const char *word);
