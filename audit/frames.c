#include "audit/frames.h"

#include <inttypes.h>

#include "audit/lookalike.h"
#include "common/diag.h"

#define LEADING_FRAMES 2 /* the header and the certificate */

static bool read_exactly(struct frames *frames, void *into, size_t len)
{
    /* In brackets, since the macro that glibc has without fortification fails -Wconversion. */
    size_t got = (fread_unlocked)(into, 1, len, frames->file);

    frames->size += got;
    if (got < len && ferror(frames->file))
        return found(frames->finding, VERDICT_UNREADABLE, 0, "cannot read it: %m");
    return got == len;
}

bool frames_begin(struct frames *frames)
{
    uint8_t preamble[PREAMBLE_SIZE];
    bool whole = read_exactly(frames, preamble, sizeof(preamble));

    if (!whole || !span_starts(SPAN_OF(preamble), SPAN_LITERAL(LOG_MAGIC)))
        return explain_wrong_magic(frames->finding, span_at(preamble, frames->size));
    frames->format = preamble[PREAMBLE_SIZE - 1];
    if (frames->format < FIRST_LOG_FORMAT || frames->format > LOG_FORMAT)
        return found(frames->finding, VERDICT_UNREADABLE, 0,
                     "it has format %u and this version reads up to format %u; upgrade Enclos",
                     frames->format, LOG_FORMAT);
    frames->chain = DIGEST(SPAN_OF(preamble));
    return true;
}

static const char *frame_name(uint8_t kind)
{
    switch (kind) {
    case FRAME_HEADER:
        return "header";
    case FRAME_CERTIFICATE:
        return "certificate";
    case FRAME_CHECKPOINT:
        return "checkpoint";
    case FRAME_SEAL:
        return "seal";
    default:
        return "frame";
    }
}

bool frames_reject(const struct frames *frames, const struct frame *frame, const char *why)
{
    if (frame->kind == FRAME_EVENT)
        return found(frames->finding, VERDICT_ALTERED, frames->events,
                     "record %" PRIu64 ", at byte %" PRIu64 ", %s", frames->events,
                     frames->frame_start, why);
    if (frames->count <= LEADING_FRAMES)
        return found(frames->finding, VERDICT_ALTERED, 0, "the %s at byte %" PRIu64 " %s",
                     frame_name(frame->kind), frames->frame_start, why);
    return found(frames->finding, VERDICT_ALTERED, frames->events + 1,
                 "the %s that follows %" PRIu64 " record%s, at byte %" PRIu64 ", %s",
                 frame_name(frame->kind), frames->events, plural(frames->events),
                 frames->frame_start, why);
}

static bool read_part(struct frames *frames, struct arena *arena, struct span *part)
{
    if (frames->size + part->len > MAX_LOG_SIZE)
        return explain_oversize(frames->finding);
    uint8_t *data = arena_alloc(arena, part->len);

    part->data = data;
    return read_exactly(frames, data, part->len);
}

bool frames_next(struct frames *frames, struct arena *arena, struct frame *frame)
{
    uint8_t head[FRAME_HEAD_SIZE];

    frames->frame_start = frames->size;
    if (!read_exactly(frames, head, sizeof(head)))
        return false;
    bool sound = frame_parse_head(SPAN_OF(head), frame);

    frames->count++;
    frames->events += frame->kind == FRAME_EVENT;
    if (!sound)
        return frames_reject(frames, frame, "has a damaged length or type");
    if (!read_part(frames, arena, &frame->body) || !read_part(frames, arena, &frame->opening))
        return false;
    frames->chain_before = frames->chain;
    frames->chain = chain_extend(&frames->chain, frame->kind, frame->body);
    if (memcmp(frame->link, frames->chain.bytes, LINK_SIZE) != 0)
        return frames_reject(frames, frame, "does not fit the hash chain: changed or out of place");
    return true;
}

bool frames_end(struct frames *frames)
{
    uint8_t extra;

    if (read_exactly(frames, &extra, 1))
        return found(frames->finding, VERDICT_ALTERED, frames->events + 1,
                     "something was added after the seal, at byte %" PRIu64, frames->size - 1);
    return !ferror(frames->file);
}
