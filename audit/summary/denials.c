#include "audit/summary/denials.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/path.h"

#define MAX_PLAIN_KEY KIB

static bool is_number(struct span name)
{
    return span_number(name, 10, &(uint64_t){0});
}

/* At most so many of a path's directories, with one sign for any number, such as a process's. */
static void add_directories(struct buf *out, struct span path, size_t most)
{
    struct span name;

    if (!span_starts(path, SPAN_LITERAL("/"))) {
        buf_add(out, path); /* What is no path is a directory of its own. */
        return;
    }
    for (size_t i = 0; i <= most && span_has(path, '/') && span_take_until(&path, '/', &name);
         i++) {
        buf_add(out, is_number(name) ? SPAN_LITERAL("#") : name);
        buf_add_byte(out, '/');
    }
}

/* A host's last two labels, or a path's first directories; in the home, the first below it. */
static void add_area(struct buf *out, const Enclog__Header *header,
                     const struct denial_group *group)
{
    struct span target = group->target, label;

    if (group->concern == CONCERN_HOST) {
        for (struct span rest = target; span_take_until(&rest, '.', &label) && span_has(rest, '.');)
            target = rest;
        buf_add(out, target);
    } else if (span_within(target, field_span(header->home)) &&
               span_skip(&target, field_span(header->home))) {
        buf_add_byte(out, '~');
        add_directories(out, target, 1);
    } else if (span_starts(target, SPAN_LITERAL("/"))) {
        add_directories(out, target, 2);
    }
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

static void set_fold_key(struct buf *key, const struct denial_group *group)
{
    AUTO_BUF struct buf target = {0}, to = {0};

    /* The target of a signal is a process's number. */
    add_directories(&target, is_number(group->target) ? SPAN_LITERAL("#") : group->target,
                    SIZE_MAX);
    add_directories(&to, group->to, SIZE_MAX);
    set_key(key, group, buf_span(&target), buf_span(&to));
    buf_add_byte(key, (uint8_t)group->concern);
}

/* Returns SIZE_MAX for a new kind that there is no room for. */
static size_t kind_of(struct denials *denials, const Enclog__Header *header,
                      const struct denial_group *by_anyone)
{
    AUTO_BUF struct buf area = {0}, key = {0};

    add_area(&area, header, by_anyone);
    set_key(&key, by_anyone, buf_span(&area), SPAN_LITERAL(""));
    buf_add_byte(&key, (uint8_t)by_anyone->concern);
    const size_t *known = table_get(&denials->kind_numbers, buf_span(&key));

    if (known || denials->groups_of[by_anyone->concern] == MAX_DENIAL_GROUPS + MAX_LATE_KINDS)
        return known ? *known : SIZE_MAX;
    table_set(&denials->kind_numbers, buf_span(&key), denials->kinds.len);
    VEC_PUSH(&denials->kinds, (struct denial_kind){.first_group = denials->groups.len});
    return denials->kinds.len - 1;
}

/* Returns whether the group is the first of its kind. */
static bool count_in_kind(struct denials *denials, const Enclog__Header *header,
                          struct denial_group *group)
{
    struct denial_group by_anyone = *group;
    AUTO_BUF struct buf directory = {0};

    by_anyone.program = NULL;
    group->kind = kind_of(denials, header, &by_anyone);
    if (group->kind == SIZE_MAX)
        return false;
    struct denial_kind *kind = &denials->kinds.at[group->kind];

    kind->count += group->count;
    set_fold_key(&directory, &by_anyone);
    if (kind->directories <= MAX_UNFOLDED &&
        !table_get(&denials->directories, buf_span(&directory))) {
        table_set(&denials->directories, buf_span(&directory), 0);
        kind->directories++;
    }
    return kind->count == group->count;
}

/* A fold and a kind go on counting when there is no room for more of their groups. */
static void count_new(struct denials *denials, const Enclog__Header *header,
                      struct denial_group group, struct span key)
{
    bool has_room = count_in_kind(denials, header, &group) ||
                    denials->groups_of[group.concern] < MAX_DENIAL_GROUPS;
    AUTO_BUF struct buf fold_key = {0};

    set_fold_key(&fold_key, &group);
    buf_add(&fold_key, SPAN_OF(group.kind));
    if (has_room && !table_get(&denials->fold_numbers, buf_span(&fold_key))) {
        table_set(&denials->fold_numbers, buf_span(&fold_key), denials->folds.len);
        VEC_PUSH(&denials->folds, (struct denial_fold){.first_group = denials->groups.len});
    }
    const size_t *number = table_get(&denials->fold_numbers, buf_span(&fold_key));

    denials->ungrouped += has_room ? 0 : group.count;
    if (!number)
        return;
    group.fold = *number;
    denials->folds.at[group.fold].count += group.count;
    denials->folds.at[group.fold].groups += has_room;
    if (has_room)
        add_group(denials, group, key);
}

static void count_concern(struct denials *denials, const struct denial_group *group, uint64_t count)
{
    denials->total += count;
    denials->by_concern[group->concern] += count;
    if (!group->habit)
        return;
    FOR_EACH(known, &denials->habits) {
        if (strcmp(known->habit, group->habit) == 0) {
            known->count += count;
            return;
        }
    }
    VEC_PUSH(&denials->habits, (struct habit_count){group->habit, count});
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
        denials->kinds.at[group.kind].count++;
    } else {
        group.concern = concern_of(header, event, &group.habit);
        count_new(denials, header, group, buf_span(&denials->key));
    }
    count_concern(denials, &group, 1);
}

