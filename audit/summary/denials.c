#include "audit/summary/denials.h"

#include <inttypes.h>
#include <stdlib.h>

#define MAX_PLAIN_KEY KIB

/* Up to and including the last slash. What is no path is a directory of its own. */
static struct span directory_of(struct span target)
{
    const uint8_t *slash = target.len ? memrchr(target.data, '/', target.len) : NULL;

    return slash ? span_at(target.data, (size_t)(slash + 1 - target.data)) : target;
}

/*
 * All that a denial's concern depends on is in its key. Long keys are hashed, or the tables would
 * hold each long text twice more.
 */
static void set_key(struct buf *key, const struct denial_group *group, struct span target,
                    struct span to)
{
    const uint32_t program = group->program ? group->program->number : UINT32_MAX, no_op = 0;
    const uint32_t head[] = {group->op,        group->withheld,
                             program,          (uint32_t)target.len,
                             (uint32_t)to.len, (uint32_t)group->code.len};

    buf_truncate(key, 0);
    buf_add(key, SPAN_OF(head));
    buf_add(key, target);
    buf_add(key, to);
    buf_add(key, group->code);
    buf_add(key, group->reason);
    if (key->len <= MAX_PLAIN_KEY)
        return;
    struct digest hash = DIGEST(buf_span(key));

    buf_truncate(key, 0);
    buf_add(key, SPAN_OF(no_op));
    buf_add(key, SPAN_OF(hash));
}

static void add_group(struct denials *denials, struct denial_group group, struct span key)
{
    group.target = arena_span(&denials->memory, group.target);
    group.to = arena_span(&denials->memory, group.to);
    group.reason = arena_span(&denials->memory, group.reason);
    group.code = arena_span(&denials->memory, group.code);
    table_set(&denials->group_numbers, key, denials->groups.len);
    VEC_PUSH(&denials->groups, group);
    denials->groups_of[group.concern]++;
}

/* A fold goes on counting when there is no room for more of its groups. */
static void count_new(struct denials *denials, struct denial_group group, struct span key)
{
    bool has_room = denials->groups_of[group.concern] < MAX_DENIAL_GROUPS;
    AUTO_BUF struct buf fold_key = {0};

    set_key(&fold_key, &group, directory_of(group.target), directory_of(group.to));
    buf_add_byte(&fold_key, (uint8_t)group.concern);
    if (has_room && !table_get(&denials->fold_numbers, buf_span(&fold_key))) {
        table_set(&denials->fold_numbers, buf_span(&fold_key), denials->folds.len);
        VEC_PUSH(&denials->folds, (struct denial_fold){.first_group = denials->groups.len});
    }
    const size_t *number = table_get(&denials->fold_numbers, buf_span(&fold_key));

    denials->ungrouped += !has_room;
    if (!number)
        return;
    group.fold = *number;
    denials->folds.at[group.fold].count++;
    denials->folds.at[group.fold].groups += has_room;
    if (has_room)
        add_group(denials, group, key);
}

static void count_habit(struct denials *denials, const char *habit)
{
    FOR_EACH(known, &denials->habits) {
        if (strcmp(known->habit, habit) == 0) {
            known->count++;
            return;
        }
    }
    VEC_PUSH(&denials->habits, (struct habit_count){habit, 1});
}

static struct denial_group group_of(const struct event *event)
{
    struct denial_group group = {
        .op = event->body->deny->op,
        .withheld = !event->text,
        .reason = field_span(event->body->deny->reason),
        .code = field_span(event->body->deny->code),
        .program = event->program,
        .first_seq = event->seq,
        .count = 1,
    };

    if (event->text) {
        group.target = field_span(event->text->target);
        group.to = field_span(event->text->to);
    }
    return group;
}

/* Finding the concern costs more than all else for a record, so a repeat takes its group's. */
void denials_add(struct denials *denials, const Enclog__Header *header, const struct event *event)
{
    struct denial_group group = group_of(event);

    set_key(&denials->key, &group, group.target, group.to);
    const size_t *number = table_get(&denials->group_numbers, buf_span(&denials->key));

    if (number) {
        group = denials->groups.at[*number];
        denials->groups.at[*number].count++;
        denials->folds.at[group.fold].count++;
    } else {
        group.concern = concern_of(header, event, &group.habit);
        count_new(denials, group, buf_span(&denials->key));
    }
    denials->total++;
    denials->by_concern[group.concern]++;
    if (group.habit)
        count_habit(denials, group.habit);
}

void denials_free(struct denials *denials)
{
    free(denials->groups.at);
    free(denials->folds.at);
    free(denials->habits.at);
    table_free(&denials->group_numbers);
    table_free(&denials->fold_numbers);
    buf_free(&denials->key);
    arena_free(&denials->memory);
}

static void add_lines(const struct denials *denials, enum concern concern, size_t most,
                      denial_lines *lines)
{
    for (size_t i = 0; i < denials->groups.len && lines->len < most; i++) {
        struct denial_group line = denials->groups.at[i];
        const struct denial_fold *fold = &denials->folds.at[line.fold];

        line.folded = fold->groups > MAX_UNFOLDED;
        if (line.folded)
            line.count = fold->count;
        if (line.concern == concern && (!line.folded || fold->first_group == i))
            VEC_PUSH(lines, line);
    }
}

uint64_t denials_rank(const struct denials *denials, size_t most, denial_lines *lines)
{
    uint64_t left = denials->total - denials->by_concern[CONCERN_HARMLESS];

    for (enum concern concern = 0; concern < CONCERN_HARMLESS; concern++) {
        size_t reserved = 0; /* a line for each lesser concern that there is */

        for (enum concern later = concern + 1; later < CONCERN_HARMLESS; later++)
            reserved += denials->by_concern[later] > 0;
        add_lines(denials, concern, most > reserved ? most - reserved : most, lines);
    }
    FOR_EACH(line, lines)
        left -= line->count;
    return left;
}

void add_denial_text(struct buf *out, const struct denial_group *line)
{
    buf_format(out, "%s ", op_name(line->op));
    buf_add(out, line->withheld ? SPAN_LITERAL(WITHHELD_TEXT) : line->target);
    if (line->to.len) {
        buf_add_str(out, " to ");
        buf_add(out, line->to);
    }
    if (line->folded)
        buf_add_str(out, " and others beside it");
    if (line->count > 1)
        buf_format(out, " (%" PRIu64 " times)", line->count);
}

void add_harmless_text(struct buf *out, const struct denials *denials)
{
    buf_format(out, "%" PRIu64 " harmless", denials->by_concern[CONCERN_HARMLESS]);
    FOR_EACH(known, &denials->habits)
        buf_format(out, "%s %s (%" PRIu64 ")", known == denials->habits.at ? ":" : ",",
                   known->habit, known->count);
}
