/* What the user asks for, as it was typed in files and flags. rules.h resolves it. */
#pragma once

#include "audit/event.h"

#define ORIGIN_FLAG "command line"
#define MAX_SETTINGS 2000
#define MAX_VALUE_SIZE (32 * KIB)

static inline bool is_default(const char *origin)
{
    return strcmp(origin, ORIGIN_DEFAULT) == 0;
}

enum key {
    KEY_PIN,
    KEY_READ,
    KEY_WRITE,
    KEY_PROTECT,
    KEY_NET,
    KEY_SOCKETS,
    KEY_ENV,
    KEY_SECRETS,
    KEY_PROFILES,
    KEY_TOOLS,
    KEY_STATE,
    KEY_LOGIN,
    KEY_SEED,
    KEY_WITH,
    KEY_WITHOUT,
    KEY_BUILD,
    KEY_DEBUG,
    KEY_BARE,
    KEY_OPTIONAL,
    KEY_SIGNING_KEY,
    KEY_COUNT
};

struct key_info {
    const char *name;
    const char *flag;      /* NULL if only files can have it */
    Enclog__Access access; /* if its values are paths */
    bool is_switch;
    /* What is wrong with a value, to be freed; or NULL. */
    char *(*check)(const char *value);
};

extern const struct key_info keys[KEY_COUNT];

/* The parts of the defaults, which `with` and `without` name. */
enum part {
    PART_PROGRAMS,
    PART_ETC,
    PART_PROC,
    PART_SYS,
    PART_DEVICES,
    PART_WORKSPACE,
    PART_HOME,
    PART_TMPDIR,
    PART_VARIABLES,
    PART_GIT,
    PART_COUNT
};

extern const char *const part_names[PART_COUNT];

struct setting {
    enum key key;
    bool off;            /* a switch that is set to false */
    const char *value;   /* a path is absolute once the sources are gathered */
    const char *root;    /* in hex, if a pin's content is fixed */
    const char *origin;  /* for the log: "default", "command line" or "FILE:LINE" */
    const char *title;   /* for messages: "--read docs", "FILE:LINE: read docs" */
    const char *text;    /* of a seed */
    const char *profile; /* that it comes from, or NULL */
    bool optional;       /* it is passed over if this machine lacks what it names */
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
/* The last word on a switch, if that turns it on; otherwise NULL. */
const struct setting *policy_switch(const struct policy *policy, enum key key);
/* The key that signs: the last one named, or NULL for the generated one. */
const struct setting *policy_signing_key(const struct policy *policy);
bool policy_has(const struct policy *policy, enum part part);
/* Whether runs could do more without it. */
bool policy_restricts(const struct policy *policy);

/* Adds the system's directories, as far as the policy has those parts. */
void policy_add_system(struct policy *policy);
