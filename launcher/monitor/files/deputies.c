#include "launcher/monitor/files/deputies.h"

#include <pthread.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/thread.h"
#include "launcher/monitor/calls/judges.h"
#include "launcher/monitor/files/editors.h"
#include "launcher/monitor/task/task.h"

#define RESTRICT_ALL_THREADS (1U << 3) /* Landlock ABI 8 */

struct deputy {
    pthread_mutex_t turn;
    sem_t is_asked, has_answered;
    int (*function)(void *context); /* NULL ends the thread */
    void *context;
    int result;
    bool is_live;
};

/* The index is the number by which editors.c knows a thread's sandbox. The first is the run's. */
struct deputies {
    struct deputy list[1 + MAX_OWN_SANDBOXES];
    mode_t umask; /* this process's */
};

static void *serve(void *context)
{
    struct deputy *self = context;

    for (bool goes_on = true; goes_on; sem_post(&self->has_answered)) {
        TEMP_FAILURE_RETRY(sem_wait(&self->is_asked));
        goes_on = self->function;
        self->result = goes_on ? self->function(self->context) : 0;
    }
    return NULL;
}

static int ask(struct deputy *deputy, int (*function)(void *), void *context)
{
    int result = -ESRCH;

    pthread_mutex_lock(&deputy->turn);
    if (deputy->is_live) {
        deputy->function = function;
        deputy->context = context;
        if (!function)
            deputy->is_live = false;
        sem_post(&deputy->is_asked);
        TEMP_FAILURE_RETRY(sem_wait(&deputy->has_answered));
        result = deputy->result;
    }
    pthread_mutex_unlock(&deputy->turn);
    return result;
}

int deputy_call(const struct request *request, int (*function)(void *), void *context)
{
    struct monitor *monitor = request->monitor;

    return ask(&monitor->deputies->list[editors_sandbox_of(monitor->editors, request->tid)],
               function, context);
}

static int start_thread(void *deputy)
{
    return start_detached(serve, deputy);
}

static int enter(void *ruleset)
{
    return landlock_enter(*(int *)ruleset);
}

/* For a deputy whose thread has started. That has the domain of the thread that started it. */
static int appoint(struct deputy *deputy, int ruleset)
{
    pthread_mutex_lock(&deputy->turn);
    deputy->is_live = true;
    pthread_mutex_unlock(&deputy->turn);
    int error = ask(deputy, enter, &ruleset);

    if (error)
        ask(deputy, NULL, NULL);
    return error;
}

struct deputies *deputies_new(const struct rules *rules, const struct landlock *kernel)
{
    struct deputies *self = xcalloc(1, sizeof(*self));
    AUTO_CLOSE int ruleset = rules_compile(rules, kernel);

    self->umask = umask(0);
    umask(self->umask);
    FOR_EACH_IN_ARRAY(deputy, self->list) {
        pthread_mutex_init(&deputy->turn, NULL);
        sem_init(&deputy->is_asked, 0, 0);
        sem_init(&deputy->has_answered, 0, 0);
    }
    int error = start_thread(&self->list[0]) ?: appoint(&self->list[0], ruleset);

    if (error)
        die("cannot start the monitor's threads: %s", strerror(-error));
    return self;
}

/* 0 if there is none. */
static unsigned free_number(const struct deputies *self)
{
    for (unsigned i = 1; i < COUNT(self->list); i++)
        if (!self->list[i].is_live)
            return i;
    return 0;
}

static unsigned dismiss_idle(struct monitor *monitor)
{
    bool is_used[1 + MAX_OWN_SANDBOXES] = {true};

    editors_mark_sandboxes(monitor->editors, is_used);
    for (size_t i = 0; i < COUNT(is_used); i++)
        if (!is_used[i])
            ask(&monitor->deputies->list[i], NULL, NULL);
    return free_number(monitor->deputies);
}

/* The kernel still makes the call. A thread that swaps the ruleset meanwhile deceives itself. */
outcome make_own_sandbox(const struct request *request)
{
    struct monitor *monitor = request->monitor;
    struct deputy *list = monitor->deputies->list;
    int fd = (int)request_arg(request, 1);

    if (fd < 0)
        return CONTINUE; /* It adds no ruleset. */
    AUTO_CLOSE int ruleset = task_copy_fd(request->tid, fd);
    unsigned number = free_number(monitor->deputies) ?: dismiss_idle(monitor);

    if (ruleset < 0 || !number)
        return ruleset < 0 ? ruleset : deny_call(request, E2BIG, REASON_TOO_MANY_SANDBOXES);
    int error =
        deputy_call(request, start_thread, &list[number]) ?: appoint(&list[number], ruleset);

    if (!error)
        editors_set_sandbox(monitor->editors, request->tid, number,
                            request_arg(request, 2) & RESTRICT_ALL_THREADS);
    return error ?: CONTINUE;
}

/* Containers refuse unshare(2), so the umask is the process's. A default ACL overrides any. */
int deputy_creation(const struct request *request, int directory, mode_t mode,
                    struct creation *creation)
{
    mode_t own = request->monitor->deputies->umask;
    struct task_status caller;

    *creation = (struct creation){.mode = mode};
    if (task_status(request->tid, &caller))
        return -ESRCH;
    if ((mode & (caller.umask ^ own)) &&
        getxattr(fd_link(directory).path, "system.posix_acl_default", NULL, 0) <= 0)
        *creation = (struct creation){mode & ~caller.umask, mode & ~caller.umask & own};
    return 0;
}

void creation_complete(const struct creation *creation, int fd)
{
    struct stat st;

    if (creation->lacking && fstat(fd, &st) == 0 && !S_ISLNK(st.st_mode))
        chmod(fd_link(fd).path, (st.st_mode & ALLPERMS) | creation->lacking);
}
