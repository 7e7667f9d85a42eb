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

static bool continues(uint8_t byte)
{
    return (byte & 0xc0) == 0x80;
}

/* An ASCII byte, or another with all those that continue it. */
static struct span first_character(const char *text)
{
    struct span character = span_at(text, 1);

    while (character.data[0] >= 0x80 && continues(character.data[character.len]))
        character.len++;
    return character;
}

static bool stays_as_it_is(struct span character, void (*escape)(struct buf *, struct span))
{
    AUTO_BUF struct buf escaped = {0};

    escape(&escaped, character);
    return span_equal(buf_span(&escaped), character);
}

static uint32_t code_point_of(struct span character)
{
    uint32_t value = character.data[0] & (0x7fU >> character.len);

    for (size_t i = 1; i < character.len; i++)
        value = value << 6 | (character.data[i] & 0x3fU);
    return value;
}

/* Terminal escapes suit YAML only for ASCII: YAML reads "\xe2" as U+00E2, not as one byte. */
static bool spell_character(struct buf *line, struct span character)
{
    if (character.data[0] == '"')
        buf_add_byte(line, '\\');
    if (character.data[0] < 0x80 || stays_as_it_is(character, escape_for_terminal)) {
        escape_for_terminal(line, character);
        return true;
    }
    if (stays_as_it_is(character, escape_to_utf8)) {
        uint32_t code_point = code_point_of(character);

        buf_format(line, code_point > 0xffff ? "\\U%08x" : "\\u%04x", code_point);
        return true;
    }
    for (size_t i = 0; i < character.len; i++)
        buf_format(line, "\\udc%02x", character.data[i]);
    return false;
}

bool spell_value(struct buf *line, const char *text)
{
    bool reads_back = true;

    if (is_plain(text)) {
        buf_add_str(line, text);
        return true;
    }
    buf_add_byte(line, '"');
    while (*text) {
        struct span character = first_character(text);

        reads_back &= spell_character(line, character);
        text += character.len;
    }
    buf_add_byte(line, '"');
    return reads_back;
}

void print_with_comment(struct buf *line, const char *comment)
{
    buf_format(line, "%*s  # ", line->len < COMMENT_COLUMN ? (int)(COMMENT_COLUMN - line->len) : 0,
               "");
    escape_for_terminal(line, span_str(comment));
    puts(buf_str(line));
}
