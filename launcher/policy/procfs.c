#include "launcher/policy/procfs.h"

#include <stdlib.h>

#include "common/span.h"

/* The kernel gives these only to a process that could trace their owner. */
static const char *const gated[] = {
    "auxv",      "cwd",   "environ",      "exe",       "fdinfo",  "io",
    "map_files", "maps",  "mem",          "numa_maps", "pagemap", "personality",
    "root",      "smaps", "smaps_rollup", "stack",     "syscall",
};

/* These change nothing beyond the process, and grant nothing. */
static const char *const settings[] = {
    "clear_refs", "comm", "coredump_filter", "oom_adj", "oom_score_adj", "timerslack_ns",
};

/* Takes /proc/PID/NAME or /proc/PID/task/TID/NAME from the path. Returns PID, or 0. */
static pid_t take_process_file(struct span *rest, struct span *name)
{
    struct span number;

    if (!span_skip(rest, SPAN_LITERAL("/proc/")) || !span_take_until(rest, '/', &number))
        return 0;
    pid_t process = (pid_t)strtol((const char *)number.data, NULL, 10);

    if (span_skip(rest, SPAN_LITERAL("task/")) && !span_take_until(rest, '/', &number))
        return 0;
    return span_take_until(rest, '/', name) ? process : 0;
}

pid_t process_set_by(const char *path)
{
    struct span rest = span_str(path), name = {0};
    pid_t process = take_process_file(&rest, &name);

    FOR_EACH_IN_ARRAY(known, settings)
        if (process && span_is(name, *known))
            return process;
    return 0;
}

pid_t process_revealed_by(const char *path)
{
    struct span rest = span_str(path), name = {0};
    pid_t process = take_process_file(&rest, &name);

    if (!process)
        return 0;
    FOR_EACH_IN_ARRAY(known, gated)
        if (span_is(name, *known))
            return process;
    return rest.len && (span_is(name, "fd") || span_is(name, "ns")) ? process : 0;
}
