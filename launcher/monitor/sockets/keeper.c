#include "launcher/monitor/sockets/keeper.h"

#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "common/diag.h"
#include "common/fdpass.h"
#include "launcher/monitor/sockets/accounts.h"
#include "launcher/net/spawn.h"

#define GRACE_MS 2000 /* renewed while an upload moves */
#define LOOK_MS 250
#define RESTART_MICROS 100000
#define SPARE_DESCRIPTORS 16

struct keeper {
    struct monitor *monitor;
    struct accounts *accounts;
    pthread_t thread; /* The proxy is its child, and dies with it. */
    sem_t started;
    int first_error;
    /* Held while the proxy is replaced, so that new connections wait for the next one. */
    pthread_mutex_t sending;
    pthread_mutex_t lock; /* for the channel's descriptor; never held in a wait */
    int channel;
    pid_t proxy;
    _Atomic uint64_t deadline;
    uint64_t sent_so_far;
};

static void set_channel(struct keeper *keeper, int channel)
{
    pthread_mutex_lock(&keeper->lock);
    close_fd(&keeper->channel);
    keeper->channel = channel;
    if (keeper->deadline != NEVER)
        shutdown(channel, SHUT_WR);
    pthread_mutex_unlock(&keeper->lock);
}

static int start_proxy(struct keeper *keeper)
{
    int channel = proxy_spawn(&keeper->monitor->rules->hosts, accounts_memory(keeper->accounts),
                              &keeper->proxy);

    set_channel(keeper, channel);
    return channel < 0 ? channel : 0;
}

/* The run is dead, so what is left to send is no more than its sockets' buffers. */
static bool is_overdue(struct keeper *keeper)
{
    if (milliseconds_until(keeper->deadline))
        return false;
    uint64_t before = keeper->sent_so_far;

    keeper->sent_so_far = accounts_sent(keeper->accounts);
    if (keeper->sent_so_far != before) {
        keeper->deadline = deadline_in(GRACE_MS);
        return false;
    }
    if (before)
        note("warning: a server had not taken all that the run sent; its connection was reset");
    return true;
}

/* Returns when the proxy is gone. While its end of the channel is open, its pid is its own. */
static void follow_proxy(struct keeper *keeper)
{
    struct pollfd channel = {.fd = keeper->channel, .events = POLLIN};
    struct report report;

    for (bool is_killed = false;;) {
        poll(&channel, 1, LOOK_MS);
        /* Orders that it died without reading give one error, and then its last reports follow. */
        ssize_t got = recv(channel.fd, &report, sizeof(report), MSG_DONTWAIT);

        if (!got)
            return;
        bool is_bad =
            got > 0 && (got != sizeof(report) || !accounts_enter(keeper->accounts, &report));

        if (!is_killed && !(channel.revents & POLLHUP) && (is_bad || is_overdue(keeper)))
            is_killed = kill(keeper->proxy, SIGKILL) == 0;
    }
}

static void *keep_proxy(void *context)
{
    struct keeper *keeper = context;
    int error = keeper->first_error = start_proxy(keeper);

    sem_post(&keeper->started);
    for (bool goes_on = !error; goes_on;) {
        if (!error) {
            follow_proxy(keeper);
            waitpid(keeper->proxy, NULL, 0);
        }
        pthread_mutex_lock(&keeper->sending);
        accounts_close_all(keeper->accounts);
        set_channel(keeper, -1);
        goes_on = keeper->deadline == NEVER;
        if (goes_on && !error)
            note("warning: the proxy died and its connections were cut; starting another");
        if (goes_on)
            error = start_proxy(keeper);
        pthread_mutex_unlock(&keeper->sending);
        if (goes_on && error)
            usleep(RESTART_MICROS);
    }
    return NULL;
}

int keeper_start(struct keeper **started, struct monitor *monitor, size_t descriptors)
{
    struct keeper *keeper = *started = xcalloc(1, sizeof(*keeper));
    size_t usable = descriptors > SPARE_DESCRIPTORS ? descriptors - SPARE_DESCRIPTORS : 0;

    *keeper = (struct keeper){monitor, .sending = PTHREAD_MUTEX_INITIALIZER,
                              .lock = PTHREAD_MUTEX_INITIALIZER, .channel = -1, .deadline = NEVER};
    sem_init(&keeper->started, 0, 0);
    /* Each client that is let in can also get its server. */
    int error = accounts_new(&keeper->accounts, monitor, usable / 2);

    error = error ?: -pthread_create(&keeper->thread, NULL, keep_proxy, keeper);
    error = error ?: or_errno(TEMP_FAILURE_RETRY(sem_wait(&keeper->started)));
    return error ?: keeper->first_error;
}

static int send_order(struct keeper *keeper, const struct actor *actor, int client,
                      struct order order)
{
    pthread_mutex_lock(&keeper->sending);
    int slot = keeper->channel < 0 ? -EPIPE : accounts_open(keeper->accounts, actor);

    order.slot = (uint32_t)slot;
    int error = slot < 0 ? slot : send_fd(keeper->channel, client, SPAN_OF(order));

    if (error && slot >= 0)
        accounts_close(keeper->accounts, order.slot);
    pthread_mutex_unlock(&keeper->sending);
    return error;
}

void keeper_serve(struct keeper *keeper, const struct actor *actor, int client)
{
    int error = send_order(keeper, actor, client, (struct order){0});

    if (!error)
        return;
    AUTO_FREE char *full =
        xformat("the run has its limit of %zu connections open", accounts_most(keeper->accounts));
    AUTO_FREE char *response = xformat(
        "HTTP/1.1 503 Enclos: %s; try again\r\nContent-Length: 0\r\nConnection: close\r\n\r\n",
        error == -EMFILE ? full : "the proxy is down");

    send(client, response, strlen(response), MSG_DONTWAIT | MSG_NOSIGNAL);
}

int keeper_join(struct keeper *keeper, const struct actor *actor, int client,
                const struct endpoint *service)
{
    return send_order(keeper, actor, client,
                      (struct order){.port = service->port, .address = service->host.address});
}

void keeper_stop(struct keeper *keeper)
{
    pthread_mutex_lock(&keeper->lock);
    keeper->deadline = deadline_in(GRACE_MS);
    shutdown(keeper->channel, SHUT_WR);
    pthread_mutex_unlock(&keeper->lock);
}

void keeper_wait(struct keeper *keeper)
{
    pthread_join(keeper->thread, NULL);
}
