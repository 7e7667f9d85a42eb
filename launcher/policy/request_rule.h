/* The methods and paths that `requests` allows, and how a request's path is read. Pure. */
#pragma once

#include "common/buf.h"

enum path_reading {
    PATH_PLAIN,
    PATH_DOUBTFUL,  /* servers differ on where its names end, so no rule can be applied to it */
    PATH_AMBIGUOUS, /* some would read it as another path altogether */
};

/*
 * Appends the path of a request's target, without the query, in one spelling: only the bytes that
 * need it stay encoded.
 */
enum path_reading request_path_read(struct span target, struct buf *path);

/* A "%" that starts no escape stays. */
void add_percent_decoded(struct buf *out, struct span text);
void add_percent_encoded(struct buf *out, const char *text);

/* What is wrong with a rule such as "GET /repos", or NULL. */
const char *request_rule_problem(struct span rule);
/* The path is from request_path_read(). In a rule, "*" matches anything, slashes too. */
bool request_rule_allows(struct span rule, struct span method, const char *path);
