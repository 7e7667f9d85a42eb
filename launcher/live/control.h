/*
 * How `enclos status` and `allow` reach a live run: by a socket in its lease's directory, which no
 * run can be granted. The client sends a host to allow, or nothing, and gets words back.
 */
#pragma once

#include "launcher/monitor/log/refusals.h"
#include "launcher/monitor/monitor.h"

struct run_identity {
    const char *id, *workspace;
    struct span command; /* each argument followed by a NUL; secrets are masked */
};

/* In the monitor: serves them, and notifies the desktop. Returns 0 or negative errno. */
MUST_CHECK int control_start(struct monitor *monitor, struct run_identity identity);

struct live_run {
    char *lease;
    struct buf words; /* that the rest points into */
    struct run_identity identity;
    struct refusal_list refusals;
    VEC(const char *) grants;
};

typedef VEC(struct live_run) live_runs;

/* This user's, oldest first. Warns of any that does not answer. */
live_runs live_runs_find(const struct places *places);
/* Returns as proxies_grant() does. */
MUST_CHECK int live_run_allow(const struct live_run *run, const char *host);
