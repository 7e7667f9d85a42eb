/* The variables that a run starts with, and the program that it starts. */
#pragma once

#include "launcher/policy/rules.h"
#include "launcher/policy/secrets.h"
#include "launcher/policy/tools.h"

/* Holds the run's first PATH, for the private home's .profile. */
#define PATH_COPY "ENCLOS_PATH"

/* What a value of `env` can refer to. Each is NULL or 0 if the run has none. */
struct run_facts {
    const char *home, *temporary;
    uint16_t proxy_port;
};

/* Sets NAME=VALUE, replacing an earlier value. */
void environment_set(strings *environment, const char *name, const char *value);
/* The value, or NULL. */
const char *environment_get(const strings *environment, const char *name);

/* In GIT_CONFIG_PARAMETERS, which outranks a repository's settings in every version of git. */
void environment_add_git_setting(strings *environment, const char *key, const char *value);

/* The harmless variables, and a PATH of the user's pinned entries that leads to the tools. */
void environment_add_defaults(strings *environment, const struct policy *policy,
                              const struct rules *rules, const tool_list *tools);
/* Sets the proxy variables to this port, and exempts the run's own servers from the proxy. */
void environment_add_proxy(strings *environment, uint16_t port);
/* What `env` and `secrets` name, and then PATH_COPY if the run has a private home. */
void environment_add_policy(strings *environment, const struct policy *policy,
                            const struct run_facts *facts, struct secrets *secrets);
/* Applies only the `env` settings of PATH, which is enough for find_program(). */
void environment_add_policy_path(strings *environment, const struct policy *policy,
                                 const struct run_facts *facts);

/* The path to execute for a command's name, or NULL if there is none. */
char *find_program(const strings *environment, const char *name);

/* Whether its PATH has such a program. */
bool environment_finds(const strings *environment, const char *name);
void environment_extend_path(strings *environment, const char *directory);
