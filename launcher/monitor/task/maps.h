/* The files that a process has mapped. */
#pragma once

#include <stdio.h>

#include "launcher/monitor/task/resolve.h"

struct mapping {
    uint64_t start, end, device, inode;
    bool executable;
    char path[PATH_MAX];
};

struct maps {
    pid_t tid;
    uint64_t start, end;
    FILE *file;
    char *line;
    size_t capacity;
    int error; /* negative errno if the list may not have been read to its end */
};

#define AUTO_MAPS __attribute__((cleanup(maps_close)))

/* Lists the mappings of files that overlap the addresses from start to before end. */
struct maps maps_open(pid_t tid, uint64_t start, uint64_t end);
MUST_CHECK bool maps_next(struct maps *maps, struct mapping *mapping);
void maps_close(struct maps *maps);

/* name_can_move says that the run could give the mapping's name to another file. */
bool mapping_is_of(const struct mapping *mapping, const struct object *object, bool name_can_move);
