/* The patterns of `hide`: fnmatch(3) for each name, and "**" for any number of directories. */
#pragma once

#include "common/buf.h"

#define MAX_PATTERN_NAMES 60

struct path_pattern {
    char *base;    /* a plain path: the names before the first one with a wildcard */
    strings names; /* the rest */
};

enum match {
    MATCH_NONE,
    MATCH_BELOW,      /* something below the path could match */
    MATCH_ON_THE_WAY, /* the same, and the pattern spells the path out, without "**" */
    MATCH_WHOLE,      /* the path matches, or a directory above it does */
};

/* What is wrong with a pattern as it was typed, to be freed; or NULL. */
char *path_pattern_problem(const char *typed);
/*
 * Makes it absolute. A bare name stands for any depth in the workspace, and another relative
 * pattern starts at the base. To be freed.
 */
char *path_pattern_locate(const char *typed, const char *base, const char *workspace,
                          const char *home);
/* Appends a pattern that matches this path and no other. */
void path_pattern_quote(struct buf *out, const char *path);

/* Takes an absolute pattern. */
struct path_pattern path_pattern_parse(const char *text);
/* The reverse; to be freed. */
char *path_pattern_text(const struct path_pattern *pattern);
void path_pattern_free(struct path_pattern *pattern);

/* The path and the pattern's base are canonical. */
enum match path_pattern_match(const struct path_pattern *pattern, struct span path);
