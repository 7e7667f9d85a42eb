#include "launcher/monitor/sockets/blocking_connect.h"

#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/resource.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "common/thread.h"
#include "launcher/monitor/task/task.h"

#define TICK_SIGNAL SIGRTMIN
#define TICK_MICROS 100000
#define MICROS_PER_WAITER 2000
#define DESCRIPTORS_PER_TURN 8 /* twice what a connect needs, to leave half for other judges */
#define MOST_TURNS 8192

struct waiter {
    struct request request;
    outcome (*judge)(const struct request *request);
};

static sem_t turns;
static atomic_uint_least64_t waiters;

/* The kernel searches all waiting calls for each look, so many waiters must look less often. */
static struct timespec tick_after(uint64_t start)
{
    uint64_t shared = waiters * MICROS_PER_WAITER;
    uint64_t micros = start + (shared > TICK_MICROS ? shared : TICK_MICROS);

    return (struct timespec){(time_t)(micros / MICROS_PER_SECOND),
                             (long)(micros % MICROS_PER_SECOND * 1000)};
}

static void on_tick(int signal)
{
    (void)signal;
}

size_t blocking_connect_init(void)
{
    struct rlimit limit = {0};

    getrlimit(RLIMIT_NOFILE, &limit);
    if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max}) == 0)
        limit.rlim_cur = limit.rlim_max;
    size_t count = limit.rlim_cur / DESCRIPTORS_PER_TURN;

    sem_init(&turns, 0, (unsigned)(count < MOST_TURNS ? count : MOST_TURNS));
    sigaction(TICK_SIGNAL, &(struct sigaction){.sa_handler = on_tick}, NULL);
    return limit.rlim_cur;
}

/* The kernel offers a signal for a whole process to its first thread, unless that blocks it. */
static bool has_signal_to_handle(pid_t tid)
{
    struct task_status thread, first;

    if (task_status(tid, &thread) || task_status(thread.process, &first))
        return true;
    uint64_t offered = thread.process == tid || first.exited ? UINT64_MAX : first.blocked;

    return (thread.pending | (thread.pending_for_process & offered)) & ~thread.blocked;
}

static bool still_waits(const struct request *request)
{
    return request_is_live(request) && !has_signal_to_handle(request->tid);
}

static outcome await_turn(const struct request *request)
{
    do {
        struct timespec until = tick_after(clock_micros(CLOCK_MONOTONIC));

        if (sem_clockwait(&turns, CLOCK_MONOTONIC, &until) == 0)
            return UNDECIDED;
    } while (still_waits(request));
    return -EINTR;
}

static void *wait_and_answer(void *context)
{
    AUTO_FREE struct waiter *waiter = context;

    waiters++;
    outcome answer = await_turn(&waiter->request);

    if (answer == UNDECIDED) {
        answer = waiter->judge(&waiter->request);
        sem_post(&turns);
    }
    waiters--;
    send_answer(waiter->request.monitor, waiter->request.id, answer);
    return NULL;
}

outcome answer_in_own_thread(const struct request *request,
                             outcome (*judge)(const struct request *))
{
    struct waiter *waiter = xmemdup(&(struct waiter){*request, judge}, sizeof(*waiter));
    int error = start_detached(wait_and_answer, waiter);

    if (error)
        free(waiter);
    return error ?: ANSWERED;
}

static uint64_t send_deadline(int fd)
{
    struct timeval timeout = {0};

    getsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, &(socklen_t){sizeof(timeout)});
    if ((!timeout.tv_sec && !timeout.tv_usec) || timeout.tv_sec > INT_MAX / 1000 - 1)
        return NEVER;
    return deadline_in((unsigned)(timeout.tv_sec * 1000 + timeout.tv_usec / 1000));
}

static void mask_ticks(int how)
{
    sigset_t tick;

    sigemptyset(&tick);
    sigaddset(&tick, TICK_SIGNAL);
    pthread_sigmask(how, &tick, NULL);
}

void let_ticks_in(void)
{
    mask_ticks(SIG_UNBLOCK);
}

void join_for(const struct request *request, pthread_t thread)
{
    for (;;) {
        struct timespec until = tick_after(clock_micros(CLOCK_REALTIME));

        if (pthread_timedjoin_np(thread, NULL, &until) != ETIMEDOUT)
            return;
        if (!still_waits(request))
            pthread_kill(thread, TICK_SIGNAL);
    }
}

/* The tick is let in only for the call, so it interrupts no other. */
static int connect_until_tick(int fd, const struct socket_address *address)
{
    let_ticks_in();
    int result = or_errno(connect(fd, &address->any, address->len));

    mask_ticks(SIG_BLOCK);
    return result;
}

/* Once the monitor has a call, the kernel holds back the caller's signals; so it looks itself. */
int connect_for(const struct request *request, int fd, const struct socket_address *address)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = TICK_SIGNAL};
    uint64_t deadline = send_deadline(fd);
    timer_t timer;
    int result;

    event._sigev_un._tid = gettid();
    if (timer_create(CLOCK_MONOTONIC, &event, &timer) < 0)
        return -errno;
    do {
        struct timespec tick = tick_after(0);

        timer_settime(timer, 0, &(struct itimerspec){tick, tick}, NULL);
        result = connect_until_tick(fd, address);
        if (result == -EINTR && !milliseconds_until(deadline))
            result = address->any.sa_family == AF_UNIX ? -EAGAIN : -EINPROGRESS;
    } while (result == -EINTR && still_waits(request));
    timer_delete(timer);
    return result;
}
