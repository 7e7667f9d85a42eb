/* Who made a call. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* What an inode is known by while it exists. */
struct inode_key {
    uint64_t device, inode;
};

/* A process, as records name it. */
struct actor {
    pid_t pid, parent;
    bool has_image;
    bool may_be_gone; /* by the time of the record; see recorder_follow() */
    struct inode_key image;
};

/*
 * Describes the process that a thread belongs to, as far as that can be read. image is its opened
 * /proc/TID/exe, or negative.
 */
void actor_of(pid_t tid, int image, struct actor *actor);
