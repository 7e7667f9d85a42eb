/* The user's side of an entry of `settings`: where its files are, and which links to follow. */
#pragma once

#include "launcher/setup.h"

struct source {
    const struct setup *setup;
    char *directory;   /* as the user's agent spells it */
    const char *place; /* the entry's path, which other entries may share */
    const char *to;    /* the directory of the copies */
};

/* Expands "~" and "${VARIABLE:-DEFAULT}" at the start. NULL unless that gives an absolute path. */
char *source_directory(const char *from, const char *home);
/* The names in the directory that match the patterns, which spaces separate. */
void source_list(const struct source *source, const char *words, strings *names);

/*
 * The canonical path, or NULL with a warning if it must not be copied. A link that a run could have
 * made is followed only to a place in `tree`, which is copied anyway and may be NULL.
 */
char *source_resolve(const struct source *source, const char *path, const char *tree);
/* Opens a canonical path with O_PATH. Fails if a link has been put in its way since. */
int source_open(const char *canonical);

/* Makes the text name the copies where it names the originals, as "~/.claude/hooks/x" does. */
void source_redirect(const struct source *source, struct buf *text);
