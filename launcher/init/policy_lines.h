/* What `init` puts in the workspace's policy. A failure here ends the program. */
#pragma once

#include "launcher/init/file_edit.h"
#include "launcher/policy/sources.h"

struct policy_edit {
    struct file_edit *file;
    bool was_set_up;  /* by an earlier `init`, so it stays as it is */
    bool is_approved; /* as it will be, or else may be without the user's reading it */
};

struct policy_edit propose_policy(struct init_plan *plan, struct sources sources,
                                  const char *test_command);
