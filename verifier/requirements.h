/* require.yml: what a project asks of a run, beyond an authentic log. */
#pragma once

#include "audit/digest.h"
#include "audit/host.h"
#include "common/arena.h"

#define MAX_REQUIRED_ENTRIES 1000 /* in each list */
#define VERSION_PARTS 3

struct release {
    uint64_t parts[VERSION_PARTS];
};

typedef VEC(const char *) patterns;

/* All zero is what holds without a file. */
struct requirements {
    bool refuses_build, refuses_debug, allows_withheld, allows_protected_changes, needs_coverage;
    bool limits_hosts, limits_pins;
    patterns exempt, forbidden;
    VEC(struct host_pattern) hosts;
    VEC(struct digest) roots;
    uint64_t min_abi;
    struct release min_version;
    struct arena memory;
};

/* Returns NULL, or a problem to be freed. */
MUST_CHECK char *requirements_parse(struct requirements *requirements, const char *name,
                                    struct span bytes);
void requirements_free(struct requirements *requirements);

/* Takes "1", "1.2" or "1.2.3" from the front of the text. */
MUST_CHECK bool release_take(struct span *text, struct release *release);

/* A pattern names a path and all below it. As in git's pathspecs, * matches slashes too. */
bool path_matches(const char *pattern, const char *path);
bool is_exempt(const struct requirements *requirements, struct span path);
