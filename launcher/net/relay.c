#include "launcher/net/relay.h"

#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "common/address.h"
#include "common/cleanup.h"
#include "common/clock.h"

#define QUIET (MSG_DONTWAIT | MSG_NOSIGNAL)
#define IDLE_SECONDS 60   /* before TCP asks whether the peer is still there */
#define PATIENCE_MS 2000  /* with a peer that ought to be closing */
#define LAST_WORDS_MS 100 /* for a server's goodbye, once the run has ended */
#define DELIVERY_LOOK_MS 10

static void reset_on_close(int fd, bool resets)
{
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){resets, 0}, sizeof(struct linger));
}

static void prepare_socket(int fd)
{
    reset_on_close(fd, true); /* If the proxy is killed, no stream may seem to have ended well. */
    set_socket_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    set_socket_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_socket_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, IDLE_SECONDS);
}

struct relay *relay_new(int client, int ending, struct slot *slot)
{
    struct relay *relay =
        mmap(NULL, sizeof(*relay), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (relay == MAP_FAILED) {
        close(client);
        return NULL;
    }
    relay->client = client;
    relay->server = -1;
    relay->ending = ending;
    relay->slot = slot;
    prepare_socket(client);
    return relay;
}

void relay_attach(struct relay *relay, int server)
{
    relay->server = server;
    relay->server_has_ended = relay->server_has_failed = relay->is_changing_server = false;
    prepare_socket(server);
}

void relay_close_server(struct relay *relay)
{
    reset_on_close(relay->server, false);
    close_fd(&relay->server);
}

static struct span content_of(const struct window *window)
{
    return span_at(window->data + window->start, window->end - window->start);
}

struct span relay_input(const struct relay *relay)
{
    return content_of(&relay->up);
}

void relay_consume(struct relay *relay, size_t len)
{
    relay->up.start += len;
}

/* A failure is passed on later, as a reset, so that it cannot look like the stream's end. */
static void fill_from_server(struct relay *relay)
{
    ssize_t got = recv(relay->server, relay->down.data, RELAY_BUFFER_SIZE, MSG_DONTWAIT);

    if (got > 0) {
        relay->slot->received += (size_t)got;
        relay->down.start = 0;
        relay->down.end = (size_t)got;
    } else if (got == 0 || errno != EAGAIN) {
        relay->server_has_ended = true;
        relay->server_has_failed |= got < 0;
        if (!relay->server_has_failed && !relay->is_changing_server)
            shutdown(relay->client, SHUT_WR);
    }
}

static void flush_to_client(struct relay *relay)
{
    struct span waiting = content_of(&relay->down);
    ssize_t sent = waiting.len ? send(relay->client, waiting.data, waiting.len, QUIET) : 0;

    if (sent > 0)
        relay->down.start += (size_t)sent;
    else if (sent < 0 && errno != EAGAIN)
        relay->client_has_failed = true;
}

/* What the stream to the client waits for. The descriptor is -1 once that stream is over. */
static struct pollfd downstream(const struct relay *relay)
{
    if (relay->client_has_failed || relay->server < 0 || relay->server_has_ended)
        return (struct pollfd){.fd = -1};
    if (content_of(&relay->down).len)
        return (struct pollfd){.fd = relay->client, .events = POLLOUT};
    return (struct pollfd){.fd = relay->server, .events = POLLIN};
}

/*
 * Waits once, for the event or the stream to the client. Returns 1 for the event, 0 for anything
 * else, or negative errno.
 */
static int step(struct relay *relay, struct pollfd event, uint64_t deadline)
{
    /* For errors. After the proxy's own FIN, poll would keep reporting the client's as one. */
    bool watches_client = !relay->client_has_failed && !relay->server_has_ended;
    struct pollfd all[] = {event, downstream(relay), {.fd = watches_client ? relay->client : -1}};
    int ready = poll(all, COUNT(all), milliseconds_until(deadline));

    if (ready < 0)
        return errno == EINTR ? 0 : -errno;
    if (all[1].revents && all[1].events == POLLIN)
        fill_from_server(relay);
    if (all[1].revents)
        flush_to_client(relay);
    relay->client_has_failed |= all[2].revents != 0;
    if (all[0].revents)
        return 1;
    return milliseconds_until(deadline) ? 0 : -ETIMEDOUT;
}

static void make_room(struct window *window)
{
    if (window->start)
        memmove(window->data, window->data + window->start, window->end - window->start);
    window->end -= window->start;
    window->start = 0;
}

int relay_read(struct relay *relay, uint64_t deadline)
{
    struct window *up = &relay->up;

    make_room(up);
    if (up->end == RELAY_BUFFER_SIZE)
        return -EMSGSIZE;
    while (!(relay->server_has_failed && relay->server_has_ended)) {
        int ready = step(relay, (struct pollfd){.fd = relay->client, .events = POLLIN}, deadline);

        if (ready < 0)
            return ready;
        if (!ready)
            continue;
        ssize_t got =
            recv(relay->client, up->data + up->end, RELAY_BUFFER_SIZE - up->end, MSG_DONTWAIT);

        up->end += got > 0 ? (size_t)got : 0;
        if (got >= 0)
            return got ? 0 : -EPIPE;
        if (errno != EAGAIN) {
            relay->client_has_failed = true;
            return -errno;
        }
    }
    return -ECONNRESET;
}

int relay_write(struct relay *relay, struct span bytes)
{
    while (bytes.len) {
        ssize_t sent = send(relay->server, bytes.data, bytes.len, QUIET);

        if (sent > 0) {
            relay->slot->sent += (size_t)sent;
            bytes = span_at(bytes.data + sent, bytes.len - (size_t)sent);
            continue;
        }
        if (errno != EAGAIN) {
            relay->server_has_failed = true;
            return -errno;
        }
        int ready = step(relay, (struct pollfd){.fd = relay->server, .events = POLLOUT},
                         relay->client_has_failed ? deadline_in(PATIENCE_MS) : NEVER);

        if (ready < 0)
            return ready;
    }
    return 0;
}

int relay_copy(struct relay *relay, uint64_t len)
{
    int error = 0;

    while (len && !error) {
        struct span piece = relay_input(relay);

        piece.len = piece.len < len ? piece.len : len;
        error = piece.len ? relay_write(relay, piece) : relay_read(relay, NEVER);
        relay_consume(relay, piece.len);
        len -= piece.len;
    }
    return error;
}

void relay_finish(struct relay *relay)
{
    struct pollfd ending = {.fd = relay->ending, .events = POLLIN};
    uint64_t deadline = NEVER;

    shutdown(relay->server, SHUT_WR);
    for (int ready = 0; downstream(relay).fd >= 0 && ready >= 0;) {
        ready = step(relay, ending, deadline);
        if (ready > 0) {
            ending.fd = -1;
            deadline = deadline_in(LAST_WORDS_MS);
        }
    }
}

bool relay_detach(struct relay *relay)
{
    bool client_was_told = relay->server_has_ended;

    relay->is_changing_server = true;
    shutdown(relay->server, SHUT_WR);
    while (downstream(relay).fd >= 0)
        if (step(relay, (struct pollfd){.fd = -1}, deadline_in(PATIENCE_MS)) < 0)
            relay->server_has_ended = relay->server_has_failed = true;
    return !client_was_told && !relay->server_has_failed && !relay->client_has_failed;
}

static bool await_client(const struct relay *relay, short events, uint64_t deadline)
{
    int left = milliseconds_until(deadline);

    return left && poll(&(struct pollfd){.fd = relay->client, .events = events}, 1, left) > 0;
}

void relay_answer(struct relay *relay, struct span text)
{
    for (ssize_t sent = 0; text.len && sent >= 0 && await_client(relay, POLLOUT, NEVER);) {
        sent = send(relay->client, text.data, text.len, QUIET);
        if (sent > 0)
            text = span_at(text.data + sent, text.len - (size_t)sent);
    }
}

/* A reset discards what has not been delivered yet. */
static void await_delivery(struct relay *relay)
{
    uint64_t deadline = deadline_in(PATIENCE_MS);

    for (int queued; ioctl(relay->client, SIOCOUTQ, &queued) == 0 && queued;)
        if (await_client(relay, 0, deadline_in(DELIVERY_LOOK_MS)) || !milliseconds_until(deadline))
            break;
}

/* Closing with unread input is a reset, and a client that still writes would miss a refusal. */
static void let_client_finish(struct relay *relay)
{
    uint64_t deadline = deadline_in(PATIENCE_MS);

    shutdown(relay->client, SHUT_WR);
    while (await_client(relay, POLLIN, deadline))
        if (recv(relay->client, relay->up.data, RELAY_BUFFER_SIZE, MSG_DONTWAIT) <= 0)
            return;
}

void relay_free(struct relay *relay)
{
    reset_on_close(relay->client, relay->server_has_failed);
    if (relay->server_has_failed)
        await_delivery(relay);
    else
        let_client_finish(relay);
    close(relay->client);
    munmap(relay, sizeof(*relay));
}
