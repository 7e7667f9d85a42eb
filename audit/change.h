/* What a run did to one file, in git's terms, and the record that says it. */
#pragma once

#include "audit/format.h"
#include "audit/message.h"
#include "common/git.h"

#define MAX_MERGES 4 /* in one change */

struct merge {
    struct version common, other;
};

/* Content that came from another path. It is the runs' work only if it was that there. */
struct move {
    struct span source;
    struct version version;
};

struct change {
    struct span path;
    struct span branch; /* empty for the workspace, on the branch that the run began on */
    struct version before, after;
    /* What the run worked from. With a conflict, that is not `before` but one side of it. */
    struct version start;
    const struct merge *merges;
    size_t merge_count;
    const struct move *move; /* or NULL */
    bool by_run, by_git;
    bool is_inferred; /* format 1 compared snapshots, and did not see the writing */
};

/* An id as a log stores it. */
ProtobufCBinaryData id_field(const struct git_id *id, struct arena *memory);
MUST_CHECK bool id_from_field(ProtobufCBinaryData field, struct git_id *id);

/* It points into the change and the arena. */
Enclog__Text change_to_text(const struct change *change, struct arena *memory);
/* NULL if the text is not that of a change in this format. The result points into it. */
const struct change *change_from_record(const Enclog__Change *body, const Enclog__Text *text,
                                        uint32_t format, struct arena *memory);
/* A copy that needs nothing but the arena and the path. */
struct change change_keep(const struct change *change, struct span path, struct arena *memory);
