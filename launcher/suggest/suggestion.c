#include "launcher/suggest/suggestion.h"

#include <stdlib.h>

#include "common/path.h"

#define MAX_REASONS 50 /* an honest log has fewer */

const char *suggestion_keep(struct suggestion *suggestion, const char *text)
{
    return arena_copy(&suggestion->memory, text, strlen(text));
}

void suggestion_need(struct suggestion *suggestion, enum key key, struct need need)
{
    AUTO_BUF struct buf name = {0};

    buf_format(&name, "%s %s", keys[key].name, need.value);
    const size_t *number = table_get(&suggestion->need_numbers, buf_span(&name));

    if (number) {
        suggestion->of[key].at[*number].count += need.count;
    } else if (suggestion->need_numbers.len == MAX_NEEDS) {
        suggestion_decline(suggestion, "only " TEXT_OF(MAX_NEEDS) " targets are looked at", need);
    } else {
        need.value = suggestion_keep(suggestion, need.value);
        need.denial = suggestion_keep(suggestion, need.denial);
        table_set(&suggestion->need_numbers, buf_span(&name), suggestion->of[key].len);
        VEC_PUSH(&suggestion->of[key], need);
    }
}

static struct declined *group_for(struct suggestion *suggestion, const char *reason)
{
    static const char others[] = "for other reasons, which auditverify shows";

    FOR_EACH(group, &suggestion->declined)
        if (strcmp(group->reason, reason) == 0)
            return group;
    size_t count = suggestion->declined.len;

    if (count <= MAX_REASONS)
        VEC_PUSH(&suggestion->declined,
                 (struct declined){.reason = count == MAX_REASONS
                                                 ? others
                                                 : suggestion_keep(suggestion, reason)});
    return &suggestion->declined.at[suggestion->declined.len - 1];
}

void suggestion_decline(struct suggestion *suggestion, const char *reason, struct need need)
{
    struct declined *group = group_for(suggestion, reason);
    bool is_new = group->shown < MAX_EXAMPLES;

    for (size_t i = 0; is_new && i < group->shown; i++)
        is_new = strcmp(group->examples[i], need.denial) != 0;
    if (is_new)
        group->examples[group->shown++] = suggestion_keep(suggestion, need.denial);
    group->unshown += need.count - is_new;
}

void suggestion_free(struct suggestion *suggestion)
{
    FOR_EACH_IN_ARRAY(list, suggestion->of)
        free(list->at);
    free(suggestion->declined.at);
    table_free(&suggestion->need_numbers);
    table_free(&suggestion->credential_numbers);
    strings_free(&suggestion->credentials);
    arena_free(&suggestion->memory);
}

void add_short_path(struct buf *out, const struct suggestion *suggestion, struct span path)
{
    if (strcmp(suggestion->home, "/") != 0 && path_within(path, suggestion->home) &&
        span_skip(&path, span_str(suggestion->home)))
        buf_add_byte(out, '~');
    buf_add(out, path);
}
