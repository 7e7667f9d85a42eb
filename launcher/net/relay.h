/*
 * A client and, at times, a server. The caller reads and checks what the client sends, and passes
 * it on. Whenever it waits here, what the server sends flows to the client unread.
 */
#pragma once

#include "launcher/net/channel.h"

#define RELAY_BUFFER_SIZE (256 * KIB)

struct window {
    size_t start, end;
    uint8_t data[RELAY_BUFFER_SIZE];
};

struct relay {
    int client, server; /* the server is -1 while there is none */
    int ending;         /* readable once the run has ended */
    struct slot *slot;
    bool server_has_ended, server_has_failed, client_has_failed;
    bool is_changing_server; /* so the client must not learn of this one's end */
    struct window up, down;
};

/* Takes over the client, even if it returns NULL. Only memory that traffic needs is touched. */
struct relay *relay_new(int client, int ending, struct slot *slot);
/* Takes over the server. */
void relay_attach(struct relay *relay, int server);
void relay_close_server(struct relay *relay);
/* Closes the client so that it can tell a failed server from one that has finished. */
void relay_free(struct relay *relay);

/* What the client has sent and the caller has not consumed. Valid until the next read. */
struct span relay_input(const struct relay *relay);
void relay_consume(struct relay *relay, size_t len);

/* These return 0 or negative errno. */

/* Adds to the input. -EPIPE at the client's end. */
MUST_CHECK int relay_read(struct relay *relay, uint64_t deadline);
/* Sends the bytes to the server, and counts them. */
MUST_CHECK int relay_write(struct relay *relay, struct span bytes);
/* Passes on this much of the client's stream. */
int relay_copy(struct relay *relay, uint64_t len);

static inline void relay_copy_rest(struct relay *relay)
{
    relay_copy(relay, UINT64_MAX);
}

/* Tells the server that no more comes, and passes on the rest of its answer. */
void relay_finish(struct relay *relay);
/* The same, but the client stays. Fails if the server falls silent without ending. */
MUST_CHECK bool relay_detach(struct relay *relay);

/* Sends the proxy's own words to the client, once the server is detached or before it speaks. */
void relay_answer(struct relay *relay, struct span text);
