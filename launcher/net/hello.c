#include "launcher/net/hello.h"

/* RFC 8446 and RFC 6066. */
#define FIRST_RECORD_TYPE 20
#define HANDSHAKE 22
#define LAST_RECORD_TYPE 24
#define CLIENT_HELLO 1
#define VERSION_AND_RANDOM (2 + 32)
#define SERVER_NAME 0

static bool take_number(struct span *in, size_t width, size_t *number)
{
    struct span bytes;

    if (!span_take(in, width, &bytes))
        return false;
    *number = 0;
    for (size_t i = 0; i < width; i++)
        *number = *number << 8 | bytes.data[i];
    return true;
}

static bool take_vector(struct span *in, size_t width, struct span *content)
{
    size_t len;

    return take_number(in, width, &len) && span_take(in, len, content);
}

/* Servers differ in which of several names they take, so each must be right. */
static enum hello check_names(struct span extension, const struct host *host, struct buf *other)
{
    struct span list, name;
    struct host named;
    size_t type;

    if (!take_vector(&extension, 2, &list) || extension.len)
        return HELLO_MALFORMED;
    while (list.len) {
        if (!take_number(&list, 1, &type) || !take_vector(&list, 2, &name))
            return HELLO_MALFORMED;
        if (!host_parse(name, &named) || !hosts_equal(&named, host)) {
            buf_add(other, name);
            return HELLO_OTHER_NAME;
        }
    }
    return HELLO_FINE;
}

static enum hello check_body(struct span body, const struct host *host, struct buf *other)
{
    struct span skipped, extensions = {0}, extension;
    enum hello result = HELLO_FINE;
    size_t type;

    /* After the random come the session, the cipher suites and the compression methods. */
    if (!span_take(&body, VERSION_AND_RANDOM, &skipped) || !take_vector(&body, 1, &skipped) ||
        !take_vector(&body, 2, &skipped) || !take_vector(&body, 1, &skipped) ||
        (body.len && !take_vector(&body, 2, &extensions)) || body.len)
        return HELLO_MALFORMED;
    while (extensions.len && result == HELLO_FINE) {
        if (!take_number(&extensions, 2, &type) || !take_vector(&extensions, 2, &extension))
            return HELLO_MALFORMED;
        if (type == SERVER_NAME)
            result = check_names(extension, host, other);
    }
    return result;
}

/* Servers skip an alert before the hello, and some take any version below 16.0. */
static bool may_be_tls(struct span stream)
{
    return !stream.len ||
           (stream.data[0] >= FIRST_RECORD_TYPE && stream.data[0] <= LAST_RECORD_TYPE &&
            (stream.len < 2 || stream.data[1] < 16));
}

enum hello hello_check(struct span stream, const struct host *host, struct buf *other)
{
    enum hello if_short = stream.len < MAX_HELLO_SIZE ? HELLO_INCOMPLETE : HELLO_TOO_LONG;
    AUTO_BUF struct buf handshake = {0};
    struct span header, fragment, body;

    if (!may_be_tls(stream))
        return HELLO_FINE;
    /* A hello may be spread over any number of records. */
    while (span_take(&stream, 3, &header) && take_vector(&stream, 2, &fragment)) {
        if (header.data[0] != HANDSHAKE || !fragment.len)
            return HELLO_MALFORMED;
        buf_add(&handshake, fragment);
        struct span message = buf_span(&handshake);

        if (!span_skip(&message, SPAN_OF((uint8_t){CLIENT_HELLO})))
            return HELLO_MALFORMED;
        if (take_vector(&message, 3, &body))
            return message.len ? HELLO_MALFORMED : check_body(body, host, other);
    }
    return if_short;
}
