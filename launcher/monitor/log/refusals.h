/* What the run has been refused so far, for those who ask while it lasts. Thread-safe. */
#pragma once

#include "audit/summary/denials.h"
#include "launcher/policy/network.h"

#define MAX_REFUSALS_TOLD ((size_t)50)

/* Each but the first is told only what it has not been told before. */
enum audience {
    FOR_ANYONE,
    FOR_AGENT,
    FOR_HOOK,
    FOR_DESKTOP,
    AUDIENCE_COUNT
};

struct refusals *refusals_new(const Enclog__Header *header);

/* These two take what goes into the log, in its order. */
void refusals_note_file(struct refusals *refusals, const Enclog__File *file);
void refusals_note(struct refusals *refusals, const Enclog__Event *body, const Enclog__Text *text);

/* Appends what refusal_list_take() reads. The hosts are those that are listed by now. */
void refusals_tell(struct refusals *refusals, enum audience audience, const host_rules *hosts,
                   struct buf *words);

enum host_state {
    NO_HOST,
    HOST_CAN_BE_ALLOWED,
    HOST_ALLOWED_SINCE
};

/* One line of a report. It points into the words. */
struct refusal {
    const char *text; /* "read /path (3 times)" */
    const char *op, *target, *code, *reason;
    uint64_t count;
    enum concern concern;
    enum host_state host;
};

struct refusal_list {
    struct refusal *at;
    size_t len, capacity;
    uint64_t omitted, harmless;
};

void refusal_list_take(struct span *words, struct refusal_list *list);
