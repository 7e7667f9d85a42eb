/*
 * A repository's own configuration. git writes "config.lock" and renames it; the monitor checks
 * that file by key, and writes its own copy of what it checked.
 */
#pragma once

#include "launcher/monitor/calls/request.h"

/* The survey is the one from before the run, and must last. */
struct git_configs *git_configs_new(const struct survey *before);

/* CONTINUE unless the call renames such a lock file. */
MUST_CHECK outcome judge_git_config(const struct request *request, const struct object *from,
                                    const struct object *to);
/* For a rename whose source was not found. Another thread could make it before the kernel looks. */
MUST_CHECK outcome judge_missing_git_lock(const struct request *request);
/* Whether the call is the chmod by which `git init` finds out if the filesystem has modes. */
bool probes_git_config_mode(const struct request *request, const struct object *object);
