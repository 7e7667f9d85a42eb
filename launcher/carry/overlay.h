/*
 * A copy-on-write view of one of the user's package caches, without mounts. The private home has
 * symbolic links into the cache, which the run may only read. Before a call writes through one, it
 * is replaced: by a directory of further links, or by a copy of the file.
 *
 * The run can change all of this at any moment. So no link in the private home is followed, and
 * only the shared parts are read. Nothing here can fail: at worst the run's call is refused.
 */
#pragma once

#include "common/alloc.h"
#include "common/span.h"
#include "launcher/policy/hidden.h"

struct overlay {
    const char *name;      /* its directory, from the private home */
    char *source;          /* the user's, canonical; NULL if this run does not get it */
    strings parts;         /* what is shared of that, by relative paths */
    const char *whole;     /* NULL, or a pattern of directories in which the tool accepts no link */
    size_t most_links;     /* a directory with more entries starts empty when it is replaced */
    struct hidden *hidden; /* is never copied */
};

/* Makes the links, unless an earlier run has. */
void overlay_prepare(const struct overlay *overlay, const char *home);
/* Adds what the user's cache has gained, and removes links that this run could not follow. */
void overlay_refresh(const struct overlay *overlay, const char *home);
/* Whether the path is in such a directory. That is copied with all in it, even to be read. */
bool overlay_copies_whole(const struct overlay *overlay, const char *relative);
/* Replaces the links on the way to a path in the overlay, and the last one if `with_last`. */
void overlay_unshare(const struct overlay *overlay, const char *home, const char *relative,
                     bool with_last);
