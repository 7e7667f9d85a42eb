/* Turns what the monitor sees into records, with secrets masked. Thread-safe. */
#pragma once

#include <sys/types.h>

#include "launcher/changes/changes.h"
#include "launcher/monitor/log/catalog.h"
#include "launcher/monitor/log/refusals.h"
#include "launcher/policy/secrets.h"
#include "launcher/protect/protect.h"
#include "launcher/signer/client.h"

struct recorder;

struct denial {
    Enclog__Deny__Op op;
    struct span target, to; /* `to` only for rename and link, and for a request to a host */
    enum reason reason;
};

struct connection {
    struct span host; /* or a unix socket's name, with port 0 */
    uint16_t port;
};

struct sent_request {
    struct span method, path;
    uint32_t status;        /* 0 without an answer */
    const char *credential; /* or NULL */
};

struct byte_counts {
    uint64_t sent, received;
    bool is_cut;
};

/* A program that starts. */
struct start {
    struct actor actor; /* with the new program as its image */
    struct hashed_file program, scripts[MAX_SCRIPTS];
    size_t script_count;
    struct span argv;
    const char *cwd;
    bool unconfirmed;
    /* These are as in the record. */
    pid_t ancestor;
    uint32_t name_at;
    bool has_name_at, name_is_pinned;
};

/*
 * Takes over a log whose header lists these pins. The process behind the pidfd is killed, which
 * ends the run, as soon as a record cannot be written.
 */
struct recorder *recorder_new(struct signer_client *signer, const struct pins *pins,
                              const struct secrets *secrets, struct refusals *refusals,
                              int command_pidfd);
/* Has reasons name these options, unless NULL, where they would name --build. */
void recorder_advise(struct recorder *recorder, const char *missing_profiles);

/* These seven return whether the record is in the log. */
/* Also says how later records can name the program. */
MUST_CHECK bool record_exec(struct recorder *recorder, const struct start *start,
                            struct writer *writer);
/* Only the first load of any content gets a record of its own. */
MUST_CHECK bool record_load(struct recorder *recorder, pid_t tid, const struct hashed_file *file);
/* The debugger is 0 if the process asked for an untraced child. */
MUST_CHECK bool record_handover(struct recorder *recorder, pid_t tid, pid_t debugger);
MUST_CHECK bool record_connect(struct recorder *recorder, const struct actor *actor,
                               struct connection connection, const char *address, bool is_upstream);
MUST_CHECK bool record_request(struct recorder *recorder, const struct actor *actor,
                               struct connection connection, const struct sent_request *request);
MUST_CHECK bool record_grant(struct recorder *recorder, const struct host_pattern *pattern);
MUST_CHECK bool record_secret_read(struct recorder *recorder, const struct actor *actor,
                                   const char *path);

void record_disconnect(struct recorder *recorder, const struct actor *actor,
                       struct connection connection, struct byte_counts counts);
void record_deny(struct recorder *recorder, const struct actor *actor, const struct denial *denial);
void record_protected(struct recorder *recorder, const struct protected_change *change);
void record_flagged(struct recorder *recorder, const struct protected_change *change);
/* These two are a change_sink's; the context is the recorder. */
void record_change(void *context, const struct change *change, const struct writers *writers);
void record_skip(void *context, const struct skip *skip);
/* Writes nothing for a thread, or for a process that no other record names. */
void record_exit(struct recorder *recorder, pid_t pid, int wait_status);

/* For a live process that later records will name, perhaps after its exit: that is recorded. */
void recorder_follow(struct recorder *recorder, struct actor *actor);

void recorder_checkpoint(struct recorder *recorder);
/* Ends the run, and leaves the log unsealed. The first error is the one that is kept. */
void recorder_fail(struct recorder *recorder, int error);
bool recorder_has_failed(struct recorder *recorder);
/* Signs what is left and, unless something failed, seals. Returns 0 or that negative errno. */
MUST_CHECK int recorder_close(struct recorder *recorder, int wait_status, Enclog__WorkTree *tree);
