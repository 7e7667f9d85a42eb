#include "launcher/net/dial.h"

#include <netdb.h>
#include <poll.h>
#include <resolv.h>

#include "common/address.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "launcher/net/http.h"

/* RFC 8305: an address that does not answer, as on a broken IPv6 network, delays only so long. */
#define HEAD_START_MS 250

static void add_address(struct addresses *addresses, struct in6_addr address)
{
    if (addresses->len < MAX_ADDRESSES)
        addresses->at[addresses->len++] = address;
}

static const char *ask_resolver(const char *name, struct addresses *addresses)
{
    struct addrinfo *list;

    /* The search list would turn a.example.org into a.example.org.corp, which is not listed. */
    res_init();
    if (strchr(name, '.'))
        _res.options &= ~(unsigned long)(RES_DNSRCH | RES_DEFNAMES);
    int error = getaddrinfo(name, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &list);

    if (error)
        return error == EAI_SYSTEM ? strerror(errno) : gai_strerror(error);
    for (const struct addrinfo *entry = list; entry; entry = entry->ai_next) {
        struct socket_address address = {.bytes = {0}};

        memcpy(&address, entry->ai_addr, entry->ai_addrlen);
        add_address(addresses, address_of(&address));
    }
    freeaddrinfo(list);
    return NULL;
}

const char *look_up(const struct host *host, struct addresses *addresses)
{
    addresses->len = 0;
    if (host->is_address) {
        add_address(addresses, host->address);
    } else if (strcmp(host->text, "localhost") == 0) {
        add_address(addresses, loopback_address(AF_INET));
        add_address(addresses, loopback_address(AF_INET6));
    } else {
        return ask_resolver(host->text, addresses);
    }
    return NULL;
}

struct race {
    struct pollfd attempts[MAX_ADDRESSES];
    size_t begun, pending;
    int error;
};

static void fail(struct race *race, int error)
{
    /* A family that the machine lacks says less than any other failure. */
    if (!race->error || error != -ENETUNREACH)
        race->error = error;
}

/* Returns whether the attempt is under way. */
static bool begin(struct race *race, struct in6_addr ip, uint16_t port)
{
    struct socket_address address = internet_address(family_of(&ip), ip, port);
    AUTO_CLOSE int fd = socket(family_of(&ip), SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    bool begun = fd >= 0 && (connect(fd, &address.any, address.len) == 0 || errno == EINPROGRESS);

    if (!begun)
        fail(race, -errno);
    race->attempts[race->begun++] = (struct pollfd){begun ? take_fd(&fd) : -1, POLLOUT, 0};
    race->pending += begun;
    return begun;
}

/* Returns the number of an attempt that has succeeded, or -1. */
static int await_winner(struct race *race, uint64_t deadline)
{
    if (poll(race->attempts, race->begun, milliseconds_until(deadline)) <= 0)
        return -1;
    for (size_t i = 0; i < race->begun; i++) {
        struct pollfd *attempt = &race->attempts[i];

        if (!attempt->revents)
            continue;
        if (!(attempt->revents & POLLERR))
            return (int)i;
        fail(race, -abs(socket_option(attempt->fd, SOL_SOCKET, SO_ERROR)));
        close_fd(&attempt->fd);
        race->pending--;
    }
    return -1;
}

int dial(const struct addresses *addresses, uint16_t port, uint64_t deadline,
         struct in6_addr *reached)
{
    struct race race = {0};
    int winner = -1;

    while (winner < 0 && race.begun < addresses->len)
        if (begin(&race, addresses->at[race.begun], port))
            winner = await_winner(&race, deadline_in(HEAD_START_MS));
    while (winner < 0 && race.pending && milliseconds_until(deadline))
        winner = await_winner(&race, deadline);
    for (int i = 0; i < (int)race.begun; i++)
        if (i != winner)
            close_fd(&race.attempts[i].fd);
    if (winner < 0)
        return race.pending || !race.error ? -ETIMEDOUT : race.error;
    *reached = addresses->at[winner];
    return race.attempts[winner].fd;
}

/* Byte by byte, since the host's first words may follow at once. */
static int read_response(int fd, uint64_t deadline, struct buf *head)
{
    while (!span_ends(buf_span(head), SPAN_LITERAL("\n\r\n")) &&
           !span_ends(buf_span(head), SPAN_LITERAL("\n\n"))) {
        struct pollfd input = {.fd = fd, .events = POLLIN};

        if (head->len == MAX_HEAD_SIZE)
            return -EMSGSIZE;
        if (poll(&input, 1, milliseconds_until(deadline)) <= 0)
            return -ETIMEDOUT;
        if (recv(fd, buf_extend(head, 1), 1, 0) != 1)
            return -ECONNRESET;
    }
    return 0;
}

int request_tunnel(int proxy, const struct endpoint *endpoint, const char *credentials,
                   uint64_t deadline)
{
    struct endpoint_text name = endpoint_text(endpoint);
    AUTO_BUF struct buf request = {0}, response = {0};
    struct span version, digits;
    uint64_t status;

    buf_format(&request, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n%s\r\n", name.text, name.text,
               credentials);
    if (send(proxy, request.data, request.len, MSG_NOSIGNAL) != (ssize_t)request.len)
        return -ECONNRESET;
    int error = read_response(proxy, deadline, &response);
    struct span head = buf_span(&response);

    if (error)
        return error;
    if (!span_take_until(&head, ' ', &version) || !span_take(&head, 3, &digits) ||
        !span_number(digits, 10, &status))
        return -EPROTO;
    return (int)status;
}
