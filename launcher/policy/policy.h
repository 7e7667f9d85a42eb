/* What the user asks for, as it was typed in files and flags. rules.h resolves it. */
#pragma once

#include "audit/summary/words.h"
#include "launcher/policy/schema.h"

#define ORIGIN_FLAG "command line"
#define MAX_SETTINGS 2000
#define MAX_VALUE_SIZE (32 * KIB)

static inline bool is_default(const char *origin)
{
    return strcmp(origin, ORIGIN_DEFAULT) == 0;
}

struct setting {
    enum key key;
    bool off;                        /* a switch that is set to false */
    const char *value;               /* a path is absolute once the sources are gathered */
    const char *root;                /* in hex, if a pin's content is fixed */
    const char *origin;              /* for the log: "default", "command line" or "FILE:LINE" */
    const char *title;               /* for messages: "--read docs", "FILE:LINE: read docs" */
    const char *profile;             /* that it comes from, or NULL */
    bool optional;                   /* skipped if this machine lacks what it names */
    const char *fields[FIELD_COUNT]; /* NULL if left out; spaces join a list */
};

/* An abstract socket's name, which is no path. */
static inline bool is_abstract(const char *socket)
{
    return socket[0] == '@';
}

/* The settings of all sources, in order. */
struct policy {
    VEC(struct setting) list;
    struct arena memory;
};

/* Copies the setting's text. */
void policy_add(struct policy *policy, struct setting setting);
void policy_append(struct policy *policy, const struct policy *more);
void policy_free(struct policy *policy);

/* The first setting of the key that has this value, or NULL. */
const struct setting *policy_find(const struct policy *policy, enum key key, struct span value);
/* The last setting of the key, unless that turns a switch off; otherwise NULL. */
const struct setting *policy_switch(const struct policy *policy, enum key key);
/* The key that signs: the last one named, or NULL for the generated one. */
const struct setting *policy_signing_key(const struct policy *policy);
/* An agent's profile is known by its state directory. */
bool policy_has_agent(const struct policy *policy);
bool policy_has(const struct policy *policy, enum part part);
/* Whether runs could do more without it. */
bool policy_restricts(const struct policy *policy);
