/* How many threads are worth starting. */
#pragma once

#include <sched.h>

/* The number of processors that this process may use, held within bounds. */
static inline size_t count_cpus(size_t least, size_t most)
{
    cpu_set_t set;
    size_t count = sched_getaffinity(0, sizeof(set), &set) == 0 ? (size_t)CPU_COUNT(&set) : most;

    if (count < least)
        return least;
    return count > most ? most : count;
}
