#include "launcher/net/dns.h"

#define HEADER_SIZE 12
#define MAX_LABEL 63 /* A larger length is a pointer, and a question has nothing to point to. */
#define SECONDS_VALID 60
#define CLASS_INTERNET 1

/* In the header's third and fourth byte. */
#define IS_REPLY 0x80
#define OPCODE 0x78
#define WANTS_RECURSION 0x01
#define OFFERS_RECURSION 0x80

static uint16_t be16_at(const uint8_t *bytes)
{
    return (uint16_t)(bytes[0] << 8 | bytes[1]);
}

static bool take_name(struct span *in, struct dns_query *query)
{
    size_t used = 1;

    for (struct span size, label; span_take(in, 1, &size);) {
        if (!size.data[0])
            return true;
        used += 1U + size.data[0];
        if (size.data[0] > MAX_LABEL || used > MAX_DNS_NAME || !span_take(in, size.data[0], &label))
            return false;
        if (query->name_len)
            query->name[query->name_len++] = '.';
        memcpy(query->name + query->name_len, label.data, label.len);
        query->name_len += label.len;
    }
    return false;
}

bool dns_parse_query(struct span message, struct dns_query *query)
{
    struct span kind;

    *query = (struct dns_query){0};
    if (!span_take(&message, HEADER_SIZE, &query->header) ||
        (query->header.data[2] & (IS_REPLY | OPCODE)) || be16_at(query->header.data + 4) != 1)
        return false;
    query->question = message;
    if (!take_name(&message, query) || !span_take(&message, 4, &kind))
        return false;
    query->question.len -= message.len;
    query->type = be16_at(kind.data);
    return be16_at(kind.data + 2) == CLASS_INTERNET;
}

void dns_add_reply(struct buf *out, const struct dns_query *query, enum dns_status status,
                   const struct in6_addr *address)
{
    /* A pointer to the question's name; type; class; time to live; the address's length. */
    static const uint8_t record[] = {0xc0, HEADER_SIZE, 0, DNS_A,         0, CLASS_INTERNET,
                                     0,    0,           0, SECONDS_VALID, 0, 4};
    const uint8_t *asked = query->header.data;
    const uint8_t header[HEADER_SIZE] = {
        asked[0],
        asked[1],
        IS_REPLY | (asked[2] & WANTS_RECURSION),
        (uint8_t)(OFFERS_RECURSION | status),
        [5] = 1,
        [7] = address != NULL,
    };
    size_t len = sizeof(header) + query->question.len + (address ? sizeof(record) + 4 : 0);
    uint16_t prefix = htons((uint16_t)len);

    buf_add(out, SPAN_OF(prefix));
    buf_add(out, SPAN_OF(header));
    buf_add(out, query->question);
    if (address) {
        buf_add(out, SPAN_OF(record));
        buf_add(out, SPAN_OF(address->s6_addr32[3]));
    }
}
