/* The server name in what a client sends first through a tunnel. Pure. */
#pragma once

#include "common/buf.h"
#include "common/host.h"

#define MAX_HELLO_SIZE (64 * KIB) /* with the records around it */

enum hello {
    HELLO_INCOMPLETE,
    HELLO_FINE, /* it names the host, or nothing, or is not TLS */
    HELLO_OTHER_NAME,
    HELLO_MALFORMED,
    HELLO_TOO_LONG,
};

/* Appends the name to `other` if it is not the host's. */
enum hello hello_check(struct span stream, const struct host *host, struct buf *other);
