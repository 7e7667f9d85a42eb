/* The part of the user's own git settings that a run needs. Never credentials. */
#pragma once

#include "common/buf.h"
#include "launcher/state/places.h"

struct git_settings {
    char *email;        /* or NULL */
    struct buf config;  /* in git's syntax */
    struct buf ignores; /* the global ignore patterns */
};

/* Warns, and leaves out what it cannot read. */
void git_settings_read(struct git_settings *settings, const struct places *places);

/* Appends an entry in git's syntax. The key has a section, and its subsection needs no escape. */
void git_config_add(struct buf *config, struct span key, struct span value);
