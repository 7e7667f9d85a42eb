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

#define MAX_CONNECTIONS 4096
#define MAX_TARGET_REPORTED KIB

/* Shared, so that the counts outlive a proxy that is killed. */
struct slot {
    _Atomic uint64_t sent, received; /* the monitor zeroes them at each connect */
    sem_t recorded;                  /* posted once a connect or a denial is in the log */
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
    REPORT_DONE, /* the slot is free */
};

struct report {
    uint32_t kind, slot;
    uint32_t refusal;        /* of a denial */
    uint32_t is_upstream;    /* of a connect */
    struct in6_addr address; /* of a connect */
    uint32_t target_len;
    uint8_t target[MAX_TARGET_REPORTED];
};

/* The proxy's side. It ends the process if the monitor is gone. */

void report_send(const struct report *report);
/* Adds the target, and returns once the record is in the log. */
void report_and_wait(struct report report, struct span target, struct slot *slot);
