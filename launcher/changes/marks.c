#include "launcher/changes/marks.h"

#include <pthread.h>
#include <stdlib.h>

struct generation {
    VEC(struct mark) list;
    struct table numbers;
};

struct marks {
    pthread_mutex_t lock;
    struct generation young, old;
};

struct marks *marks_new(void)
{
    struct marks *marks = xcalloc(1, sizeof(*marks));

    pthread_mutex_init(&marks->lock, NULL);
    return marks;
}

static struct mark *find_in(const struct generation *generation, const char *path)
{
    const size_t *number = table_get(&generation->numbers, span_str(path));

    return number ? &generation->list.at[*number] : NULL;
}

static void add(struct marks *marks, const char *path, struct mark mark)
{
    if (marks->young.list.len == MAX_MARKS) {
        free(marks->old.list.at);
        table_free(&marks->old.numbers);
        marks->old = marks->young;
        marks->young = (struct generation){0};
    }
    table_set(&marks->young.numbers, span_str(path), marks->young.list.len);
    VEC_PUSH(&marks->young.list, mark);
}

void marks_set(struct marks *marks, const char *path, struct mark mark)
{
    pthread_mutex_lock(&marks->lock);
    struct mark *known = find_in(&marks->young, path);

    if (known)
        *known = mark;
    else if (mark.kind || find_in(&marks->old, path))
        add(marks, path, mark);
    pthread_mutex_unlock(&marks->lock);
}

struct mark marks_get(struct marks *marks, const char *path)
{
    pthread_mutex_lock(&marks->lock);
    const struct mark *known = find_in(&marks->young, path) ?: find_in(&marks->old, path);
    struct mark mark = known ? *known : NO_MARK;

    pthread_mutex_unlock(&marks->lock);
    return mark;
}
