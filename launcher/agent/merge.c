#include "launcher/agent/merge.h"

#include <fnmatch.h>

#include "common/cleanup.h"

/* A run chooses one of the lengths, and comparing each entry with each must not stall a launch. */
#define MAX_JOINED_ENTRIES 1000

static bool are_lists_of_objects(json_t *one, json_t *other)
{
    return json_is_object(json_array_get(one, 0)) && json_is_object(json_array_get(other, 0)) &&
           json_array_size(one) <= MAX_JOINED_ENTRIES &&
           json_array_size(other) <= MAX_JOINED_ENTRIES;
}

static void remove_entries(json_t *list, json_t *unwanted)
{
    json_t *entry;
    size_t i;

    json_array_foreach(unwanted, i, entry)
        for (size_t at = json_array_size(list); at--;)
            if (json_equal(json_array_get(list, at), entry))
                json_array_remove(list, at);
}

static json_t *join(json_t *lower, json_t *upper, bool upper_first)
{
    AUTO_JSON json_t *copy = json_deep_copy(upper);
    json_t *joined = json_array();

    remove_entries(lower, upper);
    json_array_extend(joined, upper_first ? copy : lower);
    json_array_extend(joined, upper_first ? lower : copy);
    return joined;
}

void merge_over(json_t *lower, json_t *upper, bool upper_first)
{
    const char *name;
    json_t *value;

    json_object_foreach(upper, name, value) {
        json_t *old = json_object_get(lower, name);

        if (json_is_object(old) && json_is_object(value))
            merge_over(old, value, upper_first);
        else if (are_lists_of_objects(old, value))
            json_object_set_new(lower, name, join(old, value, upper_first));
        else
            json_object_set_new(lower, name, json_deep_copy(value));
    }
}

void merge_undo(json_t *whole, json_t *part)
{
    const char *name;
    json_t *value;

    json_object_foreach(part, name, value) {
        json_t *now = json_object_get(whole, name);

        if (json_equal(now, value))
            json_object_del(whole, name);
        else if (json_is_object(now))
            merge_undo(now, value);
        else if (are_lists_of_objects(now, value))
            remove_entries(now, value);
    }
}

static bool step_matches(struct span step, const char *name, const char *workspace)
{
    AUTO_FREE char *pattern = xmemdup(step.data, step.len);

    return span_is(step, "%{workspace}") ? strcmp(name, workspace) == 0
                                         : fnmatch(pattern, name, FNM_CASEFOLD) == 0;
}

static void add_keys(json_t *to, json_t *from, struct span path, const char *workspace)
{
    struct span step;
    const char *name;
    json_t *value;

    if (!span_take_until(&path, '.', &step))
        return;
    json_object_foreach(from, name, value) {
        if (!step_matches(step, name, workspace))
            continue;
        if (!path.len) {
            json_object_set_new(to, name, json_deep_copy(value));
            continue;
        }
        AUTO_JSON json_t *inner = json_incref(json_object_get(to, name)) ?: json_object();

        add_keys(inner, value, path, workspace);
        if (json_object_size(inner))
            json_object_set(to, name, inner);
    }
}

static void remove_keys(json_t *from, struct span path, const char *workspace)
{
    struct span step;
    const char *name;
    json_t *value;
    void *next;

    if (!span_take_until(&path, '.', &step))
        return;
    json_object_foreach_safe(from, next, name, value) {
        if (!step_matches(step, name, workspace))
            continue;
        if (path.len)
            remove_keys(value, path, workspace);
        else
            json_object_del(from, name);
    }
}

json_t *select_keys(json_t *root, const char *words, const char *workspace)
{
    json_t *selected = json_object();

    for (struct span rest = span_str(words), path; span_take_word(&rest, &path);) {
        if (span_skip(&path, SPAN_LITERAL("-")))
            remove_keys(selected, path, workspace);
        else
            add_keys(selected, root, path, workspace);
    }
    return selected;
}

json_t *value_at(json_t *root, struct span path)
{
    for (struct span step; span_take_until(&path, '.', &step);) {
        AUTO_FREE char *name = xmemdup(step.data, step.len);

        root = json_object_get(root, name);
    }
    return root;
}
