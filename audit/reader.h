/*
 * Reading, third layer: signatures and the order of frames. It hands out a record only after the
 * checkpoint that signs it. Whether the signer deserves trust is the caller's question.
 */
#pragma once

#include "audit/decoder.h"
#include "audit/frames.h"

struct log_reader {
    /* Final once log_next() has returned NULL. */
    struct finding finding;
    /* Both are set if log_open() succeeded. */
    const Enclog__Header *header;
    struct span signer;
    /* Set only if the log is whole. */
    const Enclog__Seal *seal;

    struct frames frames;
    struct decoder decoder;
    uint8_t epoch_key[EPOCH_KEY_SIZE];
    VEC(struct event) epoch;
    struct arena epoch_memory;
    size_t handed_out;
    uint64_t signed_events;
    bool ended;
};

/* Reads the header and checks its certificate. The reader must be closed whatever the result. */
bool log_open(struct log_reader *log, const char *path);

/* The same for a stream, which it takes over. NULL stands for the failure in errno. */
MUST_CHECK bool log_open_stream(struct log_reader *log, FILE *file);

/* The next signed record, valid until the next call; NULL when there is no more to believe. */
const struct event *log_next(struct log_reader *log);

/* Opens a log and checks it to its end, for its header, seal and finding. It must be closed. */
void log_read_through(struct log_reader *log, const char *path);

void log_close(struct log_reader *log);
