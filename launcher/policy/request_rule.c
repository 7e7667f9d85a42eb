#include "launcher/policy/request_rule.h"

#include <ctype.h>
#include <fnmatch.h>

#define MOST_DECODINGS 3 /* by the servers and gateways that a request passes, together */

static bool take_escape(struct span *in, uint8_t *byte)
{
    struct span rest = *in, digits;
    uint64_t number;

    if (!span_skip(&rest, SPAN_LITERAL("%")) || !span_take(&rest, 2, &digits) ||
        !span_number(digits, 16, &number))
        return false;
    *byte = (uint8_t)number;
    *in = rest;
    return true;
}

void add_percent_decoded(struct buf *out, struct span text)
{
    for (uint8_t byte; text.len; buf_add_byte(out, byte))
        if (!take_escape(&text, &byte)) {
            byte = text.data[0];
            text = span_at(text.data + 1, text.len - 1);
        }
}

void add_percent_encoded(struct buf *out, const char *text)
{
    for (; *text; text++)
        if (isalnum((uint8_t)*text) || strchr("-._~", *text))
            buf_add_byte(out, (uint8_t)*text);
        else
            buf_format(out, "%%%02X", (uint8_t)*text);
}

/* Java's servers drop what follows a ";", and Windows takes a backslash for a slash. */
static bool has_dot_name(struct span path)
{
    size_t dots = 0;
    bool is_other = false;

    for (size_t i = 0; i <= path.len; i++) {
        uint8_t byte = i < path.len ? path.data[i] : '/';
        bool ends_name = byte == '/' || byte == '\\' || byte == ';' || byte == '?' || byte == '#';

        if (ends_name && !is_other && (dots == 1 || dots == 2))
            return true;
        is_other = !ends_name && (is_other || (byte != '.' && byte > ' '));
        dots = ends_name ? 0 : dots + (byte == '.');
    }
    return false;
}

static enum path_reading judge_decoded(struct span path, int decodings)
{
    AUTO_BUF struct buf decoded = {0};
    bool is_doubtful = span_has(path, '\\') || span_has(path, '?') || span_has(path, '#') ||
                       span_contains(path, SPAN_LITERAL("//"));

    if (has_dot_name(path) || span_has(path, '\0'))
        return PATH_AMBIGUOUS;
    add_percent_decoded(&decoded, path);
    if (decoded.len == path.len)
        return is_doubtful ? PATH_DOUBTFUL : PATH_PLAIN;
    if (decodings == MOST_DECODINGS)
        return PATH_AMBIGUOUS;
    return judge_decoded(buf_span(&decoded), decodings + 1)
               ?: decodings ? PATH_DOUBTFUL
                            : PATH_PLAIN;
}

/* Fails for a "%" that starts no escape. */
static bool add_spelling(struct buf *out, struct span path)
{
    for (struct span one; path.len;) {
        uint8_t byte = path.data[0];
        bool is_escaped = take_escape(&path, &byte);

        if (!is_escaped && (byte == '%' || !span_take(&path, 1, &one)))
            return false;
        if (isgraph(byte) && byte != '\\' && !(is_escaped && strchr("/%?#*", byte)))
            buf_add_byte(out, byte);
        else
            buf_format(out, "%%%02X", byte);
    }
    return true;
}

enum path_reading request_path_read(struct span target, struct buf *path)
{
    struct span rest = target, plain = target;

    if (!span_take_until(&rest, '?', &plain) || !add_spelling(path, plain) ||
        !span_starts(plain, SPAN_LITERAL("/")) || span_has(target, '#'))
        return PATH_AMBIGUOUS;
    return judge_decoded(plain, 0);
}

static bool is_method(struct span word)
{
    for (size_t i = 0; i < word.len; i++)
        if (!isupper(word.data[i]) && word.data[i] != '-')
            return span_is(word, "*");
    return true;
}

const char *request_rule_problem(struct span rule)
{
    AUTO_BUF struct buf spelled = {0};
    struct span method, path, more;

    if (!span_take_word(&rule, &method) || !span_take_word(&rule, &path) ||
        span_take_word(&rule, &more) || path.data[0] != '/')
        return "write a method and a path, such as \"GET /repos/*\"";
    if (!is_method(method))
        return "write one method, in capitals, or * for any";
    if (span_has(path, '?'))
        return "the query is not judged; leave it out";
    return request_path_read(path, &spelled) ? "its path has '.', '..', '//', '#' or a stray '%'"
                                             : NULL;
}

bool request_rule_allows(struct span rule, struct span method, const char *path)
{
    AUTO_BUF struct buf spelled = {0}, pattern = {0};
    struct span allowed, typed;

    if (!span_take_word(&rule, &allowed) || !span_take_word(&rule, &typed) ||
        !(span_is(allowed, "*") || span_equal(allowed, method)) || !add_spelling(&spelled, typed))
        return false;
    for (const char *c = buf_str(&spelled); *c; c++)
        buf_format(&pattern, "%s%c", *c == '[' ? "\\" : "", *c);
    return fnmatch(buf_str(&pattern), path, 0) == 0;
}
