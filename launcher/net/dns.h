/* A DNS query with one question, and the reply to it (RFC 1035). Pure. */
#pragma once

#include <netinet/in.h>

#include "common/buf.h"

#define DNS_PORT 53
#define MAX_DNS_NAME 255 /* with the length of each label, and the root's */

enum dns_type {
    DNS_A = 1,
    DNS_PTR = 12,
    DNS_AAAA = 28,
    DNS_HTTPS = 65,
};

enum dns_status {
    DNS_FOUND = 0,
    DNS_FAILED = 2,
    DNS_NO_SUCH_NAME = 3,
};

struct dns_query {
    struct span header, question; /* these point into the message */
    uint16_t type;
    size_t name_len;
    char name[MAX_DNS_NAME]; /* its labels, which can have any byte, with dots between them */
};

/* What follows the question, such as EDNS options, is ignored. */
MUST_CHECK bool dns_parse_query(struct span message, struct dns_query *query);

/* Appends the reply and, as TCP needs, its length before it. The address is IPv4, or NULL. */
void dns_add_reply(struct buf *out, const struct dns_query *query, enum dns_status status,
                   const struct in6_addr *address);
