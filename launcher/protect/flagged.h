/*
 * Files that agents, editors, shells and hook managers act on, whether or not git ignores them. A
 * run may change them, as an agent does to save its permissions, but never unseen.
 */
#pragma once

#include "launcher/protect/compare.h"

/* For a path whose last name is of such a kind. Notes all at or below it, and what its links lead
 * to. */
void survey_flagged(struct survey *survey, const char *path, const char *kind);

/* Reports what differs, nearest the top first: a package's own files must not push out the
 * project's. */
void compare_flagged(const struct survey *before, const struct survey *after, change_fn *on_change,
                     void *context);
