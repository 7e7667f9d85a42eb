/*
 * A workspace's policy comes with a clone, and a run can edit it, so it counts only as the user
 * approved it. Only the latest approval stands: a run must not bring back a laxer one.
 */
#pragma once

#include "launcher/policy/sources.h"

/* Adds the settings of the workspace's file. Ends the program unless it is as it was approved. */
void add_approved_policy(struct policy *policy, struct sources sources);

/* Reads the workspace's file as it now stands, and approves what it read. It may be missing. */
void policy_approve(struct policy *policy, struct sources sources);
/* Approves this text, whatever the file holds. */
void policy_approve_text(struct sources sources, struct span text);

enum approval_state {
    APPROVAL_NONE,
    APPROVAL_CURRENT,
    APPROVAL_OF_OTHER_TEXT,
};

enum approval_state policy_approval(struct sources sources, struct span text);
