/*
 * What `hide` takes away. A file is hidden if its name matches a pattern, or if its inode has had
 * such a name since the launch. Thread-safe. All paths are canonical, and a NULL set hides nothing.
 */
#pragma once

#include <sys/stat.h>

#include "launcher/policy/path_pattern.h"
#include "launcher/policy/policy.h"

#define MAX_HIDE_PATTERNS 200
#define MAX_HIDDEN_FILES 100000
#define MAX_HIDE_SEARCH 2000000 /* entries, in each search */

struct hide_rule {
    struct path_pattern pattern;
    const char *text, *origin, *title;
    enum {
        HIDE_PATTERN,
        HIDE_TARGET,  /* of a hidden symbolic link */
        HIDE_WAYSIDE, /* a link on the way to either; what it leads to is not hidden */
    } kind;
};

typedef VEC(struct hide_rule) hide_rules;

struct hidden;

/* NULL if the policy hides nothing. Ends the program on failure. */
struct hidden *hidden_new(const struct policy *policy, const char *workspace);

const hide_rules *hidden_rules(const struct hidden *hidden);

/* These four return the rule that hides something, or NULL. */
const struct hide_rule *hidden_name(const struct hidden *hidden, const char *path);
/* For a file that is open under this name, and has this status. */
const struct hide_rule *hidden_file(struct hidden *hidden, const char *path, int fd,
                                    const struct stat *st);
/* For what the path names now, if anything. A last link is not followed. */
const struct hide_rule *hidden_entry(struct hidden *hidden, const char *path);
/* A link at this path would send a hidden name to a place that is not hidden. */
const struct hide_rule *hidden_behind(const struct hidden *hidden, const char *path);

/*
 * Whether a directory holds something that is hidden, or would be after this move. If it cannot be
 * searched, it does.
 */
bool hidden_moves_along(struct hidden *hidden, const char *from, const char *to);

/* Searches again, and the whole workspace for other names too. Fails at a limit. */
MUST_CHECK bool hidden_search(struct hidden *hidden);
/* Appends the paths at which hidden files and directories were found, but none below those. */
void hidden_paths(struct hidden *hidden, strings *paths);
