/* What differs between processors. Each has one file that implements this. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <sys/types.h>

#include "common/macros.h"

#ifdef __x86_64__
#include "launcher/monitor/arch_x86_64.h"
#else
#error "The launcher supports only x86-64."
#endif

#define CALL_ARGUMENTS 6

struct stopped_call {
    int number;
    uint64_t args[CALL_ARGUMENTS];
};

/* At a signal stop: whether the thread was in a call that a handler would turn into EINTR. */
MUST_CHECK bool arch_interrupted_call(pid_t tid, struct stopped_call *call);
/* Makes that call start again after the handler instead. */
void arch_restart_call(pid_t tid);
