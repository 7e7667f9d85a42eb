/*
 * A stand-in for a work tree, in which git can hash earlier versions of files under their own
 * names. All else in it is a link to the real thing, since a filter may be a script of the
 * repository.
 */
#pragma once

#include "common/table.h"

struct mirror {
    const char *work_tree;
    char *path; /* no run and no filter can write there */
    struct table directories;
};

/* These two return 0 or a descriptor for writing, or negative errno. Close it in any case. */
MUST_CHECK int mirror_open(struct mirror *mirror, const char *work_tree);
MUST_CHECK int mirror_create(struct mirror *mirror, const char *name);
void mirror_close(struct mirror *mirror);
