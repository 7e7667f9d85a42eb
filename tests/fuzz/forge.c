#include "tests/fuzz/forge.h"

#include <inttypes.h>

#include "audit/format.h"
#include "audit/merkle.h"
#include "audit/message.h"
#include "audit/sshsig.h"
#include "tests/fuzz/fuzz.h"

#define MAX_REPEATED 110 /* events: enough to fill the lists of reports */

struct record {
    Enclog__Event *event; /* NULL for a checkpoint */
    struct span opening;
};

struct forgery {
    Enclog__Header *header;
    Enclog__Seal *seal;
    VEC(struct record) records;
    VEC(Enclog__File *) pinned;
    VEC(Enclog__Pin *) pins;
    uint64_t time, events;
    struct digest chain;
    struct arena memory;
};

/* One key pair stands for the signer and for every epoch. */
static const uint8_t *secret_key(void)
{
    static uint8_t secret[crypto_sign_SECRETKEYBYTES], public[crypto_sign_PUBLICKEYBYTES];
    static bool is_made;

    if (!is_made)
        crypto_sign_seed_keypair(public, secret, (uint8_t[crypto_sign_SEEDBYTES]){0});
    is_made = true;
    return secret;
}

static struct span public_key(void)
{
    return span_at(secret_key() + crypto_sign_SEEDBYTES, crypto_sign_PUBLICKEYBYTES);
}

void forge_add_key(struct buf *out)
{
    ssh_add_key_of(out, secret_key());
}

static void add_varint(struct buf *out, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        buf_add_byte(out, (uint8_t)(number | 0x80));
    buf_add_byte(out, (uint8_t)number);
}

static void add_unescaped(struct buf *out, struct span text)
{
    uint64_t byte;

    for (size_t i = 0; i < text.len; i++) {
        bool is_escape = text.data[i] == '%' && i + 2 < text.len &&
                         span_number(span_at(text.data + i + 1, 2), 16, &byte);

        buf_add_byte(out, is_escape ? (uint8_t)byte : text.data[i]);
        i += is_escape ? 2 : 0;
    }
}

/* Any text gives a value that the field can have; the log target tries the others. */
static uint64_t number_for(const ProtobufCFieldDescriptor *field, struct span text)
{
    const ProtobufCEnumDescriptor *choices = field->descriptor;
    uint64_t number;

    if (!span_number(text, 10, &number))
        number = text.len ? UINT64_MAX - text.data[0] % 2 : 0;
    if (field->type == PROTOBUF_C_TYPE_ENUM)
        return (uint64_t)choices->values[(number - 1) % choices->n_values].value;
    if (field->type == PROTOBUF_C_TYPE_BOOL)
        return number % 2;
    return field->type == PROTOBUF_C_TYPE_UINT32 ? (uint32_t)number : number;
}

static bool take_field(struct span *line, const char *name, struct span *value)
{
    struct span rest = *line, key;

    if (!span_starts(rest, span_str(name)) || !span_take_until(&rest, '\t', value) ||
        !span_take_until(value, '=', &key) || !span_is(key, name))
        return false;
    *line = rest;
    return true;
}

static void add_message(struct buf *out, const ProtobufCMessageDescriptor *type, struct span *line);

static void add_field(struct buf *out, const ProtobufCFieldDescriptor *field, struct span value,
                      struct span *line)
{
    AUTO_BUF struct buf bytes = {0};

    if (field->type == PROTOBUF_C_TYPE_MESSAGE) {
        add_message(&bytes, field->descriptor, line);
    } else if (field->type == PROTOBUF_C_TYPE_BYTES) {
        add_unescaped(&bytes, value);
    } else {
        add_varint(out, field->id << 3 | PROTOBUF_C_WIRE_TYPE_VARINT);
        add_varint(out, number_for(field, value));
        return;
    }
    add_varint(out, field->id << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED);
    add_varint(out, bytes.len);
    buf_add(out, buf_span(&bytes));
}

