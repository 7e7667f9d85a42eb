/* A socket with or without TLS, behind two bounded buffers. Only streams_wait() blocks. */
#pragma once

#include <openssl/types.h>

#include "common/buf.h"
#include "launcher/net/channel.h"

struct stream {
    int fd;
    struct slot *slot; /* that counts its bytes, or NULL */
    SSL *tls;
    struct buf input, output; /* the first is decrypted, the second encrypted */
    struct buf wire;          /* for one read */
    size_t consumed, sent;
    bool has_ended;      /* no more input comes */
    bool was_cut;        /* and that may not have been the peer's wish */
    bool is_deaf;        /* it takes no more output */
    const char *problem; /* if TLS or the socket has failed */
};

/* Takes over the connection, which may be NULL after a failure, and begins its handshake. */
void stream_start_tls(struct stream *stream, SSL *tls);
bool stream_is_ready(const struct stream *stream);
/* For bytes that were read from the socket before. */
void stream_receive(struct stream *stream, struct span wire);
/* Leaves the socket open. */
void stream_free(struct stream *stream);

/* Valid until the next wait. */
struct span stream_input(const struct stream *stream);
/* Drops the input that comes before this rest of it. */
void stream_keep(struct stream *stream, struct span rest);

void stream_write(struct stream *stream, struct span bytes);
size_t stream_unsent(const struct stream *stream);
/* Whether the caller should write no more for now. */
bool stream_is_full(const struct stream *stream);
/* Tells the peer that nothing was cut off. */
void stream_end(struct stream *stream);

/* Waits until either has moved, or `other` is readable. Fails at the deadline. */
MUST_CHECK bool streams_wait(struct stream *a, struct stream *b, int other, uint64_t deadline);
