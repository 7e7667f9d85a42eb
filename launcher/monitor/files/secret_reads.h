/*
 * Records the first read of each file that looks like a secret, unless git tracks it or the run has
 * made it. The judges tell of the calls that they allow. Thread-safe.
 */
#pragma once

#include "launcher/monitor/calls/request.h"

#define MAX_SECRET_NAMES 10000 /* that the run has given to files; the latest are kept */

struct secret_reads *secret_reads_new(const struct changes *changes);

/* Whether an open of this path has to come to the next function. */
bool secret_reads_watch(struct secret_reads *self, const char *path);
/* Returns CONTINUE, unless the record could not be written. The object may be missing. */
MUST_CHECK outcome secret_reads_note_open(const struct request *request,
                                          const struct object *object, uint64_t flags);
/* For a rename or a link. */
void secret_reads_note_name(const struct request *request, const struct object *from,
                            const struct object *to);
void secret_reads_note_exit(struct secret_reads *self, pid_t pid);
