/* What a policy can say: its keys, their flags, and the values that each takes. */
#pragma once

#include "audit/event.h"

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
