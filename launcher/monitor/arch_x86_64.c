#include "launcher/monitor/arch.h"

#include <stddef.h>
#include <sys/ptrace.h>
#include <sys/user.h>

/* The kernel's internal codes, which a tracer sees in the result register. */
#define ERESTARTSYS 512L
#define ERESTARTNOINTR 513L

bool arch_interrupted_call(pid_t tid, struct stopped_call *call)
{
    struct user_regs_struct regs;

    if (ptrace(PTRACE_GETREGS, tid, NULL, &regs) < 0 || (long)regs.rax != -ERESTARTSYS ||
        regs.orig_rax > LAST_KNOWN_CALL)
        return false;
    *call = (struct stopped_call){
        .number = (int)regs.orig_rax,
        .args = {regs.rdi, regs.rsi, regs.rdx, regs.r10, regs.r8, regs.r9},
    };
    return true;
}

void arch_restart_call(pid_t tid)
{
    ptrace(PTRACE_POKEUSER, tid, offsetof(struct user_regs_struct, rax), -ERESTARTNOINTR);
}
