#include "launcher/policy/secrets.h"

#include <ctype.h>

#include "common/cleanup.h"
#include "common/diag.h"

#define SPACES " \t\r\n"
#define SHORTEST_WORD 8
#define MAX_WORDS 1000

static void add_piece(struct secrets *secrets, struct span text, const char *mask)
{
    struct secret_piece piece = {arena_span(&secrets->memory, text), mask};
    size_t at = secrets->pieces.len;

    VEC_PUSH(&secrets->pieces, piece);
    for (; at && secrets->pieces.at[at - 1].text.len < text.len; at--)
        secrets->pieces.at[at] = secrets->pieces.at[at - 1];
    secrets->pieces.at[at] = piece;
}

/* A shell splits an unquoted value at spaces, and programs strip line ends. */
static void add_words(struct secrets *secrets, const char *name, const char *value,
                      const char *mask)
{
    const char *word = value + strspn(value, SPACES);
    size_t len = strcspn(word, SPACES), words = 0;
    size_t shortest = word[len + strspn(word + len, SPACES)] ? SHORTEST_WORD : SHORTEST_SECRET;

    for (; *word; word += len + strspn(word + len, SPACES)) {
        len = strcspn(word, SPACES);
        if (len >= shortest && len < strlen(value))
            add_piece(secrets, span_at(word, len), mask);
        if (++words > MAX_WORDS)
            die("the secret %s has more than %d words; pass it in a file", name, MAX_WORDS);
    }
}

/* The log has host names in lower case, and a secret can be sent out as part of one. */
static void add_lower_case(struct secrets *secrets, const char *value, const char *mask)
{
    AUTO_FREE char *lower = xstrdup(value);

    for (char *c = lower; *c; c++)
        *c = (char)tolower((uint8_t)*c);
    if (strlen(value) >= SHORTEST_WORD && strcmp(lower, value) != 0)
        add_piece(secrets, span_str(lower), mask);
}

void secrets_add_held(struct secrets *secrets, const char *name, const char *value)
{
    AUTO_FREE char *text = xformat("<masked %s>", name);
    const char *mask = arena_copy(&secrets->memory, text, strlen(text));

    if (++secrets->count > MAX_SECRETS)
        die("a run can have %d secrets and credentials; pass only those that it needs",
            MAX_SECRETS);
    if (strlen(value) < SHORTEST_SECRET || strstr(mask, value))
        die("the value of the secret %s is too short or too plain to be masked; if it is no "
            "secret, pass it with --env",
            name);
    add_piece(secrets, span_str(value), mask);
    add_lower_case(secrets, value, mask);
    add_words(secrets, name, value, mask);
}

bool secrets_exposes(const struct secrets *secrets, const char *name)
{
    FOR_EACH(known, &secrets->names)
        if (strcmp(*known, name) == 0)
            return true;
    return false;
}

void secrets_add(struct secrets *secrets, const char *name, const char *value)
{
    if (secrets_exposes(secrets, name))
        return;
    secrets_add_held(secrets, name, value);
    VEC_PUSH(&secrets->names, arena_copy(&secrets->memory, name, strlen(name)));
}

void secrets_free(struct secrets *secrets)
{
    free(secrets->names.at);
    free(secrets->pieces.at);
    arena_free(&secrets->memory);
}

const char *secrets_find(const struct secrets *secrets, struct span text)
{
    FOR_EACH(piece, &secrets->pieces)
        if (span_contains(text, piece->text))
            return piece->mask;
    return NULL;
}

static struct buf replace_all(struct span text, const struct secret_piece *piece)
{
    struct buf out = {0};

    for (const uint8_t *at;
         (at = memmem(text.data, text.len, piece->text.data, piece->text.len));) {
        size_t before = (size_t)(at - text.data);

        buf_add(&out, span_at(text.data, before));
        buf_add_str(&out, piece->mask);
        text = span_at(at + piece->text.len, text.len - before - piece->text.len);
    }
    buf_add(&out, text);
    return out;
}

struct span secrets_mask(const struct secrets *secrets, struct span text, struct buf *room)
{
    FOR_EACH(piece, &secrets->pieces) {
        if (!span_contains(text, piece->text))
            continue;
        struct buf masked = replace_all(text, piece);

        buf_free(room);
        *room = masked;
        text = buf_span(room);
    }
    return text;
}
