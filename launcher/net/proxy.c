#include "launcher/net/proxy.h"

#include <malloc.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/fdpass.h"
#include "common/file.h"
#include "common/thread.h"
#include "launcher/json.h"
#include "launcher/net/tls.h"

static atomic_size_t live_threads = 1;

struct task {
    const struct proxy *proxy;
    struct order order;
    int client;
};

static void leave(void)
{
    if (--live_threads == 0)
        _exit(EXIT_SUCCESS);
}

static void serve(struct task *task)
{
    const struct proxy *proxy = task->proxy;
    uint32_t number = task->order.slot;
    const struct endpoint *destination = &task->order.destination;
    struct session session = {
        proxy, number, .is_direct = destination->port,
        .relay = relay_new(take_fd(&task->client), proxy->ending, &proxy->slots[number])};

    if (!session.relay)
        return;
    if (!session.is_direct)
        session_serve(&session);
    else if (!is_this_machine(&destination->host))
        tunnel_serve(&session, destination);
    else if (link_to_service(&session, destination->host.address, destination->port))
        tunnel_carry(&session);
    link_finish(&session);
    relay_free(session.relay);
}

static void end_task(struct task *task)
{
    close_fd(&task->client);
    report_send(&(struct report){REPORT_DONE, .slot = task->order.slot});
    free(task);
    leave();
}

static void *run_task(void *task)
{
    serve(task);
    end_task(task);
    return NULL;
}

/* Returns whether the monitor may send more. */
static bool take_order(const struct proxy *proxy)
{
    struct task task = {.proxy = proxy};

    task.client = receive_fd(CHANNEL_FD, &task.order, sizeof(task.order));
    if (task.client < 0 && task.client != -EMFILE)
        return false;
    struct task *own = xmemdup(&task, sizeof(task));

    live_threads++;
    if (task.client < 0 || start_detached(run_task, own))
        end_task(own);
    return true;
}

static void read_settings(struct proxy *proxy, char **arguments)
{
    /* The launch has checked them, unless no listed host is beyond this machine. */
    free(upstreams_read(&proxy->upstreams));
    for (struct host_rule rule = {0}; *arguments; arguments++) {
        if (!pattern_parse(span_str(*arguments), &rule.pattern))
            die("the proxy was given a bad host");
        VEC_PUSH(&proxy->hosts, rule);
    }
}

static void read_held(struct proxy *proxy)
{
    static struct buf words;

    if (read_all(HELD_FD, SIZE_MAX / 2, &words))
        die("the proxy cannot read what it is to hold");
    held_decode(buf_span(&words), &proxy->held);
}

static void prepare_process(struct proxy *proxy)
{
    sigset_t blocked;

    sigemptyset(&blocked);
    sigaddset(&blocked, SIGTTOU); /* It is in the background, and may have to explain a failure. */
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    prctl(PR_SET_NAME, PROXY_NAME);
    mallopt(M_ARENA_MAX, 1); /* Each further one takes 64 MiB of address space. */
    proxy->slots = mmap(NULL, SLOTS_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, SLOTS_FD, 0);
    if (proxy->slots == MAP_FAILED || close_range(SLOTS_FD, ~0U, 0) < 0 ||
        prctl(PR_SET_DUMPABLE, 0L) < 0 || prctl(PR_SET_PDEATHSIG, (long)SIGKILL) < 0 ||
        (proxy->ending = eventfd(0, EFD_CLOEXEC)) < 0)
        die("cannot set up the proxy: %m");
}

void proxy_main(char **arguments)
{
    static struct proxy proxy;

    read_held(&proxy);
    prepare_process(&proxy);
    read_settings(&proxy, arguments);
    json_object_seed(0);
    if (held_inspects_any(&proxy.held))
        proxy.tls = tls_new(&proxy.held);
    proxy_confine(&proxy);
    dup2(STDIN_FILENO, STDERR_FILENO); /* /dev/null: it has no more to say to the terminal. */
    report_send(&(struct report){.kind = REPORT_READY});
    if (proxy.tls)
        tls_warm_up(proxy.tls);
    while (take_order(&proxy))
        continue;
    /* What the run sent last is still on its way. The monitor bounds this wait. */
    eventfd_write(proxy.ending, 1);
    leave();
    for (;;)
        pause();
}