void denials_add_group(struct denials *denials, const Enclog__Header *header,
                       struct denial_group group)
{
    set_key(&denials->key, &group, group.target, group.to);
    count_new(denials, header, group, buf_span(&denials->key));
    count_concern(denials, &group, group.count);
}

void denials_free(struct denials *denials)
{
    free(denials->groups.at);
    free(denials->folds.at);
    free(denials->kinds.at);
    free(denials->habits.at);
    table_free(&denials->group_numbers);
    table_free(&denials->fold_numbers);
    table_free(&denials->kind_numbers);
    table_free(&denials->directories);
    buf_free(&denials->key);
    arena_free(&denials->memory);
}

static void add_lines(const struct denials *denials, enum concern concern, bool leaders,
                      size_t most, denial_lines *lines)
{
    for (size_t i = 0; i < denials->groups.len && lines->len < most; i++) {
        struct denial_group line = denials->groups.at[i];
        const struct denial_fold *fold = &denials->folds.at[line.fold];
        const struct denial_kind *kind = &denials->kinds.at[line.kind];
        bool is_whole_kind = kind->directories > MAX_UNFOLDED;

        line.folded = is_whole_kind || fold->groups > MAX_UNFOLDED;
        if (line.folded)
            line.count = is_whole_kind ? kind->count : fold->count;
        if (line.concern == concern && (kind->first_group == i) == leaders &&
            (!line.folded || (is_whole_kind ? kind->first_group : fold->first_group) == i))
            VEC_PUSH(lines, line);
    }
}

static int by_concern_and_time(const void *first, const void *second)
{
    const struct denial_group *a = first, *b = second;

    if (a->concern != b->concern)
        return a->concern < b->concern ? -1 : 1;
    return (a->first_seq > b->first_seq) - (a->first_seq < b->first_seq);
}

uint64_t denials_rank(const struct denials *denials, size_t most, denial_lines *lines)
{
    uint64_t left = denials->total - denials->by_concern[CONCERN_HARMLESS];

    for (enum concern concern = 0; concern < CONCERN_HARMLESS; concern++) {
        size_t reserved = 0; /* a line for each lesser concern that there is */

        for (enum concern later = concern + 1; later < CONCERN_HARMLESS; later++)
            reserved += denials->by_concern[later] > 0;
        add_lines(denials, concern, true, most > reserved ? most - reserved : most, lines);
    }
    for (enum concern concern = 0; concern < CONCERN_HARMLESS; concern++)
        add_lines(denials, concern, false, most, lines);
    if (lines->len)
        qsort(lines->at, lines->len, sizeof(*lines->at), by_concern_and_time);
    FOR_EACH(line, lines)
        left -= line->count;
    return left;
}

void add_denial_text(struct buf *out, const struct denial_group *line)
{
    buf_format(out, "%s ", op_name(line->op));
    buf_add(out, line->withheld ? SPAN_LITERAL(WITHHELD_TEXT) : line->target);
    if (line->to.len) {
        buf_add_str(out, line->op == ENCLOG__DENY__OP__CONNECT ? " for " : " to ");
        buf_add(out, line->to);
    }
    if (line->folded)
        buf_add_str(out, " and others like it");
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
