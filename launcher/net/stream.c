#include "launcher/net/stream.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/clock.h"

#define PIECE_SIZE (64 * KIB)
#define ENOUGH (128 * KIB) /* above the limit on a head */

static void drop_front(struct buf *bytes, size_t *count)
{
    if (*count)
        memmove(bytes->data, bytes->data + *count, bytes->len - *count);
    buf_truncate(bytes, bytes->len - *count);
    *count = 0;
}

static void fail(struct stream *stream, const char *problem)
{
    stream->problem = stream->problem ?: problem;
    stream->has_ended = stream->was_cut = true;
}

static void flush(struct stream *stream)
{
    size_t waiting = stream->tls ? BIO_ctrl_pending(SSL_get_wbio(stream->tls)) : 0;

    if (waiting)
        BIO_read(SSL_get_wbio(stream->tls), buf_extend(&stream->output, waiting), (int)waiting);
    ssize_t sent = stream_unsent(stream) && !stream->is_deaf
                       ? send(stream->fd, stream->output.data + stream->sent, stream_unsent(stream),
                              MSG_DONTWAIT | MSG_NOSIGNAL)
                       : 0;

    stream->is_deaf |= sent < 0 && errno != EAGAIN;
    if (sent > 0 && stream->slot)
        stream->slot->sent += (size_t)sent;
    stream->sent =
        stream->is_deaf ? stream->output.len : stream->sent + (sent > 0 ? (size_t)sent : 0);
    if (stream->sent >= stream_unsent(stream))
        drop_front(&stream->output, &stream->sent);
}

static const char *tls_problem(SSL *tls)
{
    long verdict = SSL_get_verify_result(tls);

    return verdict != X509_V_OK ? X509_verify_cert_error_string(verdict)
                                : ERR_reason_error_string(ERR_peek_error()) ?: "TLS failed";
}

/* Reading also drives the handshake. */
static void decrypt(struct stream *stream)
{
    int got;

    ERR_clear_error();
    do {
        size_t len = stream->input.len;

        got = SSL_read(stream->tls, buf_extend(&stream->input, PIECE_SIZE), (int)PIECE_SIZE);
        buf_truncate(&stream->input, len + (got > 0 ? (size_t)got : 0));
    } while (got > 0);
    int error = SSL_get_error(stream->tls, got);

    if (error == SSL_ERROR_ZERO_RETURN)
        stream->has_ended = true;
    else if (error != SSL_ERROR_WANT_READ)
        fail(stream, tls_problem(stream->tls));
    flush(stream);
}

void stream_start_tls(struct stream *stream, SSL *tls)
{
    stream->tls = tls;
    if (tls)
        SSL_set_bio(tls, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    if (tls && SSL_get_rbio(tls) && SSL_get_wbio(tls)) {
        decrypt(stream);
        return;
    }
    SSL_free(tls);
    stream->tls = NULL;
    stream->is_deaf = true;
    fail(stream, "libssl could not start");
}

bool stream_is_ready(const struct stream *stream)
{
    return stream->tls ? SSL_is_init_finished(stream->tls) : !stream->problem;
}

void stream_receive(struct stream *stream, struct span wire)
{
    drop_front(&stream->input, &stream->consumed);
    if (!stream->tls)
        buf_add(&stream->input, wire);
    else if (BIO_write(SSL_get_rbio(stream->tls), wire.data, (int)wire.len) == (int)wire.len)
        decrypt(stream);
    else
        fail(stream, strerror(ENOMEM));
}

static void fill(struct stream *stream)
{
    buf_truncate(&stream->wire, 0);
    uint8_t *wire = buf_extend(&stream->wire, PIECE_SIZE);
    ssize_t got = recv(stream->fd, wire, PIECE_SIZE, MSG_DONTWAIT);

    if (got > 0 && stream->slot)
        stream->slot->received += (size_t)got;
    if (got > 0) {
        stream_receive(stream, span_at(wire, (size_t)got));
    } else if (got == 0) {
        stream->has_ended = true;
        stream->was_cut = stream->tls;
    } else if (errno != EAGAIN) {
        stream->is_deaf = true;
        fail(stream, strerror(errno));
    }
}

void stream_free(struct stream *stream)
{
    SSL_free(stream->tls);
    buf_free(&stream->wire);
    buf_free(&stream->input);
    buf_free(&stream->output);
}

struct span stream_input(const struct stream *stream)
{
    return span_at(buf_str(&stream->input) + stream->consumed,
                   stream->input.len - stream->consumed);
}

void stream_keep(struct stream *stream, struct span rest)
{
    stream->consumed = stream->input.len - rest.len;
}

void stream_write(struct stream *stream, struct span bytes)
{
    if (!stream->tls)
        buf_add(&stream->output, bytes);
    else if (bytes.len &&
             (stream->problem || SSL_write(stream->tls, bytes.data, (int)bytes.len) <= 0))
        stream->is_deaf = true;
    flush(stream);
}

size_t stream_unsent(const struct stream *stream)
{
    return stream->output.len - stream->sent;
}

bool stream_is_full(const struct stream *stream)
{
    return stream_unsent(stream) >= ENOUGH;
}

void stream_end(struct stream *stream)
{
    if (stream->tls && stream_is_ready(stream))
        SSL_shutdown(stream->tls);
    flush(stream);
}

/* TLS can answer what it reads, so a peer that takes nothing is not read from either. */
static struct pollfd interest_of(const struct stream *stream)
{
    bool reads = !stream->has_ended && stream_input(stream).len < ENOUGH &&
                 stream_unsent(stream) < 8 * ENOUGH;
    short events = (short)((reads ? POLLIN : 0) | (stream_unsent(stream) ? POLLOUT : 0));

    return (struct pollfd){events ? stream->fd : -1, .events = events};
}

bool streams_wait(struct stream *a, struct stream *b, int other, uint64_t deadline)
{
    struct stream *streams[] = {a, b};
    struct pollfd all[] = {interest_of(a), interest_of(b), {other, .events = POLLIN}};
    int left = milliseconds_until(deadline);

    if (!left || TEMP_FAILURE_RETRY(poll(all, COUNT(all), left)) <= 0)
        return false;
    for (size_t i = 0; i < COUNT(streams); i++) {
        if (all[i].revents && (all[i].events & POLLOUT))
            flush(streams[i]);
        if ((all[i].revents & ~POLLOUT) && (all[i].events & POLLIN))
            fill(streams[i]);
    }
    return true;
}
