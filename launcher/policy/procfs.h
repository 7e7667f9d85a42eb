/* What Landlock keeps from a run under /proc, although a rule lets it read there. */
#pragma once

#include <sys/types.h>

/* The process whose memory, descriptors or directories a canonical path reveals, or 0. */
pid_t process_revealed_by(const char *path);
