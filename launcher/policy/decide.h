/* The policy's answers: functions of the rules, canonical paths and the run's own entries. */
#pragma once

#include <sys/stat.h>

#include "launcher/policy/rules.h"

struct action {
    Enclog__Deny__Op op;
    mode_t mode;     /* of the object, or of the one to be made */
    uint64_t rights; /* that it takes on the object; 0 if it makes, removes or moves a name */
    const char *path;
    const char *to; /* for rename and link */
};

struct decision {
    enum reason reason; /* NO_REASON if the action is allowed */
    int error;
};

/* What the rules and the guards say to the action. */
struct decision decide(const struct rules *rules, const struct action *action);

uint64_t rights_at(const struct rules *rules, struct span path);
bool is_pinned(const struct rules *rules, struct span path);
bool is_writable(const struct rules *rules, const char *path);
/* Whether the path takes a symbolic link that a run could have made, or could change. */
bool crosses_writable_link(const struct rules *rules, const char *path);
/* Whether an absolute name leads to the canonical path, by no such link. */
bool is_fixed_name_of(const struct rules *rules, const char *name, const char *path);

/* NO_REASON if the rules grant all the wanted rights at the path. */
enum reason refusal(const struct rules *rules, uint64_t wanted, struct span path);

/* Whether the run gets pseudo-terminals of its own from this device. */
bool makes_terminals(const struct rules *rules, const struct stat *device);

/* The guard at or above the path, or NULL. */
const struct guard *guard_over(const struct rules *rules, const char *path);
/* Whether the only guard over the path is that of a repository's own configuration. */
bool is_editable_config(const struct rules *rules, const char *path);
/* The guard that stands in the action's way, or NULL. */
const struct guard *guard_against(const struct rules *rules, const struct action *action);
