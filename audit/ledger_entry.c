#include "audit/ledger_entry.h"

#include <inttypes.h>

#include "audit/digest.h"
#include "common/clock.h"

#define PURPOSE "enclos-ledger\n"
#define NONE "-"

static const char *const kinds[] = {"begin", "end", "void"};

struct branch_tag branch_tag_of(struct span name)
{
    struct digest hash = DIGEST(name);
    struct branch_tag tag = {0};

    if (name.len)
        memcpy(tag.hex, digest_hex(&hash).text, sizeof(tag.hex) - 1);
    return tag;
}

static void add_field(struct buf *out, struct span field)
{
    buf_add_byte(out, ' ');
    buf_add(out, field.len ? field : SPAN_LITERAL(NONE));
}

void entry_add(struct buf *out, const struct ledger_entry *entry)
{
    buf_add_str(out, kinds[entry->kind]);
    add_field(out, entry->id);
    buf_format(out, " %" PRIu64, entry->time);
    add_field(out, span_str(entry->branch.hex));
    add_field(out, span_str(entry->head.hex));
    add_field(out, entry->chain);
}

/* Every field is of hex digits and hyphens, so none needs escaping anywhere. */
static bool take_field(struct span *line, struct span *field)
{
    if (!span_take_until(line, ' ', field) || !field->len)
        return false;
    for (size_t i = 0; i < field->len; i++) {
        uint8_t byte = field->data[i];

        if ((byte < '0' || byte > '9') && (byte < 'a' || byte > 'f') && byte != '-')
            return false;
    }
    field->len *= !span_is(*field, NONE);
    return true;
}

bool entry_take(struct span *line, struct ledger_entry *entry)
{
    struct span kind, time, branch, head;

    *entry = (struct ledger_entry){0};
    if (!span_take_until(line, ' ', &kind) || !take_field(line, &entry->id) ||
        !take_field(line, &time) || !take_field(line, &branch) || !take_field(line, &head) ||
        !take_field(line, &entry->chain))
        return false;
    if (!entry->id.len || entry->id.len > MAX_RUN_ID || !span_number(time, 10, &entry->time) ||
        entry->time >= END_OF_TIME || (branch.len && branch.len != sizeof(entry->branch.hex) - 1) ||
        (head.len && !git_id_parse(head, &entry->head)))
        return false;
    memcpy(entry->branch.hex, branch.data, branch.len);
    while (entry->kind < ENTRY_VOID && !span_is(kind, kinds[entry->kind]))
        entry->kind++;
    return span_is(kind, kinds[entry->kind]);
}

void entry_add_signed(struct buf *out, struct span text,
                      const uint8_t secret_key[crypto_sign_SECRETKEYBYTES])
{
    AUTO_BUF struct buf message = {0};
    uint8_t signature[crypto_sign_BYTES];

    buf_add_str(&message, PURPOSE);
    buf_add(&message, text);
    crypto_sign_detached(signature, NULL, message.data, message.len, secret_key);
    buf_add(out, text);
    buf_add_byte(out, ' ');
    buf_add_base64(out, SPAN_OF(signature), true);
}

bool entry_is_signed(struct span line, const uint8_t key[crypto_sign_PUBLICKEYBYTES])
{
    AUTO_BUF struct buf message = {0}, signature = {0};
    struct span rest = line, word;
    struct ledger_entry entry;

    if (!entry_take(&rest, &entry) || !span_take_until(&rest, ' ', &word) ||
        !buf_add_unbase64(&signature, word) || signature.len != crypto_sign_BYTES)
        return false;
    buf_add_str(&message, PURPOSE);
    buf_add(&message, span_head(line, (size_t)(word.data - line.data) - 1));
    return !crypto_sign_verify_detached(signature.data, message.data, message.len, key);
}
