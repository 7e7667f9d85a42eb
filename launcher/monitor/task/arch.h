/* What differs between processors. Each has one file that implements this. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/types.h>

#include "common/macros.h"

#if defined(__x86_64__)
#include "launcher/monitor/task/arch_x86_64.h"
#elif defined(__aarch64__)
#include "launcher/monitor/task/arch_aarch64.h"
#else
#error "The launcher supports only x86-64 and aarch64."
#endif

/* x32 shares the number of x86-64, and marks its calls with this bit. No native call has it. */
#define FIRST_FOREIGN_CALL 0x40000000
/* mseal. Later calls have not been reviewed, and fail as on a kernel that lacks them. */
#define LAST_KNOWN_CALL 462

#ifndef SYS_fchmodat2
#define SYS_fchmodat2 452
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

/*
 * For a thread that waits for the monitor in a function without a stack frame: where that returns
 * to. On -ERESTARTNOINTR, answer the call with it, and ask again when the call is repeated.
 */
MUST_CHECK int arch_caller_of_leaf(pid_t tid, uint64_t stack, uint64_t *caller);

/* The rest are for the tracer, and a thread that is stopped. */

/* Whether arch_caller_of_leaf() sent the signal, which then must not be delivered. */
MUST_CHECK bool arch_takes_signal(pid_t tid, int signal);

/* The AUDIT_ARCH_ value of the thread's program, or 0 if it is stopped no longer. */
static inline uint32_t arch_of_stopped(pid_t tid)
{
    struct __ptrace_syscall_info info;

    return ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof(info), &info) < 0 ? 0 : info.arch;
}

/* Whether the thread is on its way out of a system call, and which. */
MUST_CHECK bool arch_get_call(pid_t tid, struct stopped_call *call);
/* Has the thread go on as if it had just made this call, with this result. */
void arch_return_from(pid_t tid, const struct stopped_call *call);
/* Has the thread make this call next, with the instruction before its return address. */
void arch_make_call(pid_t tid, const struct stopped_call *call);
