#include "launcher/signer/channel.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

struct head {
    int32_t kind, error;
    uint32_t first_len, second_len;
};

int packet_send(int socket, struct packet packet, struct buf *room)
{
    struct head head = {(int32_t)packet.kind, packet.error, (uint32_t)packet.first.len,
                        (uint32_t)packet.second.len};

    buf_truncate(room, 0);
    buf_add(room, SPAN_OF(head));
    buf_add(room, packet.first);
    buf_add(room, packet.second);
    for (size_t done = 0; done < room->len;) {
        ssize_t sent =
            TEMP_FAILURE_RETRY(send(socket, room->data + done, room->len - done, MSG_NOSIGNAL));

        if (sent < 0)
            return -EPIPE;
        done += (size_t)sent;
    }
    return 0;
}

static bool receive_exactly(int socket, uint8_t *into, size_t len)
{
    for (size_t done = 0; done < len;) {
        ssize_t got = TEMP_FAILURE_RETRY(recv(socket, into + done, len - done, 0));

        if (got <= 0)
            return false;
        done += (size_t)got;
    }
    return true;
}

int packet_receive(int socket, struct packet *packet, struct buf *room)
{
    struct head head;

    if (!receive_exactly(socket, (uint8_t *)&head, sizeof(head)))
        return -EPIPE;
    size_t len = (size_t)head.first_len + head.second_len;

    buf_truncate(room, 0);
    uint8_t *parts = buf_extend(room, len);

    *packet =
        (struct packet){(enum packet_kind)head.kind, head.error, span_at(parts, head.first_len),
                        span_at(parts + head.first_len, head.second_len)};
    return receive_exactly(socket, parts, len) ? 0 : -EPIPE;
}
