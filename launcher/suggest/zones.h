/* Places that a rule must keep clear of, and how a path lies to them. */
#pragma once

#include "common/table.h"

#define MAX_DEPTH 64 /* of a path that is marked or proposed */

enum zone {
    ZONE_CREDENTIAL,
    ZONE_ENCLOS,
    ZONE_HOME,
    ZONE_BROAD,
    ZONE_PIN,
    ZONE_WRITABLE,
    ZONE_CHANGING, /* written to, though perhaps by no rule: a workspace, a standard stream */
    ZONE_PROTECTED,
    ZONE_UNCONFINED, /* what runs later, outside every run */
    ZONE_SESSION,    /* where the sockets of the user's desktop and agents are */
    ZONE_COUNT
};

/* A place of the zone is both. */
#define INSIDE(zone) ((size_t)1 << ZONE_##zone)
#define AROUND(zone) (INSIDE(zone) << ZONE_COUNT)
#define OVERLAPS(zone) (INSIDE(zone) | AROUND(zone))

struct zones {
    struct table marks;
};

/* Marks where an absolute path leads, and the links on the way. It need not exist. */
void zones_mark(struct zones *zones, enum zone zone, const char *path);
/* The INSIDE and AROUND bits of a canonical path. */
size_t zones_at(const struct zones *zones, const char *path);

/* The number of names in a canonical path. */
size_t path_depth(const char *path);
