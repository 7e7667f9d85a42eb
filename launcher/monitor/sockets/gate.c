#include "launcher/monitor/sockets/gate.h"

#include <poll.h>
#include <semaphore.h>
#include <sys/queue.h>

#include "common/cleanup.h"
#include "common/thread.h"
#include "launcher/monitor/sockets/waiting.h"

#define ARRIVAL_TIMEOUT_SECONDS 10
#define RETRY_MICROS 10000

/* It holds the caller's socket open, so no other socket can have the same two ends. */
struct ticket {
    LIST_ENTRY(ticket) link;
    int fd, other_end;
    sem_t arrived;
};

struct gate {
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

int gate_open(struct gate **opened)
{
    struct gate *gate = *opened = xcalloc(1, sizeof(*gate));

    pthread_mutex_init(&gate->lock, NULL);
    for (size_t i = 0; i < COUNT(gate->listeners); i++) {
        gate->listeners[i] = (struct pollfd){listen_on_loopback(i ? AF_INET6 : AF_INET), POLLIN, 0};
        struct socket_address address = near_end(gate->listeners[i].fd);

        gate->ports[i] = port_of(&address);
    }
    return gate->listeners[0].fd < 0 ? gate->listeners[0].fd : 0;
}

void gate_close(struct gate *gate)
{
    FOR_EACH_IN_ARRAY(listener, gate->listeners)
        close_fd(&listener->fd);
}

uint16_t gate_port(const struct gate *gate)
{
    return gate->ports[0];
}

static bool is_same_end(struct socket_address a, struct socket_address b)
{
    struct in6_addr first = address_of(&a), second = address_of(&b);

    return a.len && b.len && port_of(&a) == port_of(&b) && IN6_ARE_ADDR_EQUAL(&first, &second);
}

static void admit(struct gate *gate, int accepted)
{
    AUTO_CLOSE int fd = accepted;
    struct socket_address near = near_end(fd), far = far_end(fd);
    struct ticket *ticket;

    pthread_mutex_lock(&gate->lock);
    LIST_FOREACH(ticket, &gate->tickets, link) {
        if (ticket->other_end < 0 && is_same_end(near_end(ticket->fd), far) &&
            is_same_end(far_end(ticket->fd), near)) {
            ticket->other_end = take_fd(&fd);
            sem_post(&ticket->arrived);
            break;
        }
    }
    pthread_mutex_unlock(&gate->lock);
}

static void *keep_gate(void *context)
{
    struct gate *gate = context;

    while (poll(gate->listeners, COUNT(gate->listeners), -1) >= 0 || errno == EINTR) {
        FOR_EACH_IN_ARRAY(listener, gate->listeners) {
            if (!listener->revents)
                continue;
            int fd = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC);

            if (fd >= 0)
                admit(gate, fd);
            else if (errno != EAGAIN)
                usleep(RETRY_MICROS); /* Descriptors have run out, and will come back. */
        }
    }
    return NULL;
}

int gate_start(struct gate *gate)
{
    return start_detached(keep_gate, gate);
}

static int await_arrival(struct ticket *ticket)
{
    struct timespec deadline;

    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += ARRIVAL_TIMEOUT_SECONDS;
    return or_errno(
        TEMP_FAILURE_RETRY(sem_clockwait(&ticket->arrived, CLOCK_MONOTONIC, &deadline)));
}

int gate_connect(struct gate *gate, const struct request *request, int fd, int family,
                 int *other_end)
{
    struct socket_address address =
        internet_address(socket_option(fd, SOL_SOCKET, SO_DOMAIN), loopback_address(family),
                         gate->ports[family == AF_INET6]);
    struct ticket ticket = {.fd = fd, .other_end = -1};

    sem_init(&ticket.arrived, 0, 0);
    pthread_mutex_lock(&gate->lock);
    LIST_INSERT_HEAD(&gate->tickets, &ticket, link);
    pthread_mutex_unlock(&gate->lock);
    int result = connect_for(request, fd, &address);

    if (!result || result == -EINPROGRESS)
        result = await_arrival(&ticket) ?: result;
    pthread_mutex_lock(&gate->lock);
    LIST_REMOVE(&ticket, link);
    pthread_mutex_unlock(&gate->lock);
    *other_end = ticket.other_end;
    return result;
}
