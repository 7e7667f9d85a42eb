/* What a branch will be compared with. */
#pragma once

#include "launcher/attach/attachment.h"

struct base {
    char *name; /* a revision; or words, which have a space */
    struct git_id tip, merge_base;
};

/* The branch that requests go to. Fails if there is none but the current one. */
MUST_CHECK bool find_main_base(const struct attachment *attachment, struct base *base);

/* The nearest other branch that the head builds on, beyond the base: that of a stacked request. */
MUST_CHECK bool find_parent_base(const struct attachment *attachment, const struct base *main_base,
                                 struct base *parent);

/* Ends the program unless the name is that of a commit with history in common. */
struct base base_named(const struct attachment *attachment, const char *name);

/* For work on the main branch itself: where the first run that is not attached began. */
struct base base_of_first_run(const struct attachment *attachment);
