#include "launcher/monitor/processes/handover.h"

#include <signal.h>
#include <sys/ptrace.h>

#include "launcher/monitor/task/task.h"

struct handover {
    struct request request;
    pid_t target, debugger;
    bool answered;
};

struct handovers {
    pthread_mutex_t lock;
    pthread_t tracer;
    VEC(struct handover) waiting;
};

struct handovers *handovers_new(void)
{
    struct handovers *handovers = xcalloc(1, sizeof(*handovers));

    pthread_mutex_init(&handovers->lock, NULL);
    handovers->tracer = pthread_self();
    return handovers;
}

outcome handover_ask(const struct request *request, pid_t target, pid_t debugger)
{
    struct handovers *handovers = request->monitor->handovers;

    /* The kernel refuses to let a process trace itself. */
    if (!task_is_traced(target) || task_process(target) == debugger)
        return CONTINUE;
    pthread_mutex_lock(&handovers->lock);
    VEC_PUSH(&handovers->waiting, (struct handover){*request, target, debugger, false});
    pthread_mutex_unlock(&handovers->lock);
    pthread_kill(handovers->tracer, SIGCHLD);
    return ANSWERED;
}

static void answer_once(struct handover *handover, outcome answer)
{
    if (!handover->answered)
        send_answer(handover->request.monitor, handover->request.id, answer);
    handover->answered = true;
}

/* Returns whether there is more to do for it. */
static bool advance(struct handover *handover)
{
    if (!handover->answered && !request_is_live(&handover->request))
        return false;
    if (!task_is_traced(handover->target) ||
        ptrace(PTRACE_INTERRUPT, handover->target, NULL, NULL) < 0) {
        answer_once(handover, CONTINUE);
        return false;
    }
    /* The caller of PTRACE_TRACEME can stop only once it has an answer. Then it asks again. */
    if (handover->target == handover->request.tid)
        answer_once(handover, -ERESTARTNOINTR);
    return true;
}

void handovers_serve(struct monitor *monitor)
{
    struct handovers *handovers = monitor->handovers;
    size_t kept = 0;

    pthread_mutex_lock(&handovers->lock);
    FOR_EACH(handover, &handovers->waiting)
        if (advance(handover))
            handovers->waiting.at[kept++] = *handover;
    handovers->waiting.len = kept;
    pthread_mutex_unlock(&handovers->lock);
}

static pid_t debugger_waiting_for(struct handovers *handovers, pid_t tid)
{
    pid_t debugger = 0;

    pthread_mutex_lock(&handovers->lock);
    FOR_EACH(handover, &handovers->waiting)
        if (handover->target == tid)
            debugger = handover->debugger;
    pthread_mutex_unlock(&handovers->lock);
    return debugger;
}

bool handover_is_due(const struct monitor *monitor, pid_t tid)
{
    return debugger_waiting_for(monitor->handovers, tid);
}

bool handover_release(struct monitor *monitor, pid_t tid, int signal)
{
    pid_t debugger = debugger_waiting_for(monitor->handovers, tid);

    return debugger && record_handover(monitor->recorder, tid, debugger) &&
           ptrace(PTRACE_DETACH, tid, NULL, (long)signal) == 0;
}
