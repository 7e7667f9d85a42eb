/*
 * Keeps copies of the user's files in a directory that runs can write. A list outside their reach
 * has the stamps of each original and its copy, so an unchanged file costs two calls of stat, and
 * one that the user has removed can be told from one that a run has made.
 *
 * A run may have put anything there, or be doing so now. So no link there is followed, and a file
 * is replaced by its name, never written to.
 */
#pragma once

#include "common/table.h"
#include "launcher/agent/source.h"

#define MAX_COPIED_ENTRIES 100000
#define MAX_COPIED_FILE_MIB 64
#define MAX_COPIED_MIB 1024
#define MAX_COPIED_DEPTH 32

struct copies {
    int top;            /* the directory */
    const char *path;   /* of that */
    struct buf earlier; /* the list of the last launch, and of this one */
    struct buf current;
    struct table offsets; /* in the earlier list, by name */
    struct table seen;
    size_t entries;
    uint64_t size;
    bool has_failed;
};

/* Reads the list, which is the file of that name in the directory `lists`. */
void copies_begin(struct copies *copies, int lists, const char *list);
/* Copies a file or a tree. Returns whether any of it is executable. */
bool copies_add(struct copies *copies, const struct source *source, const char *name);
/* Keeps the file out of the trees, since the caller writes it. */
void copies_reserve(struct copies *copies, const char *name);
/* Removes the copies that were not added again, writes the list, and frees it all. */
void copies_end(struct copies *copies, int lists, const char *list);

/* Opens the directory that holds the name, making it if need be. */
int open_holder(int top, const char *name);
/* Renames what is in the way, since a conversation or a run's own notes may be in it. */
int set_aside(int directory, const char *name);
/* Makes the file have this content and mode, unless it has. */
MUST_CHECK int put_content(int directory, const char *name, struct span content, mode_t mode);
/* Reads a regular file, and follows no link at the end of the name. */
MUST_CHECK int read_own_file(int directory, const char *name, size_t limit, struct buf *out);
