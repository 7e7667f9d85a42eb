/* require.yml: what a project asks of a run, beyond an authentic log. */
#pragma once

#include "audit/digest.h"
#include "audit/summary/words.h"
#include "common/arena.h"
#include "common/host.h"
#include "common/release.h"

#define MAX_REQUIRED_ENTRIES 1000 /* in each list */

typedef VEC(const char *) patterns;

/* What a run may have of one kind. */
struct allowance {
    bool is_given; /* otherwise it may have any */
    patterns list;
};

struct wanted_check {
    const char *command; /* as it was typed */
    struct span words;   /* each ends in a NUL */
};

/* All zero is what holds without a file. */
struct requirements {
    bool refuses_build, refuses_debug, allows_withheld, allows_protected_changes, needs_coverage;
    bool limits_hosts, limits_pins, needs_all_runs;
    patterns exempt, forbidden, excused;
    VEC(struct wanted_check) checks;
    struct allowance read, write, sockets, secrets;
    VEC(const struct guarantee *) guarantees;
    patterns warnings; /* about entries that cannot mean what they seem to */
    VEC(struct host_pattern) hosts;
    VEC(struct digest) roots;
    uint64_t min_abi;
    struct release min_version;
    struct digest source; /* of the file */
    struct arena memory;
};

/* Returns NULL, or a problem to be freed. */
MUST_CHECK char *requirements_parse(struct requirements *requirements, const char *name,
                                    struct span bytes);
void requirements_free(struct requirements *requirements);

/* A pattern names a path and all below it. As in git's pathspecs, * matches slashes too. */
bool path_matches(const char *pattern, const char *path);
bool is_exempt(const struct requirements *requirements, struct span path);
