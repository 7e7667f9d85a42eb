/* One pass through the probes, on fresh fixtures. */
#pragma once

#include "launcher/doctor/host.h"
#include "launcher/doctor/probe.h"

enum round_kind {
    ROUND_UNCONFINED,
    ROUND_LANDLOCK, /* under a run's ruleset, with no monitor */
    ROUND_CONFINED, /* through `enclos run` */
    ROUND_COUNT
};

struct attempt {
    bool made, reached;
    int fixture_error;
    struct reply reply;
    char *target; /* as the log would name it */
};

/* A probe, and all that was seen of it. */
struct trial {
    const struct probe *probe;
    const char *obstacle; /* why this host cannot try it, or NULL */
    struct attempt in[ROUND_COUNT];
    uint64_t record; /* the number of its record in the sealed log, or 0 */
};

/* In the order of probe_at(). */
typedef VEC(struct trial) trials;

/* Later rounds leave out what failed unconfined. Returns NULL, or what went wrong, to be freed. */
MUST_CHECK char *round_play(enum round_kind kind, const struct host_facts *host, trials *all);
