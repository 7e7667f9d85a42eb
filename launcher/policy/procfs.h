/* What Landlock keeps from a run under /proc, although a rule lets it read there. */
#pragma once

#include <sys/types.h>

#define OUTSIDE_PROCESS_REASON "it belongs to a process outside the run"

/* The process whose memory, descriptors or directories a canonical path reveals, or 0. */
pid_t process_revealed_by(const char *path);
