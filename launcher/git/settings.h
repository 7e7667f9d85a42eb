/* The part of the user's own git settings that a run needs. Never credentials. */
#pragma once

#include "common/buf.h"
#include "launcher/state/places.h"

struct git_settings {
    char *email;        /* or NULL */
    struct buf config;  /* in git's syntax */
    struct buf ignores; /* the global ignore patterns */
    /* The rest is what holds in the workspace, from any scope. */
    char *committer; /* an e-mail address, or NULL */
    bool signs_commits, signs_tags;
    /* What the run's git finds by itself: the system's and the repository's settings. */
    bool run_signs, signs_with_ssh;
    bool is_config_frozen; /* set later: the run cannot change any key of the repository */
    char *signing_key;     /* or NULL */
    strings includes;      /* that the repository's settings name, and that apply */
    strings home_includes; /* the same for those that start with "~/" */
};

/* Warns, and leaves out what it cannot read. The workspace may be NULL. */
void git_settings_read(struct git_settings *settings, const struct places *places,
                       const char *workspace);

/* Appends an entry in git's syntax. The key has a section, and its subsection needs no escape. */
void git_config_add(struct buf *config, struct span key, struct span value);
