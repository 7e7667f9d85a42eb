#include "audit/format.h"

#define GUARDED_SIZE ((size_t)9) /* the kind and the two lengths */

struct digest preamble_write(struct buf *out, uint8_t format)
{
    size_t start = out->len;

    buf_add_str(out, LOG_MAGIC);
    buf_add_byte(out, format);
    return DIGEST(span_at(out->data + start, PREAMBLE_SIZE));
}

struct digest chain_extend(const struct digest *chain, uint8_t kind, struct span body)
{
    return DIGEST(SPAN_OF(*chain), SPAN_OF(kind), body);
}

/* Without this byte a damaged length could not be told from a log that was cut short. */
static uint8_t guard_of(const uint8_t *head)
{
    uint8_t guard = 0xff;

    for (size_t i = 0; i < GUARDED_SIZE; i++)
        guard ^= head[i];
    return guard;
}

void frame_write(struct buf *out, struct digest *chain, enum frame_kind kind, struct span body,
                 struct span opening)
{
    size_t start = out->len;

    *chain = chain_extend(chain, (uint8_t)kind, body);
    buf_add_byte(out, (uint8_t)kind);
    buf_add_be32(out, (uint32_t)body.len);
    buf_add_be32(out, (uint32_t)opening.len);
    buf_add_byte(out, guard_of(out->data + start));
    buf_add(out, span_at(chain->bytes, LINK_SIZE));
    buf_add(out, body);
    buf_add(out, opening);
}

bool frame_parse_head(struct span head, struct frame *frame)
{
    struct span rest = head, kind, guard, link;
    uint32_t body_len, opening_len;

    if (!span_take(&rest, 1, &kind) || !span_take_be32(&rest, &body_len) ||
        !span_take_be32(&rest, &opening_len) || !span_take(&rest, 1, &guard) ||
        !span_take(&rest, LINK_SIZE, &link))
        return false;
    *frame = (struct frame){.kind = kind.data[0], .body.len = body_len, .opening.len = opening_len};
    memcpy(frame->link, link.data, LINK_SIZE);
    return guard.data[0] == guard_of(head.data) && body_len <= MAX_BODY_SIZE &&
           opening_len <= (frame->kind == FRAME_EVENT ? MAX_OPENING_SIZE : 0);
}

struct digest opening_commitment(struct span opening)
{
    return DIGEST(opening);
}

void add_signed_message(struct buf *out, const struct digest *chain, uint8_t kind,
                        struct span payload)
{
    buf_add_str(out, LOG_NAMESPACE);
    buf_add_byte(out, kind);
    buf_add(out, SPAN_OF(*chain));
    buf_add(out, payload);
}

bool epoch_is_full(size_t events, size_t bytes)
{
    return events >= EPOCH_EVENTS || bytes >= EPOCH_BYTES;
}
