/* All that is known of a program as it starts, on its way into the log. */
#pragma once

#include "launcher/monitor/code/admit.h"

struct image {
    struct monitor *monitor;
    pid_t tid;
    struct object program, loader, scripts[MAX_SCRIPTS], cwd;
    struct buf argv;

    struct start start;
    struct hashed_file hashed_loader;
    const struct object *refused; /* what the last reason was about */
};

#define AUTO_IMAGE __attribute__((cleanup(image_free)))

struct image *image_new(struct monitor *monitor, pid_t tid);
void image_free(struct image **image);

/* These two return NO_REASON, or the reason why the image must not run. */

/* Hashes the program. */
MUST_CHECK enum reason image_admit_program(struct image *image);
/* Hashes the file with "#!", if that is open as the first script, and the program's operand. */
MUST_CHECK enum reason image_admit_scripts(struct image *image);

/* Returns whether the exec, and the load of its loader, are in the log. */
MUST_CHECK bool image_record(struct image *image);

/*
 * At the exec stop, where the new image is in place and has not run. Returns true once it is in the
 * log. Otherwise the process must be killed.
 */
MUST_CHECK bool admit_stopped_exec(struct monitor *monitor, pid_t pid);
