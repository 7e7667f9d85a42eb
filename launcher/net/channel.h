/*
 * What passes between the monitor and the proxy. The monitor sends connections, the proxy reports
 * what it does with them, and both map one array of slots.
 */
#pragma once

#include <semaphore.h>
#include <stdatomic.h>

#include "launcher/policy/network.h"

/* The proxy is the launcher's own program, started under this name with the listed hosts. */
#define PROXY_NAME "enclos-proxy"
#define CHANNEL_FD 3
#define SLOTS_FD 4
#define HELD_FD 5 /* a file in memory, from held_encode() */

#define MAX_CONNECTIONS 4096
#define MAX_TARGET_REPORTED KIB

/* Shared, so that the counts outlive a proxy that is killed. */
struct slot {
    _Atomic uint64_t sent, received; /* the monitor zeroes them at each connect */
    sem_t recorded;          /* posted once a connect, a denial or a request is in the log */
    atomic_bool is_renewing; /* Killing the proxy now could lose a login. */
};

#define SLOTS_SIZE (MAX_CONNECTIONS * sizeof(struct slot))

/* Comes with a client's socket. */
struct order {
    uint32_t slot;
    /* Unless its port is 0, the client knows of no proxy: it believes that it is connected there.
     */
    struct endpoint destination;
};

enum report_kind {
    REPORT_READY, /* the proxy has confined itself */
    REPORT_CONNECT,
    REPORT_DISCONNECT,
    REPORT_DENY,
    REPORT_REQUEST, /* It is recorded at the answer, or else when the connection ends. */
    REPORT_ANSWER,
    REPORT_DONE, /* the slot is free */
};

struct report_text {
    uint32_t len;
    uint8_t bytes[MAX_TARGET_REPORTED];
};

struct report {
    uint32_t kind, slot;
    uint32_t refusal;        /* of a denial */
    uint32_t is_upstream;    /* of a connect */
    struct in6_addr address; /* of a connect */
    uint32_t credential;     /* of a request: its place among the held ones, from 1; or 0 */
    uint32_t status;         /* of an answer */
    struct report_text target;
    struct report_text request; /* "METHOD PATH", of a request or of its denial */
};

/* The proxy's side. It ends the process if the monitor is gone. */

void report_text_set(struct report_text *text, struct span bytes);
void report_send(const struct report *report);
/* Adds the target, and returns once the record is in the log. */
void report_and_wait(struct report report, struct span target, struct slot *slot);

/* While any thread asks for it, the proxy does not end itself, and the monitor spares it. */
void proxy_delay_exit(struct slot *slot, bool delays);
