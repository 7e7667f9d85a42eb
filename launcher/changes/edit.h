/* A call of the run that changes a file, which the policy has allowed. */
#pragma once

#include "launcher/changes/history.h"

/* What a program's calls mean. git authors nothing, with few exceptions; see git/roles.h. */
struct editor {
    struct writer writer;
    unsigned role;
};

/* The result for a call that was not made after all, and is left to the kernel. */
#define EDIT_NOT_MADE (-1)

struct edit {
    enum {
        EDIT_OPEN,      /* for writing; with `flags` */
        EDIT_CREATE,    /* with `flags`, `mode` and `umask` */
        EDIT_INHERITED, /* the user's shell has opened it as a standard stream */
        EDIT_TRUNCATE,  /* to `length` */
        EDIT_SYMLINK,   /* whose target is `to` */
        EDIT_REMOVE,
        EDIT_MOVE, /* a file or a directory, to `to`; with renameat2's `flags` */
        EDIT_LINK, /* the file open as `fd`, to `to` */
        EDIT_MODE, /* made already: it has become `mode`, and was the other one of git's two */
        EDIT_INDEX /* git is about to make `path` the index of the work tree `to` */
    } kind;
    struct editor editor;
    const char *path, *to; /* canonical */
    const char *staged;    /* for a move: where the file is by now, if no longer at `path` */
    int flags, fd;
    mode_t mode, umask;
    off_t length;
    /*
     * Ends the call's wait. The result is EDIT_NOT_MADE or 0; for the first two kinds a descriptor
     * to pass on and close; for a truncation, 0 or negative errno. The edit is not used afterwards.
     */
    void (*answer)(struct edit *edit, int result);
};
