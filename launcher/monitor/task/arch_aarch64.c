#include "launcher/monitor/task/arch.h"

#include <elf.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/msg.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <unistd.h>

#include "common/cleanup.h"
#include "launcher/monitor/task/task.h"

#define SVC 0xd4000001
#define SVC_SIZE 4
#define NUMBER_REGISTER 8
#define LINK_REGISTER 30
#define UNSIGNED_ADDRESS ((UINT64_C(1) << 48) - 1) /* pointer authentication uses the rest */

static bool exchange(enum __ptrace_request request, pid_t tid, long set, void *data, size_t size)
{
    struct iovec vector = {data, size};

    return ptrace(request, tid, set, &vector) == 0;
}

#define GET(tid, set, value) exchange(PTRACE_GETREGSET, tid, set, &(value), sizeof(value))
#define SET(tid, set, value) exchange(PTRACE_SETREGSET, tid, set, &(value), sizeof(value))

/* A thread that loses its slot to another is stopped once more. */
static struct leaf {
    pid_t tid;
    uint64_t caller;
} leaves[256];
static pthread_mutex_t leaves_lock = PTHREAD_MUTEX_INITIALIZER;

static struct leaf swap_leaf(pid_t tid, struct leaf leaf)
{
    struct leaf *slot = &leaves[(size_t)tid % COUNT(leaves)];

    pthread_mutex_lock(&leaves_lock);
    struct leaf former = *slot;

    *slot = leaf;
    pthread_mutex_unlock(&leaves_lock);
    return former;
}

/* The caller is in a register, which only the tracer can read, and only at a stop. */
int arch_caller_of_leaf(pid_t tid, uint64_t stack, uint64_t *caller)
{
    struct leaf leaf = swap_leaf(tid, (struct leaf){0});
    struct task_status status;

    (void)stack;
    *caller = leaf.caller;
    if (leaf.tid == tid)
        return 0;
    if (task_status(tid, &status) || !status.tracer || task_process(status.tracer) != getpid())
        return -ESRCH;
    return or_errno(tgkill(status.process, tid, SIGSTOP)) ?: -ERESTARTNOINTR;
}

bool arch_takes_signal(pid_t tid, int signal)
{
    struct user_regs_struct regs;
    siginfo_t info;

    if (signal != SIGSTOP || ptrace(PTRACE_GETSIGINFO, tid, NULL, &info) < 0 ||
        info.si_code != SI_TKILL || info.si_pid != getpid() || !GET(tid, NT_PRSTATUS, regs))
        return false;
    swap_leaf(tid, (struct leaf){tid, regs.regs[LINK_REGISTER] & UNSIGNED_ADDRESS});
    return true;
}

static bool is_svc(pid_t tid, uint64_t address)
{
    uint32_t instruction;

    return !task_read(tid, address, &instruction, sizeof(instruction)) && instruction == SVC;
}

/*
 * The result has overwritten it. ptrace shows the kernel's copy at a seccomp stop, which it knows
 * by the stop's siginfo alone.
 */
static bool get_first_argument(pid_t tid, struct stopped_call *call)
{
    siginfo_t real, seccomp = {.si_signo = SIGTRAP, .si_code = SIGTRAP | PTRACE_EVENT_SECCOMP << 8};
    struct __ptrace_syscall_info info = {0};

    if (ptrace(PTRACE_GETSIGINFO, tid, NULL, &real) < 0 ||
        ptrace(PTRACE_SETSIGINFO, tid, NULL, &seccomp) < 0)
        return false;
    ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof(info), &info);
    ptrace(PTRACE_SETSIGINFO, tid, NULL, &real);
    call->args[0] = info.seccomp.args[0];
    return info.op == PTRACE_SYSCALL_INFO_SECCOMP;
}

/* The result of a call that is set to start again is lost, but follows from the call. */
static int reason_to_restart(const struct stopped_call *call)
{
    bool waits_for_queue = (call->number == SYS_msgsnd && !(call->args[3] & IPC_NOWAIT)) ||
                           (call->number == SYS_msgrcv && !(call->args[4] & IPC_NOWAIT));

    return waits_for_queue ? ERESTARTNOHAND : ERESTARTSYS;
}

bool arch_get_call(pid_t tid, struct stopped_call *call)
{
    struct user_regs_struct regs;

    if (!GET(tid, NT_PRSTATUS, regs) || (uint32_t)regs.regs[NUMBER_REGISTER] > LAST_KNOWN_CALL)
        return false;
    *call = (struct stopped_call){
        .number = (int)regs.regs[NUMBER_REGISTER],
        .result = (int64_t)regs.regs[0],
        .return_address = regs.pc,
    };
    memcpy(call->args, regs.regs, sizeof(call->args));
    if (!is_svc(tid, regs.pc))
        return is_svc(tid, regs.pc - SVC_SIZE) && get_first_argument(tid, call);
    call->result = -reason_to_restart(call);
    call->return_address += SVC_SIZE;
    return true;
}

static void set_registers(pid_t tid, const struct stopped_call *call, uint64_t x0, uint64_t pc)
{
    struct user_regs_struct regs;

    if (!GET(tid, NT_PRSTATUS, regs))
        return;
    memcpy(regs.regs, call->args, sizeof(call->args));
    regs.regs[0] = x0;
    regs.regs[NUMBER_REGISTER] = (unsigned)call->number;
    regs.pc = pc;
    SET(tid, NT_PRSTATUS, regs);
}

void arch_return_from(pid_t tid, const struct stopped_call *call)
{
    set_registers(tid, call, (uint64_t)call->result, call->return_address);
}

void arch_make_call(pid_t tid, const struct stopped_call *call)
{
    set_registers(tid, call, call->args[0], call->return_address - SVC_SIZE);
}
