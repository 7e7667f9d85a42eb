#include "launcher/monitor/sockets/proxy_listener.h"

#include <poll.h>
#include <semaphore.h>
#include <sys/queue.h>

#include "common/cleanup.h"
#include "common/thread.h"
#include "launcher/monitor/sockets/blocking_connect.h"

#define ARRIVAL_TIMEOUT_SECONDS 10
#define RETRY_MICROS 10000

/* It holds the caller's socket open, so no other socket can have the same two ends. */
struct ticket {
    LIST_ENTRY(ticket) link;
    int fd, other_end;
    sem_t arrived;
};

struct proxy_listener {
    struct pollfd listeners[2]; /* IPv4; and IPv6, if the machine has it */
    uint16_t ports[2];
    pthread_mutex_t lock;
    LIST_HEAD(, ticket) tickets;
};

static int listen_on_loopback(int family)
{
    struct socket_address address = internet_address(family, loopback_address(family), 0);
    AUTO_CLOSE int fd = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    if (fd < 0 || bind(fd, &address.any, address.len) < 0 || listen(fd, SOMAXCONN) < 0)
        return -errno;
    return take_fd(&fd);
}

int proxy_listener_open(struct proxy_listener **opened)
{
    struct proxy_listener *self = *opened = xcalloc(1, sizeof(*self));

    pthread_mutex_init(&self->lock, NULL);
    for (size_t i = 0; i < COUNT(self->listeners); i++) {
        self->listeners[i] = (struct pollfd){listen_on_loopback(i ? AF_INET6 : AF_INET), POLLIN, 0};
        struct socket_address address = near_end(self->listeners[i].fd);

        self->ports[i] = port_of(&address);
    }
    return self->listeners[0].fd < 0 ? self->listeners[0].fd : 0;
}

void proxy_listener_close(struct proxy_listener *self)
{
    FOR_EACH_IN_ARRAY(listener, self->listeners)
        close_fd(&listener->fd);
}

uint16_t proxy_listener_port(const struct proxy_listener *self)
{
    return self->ports[0];
}

static bool is_same_end(struct socket_address a, struct socket_address b)
{
    struct in6_addr first = address_of(&a), second = address_of(&b);

    return a.len && b.len && port_of(&a) == port_of(&b) && IN6_ARE_ADDR_EQUAL(&first, &second);
}

static void admit(struct proxy_listener *self, int accepted)
{
    AUTO_CLOSE int fd = accepted;
    struct socket_address near = near_end(fd), far = far_end(fd);
    struct ticket *ticket;

    pthread_mutex_lock(&self->lock);
    LIST_FOREACH(ticket, &self->tickets, link) {
        if (ticket->other_end < 0 && is_same_end(near_end(ticket->fd), far) &&
            is_same_end(far_end(ticket->fd), near)) {
            ticket->other_end = take_fd(&fd);
            sem_post(&ticket->arrived);
            break;
        }
    }
    pthread_mutex_unlock(&self->lock);
}

static void *accept_connections(void *context)
{
    struct proxy_listener *self = context;

    while (poll(self->listeners, COUNT(self->listeners), -1) >= 0 || errno == EINTR) {
        FOR_EACH_IN_ARRAY(listener, self->listeners) {
            if (!listener->revents)
                continue;
            int fd = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC);

            if (fd >= 0)
                admit(self, fd);
            else if (errno != EAGAIN)
                usleep(RETRY_MICROS); /* Descriptors have run out, and will come back. */
        }
    }
    return NULL;
}

int proxy_listener_start(struct proxy_listener *self)
{
    return start_detached(accept_connections, self);
}

static int await_arrival(struct ticket *ticket)
{
    struct timespec deadline;

    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += ARRIVAL_TIMEOUT_SECONDS;
    return or_errno(
        TEMP_FAILURE_RETRY(sem_clockwait(&ticket->arrived, CLOCK_MONOTONIC, &deadline)));
}

int proxy_listener_connect(struct proxy_listener *self, const struct request *request, int fd,
                           int family, int *other_end)
{
    struct socket_address address =
        internet_address(socket_option(fd, SOL_SOCKET, SO_DOMAIN), loopback_address(family),
                         self->ports[family == AF_INET6]);
    struct ticket ticket = {.fd = fd, .other_end = -1};

    sem_init(&ticket.arrived, 0, 0);
    pthread_mutex_lock(&self->lock);
    LIST_INSERT_HEAD(&self->tickets, &ticket, link);
    pthread_mutex_unlock(&self->lock);
    int result = connect_for(request, fd, &address);

    if (!result || result == -EINPROGRESS)
        result = await_arrival(&ticket) ?: result;
    pthread_mutex_lock(&self->lock);
    LIST_REMOVE(&ticket, link);
    pthread_mutex_unlock(&self->lock);
    *other_end = ticket.other_end;
    return result;
}
