/* What a run did to one file, in git's terms, and the record that says it. */
#pragma once

#include "audit/message.h"
#include "common/git.h"

#define MAX_MERGES 4 /* in one change */

struct merge {
    struct version common, other;
};

struct change {
    struct span path;
    struct span branch; /* empty for the working tree */
    struct version before, after;
    /* Differs from `before` if the run first committed the file, or went to another branch. */
    struct version start;
    const struct merge *merges;
    size_t merge_count;
    bool by_run;
};

/* An id as a log stores it. */
ProtobufCBinaryData id_field(const struct git_id *id, struct arena *memory);
MUST_CHECK bool id_from_field(ProtobufCBinaryData field, struct git_id *id);

/* Allocated in the arena. */
Enclog__Versions *versions_message(const struct change *change, struct arena *memory);
/* NULL if the text is not that of a change. The result points into it. */
const struct change *change_from_text(const Enclog__Text *text, bool by_run, struct arena *memory);
