/* The table of system calls that the monitor sees. It drives both the filter and the answers. */
#pragma once

#include <stddef.h>

#include "launcher/monitor/arch.h"
#include "launcher/policy/rules.h"
#include "launcher/reasons.h"

struct request;

/* Arguments are numbered from 1, so that a field left out means "none". */
typedef uint8_t argument;

/* A file: a path, from a directory descriptor or the working directory, or a descriptor alone. */
struct operand {
    argument fd, path;
};

struct condition {
    enum {
        ALWAYS,
        IF_INT_EQUALS,
        IF_ANY_BIT,
        IF_NOT_ZERO
    } test;
    argument of;
    uint64_t value;
};

/* A call with this flag is of no interest. */
struct exemption {
    argument of;
    uint64_t flag;
};

struct call {
    const char *name;
    int number;
    int error; /* for a call that is refused whatever its operands, with its reason */
    enum reason reason;
    /* Returns the answer. Without a judge, the filter itself returns -error. */
    int (*judge)(const struct request *request);
    /* Whether the call, made without the monitor, could be waiting, and so be interrupted. */
    bool (*may_block)(const struct request *request);
    struct condition when;
    struct exemption unless;

    bool for_read_only_devices; /* too frequent to trap where no rule needs it */

    struct operand first, second;
    argument flags;
    argument value;         /* the first of the remaining arguments */
    unsigned implied_flags; /* what this spelling means in the flags of its newest sibling */

    /* For a call that the monitor makes itself, on the object that it checked. */
    int (*perform)(const struct request *request, int fd);
};

extern const struct call calls[];
extern const size_t call_count;

bool call_applies(const struct call *call, const struct rules *rules);
/* The row that traps this call, or NULL. */
const struct call *find_call(const struct rules *rules, int number,
                             const uint64_t args[CALL_ARGUMENTS]);
