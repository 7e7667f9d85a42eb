/*
 * doctor works in a child, which is a subreaper. So all of that child's children are doctor's own
 * and can be killed, and it can still clean up if the process that the shell sees is killed.
 */
#pragma once

#include <stdbool.h>

/* Returns in the child, with signals blocked. The parent ends as the child does. */
void worker_start(void);

/* Makes a private directory where programs can run. It goes at worker_finish() or at exit. */
const char *worker_directory(void);

/* Waits until `fd` or, unless it is -1, `other` is readable. Says whether `fd` is. Exits if doctor
 * is interrupted. */
bool worker_await(int fd, int other, int timeout_ms);

void worker_kill_children(void);
/* Cleans up, and lets signals in again. */
void worker_finish(void);
