/*
 * The thread that makes the run's calls on watched files, since a call that the kernel makes would
 * end unseen. Landlock is still the barrier: it has the run's rights, and those of the git that it
 * starts.
 */
#pragma once

#include "launcher/changes/edit.h"
#include "launcher/changes/inspect.h"

struct observer;

/*
 * Takes over the ruleset, and has the observations and their jail to itself until it is stopped.
 * Returns 0 or negative errno.
 */
MUST_CHECK int observer_start(struct observer **started, struct observations *observations,
                              int ruleset);

/* The next three are thread-safe. */

/* Whether the edit is to be submitted. If not, the kernel can make the call. */
bool observer_wants(struct observer *observer, const struct edit *edit);
/* The edit must last until it is answered. */
void observer_submit(struct observer *observer, struct edit *edit);
/* For a directory that the run is about to make or remove. */
void observer_notice(struct observer *observer, const char *path);

/* Once the run is gone. Warns of what could not be observed. */
void observer_stop(struct observer *observer);
