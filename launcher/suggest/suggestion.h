/*
 * What `enclos suggest` works on. gather.h fills it from a log, choose.h turns each need into a
 * line or declines it, and print.h writes it out.
 */
#pragma once

#include "common/table.h"
#include "launcher/policy/policy.h"

#define MAX_NEEDS 100000 /* different ones in a log; the denials of the rest are only counted */
#define MAX_EXAMPLES 5   /* under one reason */

#define CREDENTIAL_REASON "it is a credential"
#define HOLDS_CREDENTIAL_REASON "its directory holds a credential"
#define GONE_REASON "it is gone or out of your reach, and a rule needs a path that exists"
#define UNSPELLABLE_REASON "its name is too long for a policy file, or not text"

/* A policy entry, and the denials that ask for it. */
struct need {
    const char *value;  /* empty for a switch */
    const char *denial; /* the first of them, in words */
    uint64_t count;
};

typedef VEC(struct need) needs;

/* Denials that get no line, all for one reason. */
struct declined {
    const char *reason;
    const char *examples[MAX_EXAMPLES];
    size_t shown;
    uint64_t unshown;
};

struct suggestion {
    const char *home;
    needs of[KEY_COUNT];
    VEC(struct declined) declined;
    strings credentials; /* the paths of those that the run asked for */
    uint64_t harmless, withheld;
    bool is_incomplete;

    struct table need_numbers, credential_numbers;
    struct arena memory;
};

/* These two copy the text that they keep. */
void suggestion_need(struct suggestion *suggestion, enum key key, struct need need);
void suggestion_decline(struct suggestion *suggestion, const char *reason, struct need need);

const char *suggestion_keep(struct suggestion *suggestion, const char *text);
void suggestion_free(struct suggestion *suggestion);

/* With "~" for the home, if it is below that. */
void add_short_path(struct buf *out, const struct suggestion *suggestion, struct span path);
