/*
 * Terminals, files in /dev/shm and System V objects share their name spaces with all of the user's
 * programs. The monitor makes the run's for it, and so knows which they are. Thread-safe.
 * Functions return negative errno on failure.
 */
#pragma once

#include "launcher/monitor/object.h"

#define MAX_TERMINALS 256

struct belongings;

struct belongings *belongings_new(void);
/* Removes what the run has left. */
void belongings_remove(struct belongings *belongings);

/* Whether the object is a terminal or a shared file of the run's. */
bool belongings_include(struct belongings *belongings, const struct object *object);

/* Takes in the other end of a new pseudo-terminal. */
MUST_CHECK int belongings_add_terminal(struct belongings *belongings, int master);
/* Opens a file that did not exist: the flags have O_EXCL or O_TMPFILE. */
MUST_CHECK int belongings_create_file(struct belongings *belongings, const char *path, int flags,
                                      mode_t mode);

struct ipc_object {
    int control_call; /* SYS_shmctl, SYS_semctl or SYS_msgctl, which tells the kind */
    int id;
};

/* Makes a shmget, semget or msgget call that can only create. Sets the object's id. */
MUST_CHECK int belongings_create_ipc(struct belongings *belongings, int call,
                                     const uint64_t args[3], struct ipc_object *object);
bool belongings_include_ipc(struct belongings *belongings, struct ipc_object object);
int belongings_remove_ipc(struct belongings *belongings, struct ipc_object object);
bool ipc_exists(struct ipc_object object);
