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

Enclog__Versions *versions_message(const struct change *change, struct arena *memory)
{
    Enclog__Versions message = ENCLOG__VERSIONS__INIT;

    message.before = version_message(&change->before, memory);
    message.after = version_message(&change->after, memory);
    if (!versions_equal(&change->start, &change->before))
        message.start = version_message(&change->start, memory);
    message.merges = arena_alloc(memory, change->merge_count * sizeof(Enclog__Merge *));
    for (size_t i = 0; i < change->merge_count; i++) {
        Enclog__Merge merge = ENCLOG__MERGE__INIT;

        merge.common = version_message(&change->merges[i].common, memory);
        merge.other = version_message(&change->merges[i].other, memory);
        message.merges[message.n_merges++] = arena_copy(memory, &merge, sizeof(merge));
    }
    return arena_copy(memory, &message, sizeof(message));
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

const struct change *change_from_text(const Enclog__Text *text, bool by_run, struct arena *memory)
{
    const Enclog__Versions *stated = text->versions;
    struct change change = {field_span(text->target), field_span(text->key), .by_run = by_run};

    if (!stated || stated->n_merges > MAX_MERGES || !read_version(stated->before, &change.before) ||
        !read_version(stated->after, &change.after) ||
        !read_version(stated->start ?: stated->before, &change.start))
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
