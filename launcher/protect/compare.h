/* What differs between two surveys. */
#pragma once

#include "launcher/protect/survey.h"

struct protected_change {
    Enclog__Protected__How how;
    bool tracked;
    const char *path;
    struct span key;        /* in a configuration file; otherwise empty */
    const char *flagged_as; /* the kind, if it is only a flagged file; otherwise NULL */
};

typedef void change_fn(void *context, const struct protected_change *change);

/* Under a guard every difference matters. Elsewhere, only one that could make git execute. */
void compare_surveys(const struct survey *before, const struct survey *after, change_fn *on_change,
                     void *context);
