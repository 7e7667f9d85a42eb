/* A call with a socket and an address, read once: what is judged is what the monitor then uses. */
#pragma once

#include "common/address.h"
#include "launcher/monitor/calls/request.h"

#define LOOPBACK_INDEX 1

enum socket_kind {
    SOCKET_OTHER, /* the run cannot make one, but may inherit it */
    SOCKET_TCP,
    SOCKET_UDP, /* one that the monitor has made for the run */
    SOCKET_UNIX,
    SOCKET_ROUTES, /* netlink, to ask about interfaces; it takes privilege to do more */
};

struct socket_call {
    const struct request *request;
    Enclog__Deny__Op op;
    int fd; /* a copy */
    int family, type;
    enum socket_kind kind;
    struct socket_address address;
    struct endpoint endpoint; /* if it is an IP address; 0.0.0.0 is loopback but for bind */
    struct object file;       /* if it is a path */
    struct buf target;        /* as records name it */
};

#define AUTO_SOCKET_CALL __attribute__((cleanup(socket_call_end)))
#define SOCKET_CALL(of, what) \
    ((struct socket_call){(of), ENCLOG__DENY__OP__##what, .fd = -1, .file.fd = -1})

enum socket_kind kind_of_socket(int family, int type, int protocol);

/* These two are UNDECIDED if all is well. */
MUST_CHECK outcome socket_call_take(struct socket_call *call);
MUST_CHECK outcome socket_call_read(struct socket_call *call, uint64_t address, uint64_t len);
void socket_call_end(struct socket_call *call);

bool has_path(const struct socket_address *address);
/* The address of a socket's file that is open with O_PATH. */
struct socket_address address_of_file(int fd);
/* The call's address, but with a path that leads to the very file that was judged. */
struct socket_address checked_address(const struct socket_call *call);
/* "@" and the name. */
void add_abstract_name(struct buf *out, const struct socket_address *address);

/*
 * It takes privilege to undo, but for UDP, where connect with AF_UNSPEC does. Fails if the run has
 * tied the socket to another device.
 */
MUST_CHECK bool tie_to_loopback(int fd);

outcome refuse_socket_call(const struct socket_call *call, enum reason reason);
