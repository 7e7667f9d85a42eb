/* Clocks, deadlines and times as text, all from microseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

#define MICROS_PER_SECOND UINT64_C(1000000)
#define END_OF_TIME (UINT64_C(253402300800) * MICROS_PER_SECOND) /* the year 10000 */

static inline uint64_t micros_of(int64_t seconds, int64_t nanoseconds)
{
    return (uint64_t)seconds * MICROS_PER_SECOND + (uint64_t)nanoseconds / 1000;
}

uint64_t clock_micros(clockid_t clock);

#define NEVER UINT64_MAX

/* A deadline on the monotonic clock, and what is left of one as poll(2) takes it. */
uint64_t deadline_in(unsigned milliseconds);
int milliseconds_until(uint64_t deadline);

struct time_text {
    char text[40];
};

/* RFC 3339 in UTC, from microseconds since 1970: to the microsecond, or to the second. */
struct time_text time_exact(uint64_t micros);
struct time_text time_short(uint64_t micros);
