/*
 * What can be made of a log without its keys. The original is tests/samples/format-1, and nothing
 * else may pass for it. Each input is read as it is, and again with its guards and links mended.
 */
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/reports.h"
#include "verifier/inputs.h"

/* After this, each byte picks a frame of the original; with the high bit, without its opening. */
#define PICKS "frames:"

static const uint8_t original[] = {
#include "sample_log.h"
};
static const uint8_t signers[] = {
#include "sample_signers.h"
};

static struct terms terms;
static VEC(struct frame) frames, events;

struct heard {
    size_t events, withheld;
};

static bool take_frame(struct span *in, struct frame *frame)
{
    struct span head;

    if (!span_take(in, FRAME_HEAD_SIZE, &head))
        return false;
    /* It sets the lengths even if the guard is wrong. */
    bool is_sound = frame_parse_head(head, frame);

    REQUIRE(!is_sound || frame->body.len <= MAX_BODY_SIZE);
    return span_take(in, frame->body.len, &frame->body) &&
           span_take(in, frame->opening.len, &frame->opening);
}

static struct span after_preamble(struct span log)
{
    struct span preamble;

    return span_take(&log, PREAMBLE_SIZE, &preamble) ? log : SPAN_LITERAL("");
}

static void load_original(void)
{
    struct span rest = after_preamble(SPAN_OF(original));

    load_signers_from(&terms.signers, "signers", SPAN_OF(signers));
    for (struct frame frame; take_frame(&rest, &frame);) {
        VEC_PUSH(&frames, frame);
        if (frame.kind == FRAME_EVENT)
            VEC_PUSH(&events, frame);
    }
}

static void on_event(void *context, const struct review *review, const struct event *event)
{
    AUTO_BUF struct buf body = {0}, text = {0};
    struct heard *heard = context;

    (void)review;
    REQUIRE(event->seq == ++heard->events && event->seq <= events.len);
    const struct frame *signed_one = &events.at[event->seq - 1];

    message_encode(&body, &event->body->base);
    REQUIRE(span_equal(buf_span(&body), signed_one->body));
    heard->withheld += signed_one->opening.len && !event->text;
    if (!event->text)
        return;
    message_encode(&text, &event->text->base);
    REQUIRE(SALT_SIZE + text.len == signed_one->opening.len &&
            span_ends(signed_one->opening, buf_span(&text)));
}

static bool check(struct span log)
{
    struct heard heard = {0};
    enum verdict verdict =
        review_and_report(log, &terms, (struct event_callback){on_event, &heard});

    REQUIRE((verdict == VERDICT_VERIFIED) == span_equal(log, SPAN_OF(original)));
    if (verdict == VERDICT_REJECTED)
        REQUIRE(heard.events == events.len && heard.withheld);
    return verdict == VERDICT_VERIFIED;
}

static void add_mended(struct buf *out, struct span input)
{
    struct digest chain = preamble_write(out, FIRST_LOG_FORMAT);
    struct span rest = after_preamble(input);

    if (!span_skip(&input, SPAN_LITERAL(PICKS))) {
        for (struct frame frame; take_frame(&rest, &frame);)
            frame_write(out, &chain, frame.kind, frame.body, frame.opening);
        return;
    }
    REQUIRE(frames.len);
    for (size_t i = 0; i < input.len && i < 2 * frames.len; i++) {
        const struct frame *frame = &frames.at[(input.data[i] & 0x7fU) % frames.len];

        frame_write(out, &chain, frame->kind, frame->body,
                    input.data[i] & 0x80 ? SPAN_LITERAL("") : frame->opening);
    }
}

bool fuzz(struct span input)
{
    AUTO_BUF struct buf mended = {0};

    if (!frames.len)
        load_original();
    bool is_verified = check(input);

    add_mended(&mended, input);
    return span_equal(input, buf_span(&mended)) ? is_verified : check(buf_span(&mended));
}
