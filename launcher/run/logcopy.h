/* --log: a copy of the finished log, at a place that the run may be able to tamper with. */
#pragma once

#include <sys/types.h>

#include "launcher/policy/rules.h"

struct log_copy {
    const char *path; /* as typed */
    int directory;    /* opened before the run, which therefore cannot redirect it */
    mode_t mode;      /* the directory's, at launch */
};

/* Ends the program now if the copy could not be made later. */
struct log_copy log_copy_prepare(const char *path, const struct rules *rules);

/* Says what went wrong if it fails. */
MUST_CHECK bool log_copy_write(const struct log_copy *copy, const char *log_path);
