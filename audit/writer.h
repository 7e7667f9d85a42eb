/*
 * Writes a log. Not thread-safe. Functions return 0 or negative errno, and once an event is lost
 * the log takes no further event and no seal.
 */
#pragma once

#include "audit/message.h"

struct log_writer;

/* Appends an SSH signature over the header to `out`. */
typedef int certify_fn(void *context, struct span header, struct buf *out);

/* Writes the header, with its format, start time and run key filled in, and the certificate. */
MUST_CHECK int log_start(struct log_writer **out, int fd, size_t size_limit, Enclog__Header header,
                         certify_fn *certify, void *context);

/* Sets the time and commits to the text, if there is any. -EFBIG at the size limit. */
MUST_CHECK int log_append(struct log_writer *writer, Enclog__Event event, const Enclog__Text *text);

/* Signs what is not signed yet, and replaces the key. Works at the size limit too. */
MUST_CHECK int log_checkpoint(struct log_writer *writer);

/* Fills in the time and the number of events. */
MUST_CHECK int log_seal(struct log_writer *writer, Enclog__Seal seal);

/* Wipes the key. The descriptor stays the caller's. */
void log_writer_free(struct log_writer *writer);
