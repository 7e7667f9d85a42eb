/* The manifests in the state directory: one per pinned directory, replaced by rename. */
#pragma once

#include "launcher/pin/manifest.h"

enum pin_scope {
    PIN_EVERYTHING,
    /* Takes in only what nobody but root can have changed, as a package upgrade does. */
    PIN_ROOT_CHANGES,
};

struct pin_job {
    const char *store, *directory; /* canonical */
    enum pin_scope scope;
    bool show_progress;
};

bool pin_exists(const char *store, const char *directory);

/* These return 0 or negative errno. */

/* -ENOENT if the directory was never pinned, -EBADMSG if the manifest is damaged. */
MUST_CHECK int pin_load(const struct pin_job *job, struct manifest *manifest);
/* The same, but reads it all to be sure. */
MUST_CHECK int pin_load_intact(const struct pin_job *job, struct manifest *manifest);

/* These also say on standard error what went wrong. */

/* Lists the directory as it is now, hashing only files whose stamps differ from the manifest's. */
MUST_CHECK int pin_survey(const struct pin_job *job, const struct manifest *known,
                          struct listing *listing);
/* Pins the directory anew, and maps the result. */
MUST_CHECK int pin_update(const struct pin_job *job, struct manifest *manifest);
/* The same with a survey's listing, so that what was shown is what is pinned. */
MUST_CHECK int pin_accept(const struct pin_job *job, const struct listing *listing,
                          struct manifest *manifest);

struct pin_difference {
    const char *how; /* "added", "changed" or "removed" */
    struct span path;
};

typedef VEC(struct pin_difference) pin_differences;

/* The paths point into the two arguments. */
pin_differences pin_compare(const struct manifest *manifest, const struct listing *listing);