static void add_message(struct buf *out, const ProtobufCMessageDescriptor *type, struct span *line)
{
    for (size_t i = 0; i < type->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &type->fields[i];
        size_t count = 0;

        for (struct span value; (!count || field->label == PROTOBUF_C_LABEL_REPEATED) &&
                                take_field(line, field->name, &value);
             count++)
            add_field(out, field, value, line);
        if (!count && field->label == PROTOBUF_C_LABEL_REQUIRED)
            add_field(out, field, SPAN_LITERAL(""), line);
        if (count && field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF)
            break;
    }
}

static void *take_message(struct forgery *self, const ProtobufCMessageDescriptor *type,
                          struct span *line)
{
    AUTO_BUF struct buf wire = {0};

    add_message(&wire, type, line);
    void *message = message_decode(type, buf_span(&wire), &self->memory);

    REQUIRE(message);
    return message;
}

static ProtobufCBinaryData keep(struct forgery *self, struct span bytes)
{
    return span_field(arena_span(&self->memory, bytes));
}

static ProtobufCBinaryData keep_digest(struct forgery *self, struct digest digest)
{
    return keep(self, SPAN_OF(digest));
}

static void note_file(struct forgery *self, Enclog__File *file)
{
    if (!file)
        return;
    file->sha256 = keep_digest(self, DIGEST(field_span(file->sha256)));
    if (file->has_pin && !file->has_proof)
        VEC_PUSH(&self->pinned, file);
}

static void note_event(struct forgery *self, Enclog__Event *event)
{
    event->time = self->time += event->time;
    self->events++;
    if (event->kind_case == ENCLOG__EVENT__KIND_PIN)
        VEC_PUSH(&self->pins, event->pin);
    if (event->kind_case == ENCLOG__EVENT__KIND_LOAD)
        note_file(self, event->load->first_use);
    if (event->kind_case != ENCLOG__EVENT__KIND_EXEC)
        return;
    note_file(self, event->exec->first_use);
    for (size_t i = 0; i < event->exec->n_scripts; i++)
        note_file(self, event->exec->scripts[i]->first_use);
}

static struct record read_record(struct forgery *self, struct span line)
{
    struct record record = {.event = take_message(self, &enclog__event__descriptor, &line)};
    AUTO_BUF struct buf opening = {0};
    struct span ignored;

    note_event(self, record.event);
    memset(buf_extend(&opening, SALT_SIZE), 0, SALT_SIZE);
    add_message(&opening, &enclog__text__descriptor, &line);
    bool is_withheld = take_field(&line, "withheld", &ignored);

    if (is_withheld || opening.len > SALT_SIZE) {
        record.event->has_commitment = true;
        record.event->commitment = keep_digest(self, opening_commitment(buf_span(&opening)));
        record.opening =
            arena_span(&self->memory, span_at(opening.data, opening.len * !is_withheld));
    }
    return record;
}

static void read_repeated(struct forgery *self, struct span line, uint64_t times)
{
    AUTO_BUF struct buf numbered = {0};

    for (uint64_t i = 0; i < times && self->events < MAX_REPEATED; i++) {
        buf_truncate(&numbered, 0);
        for (struct span rest = line, part; span_take_until(&rest, '#', &part);) {
            buf_add(&numbered, part);
            if (part.data + part.len < line.data + line.len)
                buf_format(&numbered, "%" PRIu64, i);
        }
        VEC_PUSH(&self->records, read_record(self, buf_span(&numbered)));
    }
}

static void read_line(struct forgery *self, struct span line)
{
    struct span digits;
    uint64_t times;

    if (take_field(&line, "times", &digits) && span_number(digits, 10, &times))
        read_repeated(self, line, times);
    else
        VEC_PUSH(&self->records, line.len ? read_record(self, line) : (struct record){0});
}

