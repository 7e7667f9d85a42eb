#include "launcher/changes/touches.h"

#include "common/clock.h"

void touches_note(struct touches *touches, const char *path, bool is_directory, bool removes)
{
    pthread_mutex_lock(&touches->lock);
    uint64_t now = clock_micros(CLOCK_REALTIME);
    const size_t *number = table_get(&touches->numbers, span_str(path));

    touches->has_directories |= is_directory;
    if (number) {
        touches->list.at[*number].last = now;
        touches->list.at[*number].is_gone = removes;
    } else if (touches->list.len < MAX_TOUCHED) {
        table_set(&touches->numbers, span_str(path), touches->list.len);
        VEC_PUSH(&touches->list, (struct touch){arena_copy(&touches->memory, path, strlen(path)),
                                                now, now, removes});
    } else {
        touches->last_of_any = now;
    }
    pthread_mutex_unlock(&touches->lock);
}

const struct touch *touches_find(const struct touches *touches, const char *path)
{
    const size_t *number = table_get(&touches->numbers, span_str(path));

    return number ? &touches->list.at[*number] : NULL;
}
