/*
 * What a file held at one moment. Its id is that of its plain bytes. The bytes are kept aside, in a
 * file without a name, until it is known whether git would convert them; see filters.h.
 */
#pragma once

#include <sys/stat.h>

#include "common/git.h"
#include "common/table.h"

/* Or a quarter of the free space. Past that, a file that git converts is not credited. */
#define MAX_KEPT_SIZE (1024 * MIB)

struct content {
    struct version version; /* all zero if there was no file */
    bool is_known;          /* if not, nothing else here holds */
    bool is_final;          /* git gives it this id, whatever the attributes say */
    bool has_carriage_return, has_conflict_marker;
};

#define NO_FILE ((struct content){.is_known = true, .is_final = true})
#define UNKNOWN_CONTENT ((struct content){0})

struct extent {
    uint64_t offset, size;
};

/* Start with the first two fields, and `fd` at -1. */
struct content_store {
    const char *directory;
    size_t id_length;
    int fd;
    uint64_t size, limit;
    VEC(struct extent) extents;
    struct table numbers; /* of the extents, by id */
};

/* Of an open regular file. Bytes with the id in `committed` are git's own, and are not kept. */
struct content content_of_file(struct content_store *store, int fd, const struct stat *st,
                               const struct git_id *committed);
struct content content_of_link(const struct content_store *store, const char *target);
bool contents_equal(const struct content *a, const struct content *b);

/* Writes kept bytes to a file. Returns 0 or negative errno. */
MUST_CHECK int content_copy(const struct content_store *store, const struct git_id *id, int to);
