/* What the launcher's seccomp filters share. Functions return 0 or negative errno. */
#pragma once

#include <seccomp.h>

#include "common/buf.h"

/* Gives an action to the calls in a list of names, which spaces separate. */
MUST_CHECK int filter_add_named(scmp_filter_ctx filter, uint32_t action, const char *names);

/* A call whose argument at that position, under the mask, has the value. */
struct limited_call {
    const char *name;
    unsigned argument;
    uint64_t mask, value;
};

MUST_CHECK int filter_allow_limited(scmp_filter_ctx filter, const struct limited_call *call);

/* Appends the filter's instructions. */
MUST_CHECK int filter_export(scmp_filter_ctx filter, struct buf *program);
/* Installs such instructions, and returns what seccomp(2) does. Async-signal-safe. */
MUST_CHECK int filter_enter(struct span program, unsigned flags);
/* The same for a helper program, which must not get the descriptors that the shell left open. */
MUST_CHECK int filter_enter_helper(struct span program);
