/* Socket addresses. An IP address is always an in6_addr, with IPv4 mapped into it. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <sys/un.h>

struct socket_address {
    union {
        struct sockaddr any;
        struct sockaddr_in ipv4;
        struct sockaddr_in6 ipv6;
        struct sockaddr_un local;
        char bytes[sizeof(struct sockaddr_storage) + 1]; /* so that a path always ends */
    };
    socklen_t len;
};

/* From four bytes in network order. */
struct in6_addr mapped_address(const void *ipv4);
/* 127.0.0.1 or ::1. */
struct in6_addr loopback_address(int family);
/* The family of the packets that go there. */
int family_of(const struct in6_addr *address);
/* Whether their first bits are equal. */
bool addresses_share(const struct in6_addr *a, const struct in6_addr *b, unsigned bits);

/* For a socket of that family. */
struct socket_address internet_address(int family, struct in6_addr address, uint16_t port);
struct in6_addr address_of(const struct socket_address *address);
uint16_t port_of(const struct socket_address *address);

/* The two ends of a socket; all zeros if it has none. */
struct socket_address near_end(int fd);
struct socket_address far_end(int fd);

/* An integer option, or negative errno. */
int socket_option(int fd, int level, int name);
int set_socket_option(int fd, int level, int name, int value);
