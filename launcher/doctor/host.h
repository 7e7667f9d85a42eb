/* What this host offers of what Enclos needs. Each feature is tried, not read from a version. */
#pragma once

#include <stdbool.h>

#include "common/alloc.h"
#include "landlock/landlock.h"

enum gravity {
    CHECK_OK,
    CHECK_WARNING, /* runs work, with less */
    CHECK_PROBLEM,
};

struct check {
    const char *name;
    enum gravity gravity;
    char *found;
    const char *remedy; /* NULL if it is fine, or if `found` says it */
};

struct host_facts {
    VEC(struct check) checks;
    struct landlock kernel;
    bool can_launch, has_sockets, has_tcp_diag;
};

void host_examine(struct host_facts *host);
/* Takes over `found`. */
void host_add(struct host_facts *host, const char *name, enum gravity gravity, char *found,
              const char *remedy);
bool host_has_problem(const struct host_facts *host);
