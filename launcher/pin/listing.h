/* A directory tree's entries in memory, on their way to a manifest. */
#pragma once

#include "common/arena.h"
#include "launcher/pin/stamp.h"

#define MAX_PIN_ENTRIES ((size_t)4000000)

struct entry {
    struct span path; /* relative; from a scan, followed by a NUL */
    struct stamp stamp;
    struct digest content;
    enum leaf_kind kind;
    bool unhashed;
    bool root_only; /* nobody else can change it, or a directory above it */
};

struct listing {
    const char *directory;
    VEC(struct entry) entries; /* sorted by path */
    struct arena names;
    const char *failed_at; /* after an error, the entry that caused it, or "" */
};

/* These return 0 or negative errno; -E2BIG past MAX_PIN_ENTRIES. */

/* Finds the entries. No symlink is followed, and regular files are left unhashed. */
MUST_CHECK int listing_scan(struct listing *listing, const char *directory);
/* Hashes the unhashed files on all processors. */
MUST_CHECK int listing_hash(struct listing *listing, bool show_progress);

void listing_free(struct listing *listing);
