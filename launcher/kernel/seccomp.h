/* What the launcher's seccomp filters share. Functions return 0 or negative errno. */
#pragma once

#include <seccomp.h>

#include "common/buf.h"

/* Gives an action to the calls in a list of names, which spaces separate. */
MUST_CHECK int filter_add_named(scmp_filter_ctx filter, uint32_t action, const char *names);

/* Appends the filter's instructions. */
MUST_CHECK int filter_export(scmp_filter_ctx filter, struct buf *program);
/* Installs such instructions, and returns what seccomp(2) does. Async-signal-safe. */
MUST_CHECK int filter_enter(struct span program, unsigned flags);
