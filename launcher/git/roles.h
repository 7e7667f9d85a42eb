/*
 * What a program's changes to files mean. Most of git's commands only put existing work into the
 * work tree, which anyone may have written.
 */
#pragma once

#include "common/span.h"

enum {
    ROLE_WRITES = 1 << 0,       /* its changes are edits */
    ROLE_RESOLVES = 1 << 1,     /* they are edits where the file has a conflict */
    ROLE_UNTRACKS = 1 << 2,     /* it removes entries from the index */
    ROLE_STAGES_MODES = 1 << 3, /* it changes modes there */
    ROLE_APPLIES = 1 << 4,      /* a patch, which may be work that git has set aside */
    ROLE_IS_GIT = 1 << 5,
};

/* Each argument ends in a NUL. `starter` is the role of the program that makes the exec. */
unsigned role_of(const char *program, struct span argv, unsigned starter);
