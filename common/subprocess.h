#pragma once

#include <sys/types.h>

#include "common/buf.h"

#define EXIT_NOT_STARTED 127

struct subprocess {
    char *const *argv; /* the first is an absolute path */
    char *const *environment;
    struct span input;
    /* Unless NULL, runs in the child before exec: only system calls; non-zero is failure. */
    int (*prepare)(int argument);
    int argument;
    int timeout_ms;
    size_t limit;          /* of its output */
    struct buf *complaint; /* unless NULL, gets the start of its standard error */
    bool own_group;        /* so that nothing that it starts outlives it */
};

/* A program that has been started, and whose output nobody has read yet. */
struct capture {
    pid_t pid;
    int output, errors;
};

/* Returns 0 or negative errno. After 0, one of the next two must follow. */
MUST_CHECK int capture_start(struct capture *capture, const struct subprocess *program);
/*
 * Collects its standard output. Returns its exit status or negative errno: -ETIMEDOUT or -EFBIG if
 * it had to be killed for time or size.
 */
MUST_CHECK int capture_finish(struct capture capture, const struct subprocess *program,
                              struct buf *out);
void capture_cancel(struct capture capture, const struct subprocess *program);

/* To be freed; NULL if it is not installed. Not through PATH, which may lead to what runs wrote. */
char *find_system_program(const char *name);

/* A wait status as a shell reports it: the exit status, or 128 plus the signal. */
int shell_status(int wait_status);
