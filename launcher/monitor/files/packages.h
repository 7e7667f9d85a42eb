/*
 * What package managers find in a run: the user's caches, as overlays, and settings that are not on
 * the disk. The monitor writes only where the run could, and hands over nothing that it may not
 * read.
 */
#pragma once

#include "launcher/carry/carry.h"
#include "launcher/monitor/calls/request.h"

struct packages *packages_new(const struct toolchains *carried);

/* Whether a call on this absolute path needs one of the next two. */
bool packages_watch(const struct packages *packages, const char *path);
/* Before a path is resolved: brings its overlay up to date, and has it ready for a change. */
void packages_prepare(struct packages *packages, const char *path, struct path_search search);
/* Answers the open of a file that the run sees differently, or returns CONTINUE. */
outcome packages_open(const struct request *request, const struct object *object, uint64_t flags);
/* Before its parent learns that a process has ended. */
void packages_note_exit(const struct monitor *monitor, pid_t pid);
