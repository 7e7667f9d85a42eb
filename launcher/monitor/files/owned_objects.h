/*
 * Terminals and System V objects share their name spaces with all of the user's
 * programs. The monitor makes the run's for it, and so knows which they are. Thread-safe.
 * Functions return negative errno on failure.
 */
#pragma once

#include "launcher/monitor/task/resolve.h"

#define MAX_TERMINALS 256

struct owned_objects;

struct owned_objects *owned_new(void);
/* Removes what the run has left. */
void owned_remove(struct owned_objects *owned);

bool owned_has_terminal(struct owned_objects *owned, const struct object *object);

/* Takes in the other end of a new pseudo-terminal. */
MUST_CHECK int owned_add_terminal(struct owned_objects *owned, int master);

struct ipc_object {
    int control_call; /* SYS_shmctl, SYS_semctl or SYS_msgctl, which tells the kind */
    int id;
};

/* Makes a shmget, semget or msgget call that can only create. Sets the object's id. */
MUST_CHECK int owned_create_ipc(struct owned_objects *owned, int call, const uint64_t args[3],
                                struct ipc_object *object);
bool owned_has_ipc(struct owned_objects *owned, struct ipc_object object);
int owned_remove_ipc(struct owned_objects *owned, struct ipc_object object);
bool ipc_exists(struct ipc_object object);
