/* Everything that is settled before a run's processes start. */
#pragma once

#include <signal.h>

#include "launcher/agent/servers.h"
#include "launcher/changes/changes.h"
#include "launcher/git/unsigned.h"
#include "launcher/held/gateways.h"
#include "launcher/pin/pins.h"
#include "launcher/policy/secrets.h"
#include "launcher/run/announce.h"
#include "launcher/run/descriptors.h"
#include "launcher/run/logcopy.h"
#include "launcher/run/logins.h"

struct run_options {
    struct policy_options policy;
    VEC(const char *) log_copies;
    descriptor_list descriptors; /* to be kept */
    bool quiet, is_unwitnessed;
    char **command;
};

/* What the command inherits from the user's shell, and the launcher changes for itself. */
struct inherited_signals {
    sigset_t mask;
    struct sigaction on_child;
};

struct plan {
    const struct run_options *options;
    struct landlock kernel;
    struct setup setup;
    char *home, *temporary;                /* the private ones; NULL if the policy goes without */
    struct proxy_listener *proxy_listener; /* NULL if no host is listed */
    struct pins pins;
    struct git_settings git;
    struct git_tips tips; /* if the user signs, and the run cannot */
    struct changes changes;
    login_list logins;
    server_list servers;
    gateway_list gateways;
    struct held held;
    char *missing_profiles; /* as options, for the project's toolchains; NULL if none is */
    strings environment;
    descriptor_list closed_descriptors; /* those that the caller may have meant for the command */
    struct secrets secrets;
    char *program; /* NULL if not found */
    char *id, *log_path;
    bool *has_log; /* shared by the monitor and the front; it stays set if the log is removed */
    struct announcement announcement;
    VEC(struct log_copy) log_copies;
    struct inherited_signals signals;
};

/* Ends the program if the run cannot have its guarantees. Returns with all signals blocked. */
void plan_run(struct plan *plan, const struct run_options *options);
