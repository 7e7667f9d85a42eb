/* Which of git's settings execute nothing. A key that is not listed may execute. */
#pragma once

#include "launcher/git/config.h"

enum git_key_class {
    GIT_KEY_UNKNOWN,
    GIT_KEY_PERSONAL, /* it executes nothing, but only a person may set it */
    GIT_KEY_FREE,     /* a run may, unless that redirects a push; see config_edit.h */
};

enum git_key_class git_key_class(struct span key);
/* The same with this value, which can make it GIT_KEY_UNKNOWN. */
enum git_key_class git_entry_class(struct git_entry entry);

/* Appends the key for a record, without a subsection that could be a URL with a password. */
void git_add_key_name(struct buf *out, struct span key);
