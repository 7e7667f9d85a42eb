#include "launcher/net/echo_mask.h"

#include <ctype.h>

#include "launcher/policy/request_rule.h"

/*
 * An answer's end is held back if it starts as a value does, whatever follows. If that depended on
 * the whole value, a run that can choose an answer's text could learn it byte by byte from the
 * pauses.
 */
#define TELLING_PREFIX ((size_t)4)

void echo_mask_add(struct echo_mask *mask, const char *value)
{
    AUTO_BUF struct buf in_url = {0}, in_json = {0};

    add_percent_encoded(&in_url, value);
    for (const char *c = value; *c; c++)
        buf_format(&in_json, "%s%c", strchr("/\\\"", *c) ? "\\" : "", *c);
    VEC_PUSH(&mask->values, xstrdup(value));
    if (in_url.len > strlen(value))
        VEC_PUSH(&mask->values, xstrdup(buf_str(&in_url)));
    if (in_json.len > strlen(value))
        VEC_PUSH(&mask->values, xstrdup(buf_str(&in_json)));
}

void echo_mask_free(struct echo_mask *mask)
{
    strings_free(&mask->values);
    buf_free(&mask->waiting);
}

static void overwrite(struct buf *text, struct span value)
{
    uint8_t *at = text->data, *end = text->data + text->len;

    for (; (at = memmem(at, (size_t)(end - at), value.data, value.len)); at += value.len)
        memset(at, '*', value.len);
}

/* No value has a control character, so the end of a line always goes out at once. */
static size_t undecided(struct span text, struct span value)
{
    size_t most = 0;

    for (size_t len = 1; len < value.len && len <= text.len && !iscntrl(text.data[text.len - len]);
         len++)
        if (span_starts(value, span_head(span_at(text.data + text.len - len, len), TELLING_PREFIX)))
            most = len;
    return most;
}

void echo_mask_feed(struct echo_mask *mask, struct span piece, bool is_last, struct buf *out)
{
    struct buf *text = &mask->waiting;
    size_t kept = 0;

    buf_add(text, piece);
    if (!text->len)
        return;
    FOR_EACH(value, &mask->values)
        overwrite(text, span_str(*value));
    FOR_EACH(value, &mask->values) {
        size_t len = is_last ? 0 : undecided(buf_span(text), span_str(*value));

        kept = len > kept ? len : kept;
    }
    buf_add(out, span_at(text->data, text->len - kept));
    memmove(text->data, text->data + text->len - kept, kept);
    buf_truncate(text, kept);
}
