/*
 * Which changes a run may make to a repository's configuration: those that execute nothing, and
 * leave the user's remotes and branches pushing where they did.
 */
#pragma once

#include "launcher/git/config_diff.h"
#include "launcher/reasons.h"

/*
 * Whose the entries of one file are. This outlasts their removal, or a run could redirect a push in
 * two steps.
 */
struct config_owners {
    struct table users;   /* by key: the digest of the user's last value, as an index */
    struct table names;   /* the remotes that the user defines, or that a branch of theirs names */
    struct table carried; /* the user's values of branch.*.pushRemote */
    struct table written; /* the entries that the run wrote */
    VEC(struct digest) values;
};

/* Takes each entry that the run did not write for the user's. */
void config_owners_learn(struct config_owners *owners, struct span listing);
/* After an allowed change was made. */
void config_owners_credit_run(struct config_owners *owners, const struct config_diff *diff);
void config_owners_free(struct config_owners *owners);

struct config_refusal {
    enum reason reason; /* NO_REASON if the change is allowed */
    struct span key;
};

struct config_refusal config_edit_refusal(const struct config_owners *owners,
                                          const struct config_diff *diff, const char *path);
/* The first key whose change sends a push of the user's elsewhere; empty if there is none. */
struct span config_edit_redirect(const struct config_owners *owners,
                                 const struct config_diff *diff);

/* Whether the entry gives a submodule that was deinitialised its work tree back. */
bool config_edit_connects_submodule(const struct config_diff *diff, struct git_entry entry,
                                    const char *path);
