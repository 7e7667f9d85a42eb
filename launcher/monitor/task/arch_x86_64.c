#include "launcher/monitor/task/arch.h"

#include <stddef.h>
#include <sys/ptrace.h>
#include <sys/user.h>

#include "launcher/monitor/task/task.h"

#define SYSCALL_INSTRUCTION_SIZE 2
#define NOT_IN_A_CALL UINT64_MAX

int arch_caller_of_leaf(pid_t tid, uint64_t stack, uint64_t *caller)
{
    return task_read(tid, stack, caller, sizeof(*caller));
}

bool arch_takes_signal(pid_t tid, int signal)
{
    (void)tid;
    (void)signal;
    return false;
}

bool arch_get_call(pid_t tid, struct stopped_call *call)
{
    struct user_regs_struct regs;

    if (ptrace(PTRACE_GETREGS, tid, NULL, &regs) < 0 || regs.orig_rax > LAST_KNOWN_CALL)
        return false;
    *call = (struct stopped_call){
        .number = (int)regs.orig_rax,
        .args = {regs.rdi, regs.rsi, regs.rdx, regs.r10, regs.r8, regs.r9},
        .result = (int64_t)regs.rax,
        .return_address = regs.rip,
    };
    return true;
}

static void set_registers(pid_t tid, const uint64_t args[CALL_ARGUMENTS], uint64_t orig_rax,
                          uint64_t rax, uint64_t rip)
{
    struct user_regs_struct regs;

    if (ptrace(PTRACE_GETREGS, tid, NULL, &regs) < 0)
        return;
    regs.rdi = args[0];
    regs.rsi = args[1];
    regs.rdx = args[2];
    regs.r10 = args[3];
    regs.r8 = args[4];
    regs.r9 = args[5];
    regs.orig_rax = orig_rax;
    regs.rax = rax;
    regs.rip = rip;
    ptrace(PTRACE_SETREGS, tid, NULL, &regs);
}

void arch_return_from(pid_t tid, const struct stopped_call *call)
{
    set_registers(tid, call->args, (uint64_t)call->number, (uint64_t)call->result,
                  call->return_address);
}

void arch_make_call(pid_t tid, const struct stopped_call *call)
{
    set_registers(tid, call->args, NOT_IN_A_CALL, (uint64_t)call->number,
                  call->return_address - SYSCALL_INSTRUCTION_SIZE);
}
