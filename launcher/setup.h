/* From the command line to the table of rules, the same for `run`, `policy` and `why`. */
#pragma once

#include "launcher/carry/carry.h"
#include "launcher/keys/identity.h"
#include "launcher/policy/tools.h"
#include "launcher/protect/protect.h"

struct setup {
    struct places places;
    char *workspace;
    struct policy policy;
    tool_list tools;
    struct toolchains carried;
    struct rules rules;
    struct user_key key;
    struct survey before;
};

/* These go in this order. A failure ends the program. */

/* Finds the workspace, and creates Enclos's own directories. */
struct sources setup_places(struct setup *setup);
/* All rules but those for the private HOME, TMPDIR and state directories. */
void setup_rules(struct setup *setup, const struct policy_options *options);
/* One of those. */
void setup_private(struct setup *setup, const char *path, const char *what);
void setup_guards(struct setup *setup);

/* All of the above, for a command that only asks. It makes no private home. */
void setup_for_questions(struct setup *setup, const struct policy_options *options);

/* Who would sign with these flags, for a command that starts no run. This needs no workspace. */
void setup_identity(struct identity *identity, const struct places *places,
                    const struct policy *flags);
