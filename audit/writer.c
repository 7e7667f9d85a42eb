#include "audit/writer.h"

#include <errno.h>
#include <sodium.h>
#include <stdlib.h>

#include "audit/format.h"
#include "common/clock.h"
#include "common/file.h"

#define ROOM_FOR_ENDING KIB /* a checkpoint and a seal */

struct log_writer {
    int fd;
    int lost;        /* why the log lacks an event */
    bool unwritable; /* sealed, or ending in part of a frame */
    size_t size, size_limit;
    struct digest chain;
    uint64_t started, events;
    size_t epoch_events, epoch_bytes;
    uint8_t *key, *next_key; /* in guarded memory */
    struct buf out;
};

static uint64_t elapsed(const struct log_writer *writer)
{
    return clock_micros(CLOCK_BOOTTIME) - writer->started;
}

static int flush(struct log_writer *writer)
{
    int error = write_all(writer->fd, buf_span(&writer->out));

    writer->size += writer->out.len;
    buf_truncate(&writer->out, 0);
    if (error) {
        writer->lost = error;
        writer->unwritable = true;
    }
    return error;
}

static void add_frame(struct log_writer *writer, enum frame_kind kind, const struct buf *body)
{
    frame_write(&writer->out, &writer->chain, kind, buf_span(body), SPAN_LITERAL(""));
}

static int write_beginning(struct log_writer *writer, Enclog__Header *header, certify_fn *certify,
                           void *context)
{
    AUTO_BUF struct buf body = {0}, certificate = {0};

    message_encode(&body, &header->base);
    int error = body.len > MAX_BODY_SIZE ? -E2BIG : certify(context, buf_span(&body), &certificate);

    if (error)
        return error;
    writer->chain = preamble_write(&writer->out, LOG_FORMAT);
    add_frame(writer, FRAME_HEADER, &body);
    add_frame(writer, FRAME_CERTIFICATE, &certificate);
    return flush(writer);
}

int log_start(struct log_writer **out, int fd, size_t size_limit, Enclog__Header header,
              certify_fn *certify, void *context)
{
    struct log_writer *writer = xcalloc(1, sizeof(*writer));
    uint8_t public_key[crypto_sign_PUBLICKEYBYTES];

    *writer = (struct log_writer){
        .fd = fd,
        .size_limit = size_limit,
        .key = xguarded(crypto_sign_SECRETKEYBYTES),
        .next_key = xguarded(crypto_sign_SECRETKEYBYTES),
    };
    crypto_sign_keypair(public_key, writer->key);
    header.format = LOG_FORMAT;
    header.started = clock_micros(CLOCK_REALTIME);
    writer->started = clock_micros(CLOCK_BOOTTIME);
    header.run_key = span_field(SPAN_OF(public_key));
    int error = write_beginning(writer, &header, certify, context);

    if (error)
        log_writer_free(writer);
    *out = error ? NULL : writer;
    return error;
}

/* Completes the payload with its signature and writes the frame. The key signs only once. */
static int write_signed(struct log_writer *writer, enum frame_kind kind, struct buf *payload)
{
    AUTO_BUF struct buf message = {0};

    add_signed_message(&message, &writer->chain, (uint8_t)kind, buf_span(payload));
    crypto_sign_detached(buf_extend(payload, crypto_sign_BYTES), NULL, message.data, message.len,
                         writer->key);
    sodium_memzero(writer->key, crypto_sign_SECRETKEYBYTES);
    sodium_stackzero(8 * KIB);
    add_frame(writer, kind, payload);
    return flush(writer);
}

int log_checkpoint(struct log_writer *writer)
{
    AUTO_BUF struct buf payload = {0};
    uint8_t *spent = writer->key;

    if (writer->unwritable || !writer->epoch_events)
        return writer->lost;
    crypto_sign_keypair(buf_extend(&payload, crypto_sign_PUBLICKEYBYTES), writer->next_key);
    int error = write_signed(writer, FRAME_CHECKPOINT, &payload);

    writer->key = writer->next_key;
    writer->next_key = spent;
    writer->epoch_events = writer->epoch_bytes = 0;
    return error ? error : writer->lost;
}

static int write_event(struct log_writer *writer, struct span body, struct span opening)
{
    size_t size = body.len + opening.len;

    if (body.len > MAX_BODY_SIZE || opening.len > MAX_OPENING_SIZE)
        return -E2BIG;
    if (writer->size + FRAME_HEAD_SIZE + size + ROOM_FOR_ENDING > writer->size_limit)
        return -EFBIG;
    frame_write(&writer->out, &writer->chain, FRAME_EVENT, body, opening);
    writer->events++;
    writer->epoch_events++;
    writer->epoch_bytes += size;
    return flush(writer);
}

int log_append(struct log_writer *writer, Enclog__Event event, const Enclog__Text *text)
{
    AUTO_BUF struct buf body = {0}, opening = {0};
    struct digest commitment;

    if (writer->lost || writer->unwritable)
        return writer->lost ? writer->lost : -ESHUTDOWN;
    if (text) {
        randombytes_buf(buf_extend(&opening, SALT_SIZE), SALT_SIZE);
        message_encode(&opening, &text->base);
        commitment = opening_commitment(buf_span(&opening));
        event.has_commitment = true;
        event.commitment = span_field(SPAN_OF(commitment));
    }
    event.time = elapsed(writer);
    message_encode(&body, &event.base);
    writer->lost = write_event(writer, buf_span(&body), buf_span(&opening));
    if (epoch_is_full(writer->epoch_events, writer->epoch_bytes))
        return log_checkpoint(writer);
    return writer->lost;
}

int log_seal(struct log_writer *writer, Enclog__Seal seal)
{
    AUTO_BUF struct buf payload = {0};
    int error = log_checkpoint(writer);

    if (error || writer->unwritable)
        return error ? error : -ESHUTDOWN;
    seal.time = elapsed(writer);
    seal.events = writer->events;
    message_encode(&payload, &seal.base);
    writer->unwritable = true;
    return write_signed(writer, FRAME_SEAL, &payload);
}

void log_writer_free(struct log_writer *writer)
{
    sodium_free(writer->key);
    sodium_free(writer->next_key);
    buf_free(&writer->out);
    free(writer);
}
