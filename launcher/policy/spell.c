#include "launcher/policy/spell.h"

#include <ctype.h>

#include "common/escape.h"

#define COMMENT_COLUMN 48

static bool is_plain(const char *text)
{
    for (const char *c = text; *c; c++)
        if (!isalnum((uint8_t)*c) && !strchr("/._-+=", *c))
            return false;
    /* A shorter word could be one of YAML's own, such as "no" or "null". */
    return text[0] == '/' || strchr(text, '=') || strlen(text) > strlen("false");
}

/* The terminal's escapes are also YAML's, for all that is ASCII. */
void spell_value(struct buf *line, const char *text)
{
    AUTO_BUF struct buf escaped = {0};

    if (is_plain(text)) {
        buf_add_str(line, text);
        return;
    }
    escape_for_terminal(&escaped, span_str(text));
    buf_add_byte(line, '"');
    for (const char *c = buf_str(&escaped); *c; c++)
        buf_format(line, "%s%c", *c == '"' ? "\\" : "", *c);
    buf_add_byte(line, '"');
}

void print_with_comment(struct buf *line, const char *comment)
{
    buf_format(line, "%*s  # ", line->len < COMMENT_COLUMN ? (int)(COMMENT_COLUMN - line->len) : 0,
               "");
    escape_for_terminal(line, span_str(comment));
    puts(buf_str(line));
}
