#include "launcher/monitor/log/catalog.h"

#define NO_PIN UINT32_MAX

/* Returns the key's number in order of first sight, and says whether this is that first sight. */
static uint32_t number_of(struct table *numbers, struct digest key, bool *is_new)
{
    size_t next = numbers->len, number = *table_add(numbers, SPAN_OF(key), next);

    *is_new = number == next;
    return (uint32_t)number;
}

static uint32_t pin_number(struct catalog *catalog, const char *directory,
                           const struct digest *root, bool *is_new)
{
    return number_of(&catalog->pins, DIGEST(SPAN_OF(*root), span_str(directory)), is_new);
}

void catalog_init(struct catalog *catalog, const struct pins *pins, const struct secrets *secrets)
{
    bool is_new;

    *catalog = (struct catalog){.secrets = secrets};
    FOR_EACH(pin, &pins->list)
        pin_number(catalog, pin->directory, &pin->manifest.root, &is_new);
}

static Enclog__File file_message(const struct hashed_file *file, uint32_t pin)
{
    Enclog__File message = ENCLOG__FILE__INIT;

    message.sha256 = span_field(SPAN_OF(file->sha256));
    message.path = span_field(file->path);
    if (pin == NO_PIN)
        return message;
    message.has_pin = message.has_executable = message.has_leaf = message.has_proof = true;
    message.pin = pin;
    message.executable = file->executable;
    message.leaf = file->leaf;
    message.proof = span_field(merkle_proof_bytes(&file->proof));
    return message;
}

/* A pinned file's path is part of its proof. Any other must stay absolute and within its limit. */
static struct span masked_path(struct catalog *catalog, struct span path)
{
    AUTO_BUF struct buf room = {0};
    struct span masked = secrets_mask(catalog->secrets, path, &room);

    if (!room.len)
        return path;
    size_t lead = masked.data[0] != '/';
    size_t len =
        lead + masked.len < MAX_UNPINNED_PATH_SIZE ? lead + masked.len : MAX_UNPINNED_PATH_SIZE;
    uint8_t *kept = arena_alloc(&catalog->masked_paths, len);

    kept[0] = '/';
    memcpy(kept + lead, masked.data, len - lead);
    return span_at(kept, len);
}

void catalog_cite(struct catalog *catalog, const struct hashed_file *file,
                  struct citation *citation)
{
    uint32_t pin = NO_PIN;
    bool is_new;

    *citation = (struct citation){.use = ENCLOG__USE__INIT};
    if (file->directory)
        pin = pin_number(catalog, file->directory, &file->root, &citation->pin_is_new);
    citation->use.file = number_of(
        &catalog->files, DIGEST(SPAN_OF(pin), SPAN_OF(file->sha256), file->path), &is_new);
    citation->definition = file_message(file, pin);
    if (is_new && pin == NO_PIN)
        citation->definition.path = span_field(masked_path(catalog, file->path));
    citation->use.first_use = is_new ? &citation->definition : NULL;
}

/* A pinned library must not stand in for a built copy of it, nor the other way round. */
bool catalog_is_first_load(struct catalog *catalog, const struct hashed_file *file)
{
    bool pinned = file->directory != NULL, is_new;

    number_of(&catalog->loaded, DIGEST(SPAN_OF(pinned), SPAN_OF(file->sha256)), &is_new);
    return is_new;
}

Enclog__Pin pin_message(const char *directory, const struct digest *root, size_t leaves)
{
    Enclog__Pin pin = ENCLOG__PIN__INIT;

    pin.path = str_field(directory);
    pin.root = span_field(SPAN_OF(*root));
    pin.leaves = leaves;
    return pin;
}
