/*
 * Threads that make calls for a run that hides something. Each is in the same Landlock domain as
 * those that it acts for: the run's, or that with the rulesets that a process has added itself.
 * So Landlock stays the barrier for all that is not hidden.
 */
#pragma once

#include "launcher/monitor/calls/request.h"

#define MAX_OWN_SANDBOXES 1000

/* Ends the program on failure. */
struct deputies *deputies_new(const struct rules *rules, const struct landlock *kernel);

/* Runs the function in the caller's deputy, and returns its result. It must not block. */
int deputy_call(const struct request *request, int (*function)(void *context), void *context);

/* The mode to create something with in this directory, and then to complete it with. */
struct creation {
    mode_t mode;
    mode_t lacking; /* the bits that only the monitor's own umask takes away */
};

MUST_CHECK int deputy_creation(const struct request *request, int directory, mode_t mode,
                               struct creation *creation);
void creation_complete(const struct creation *creation, int fd);
