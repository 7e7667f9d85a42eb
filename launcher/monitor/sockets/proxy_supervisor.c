#include "launcher/monitor/sockets/proxy_supervisor.h"

#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "common/diag.h"
#include "common/fdpass.h"
#include "launcher/monitor/sockets/connection_table.h"
#include "launcher/net/spawn.h"

#define GRACE_MS 2000 /* renewed while an upload moves */
#define RENEWAL_GRACE_MS 35000
#define LOOK_MS 250
#define RESTART_MICROS 100000
#define SPARE_DESCRIPTORS 16

struct proxy_supervisor {
    const host_rules *hosts;
    const struct held *held;
    struct connection_table *connections;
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

static void set_channel(struct proxy_supervisor *supervisor, int channel)
{
    pthread_mutex_lock(&supervisor->lock);
    close_fd(&supervisor->channel);
    supervisor->channel = channel;
    if (supervisor->deadline != NEVER)
        shutdown(channel, SHUT_WR);
    pthread_mutex_unlock(&supervisor->lock);
}

static int start_proxy(struct proxy_supervisor *supervisor)
{
    int channel = proxy_spawn(supervisor->hosts, supervisor->held,
                              connections_memory(supervisor->connections), &supervisor->proxy);

    set_channel(supervisor, channel);
    return channel < 0 ? channel : 0;
}

/* The run is dead, so what is left to send is no more than its sockets' buffers. */
static bool is_overdue(struct proxy_supervisor *supervisor)
{
    if (milliseconds_until(supervisor->deadline))
        return false;
    uint64_t before = supervisor->sent_so_far;

    supervisor->sent_so_far = connections_sent(supervisor->connections);
    if (supervisor->sent_so_far != before) {
        supervisor->deadline = deadline_in(GRACE_MS);
        return false;
    }
    if (before)
        note("warning: a server had not taken all that the run sent; its connection was reset");
    return true;
}

/* Returns when the proxy is gone. While its end of the channel is open, its pid is its own. */
static void follow_proxy(struct proxy_supervisor *supervisor)
{
    struct pollfd channel = {.fd = supervisor->channel, .events = POLLIN};
    struct report report;
    uint64_t spared_until = NEVER; /* set once it is to be killed */

    for (bool is_killed = false;;) {
        poll(&channel, 1, LOOK_MS);
        /* Orders that it died without reading give one error, and then its last reports follow. */
        ssize_t got = recv(channel.fd, &report, sizeof(report), MSG_DONTWAIT);

        if (!got)
            return;
        bool is_bad = got > 0 && (got != sizeof(report) ||
                                  !connections_enter(supervisor->connections, &report));

        if (is_killed || (channel.revents & POLLHUP))
            continue;
        if (spared_until == NEVER && (is_bad || is_overdue(supervisor)))
            spared_until = deadline_in(RENEWAL_GRACE_MS);
        if (spared_until != NEVER &&
            (!connections_renew(supervisor->connections) || !milliseconds_until(spared_until)))
            is_killed = kill(supervisor->proxy, SIGKILL) == 0;
    }
}

static void *keep_proxy(void *context)
{
    struct proxy_supervisor *supervisor = context;
    int error = supervisor->first_error = start_proxy(supervisor);

    sem_post(&supervisor->started);
    for (bool goes_on = !error; goes_on;) {
        if (!error) {
            follow_proxy(supervisor);
            waitpid(supervisor->proxy, NULL, 0);
        }
        pthread_mutex_lock(&supervisor->sending);
        connections_close_all(supervisor->connections);
        set_channel(supervisor, -1);
        goes_on = supervisor->deadline == NEVER;
        if (goes_on && !error)
            note("warning: the proxy died and its connections were cut; starting another");
        if (goes_on)
            error = start_proxy(supervisor);
        pthread_mutex_unlock(&supervisor->sending);
        if (goes_on && error)
            usleep(RESTART_MICROS);
    }
    return NULL;
}

int supervisor_start(struct proxy_supervisor **started, struct monitor *monitor,
                     const host_rules *hosts, size_t descriptors)
{
    struct proxy_supervisor *supervisor = *started = xcalloc(1, sizeof(*supervisor));
    size_t usable = descriptors > SPARE_DESCRIPTORS ? descriptors - SPARE_DESCRIPTORS : 0;

    *supervisor = (struct proxy_supervisor){hosts,
                                            monitor->held,
                                            .sending = PTHREAD_MUTEX_INITIALIZER,
                                            .lock = PTHREAD_MUTEX_INITIALIZER,
                                            .channel = -1,
                                            .deadline = NEVER};
    sem_init(&supervisor->started, 0, 0);
    /* Each client that is let in can also get its server. */
    int error = connections_new(&supervisor->connections, monitor, hosts, usable / 2);

    error = error ?: -pthread_create(&supervisor->thread, NULL, keep_proxy, supervisor);
    error = error ?: or_errno(TEMP_FAILURE_RETRY(sem_wait(&supervisor->started)));
    return error ?: supervisor->first_error;
}

static int send_order(struct proxy_supervisor *supervisor, const struct actor *actor, int client,
                      struct order order)
{
    pthread_mutex_lock(&supervisor->sending);
    int slot = supervisor->channel < 0 ? -EPIPE : connections_open(supervisor->connections, actor);

    order.slot = (uint32_t)slot;
    int error = slot < 0 ? slot : send_fd(supervisor->channel, client, SPAN_OF(order));

    if (error && slot >= 0)
        connections_close(supervisor->connections, order.slot);
    pthread_mutex_unlock(&supervisor->sending);
    return error;
}

void supervisor_serve(struct proxy_supervisor *supervisor, const struct actor *actor, int client)
{
    int error = send_order(supervisor, actor, client, (struct order){0});

    if (!error)
        return;
    AUTO_FREE char *full = xformat("the run has its limit of %zu connections open",
                                   connections_most(supervisor->connections));
    AUTO_FREE char *response = xformat(
        "HTTP/1.1 503 Enclos: %s; try again\r\nContent-Length: 0\r\nConnection: close\r\n\r\n",
        error == -EMFILE ? full : "the proxy is down");

    send(client, response, strlen(response), MSG_DONTWAIT | MSG_NOSIGNAL);
}

int supervisor_join(struct proxy_supervisor *supervisor, const struct actor *actor, int client,
                    const struct endpoint *destination)
{
    return send_order(supervisor, actor, client, (struct order){.destination = *destination});
}

void supervisor_stop(struct proxy_supervisor *supervisor)
{
    pthread_mutex_lock(&supervisor->lock);
    supervisor->deadline = deadline_in(GRACE_MS);
    shutdown(supervisor->channel, SHUT_WR);
    pthread_mutex_unlock(&supervisor->lock);
}

void supervisor_wait(struct proxy_supervisor *supervisor)
{
    pthread_join(supervisor->thread, NULL);
}
