/* A process that doctor starts and talks to. A failure to start one ends the program. */
#pragma once

#include <sys/types.h>

#include "common/buf.h"

#define ANSWER_SECONDS 60

struct child {
    pid_t pid;
    int pidfd;
    int channel; /* to its standard input */
    int errors;  /* a file with its standard error */
};

/*
 * Returns true in the child, which leads a new session and has nothing of doctor's signal settings.
 * The terminal, unless it is -1, is its controlling one and its standard output.
 */
bool child_fork(struct child *child, int terminal);

/* Switches to a scratch environment. The pinned copy needs its own libraries. */
void child_set_environment(bool is_copy);

/* Fails if the child ends or takes too long first. */
MUST_CHECK bool child_receive(const struct child *child, void *message, size_t size);

/* Tells it that nothing more will come. Returns its status as a shell would, or -ETIMEDOUT. */
MUST_CHECK int child_await_end(const struct child *child);

/* The last line that it wrote to standard error. */
void child_last_words(const struct child *child, struct buf *out);

void child_close(struct child *child);
