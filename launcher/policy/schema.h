/* What a policy can say: its keys, their flags, and the values that each takes. */
#pragma once

#include "audit/event.h"
#include "cli/keys.h"

/* A row of KEYS in cli/table.py. cli/model.py explains the columns. */
struct key_info {
    const char *name;
    const char *flag;      /* NULL if only files can have it */
    Enclog__Access access; /* if its values are paths */
    bool is_switch, is_list, is_expanded, restricts;
    const char *mapping_advice;
    /* What is wrong with a value, to be freed; or NULL. */
    char *(*check)(const char *value);
};

/* What an entry of `tokens`, `seed`, `settings` or `override` has beside its path. */
enum field {
    FIELD_TEXT,
    FIELD_FROM,
    FIELD_NAMES,
    FIELD_KEYS,
    FIELD_REFERENCE,
    FIELD_WHEN,
    FIELD_ACCESS,
    FIELD_REFRESH,
    FIELD_ID,
    FIELD_EXPIRES,
    FIELD_RENEWED,
    FIELD_HOSTS,
    FIELD_RENEW,
    FIELD_COUNT
};

/* An entry of `credentials` or `requests` is kept as NAME=ITEM. */
struct named_item {
    struct span name, item;
};

struct named_item named_item_of(const char *value);
/* What is wrong with the name of one host, to be freed; or NULL. */
char *check_exact_host(struct span text);

/* Whether it is a relative path without "." and "..". */
bool leads_down(struct span path);

extern const char *const field_names[FIELD_COUNT];
extern const struct key_info keys[KEY_COUNT];
extern const char *const part_names[PART_COUNT];
