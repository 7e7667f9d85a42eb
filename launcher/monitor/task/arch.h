/* What differs between processors. Each has one file that implements this. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <sys/types.h>

#include "common/macros.h"

#ifdef __x86_64__
#include "launcher/monitor/task/arch_x86_64.h"
#else
#error "The launcher supports only x86-64."
#endif

#define CALL_ARGUMENTS 6

/* The kernel's internal results, which a tracer sees. Each has the call start again. */
#define ERESTARTSYS 512    /* unless a handler without SA_RESTART runs */
#define ERESTARTNOINTR 513 /* always */
#define ERESTARTNOHAND 514 /* unless any handler runs */

struct stopped_call {
    int number;
    uint64_t args[CALL_ARGUMENTS];
    int64_t result;
    uint64_t return_address;
};

/* Where a function without a stack frame returns to, given its stack pointer. 0 if unknown. */
uint64_t arch_caller_of_leaf(pid_t tid, uint64_t stack);

/* The rest are for the tracer, and a thread that is stopped. */

/* The AUDIT_ARCH_ value of the thread's program, or 0 if it is stopped no longer. */
uint32_t arch_of_stopped(pid_t tid);

/* Whether the thread is on its way out of a system call, and which. */
MUST_CHECK bool arch_get_call(pid_t tid, struct stopped_call *call);
/* Has the thread go on as if it had just made this call, with this result. */
void arch_return_from(pid_t tid, const struct stopped_call *call);
/* Has the thread make this call next, with the instruction before its return address. */
void arch_make_call(pid_t tid, const struct stopped_call *call);
