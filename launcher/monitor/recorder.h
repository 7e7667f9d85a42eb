/* Turns what the monitor sees into records. Thread-safe. */
#pragma once

#include <sys/types.h>

#include "audit/writer.h"
#include "launcher/pin/pins.h"

struct recorder;

/* A process, as records name it. */
struct actor {
    pid_t pid, parent;
    bool has_image;
    struct {
        uint64_t device, inode;
    } image;
};

/*
 * Describes the process that a thread belongs to, as far as that can be read. image is its opened
 * /proc/TID/exe, or negative.
 */
void actor_of(pid_t tid, int image, struct actor *actor);

struct denial {
    Enclog__Deny__Op op;
    struct span target, to; /* `to` only for rename and link */
    const char *reason;
};

/*
 * Takes over a log whose header lists these pins. The process behind the pidfd is killed, which
 * ends the run, as soon as a record cannot be written.
 */
struct recorder *recorder_new(struct log_writer *writer, const struct pins *pins,
                              int command_pidfd);

/* Returns whether the record is in the log. */
MUST_CHECK bool record_exec(struct recorder *recorder, const struct actor *actor,
                            const struct pinned_file *file, struct span argv, const char *cwd);
void record_deny(struct recorder *recorder, const struct actor *actor, const struct denial *denial);
/* Writes nothing for a thread, or for a process that no other record names. */
void record_exit(struct recorder *recorder, pid_t pid, int wait_status);

void recorder_checkpoint(struct recorder *recorder);
/* Ends the run, and leaves the log unsealed. The first error is the one that is kept. */
void recorder_fail(struct recorder *recorder, int error);
/* Signs what is left and, unless something failed, seals. Returns 0 or that negative errno. */
MUST_CHECK int recorder_close(struct recorder *recorder, int wait_status);

/* The message for a pin, pointing into the arguments. */
Enclog__Pin pin_message(const char *directory, const struct digest *root, size_t leaves);
