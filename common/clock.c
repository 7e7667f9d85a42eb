#include "common/clock.h"

#include <stdio.h>
#include <string.h>

uint64_t clock_micros(clockid_t clock)
{
    struct timespec now = {0};

    clock_gettime(clock, &now);
    return micros_of(now.tv_sec, now.tv_nsec);
}

struct time_text time_short(uint64_t micros)
{
    time_t seconds = (time_t)(micros / MICROS_PER_SECOND);
    struct time_text out = {"?"};
    struct tm parts;

    if (gmtime_r(&seconds, &parts))
        strftime(out.text, sizeof(out.text), "%Y-%m-%dT%H:%M:%SZ", &parts);
    return out;
}

struct time_text time_exact(uint64_t micros)
{
    struct time_text out = time_short(micros);
    size_t zone = strlen(out.text) - 1;

    snprintf(out.text + zone, sizeof(out.text) - zone, ".%06uZ",
             (unsigned)(micros % MICROS_PER_SECOND));
    return out;
}

uint64_t deadline_in(unsigned milliseconds)
{
    return clock_micros(CLOCK_MONOTONIC) + milliseconds * UINT64_C(1000);
}

int milliseconds_until(uint64_t deadline)
{
    if (deadline == NEVER)
        return -1;
    uint64_t now = clock_micros(CLOCK_MONOTONIC);

    return now < deadline ? (int)((deadline - now + 999) / 1000) : 0;
}
