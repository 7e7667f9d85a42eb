#include "audit/range/authors.h"

#include <stdlib.h>

static struct digest identity_of(const struct log_file *file)
{
    if (!file)
        return (struct digest){0};
    struct digest pin = DIGEST(file->pin ? file->pin->path : SPAN_LITERAL(""));

    return DIGEST(SPAN_OF(file->sha256), SPAN_OF(pin), file->path);
}

static const struct log_file *keep_file(const struct log_file *file, struct arena *memory)
{
    if (!file)
        return NULL;
    struct log_file copy = *file;

    copy.path = arena_span(memory, file->path);
    if (file->pin) {
        struct log_pin pin = *file->pin;

        pin.path = arena_span(memory, pin.path);
        copy.pin = arena_copy(memory, &pin, sizeof(pin));
    }
    return arena_copy(memory, &copy, sizeof(copy));
}

static const struct author *keep(struct authors *authors, const struct author *author)
{
    struct digest key[] = {identity_of(author->program), identity_of(author->script)};
    size_t number = *table_add(&authors->numbers, SPAN_OF(key), authors->list.len);

    if (number == authors->list.len) {
        struct author copy = {keep_file(author->program, &authors->memory),
                              keep_file(author->script, &authors->memory)};

        VEC_PUSH(&authors->list, arena_copy(&authors->memory, &copy, sizeof(copy)));
    }
    return authors->list.at[number];
}

const struct author **authors_keep(struct authors *authors, const struct event *event)
{
    size_t count = event->body->change->n_writers;
    const struct author **kept =
        arena_alloc(&authors->memory, (count + 1) * sizeof(const struct author *));

    for (size_t i = 0; i < count; i++)
        kept[i] = keep(authors, &event->authors[i]);
    kept[count] = NULL;
    return kept;
}

void authors_free(struct authors *authors)
{
    free(authors->list.at);
    table_free(&authors->numbers);
    arena_free(&authors->memory);
}
