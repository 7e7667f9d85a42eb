/* A run's connections, added up by host. */
#pragma once

#include "audit/summary/words.h"
#include "common/table.h"

#define MAX_HOSTS_KEPT 10000 /* the rest count only in the total */
/* More than an agent's conversation or a push of source code takes, as a rule. */
#define LARGE_UPLOAD (5 * MIB)

struct host_traffic {
    struct span host; /* or a unix socket's name */
    uint32_t port;    /* 0 for a unix socket, whose bytes are not counted */
    bool withheld;
    uint64_t connections, sent, received;
    uint64_t uncounted; /* connections with no whole count of bytes: cut, or still open */
};

struct traffic {
    struct host_traffic total;
    VEC(struct host_traffic) hosts; /* in order of first sight */
    struct table numbers;
    struct arena memory;
};

/* Takes a connect or a disconnect. */
void traffic_add(struct traffic *traffic, const struct event *event);
/* Adds those of another run. */
void traffic_merge(struct traffic *traffic, const struct traffic *other);
void traffic_free(struct traffic *traffic);

static inline bool is_large_upload(const struct host_traffic *line)
{
    return line->sent >= LARGE_UPLOAD;
}

/* A copy of the hosts, to be freed: those that were sent the most come first. */
struct host_traffic *traffic_rank(const struct traffic *traffic);

/* "example.org:443", the same in every report. */
void add_host_name(struct buf *out, const struct host_traffic *line);
/* "2 connections, 1.4 KiB sent, 3.0 MiB received". */
void add_traffic_text(struct buf *out, const struct host_traffic *line);
