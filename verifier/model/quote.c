#include "verifier/model/quote.h"

#include "common/escape.h"

#define QUOTE_START '\1'
#define QUOTE_END '\2'
#define MAX_QUOTE_SIZE ((size_t)700)

const struct style cautious_style = {"`", "`", "`<>[]{}", false};

static void add_shortened(struct buf *out, struct span foreign)
{
    struct span shown = span_head(foreign, MAX_QUOTE_SIZE);

    escape_for_terminal(out, shown);
    if (shown.len < foreign.len)
        buf_format(out, "... (%zu more bytes)", foreign.len - shown.len);
}

void add_quote(struct buf *out, struct span foreign)
{
    if (!foreign.len) {
        buf_add_str(out, "(nothing)");
        return;
    }
    buf_add_byte(out, QUOTE_START);
    add_shortened(out, foreign);
    buf_add_byte(out, QUOTE_END);
}

void move_quote(struct buf *out, struct buf *foreign)
{
    add_quote(out, buf_span(foreign));
    buf_truncate(foreign, 0);
}

static void add_styled_byte(struct buf *out, char byte, bool is_quoted, const struct style *style)
{
    if (is_quoted && strchr(style->unsafe, byte))
        buf_format(out, "\\x%02x", (uint8_t)byte);
    else if (style->is_xml && strchr("<>&\"", byte))
        buf_format(out, "&#%d;", byte);
    else
        buf_add_byte(out, (uint8_t)byte);
}

void add_styled(struct buf *out, const char *text, const struct style *style)
{
    for (bool is_quoted = false; *text; text++) {
        if (*text == QUOTE_START || *text == QUOTE_END) {
            is_quoted = *text == QUOTE_START;
            buf_add_str(out, is_quoted ? style->open : style->close);
        } else {
            add_styled_byte(out, *text, is_quoted, style);
        }
    }
}

void print_styled(const char *text, const struct style *style)
{
    AUTO_BUF struct buf styled = {0};

    add_styled(&styled, text, style);
    fputs(buf_str(&styled), stdout);
}

bool take_block_line(struct span *block, const struct style *style, struct buf *line)
{
    AUTO_BUF struct buf escaped = {0};
    struct span rest, part;

    if (!span_take_until(block, '\n', &rest))
        return false;
    const uint8_t *end = rest.data + rest.len;

    while (span_take_until(&rest, '\t', &part)) {
        escape_for_terminal(&escaped, part);
        if (part.data + part.len < end)
            buf_add_byte(&escaped, '\t');
    }
    buf_truncate(line, 0);
    for (size_t i = 0; i < escaped.len; i++)
        add_styled_byte(line, (char)escaped.data[i], true, style);
    return true;
}
