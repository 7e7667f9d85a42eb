/* The files in /proc that depend on whose process it is, whatever the rules say. */
#pragma once

#include <sys/types.h>

/* The process whose memory, descriptors or directories a canonical path reveals, or 0. */
pid_t process_revealed_by(const char *path);
/* The process that a canonical path is a harmless setting of, or 0. */
pid_t process_set_by(const char *path);
