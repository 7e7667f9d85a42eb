/* A slot's list of the entries that its run has made, by which they are cleared afterwards. */
#pragma once

#include "common/buf.h"

#define STAGED_PREFIX "staged-"

/* Filesystems reuse an inode's number at once, so its time of birth is part of this. */
struct identity {
    uint64_t inode, seconds, nanoseconds;
};

/* These two return 0 or negative errno. The file is named as for statx(2), and is not followed. */
MUST_CHECK int identify(int fd, const char *path, struct identity *identity);
/* Before the file gets the path's last name. Under any other, it is not cleared. */
MUST_CHECK int journal_add(int journal, struct identity identity, const char *path);

/*
 * Takes the listed entries out of the shared directory, and empties the journal. Unless it deletes
 * them, it keeps them in the slot for a day, and appends which they are and where.
 */
void journal_clear(int journal, const char *shared, const char *slot, bool deletes,
                   struct buf *message);
