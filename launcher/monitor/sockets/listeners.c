#include "launcher/monitor/sockets/listeners.h"

#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>
#include <pthread.h>

#include "common/address.h"
#include "common/cleanup.h"
#include "common/table.h"
#include "launcher/policy/network.h"

struct listeners {
    pthread_mutex_t lock;
    struct table cookies;
};

struct listener_query {
    struct listeners *listeners;
    uint8_t protocol;
    const struct endpoint *endpoint;
    enum listener found; /* only ever rises */
};

struct listeners *listeners_new(void)
{
    struct listeners *listeners = xcalloc(1, sizeof(*listeners));

    pthread_mutex_init(&listeners->lock, NULL);
    return listeners;
}

uint64_t socket_cookie(int fd)
{
    uint64_t cookie = 0;

    getsockopt(fd, SOL_SOCKET, SO_COOKIE, &cookie, &(socklen_t){sizeof(cookie)});
    return cookie;
}

int listeners_add(struct listeners *listeners, int fd)
{
    uint64_t cookie = socket_cookie(fd);

    if (!cookie)
        return -errno;
    pthread_mutex_lock(&listeners->lock);
    table_set(&listeners->cookies, SPAN_OF(cookie), 1);
    pthread_mutex_unlock(&listeners->lock);
    return 0;
}

static bool is_own(struct listeners *listeners, uint64_t cookie)
{
    pthread_mutex_lock(&listeners->lock);
    bool is_known = table_get(&listeners->cookies, SPAN_OF(cookie));

    pthread_mutex_unlock(&listeners->lock);
    return is_known;
}

bool listeners_include(struct listeners *listeners, int fd)
{
    return is_own(listeners, socket_cookie(fd));
}

static bool is_only_for_ipv6(const struct nlmsghdr *header)
{
    const struct rtattr *attribute =
        (const void *)((const struct inet_diag_msg *)NLMSG_DATA(header) + 1);

    for (long left = (long)NLMSG_PAYLOAD(header, sizeof(struct inet_diag_msg));
         RTA_OK(attribute, left); attribute = RTA_NEXT(attribute, left))
        if (attribute->rta_type == INET_DIAG_SKV6ONLY)
            return *(const uint8_t *)RTA_DATA(attribute);
    return false;
}

static bool could_answer(const struct nlmsghdr *header, const struct in6_addr *wanted)
{
    const struct inet_diag_msg *entry = NLMSG_DATA(header);
    struct in6_addr bound = mapped_address(entry->id.idiag_src);

    if (entry->idiag_family == AF_INET6)
        memcpy(&bound, entry->id.idiag_src, sizeof(bound));
    if (!is_any_address(&bound))
        return IN6_ARE_ADDR_EQUAL(&bound, wanted);
    return family_of(&bound) == family_of(wanted) ||
           (family_of(&bound) == AF_INET6 && !is_only_for_ipv6(header));
}

static void consider(struct listener_query *query, const struct nlmsghdr *header)
{
    const struct inet_diag_sockid *id = &((const struct inet_diag_msg *)NLMSG_DATA(header))->id;

    if (ntohs(id->idiag_sport) != query->endpoint->port)
        return;
    uint64_t cookie = (uint64_t)id->idiag_cookie[1] << 32 | id->idiag_cookie[0];
    enum listener owner = is_own(query->listeners, cookie) ? LISTENER_OWN : LISTENER_OUTSIDE;
    /* A source route on the socket can take a datagram to that port at any local address. */
    bool is_in_reach = (query->protocol == IPPROTO_UDP && owner == LISTENER_OUTSIDE) ||
                       could_answer(header, &query->endpoint->host.address);

    if (is_in_reach && owner > query->found)
        query->found = owner;
}

/* Returns whether the list was whole. */
static bool read_list(struct listener_query *query, int fd)
{
    _Alignas(struct nlmsghdr) char block[32 * KIB];

    for (long left; (left = recv(fd, block, sizeof(block), 0)) > 0;) {
        for (const struct nlmsghdr *header = (const void *)block; NLMSG_OK(header, left);
             header = NLMSG_NEXT(header, left)) {
            if (header->nlmsg_type != SOCK_DIAG_BY_FAMILY)
                return header->nlmsg_type == NLMSG_DONE && *(const int *)NLMSG_DATA(header) == 0;
            consider(query, header);
        }
    }
    return false;
}

/* What ss(8) asks. */
static bool search_family(struct listener_query *query, int fd, uint8_t family)
{
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } request = {
        {sizeof(request), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | NLM_F_DUMP, 0, 0},
        {family, query->protocol,
         .idiag_states = query->protocol == IPPROTO_TCP ? 1 << TCP_LISTEN : UINT32_MAX,
         .id.idiag_sport = htons(query->endpoint->port)},
    };

    return send(fd, &request, sizeof(request), 0) == sizeof(request) && read_list(query, fd);
}

enum listener listener_at(struct listeners *listeners, uint8_t protocol,
                          const struct endpoint *endpoint)
{
    AUTO_CLOSE int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    struct listener_query query = {listeners, protocol, endpoint, LISTENER_NONE};

    if (fd < 0 || !search_family(&query, fd, AF_INET) || !search_family(&query, fd, AF_INET6))
        return LISTENER_UNKNOWN;
    return query.found;
}
