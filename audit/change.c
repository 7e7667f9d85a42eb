#include "audit/change.h"

#include <sodium.h>

ProtobufCBinaryData id_field(const struct git_id *id, struct arena *memory)
{
    size_t len = strlen(id->hex) / 2;
    uint8_t *bytes = arena_alloc(memory, len);

    sodium_hex2bin(bytes, len, id->hex, 2 * len, NULL, NULL, NULL);
    return span_field(span_at(bytes, len));
}

bool id_from_field(ProtobufCBinaryData field, struct git_id *id)
{
    *id = (struct git_id){0};
    if (2 * field.len != SHA1_HEX && 2 * field.len != SHA256_HEX)
        return false;
    sodium_bin2hex(id->hex, sizeof(id->hex), field.data, field.len);
    return true;
}

static Enclog__Version *version_message(const struct version *version, struct arena *memory)
{
    Enclog__Version message = ENCLOG__VERSION__INIT;

    message.mode = version->mode;
    message.id = id_field(&version->id, memory);
    return arena_copy(memory, &message, sizeof(message));
}

static Enclog__Versions *versions_message(const struct change *change, struct arena *memory)
{
    Enclog__Versions message = ENCLOG__VERSIONS__INIT;

    message.before = version_message(&change->before, memory);
    message.after = version_message(&change->after, memory);
    if (!versions_equal(&change->start, &change->before))
        message.start = version_message(&change->start, memory);
    if (change->move)
        message.moved = version_message(&change->move->version, memory);
    message.merges = arena_alloc(memory, change->merge_count * sizeof(Enclog__Merge *));
    for (size_t i = 0; i < change->merge_count; i++) {
        Enclog__Merge merge = ENCLOG__MERGE__INIT;

        merge.common = version_message(&change->merges[i].common, memory);
        merge.other = version_message(&change->merges[i].other, memory);
        message.merges[message.n_merges++] = arena_copy(memory, &merge, sizeof(merge));
    }
    return arena_copy(memory, &message, sizeof(message));
}

Enclog__Text change_to_text(const struct change *change, struct arena *memory)
{
    Enclog__Text text = ENCLOG__TEXT__INIT;

    text.has_target = true;
    text.target = span_field(change->path);
    text.has_key = change->branch.len > 0;
    text.key = span_field(change->branch);
    text.has_to = change->move != NULL;
    if (change->move)
        text.to = span_field(change->move->source);
    text.versions = versions_message(change, memory);
    return text;
}

static bool read_version(const Enclog__Version *message, struct version *version)
{
    *version = (struct version){.mode = message->mode};
    if (!version->mode)
        return message->id.len == 0;
    return (version_is_regular(version) || version->mode == GIT_SYMLINK ||
            version->mode == GIT_SUBMODULE) &&
           id_from_field(message->id, &version->id);
}

static bool read_move(const Enclog__Text *text, struct change *change, struct arena *memory)
{
    const Enclog__Version *moved = text->versions->moved;
    struct move move = {.source = field_span(text->to)};

    if (!moved)
        return !text->has_to;
    if (change->is_inferred || !text->has_to || !read_version(moved, &move.version))
        return false;
    change->move = arena_copy(memory, &move, sizeof(move));
    return true;
}

const struct change *change_from_record(const Enclog__Change *body, const Enclog__Text *text,
                                        uint32_t format, struct arena *memory)
{
    const Enclog__Versions *stated = text->versions;
    struct change change = {field_span(text->target), field_span(text->key), .by_run = body->by_run,
                            .by_git = body->by_git, .is_inferred = format == 1};

    if (!stated || stated->n_merges > MAX_MERGES || !read_version(stated->before, &change.before) ||
        !read_version(stated->after, &change.after) ||
        !read_version(stated->start ?: stated->before, &change.start) ||
        !read_move(text, &change, memory))
        return NULL;
    struct merge *merges = arena_alloc(memory, stated->n_merges * sizeof(*merges));

    for (size_t i = 0; i < stated->n_merges; i++)
        if (!read_version(stated->merges[i]->common, &merges[i].common) ||
            !read_version(stated->merges[i]->other, &merges[i].other))
            return NULL;
    change.merges = merges;
    change.merge_count = stated->n_merges;
    return arena_copy(memory, &change, sizeof(change));
}

struct change change_keep(const struct change *change, struct span path, struct arena *memory)
{
    struct change copy = *change;

    copy.path = path;
    copy.branch = arena_span(memory, change->branch);
    copy.merges = arena_copy(memory, change->merges, change->merge_count * sizeof(struct merge));
    if (change->move) {
        struct move move = {arena_span(memory, change->move->source), change->move->version};

        copy.move = arena_copy(memory, &move, sizeof(move));
    }
    return copy;
}
