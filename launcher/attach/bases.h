/* What a branch will be compared with, when nobody says. */
#pragma once

#include "audit/range/repository.h"

struct base {
    char *name;
    struct git_id tip, merge_base;
};

/* The branch that requests go to. Fails if there is none but the current one. */
MUST_CHECK bool find_main_base(struct repository *repository, const char *branch,
                               const struct git_id *head, struct base *base);

/* The nearest other branch that the head builds on, beyond the base: that of a stacked request. */
MUST_CHECK bool find_parent_base(struct repository *repository, const char *branch,
                                 const struct git_id *head, const struct base *main_base,
                                 struct base *parent);

/* Ends the program unless the name is that of a commit with history in common. */
struct base base_named(struct repository *repository, const char *name, const struct git_id *head);