static void read_script(struct forgery *self, struct span script)
{
    struct span line;

    if (!span_take_until(&script, '\n', &line))
        line = script;
    self->header = take_message(self, &enclog__header__descriptor, &line);
    self->header->format += LOG_FORMAT;
    self->header->run_key = span_field(public_key());
    for (size_t i = 0; i < self->header->n_pins; i++)
        VEC_PUSH(&self->pins, self->header->pins[i]);
    while (span_take_until(&script, '\n', &line) && script.len)
        read_line(self, line);
    self->seal = take_message(self, &enclog__seal__descriptor, &line);
    self->seal->time += self->time;
    self->seal->events += self->events;
}

static void prove_files(struct forgery *self)
{
    size_t count = self->pinned.len;
    AUTO_FREE struct digest *nodes = xcalloc(merkle_node_count(count) + 1, sizeof(*nodes));
    struct merkle_proof proof;

    for (size_t i = 0; i < count; i++) {
        const Enclog__File *file = self->pinned.at[i];

        REQUIRE(digest_parse(field_span(file->sha256), &nodes[i]));
        nodes[i] = merkle_leaf(file->executable ? LEAF_EXECUTABLE : LEAF_FILE, &nodes[i],
                               field_span(file->path));
    }
    struct digest root = merkle_build(nodes, count);

    for (size_t i = 0; i < count; i++) {
        Enclog__File *file = self->pinned.at[i];

        merkle_prove(nodes, count, i, &proof);
        file->has_executable = file->has_leaf = file->has_proof = true;
        file->leaf += i;
        file->proof = keep(self, merkle_proof_bytes(&proof));
    }
    FOR_EACH(pin, &self->pins) {
        (*pin)->root =
            keep_digest(self, (*pin)->root.len ? DIGEST(field_span((*pin)->root)) : root);
        (*pin)->leaves += count;
    }
}

static void write_signed(struct buf *out, struct forgery *self, enum frame_kind kind,
                         struct span payload)
{
    AUTO_BUF struct buf message = {0}, body = {0};

    add_signed_message(&message, &self->chain, (uint8_t)kind, payload);
    buf_add(&body, payload);
    crypto_sign_detached(buf_extend(&body, crypto_sign_BYTES), NULL, message.data, message.len,
                         secret_key());
    frame_write(out, &self->chain, kind, buf_span(&body), SPAN_LITERAL(""));
}

static void write_records(struct buf *out, struct forgery *self)
{
    size_t unsigned_events = 0;

    FOR_EACH(record, &self->records) {
        AUTO_BUF struct buf body = {0};

        if (record->event) {
            message_encode(&body, &record->event->base);
            frame_write(out, &self->chain, FRAME_EVENT, buf_span(&body), record->opening);
            unsigned_events++;
        } else if (unsigned_events) {
            write_signed(out, self, FRAME_CHECKPOINT, public_key());
            unsigned_events = 0;
        }
    }
}

size_t forge_log(struct buf *out, struct span script)
{
    AUTO_BUF struct buf header = {0}, certificate = {0}, seal = {0};
    struct forgery self = {.chain = preamble_write(out, LOG_FORMAT)};

    read_script(&self, script);
    VEC_PUSH(&self.records, (struct record){0});
    prove_files(&self);
    message_encode(&header, &self.header->base);
    sshsig_sign(&certificate, secret_key(), LOG_NAMESPACE, buf_span(&header));
    frame_write(out, &self.chain, FRAME_HEADER, buf_span(&header), SPAN_LITERAL(""));
    frame_write(out, &self.chain, FRAME_CERTIFICATE, buf_span(&certificate), SPAN_LITERAL(""));
    write_records(out, &self);
    message_encode(&seal, &self.seal->base);
    write_signed(out, &self, FRAME_SEAL, buf_span(&seal));
    free(self.records.at);
    free(self.pinned.at);
    free(self.pins.at);
    arena_free(&self.memory);
    return self.events;
}
