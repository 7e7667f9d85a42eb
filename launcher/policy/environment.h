/* The variables that a run starts with, and the program that it starts. */
#pragma once

#include "launcher/policy/rules.h"
#include "launcher/policy/secrets.h"

/* Sets NAME=VALUE, replacing an earlier value. */
void environment_set(strings *environment, const char *name, const char *value);

/* The harmless variables, and a PATH of the user's pinned entries. */
void environment_add_defaults(strings *environment, const struct policy *policy,
                              const struct rules *rules);
/* What leads clients to the proxy on this port, and past it for the run's own servers. */
void environment_add_proxy(strings *environment, uint16_t port);
/* What `env` and `secrets` name. */
void environment_add_policy(strings *environment, const struct policy *policy,
                            struct secrets *secrets);

/* The path to execute for a command's name, or NULL if there is none. */
char *find_program(const strings *environment, const char *name);
