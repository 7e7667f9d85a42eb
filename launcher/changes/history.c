#include "launcher/changes/history.h"

#include "audit/digest.h"
#include "common/cleanup.h"
#include "common/clock.h"

/* A file stays the same when a repository around it comes or goes, as scaffolding tools have it. */
static struct digest key_of(const struct tree *tree, const char *path)
{
    uintptr_t address = (uintptr_t)tree->outer;

    return DIGEST(SPAN_OF(address), span_str(path));
}

static bool has_room(struct history *history)
{
    history->is_full |= history->files.len + history->steps >= MAX_HISTORY;
    return !history->is_full;
}

struct file *history_find(const struct history *history, const struct tree *tree, const char *path)
{
    struct digest key = key_of(tree, path);
    const size_t *number = table_get(&history->numbers, SPAN_OF(key));

    return number ? history->files.at[*number] : NULL;
}

void file_set_tree(struct file *file, const struct tree *tree)
{
    file->tree = tree;
    file->name = file->path + strlen(tree->path) + 1;
}

struct file *history_file(struct history *history, const struct tree *tree, const char *path)
{
    struct digest key = key_of(tree, path);

    if (!has_room(history))
        return NULL;
    size_t number = *table_add(&history->numbers, SPAN_OF(key), history->files.len);

    if (number == history->files.len) {
        struct file file = {.path = arena_copy(&history->memory, path, strlen(path))};

        VEC_PUSH(&history->files, arena_copy(&history->memory, &file, sizeof(file)));
    }
    file_set_tree(history->files.at[number], tree);
    return history->files.at[number];
}

void writers_add(struct writers *writers, struct writer writer)
{
    for (size_t i = 0; i < writers->len; i++)
        if (writers->at[i].program == writer.program && writers->at[i].script == writer.script)
            return;
    if (writers->len < MAX_WRITERS)
        writers->at[writers->len++] = writer;
}

static void add_all(struct writers *writers, const struct writers *more)
{
    for (size_t i = 0; i < more->len; i++)
        writers_add(writers, more->at[i]);
}

bool history_ends_in(const struct file *file, const struct content *content)
{
    return file->last && !file->last->is_in_index && contents_equal(&file->last->after, content);
}

static bool can_fold(const struct file *file, const struct file_step *step)
{
    const struct file_step *last = file->last;

    return history_ends_in(file, &step->before) && !step->is_in_index && !last->is_closed &&
           last->index_stamp == step->index_stamp && !(last->source && step->source) &&
           (!step->needs_conflict || last->conflict);
}

static void drop_last(struct history *history, struct file *file)
{
    struct file_step *last = file->last;

    file->last = last->previous;
    *(file->last ? &file->last->next : &file->first) = NULL;
    free(last);
    history->steps--;
}

static void fold(struct history *history, struct file *file, const struct file_step *step)
{
    struct file_step *last = file->last;

    last->after = step->after;
    last->stamp = step->stamp;
    last->time = step->time;
    last->branch = step->branch;
    last->needs_conflict |= step->needs_conflict;
    add_all(&last->writers, &step->writers);
    if (step->source) {
        last->source = step->source;
        last->moved = step->moved;
        last->is_from_nothing = false;
    }
    /* A moved file that is removed and written anew is being saved, and has the same history. */
    if (contents_equal(&last->before, &last->after) && !last->conflict &&
        !(last->source && !last->after.version.mode))
        drop_last(history, file);
}

static void append(struct history *history, struct file *file, struct file_step step)
{
    step.is_from_nothing =
        !step.source && (!step.before.version.mode ||
                         (history_ends_in(file, &step.before) && file->last->is_from_nothing));
    step.previous = file->last;
    file->last = xmemdup(&step, sizeof(step));
    *(step.previous ? &step.previous->next : &file->first) = file->last;
    history->steps++;
}

void history_add(struct history *history, struct file *file, struct file_step step)
{
    if (!step.before.is_known || !step.after.is_known || contents_equal(&step.before, &step.after))
        return;
    step.time = clock_micros(CLOCK_REALTIME);
    if (can_fold(file, &step))
        fold(history, file, &step);
    else if ((step.conflict || !step.needs_conflict) && has_room(history))
        append(history, file, step);
}

bool history_hand_on(struct file *source, const struct content *content)
{
    if (!history_ends_in(source, content))
        return false;
    source->last->is_closed |= !source->last->is_from_nothing;
    return source->last->is_from_nothing;
}

/* Most programs save a file by writing another and moving that, which needs no record. */
void history_add_moved(struct history *history, struct file *file, struct file_step step,
                       struct file *source)
{
    if (history_hand_on(source, &step.after)) {
        struct writers movers = step.writers;

        step.writers = source->last->writers;
        add_all(&step.writers, &movers);
    } else {
        step.source = source;
        step.moved = step.after;
        source->is_source = true;
    }
    history_add(history, file, step);
}
