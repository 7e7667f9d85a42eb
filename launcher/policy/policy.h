/* What the user asks for, as it was typed. rules.h resolves it. */
#pragma once

#include "audit/event.h"

#define ORIGIN_FLAG "command line"

static inline bool is_default(const char *origin)
{
    return strcmp(origin, ORIGIN_DEFAULT) == 0;
}

struct grant {
    Enclog__Access access;
    const char *path;
    const char *origin;
};

struct policy {
    VEC(struct grant) grants;
    VEC(const char *) variables; /* NAME or NAME=VALUE */
    bool build, debug;
};

void policy_grant(struct policy *policy, Enclog__Access access, const char *path,
                  const char *origin);

/* The system's program directories. */
void policy_add_default_pins(struct policy *policy);
/* Those, and the rest of the system that every run may use. */
void policy_add_defaults(struct policy *policy);
