#pragma once

#include "common/buf.h"

/*
 * Runs argv[0], an absolute path, with no input and collects its standard output. Returns its exit
 * status or negative errno: -ETIMEDOUT or -EFBIG if it had to be killed for time or size.
 */
MUST_CHECK int capture_output(const char *const argv[], int timeout_ms, size_t limit,
                              struct buf *out);

/* A wait status as a shell reports it: the exit status, or 128 plus the signal. */
int shell_status(int wait_status);
