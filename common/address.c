#include "common/address.h"

#include <string.h>

#include "common/cleanup.h"

struct in6_addr mapped_address(const void *ipv4)
{
    struct in6_addr address = {.s6_addr = {[10] = 0xff, [11] = 0xff}};

    memcpy(&address.s6_addr32[3], ipv4, sizeof(struct in_addr));
    return address;
}

struct in6_addr loopback_address(int family)
{
    return family == AF_INET6 ? in6addr_loopback : mapped_address((uint8_t[]){127, 0, 0, 1});
}

int family_of(const struct in6_addr *address)
{
    return IN6_IS_ADDR_V4MAPPED(address) ? AF_INET : AF_INET6;
}

bool addresses_share(const struct in6_addr *a, const struct in6_addr *b, unsigned bits)
{
    for (unsigned bit = 0; bit < bits && bit < 8 * sizeof(*a); bit++)
        if ((a->s6_addr[bit / 8] ^ b->s6_addr[bit / 8]) & (0x80 >> bit % 8))
            return false;
    return true;
}

struct socket_address internet_address(int family, struct in6_addr address, uint16_t port)
{
    if (family == AF_INET)
        return (struct socket_address){.ipv4 = {AF_INET, htons(port), {address.s6_addr32[3]}},
                                       .len = sizeof(struct sockaddr_in)};
    return (struct socket_address){.ipv6 = {AF_INET6, htons(port), .sin6_addr = address},
                                   .len = sizeof(struct sockaddr_in6)};
}

struct in6_addr address_of(const struct socket_address *address)
{
    return address->any.sa_family == AF_INET ? mapped_address(&address->ipv4.sin_addr)
                                             : address->ipv6.sin6_addr;
}

uint16_t port_of(const struct socket_address *address)
{
    return ntohs(address->ipv4.sin_port); /* Both families have it in the same place. */
}

struct socket_address near_end(int fd)
{
    struct socket_address end = {.bytes = {0}, .len = sizeof(struct sockaddr_storage)};

    return getsockname(fd, &end.any, &end.len) < 0 ? (struct socket_address){.bytes = {0}} : end;
}

struct socket_address far_end(int fd)
{
    struct socket_address end = {.bytes = {0}, .len = sizeof(struct sockaddr_storage)};

    return getpeername(fd, &end.any, &end.len) < 0 ? (struct socket_address){.bytes = {0}} : end;
}

int socket_option(int fd, int level, int name)
{
    int value = 0;

    return getsockopt(fd, level, name, &value, &(socklen_t){sizeof(value)}) < 0 ? -errno : value;
}

int set_socket_option(int fd, int level, int name, int value)
{
    return or_errno(setsockopt(fd, level, name, &value, sizeof(value)));
}
