/* What a run gets of the user's package managers: their caches, mirrors and certificates. */
#pragma once

#include "audit/review/requirements.h"
#include "launcher/carry/overlay.h"
#include "launcher/managers/config.h"
#include "launcher/policy/rules.h"
#include "launcher/policy/sources.h"

/* Where pnpm keeps its store, from a home. */
#define PNPM_STORE ".local/share/pnpm/store"

/*
 * Settings that the run reads in a file of the private home. The monitor adds them, since runs with
 * different policies share that file. A variable would override the project's own settings.
 */
struct preset {
    const char *name; /* from the private home */
    char *text;
    bool can_repeat; /* the format lets the file's own lines follow, and override these */
};

struct toolchains {
    char *home; /* the private one, or NULL */
    VEC(struct overlay) overlays;
    VEC(struct preset) presets;
    char *pnpm_store;            /* the user's, if the policy names pnpm; it may be missing */
    config_entries certificates; /* paths from settings, by the variable that says the same */
    strings warnings;
};

/* Adds rules and variables to a gathered policy. Reads nothing for tools that it does not name. */
void carry_find(struct toolchains *carried, struct policy *policy, struct sources sources);
/* Prepares the private home. */
void carry_begin(struct toolchains *carried, char *home);

/* For the files of this directory. */

#define NPM_CLIENTS "npm npx pnpm yarn"

struct carrier {
    struct toolchains *carried;
    struct policy *policy;
    struct sources sources;
    config_entries npm; /* the user's settings, which several tools read */
    struct requirements *requirements;
};

/* The setting of `tools` that names one of these, which spaces separate; or NULL. */
const struct setting *named_tool(const struct policy *policy, const char *names);
/* Appends the entries of a file in the directory, unless a run could have written it. */
void read_settings(const struct carrier *carrier, config_entries *entries, const char *directory,
                   const char *name, enum dialect dialect);
/* Whether the project's require.yml accepts a run that has this rule. */
bool project_accepts(struct carrier *carrier, Enclog__Access access, const char *path);
/* Unless the policy names the variable itself. */
void carry_variable(struct carrier *carrier, const char *name, const char *value,
                    const char *origin);
void carry_warning(struct carrier *carrier, const char *format, ...) PRINTF_LIKE(2);

void carry_caches(struct carrier *carrier);
void carry_mirrors(struct carrier *carrier);
