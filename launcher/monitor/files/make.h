/* What the judges share with make_open.c and make_tree.c, which make calls in the kernel's stead.
 */
#pragma once

#include <linux/openat2.h>

#include "launcher/monitor/calls/request.h"

/* A name in a directory. */
struct dir_entry {
    struct object directory;
    struct object object; /* what has the name now; it may be missing */
    char path[PATH_MAX];
    const char *name; /* the end of the path, with any slashes after it */
};

#define AUTO_ENTRY __attribute__((cleanup(entry_close)))
#define NO_ENTRY ((struct dir_entry){NO_OBJECT, .object = NO_OBJECT})

/* CONTINUE if it has found the directory. */
MUST_CHECK outcome entry_find(const struct request *request, struct path_search search,
                              struct dir_entry *entry);
void entry_close(struct dir_entry *entry);

struct path_search search_to_link(const struct request *request);
struct path_search search_to_open(const struct request *request, struct open_how how);
/* The flags, mode and restrictions of any kind of open. Returns 0 or negative errno. */
MUST_CHECK int read_open_how(const struct request *request, struct open_how *how);

/*
 * The quick way to make an open that only reads, of a path without links. CONTINUE leaves it to
 * make_open(). `renames` is the monitor's count from before the path was spelled out.
 */
outcome make_plain_read(const struct request *request, const char *path, unsigned renames);
