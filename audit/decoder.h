/*
 * Reading, second layer: what the frames mean. Decodes them, checks openings and inclusion proofs,
 * and remembers the pins and files that later records refer to. Checks no signature.
 */
#pragma once

#include "audit/event.h"
#include "audit/format.h"
#include "audit/verdict.h"

struct decoder {
    /* Content that is not understood is noted as unreadable, and wrong content as altered. */
    struct finding finding;
    const Enclog__Header *header;
    const Enclog__Seal *seal;
    VEC(const struct log_pin *) pins;
    VEC(const struct log_file *) files;
    uint64_t events, time;
    struct arena memory;
    struct arena *event_memory; /* for the event that is being added */
};

/* The format is the preamble's, which the header must repeat. */
MUST_CHECK bool decoder_add_header(struct decoder *decoder, uint8_t format, struct span body);
/* The event lives in the given arena; the pins and files that it names, in the decoder. */
MUST_CHECK bool decoder_add_event(struct decoder *decoder, const struct frame *frame,
                                  struct arena *arena, struct event *event);
MUST_CHECK bool decoder_add_seal(struct decoder *decoder, struct span payload);
void decoder_free(struct decoder *decoder);
