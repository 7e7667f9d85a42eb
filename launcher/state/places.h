/* Where Enclos keeps its files. A failure here ends the program. */
#pragma once

#include "common/span.h"

#define LOCK_SUFFIX ".lock"
#define LEASES "runs" /* in the state directory */
/* In the state directory. Each has an entry for a workspace, under its state_name(). */
#define PRIVATE_HOMES "homes"
#define PRIVATE_STATES "states"

struct places {
    char *home; /* the user's real one */
    char *config, *state, *logs, *pins, *approvals;
};

/* Only names the directories. */
void places_find(struct places *places);
/* Creates the directory if need be, and replaces its name with the canonical one. */
void place_create(char **directory);

bool belongs_to_enclos(const struct places *places, struct span canonical_path);

/* Its existence marks the workspace as one. Free these two. */
char *private_home_of(const struct places *places, const char *workspace);
/* The directory that an entry of `state` stands for. */
char *private_state_of(const struct places *places, const char *workspace, const char *variable);
/* The policy file that "enclos allow --save" writes. Free it. */
char *saved_policy_of(const struct places *places, const char *workspace);

/* The name under which the state directory keeps something about a path. Free it. */
char *state_name(const char *path);
/* Whether it is such a name or a random one, and so none that a person chose. */
bool is_generated_name(const char *name);
