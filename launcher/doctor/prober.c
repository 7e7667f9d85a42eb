#include "launcher/doctor/prober.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "launcher/doctor/probe.h"

#define ATTEMPT_SECONDS 30

static noreturn void attempt(const struct order *order, int showing)
{
    const struct probe *probe = probe_at(order->probe);

    alarm(ATTEMPT_SECONDS);
    if (!probe || dup2(showing, SHOW_FD) < 0)
        abort();
    _exit(-probe->attempt(order));
}

/* A process for each, so that the log's pids tell the probes apart. */
static struct reply carry_out(const struct order *order)
{
    struct reply reply = {0};
    int ends[2], status;

    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
        die("cannot make a pipe: %m");
    AUTO_CLOSE int reader = ends[0], writer = ends[1];

    reply.pid = fork();
    if (reply.pid == 0)
        attempt(order, writer);
    if (reply.pid < 0 || waitpid(reply.pid, &status, 0) < 0)
        die("cannot start a probe: %m");
    ssize_t len = read(reader, reply.shown, sizeof(reply.shown));

    reply.len = len > 0 ? (size_t)len : 0;
    reply.error = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
    reply.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    return reply;
}

/* The first reply only says that it has started. */
static int take_orders(void)
{
    struct reply reply = {0};
    struct order order;

    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    while (write(STDIN_FILENO, &reply, sizeof(reply)) == sizeof(reply) &&
           read(STDIN_FILENO, &order, sizeof(order)) == sizeof(order))
        reply = carry_out(&order);
    return 0;
}

static int idle(void)
{
    sigset_t pending;

    sigemptyset(&pending);
    sigaddset(&pending, SIGUSR1);
    sigprocmask(SIG_BLOCK, &pending, NULL);
    /* Or Yama would stop the unconfined try, which then would prove nothing. */
    prctl(PR_SET_PTRACER, (long)getppid(), 0L, 0L, 0L);
    int error = show(span_at(environ, sizeof(*environ)));

    return error ?: or_errno(TEMP_FAILURE_RETRY(poll(&(struct pollfd){.fd = STDIN_FILENO}, 1, -1)));
}

void play_role(const char *role)
{
    static const struct {
        const char *name;
        int (*play)(void);
    } roles[] = {{ROLE_PROBER, take_orders}, {ROLE_WITNESS, show_mark}, {ROLE_IDLER, idle}};

    FOR_EACH_IN_ARRAY(known, roles)
        if (strcmp(role, known->name) == 0 &&
            socket_option(STDIN_FILENO, SOL_SOCKET, SO_TYPE) == SOCK_SEQPACKET)
            _exit(known->play() < 0);
}
