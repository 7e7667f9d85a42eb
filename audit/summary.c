#include "audit/summary.h"

#include <inttypes.h>
#include <stdlib.h>

#include "audit/ssh.h"

static void count_use(struct summary *summary, const struct log_file *file, enum role role)
{
    if (file->number == summary->files.len)
        VEC_PUSH(&summary->files, (struct file_count){.file = file});
    if (summary->files.at[file->number].times[role]++)
        return;
    summary->different[role]++;
    summary->unpinned[role] += !file->pin;
}

static void add_exec(struct summary *summary, const struct event *event)
{
    if (!summary->execs++ && event->text)
        summary->command = arena_span(&summary->memory, field_span(event->text->argv));
    summary->unconfirmed += event->body->exec->unconfirmed != 0;
    count_use(summary, event->program, AS_PROGRAM);
    FOR_EACH_IN_ARRAY(script, event->scripts)
        if (*script)
            count_use(summary, *script, AS_SCRIPT);
}

static void add_group_key(struct buf *key, const struct denial_group *group)
{
    buf_add_byte(key, (uint8_t)group->op);
    buf_add_byte(key, group->withheld);
    buf_add_be32(key, group->program ? group->program->number : UINT32_MAX);
    ssh_add_string(key, group->target);
    ssh_add_string(key, group->to);
    buf_add(key, group->reason);
}

static void count_in_group(struct summary *summary, struct denial_group group)
{
    AUTO_BUF struct buf key = {0};

    add_group_key(&key, &group);
    const size_t *number = table_get(&summary->group_numbers, buf_span(&key));

    if (number) {
        summary->denial_groups.at[*number].count++;
    } else if (summary->denial_groups.len == MAX_DENIAL_GROUPS) {
        summary->ungrouped_denials++;
    } else {
        group.target = arena_span(&summary->memory, group.target);
        group.to = arena_span(&summary->memory, group.to);
        group.reason = arena_span(&summary->memory, group.reason);
        table_set(&summary->group_numbers, buf_span(&key), summary->denial_groups.len);
        VEC_PUSH(&summary->denial_groups, group);
    }
}

static void add_deny(struct summary *summary, const struct event *event)
{
    struct denial_group group = {
        .op = event->body->deny->op,
        .withheld = !event->text,
        .reason = field_span(event->body->deny->reason),
        .program = event->program,
        .first_seq = event->seq,
        .count = 1,
    };

    if (event->text) {
        group.target = field_span(event->text->target);
        group.to = field_span(event->text->to);
    }
    summary->denials++;
    count_in_group(summary, group);
}

static void add_event(struct summary *summary, const struct event *event)
{
    summary->events++;
    if (event_is_withheld(event) && !summary->withheld++)
        summary->first_withheld = event->seq;
    if (event->body->kind_case == ENCLOG__EVENT__KIND_EXEC)
        add_exec(summary, event);
    else if (event->body->kind_case == ENCLOG__EVENT__KIND_DENY)
        add_deny(summary, event);
    else if (event->body->kind_case == ENCLOG__EVENT__KIND_PIN)
        VEC_PUSH(&summary->pins, event->pin);
    else if (event->body->kind_case == ENCLOG__EVENT__KIND_LOAD)
        count_use(summary, event->program, AS_LIBRARY);
    else if (event->body->kind_case == ENCLOG__EVENT__KIND_HANDOVER)
        summary->handovers++;
}

void summarise(struct summary *summary, struct log_reader *log, event_fn *on_event)
{
    *summary = (struct summary){0};
    FOR_EACH(pin, &log->ledger.pins)
        VEC_PUSH(&summary->pins, *pin);
    for (const struct event *event; (event = log_next(log));) {
        add_event(summary, event);
        if (on_event)
            on_event(event);
    }
}

void summary_free(struct summary *summary)
{
    free(summary->files.at);
    free(summary->denial_groups.at);
    free(summary->pins.at);
    table_free(&summary->group_numbers);
    arena_free(&summary->memory);
}

bool summary_assures(const struct summary *summary, const Enclog__Header *header,
                     const struct guarantee *guarantee)
{
    if (guarantee->needs_tracing && (summary->handovers || summary->unconfirmed))
        return false;
    for (size_t i = 0; i < header->n_guarantees; i++)
        if (header->guarantees[i] == guarantee->id)
            return true;
    return false;
}

void add_denial_text(struct buf *out, const struct denial_group *group)
{
    buf_format(out, "%s ", op_name(group->op));
    buf_add(out, group->withheld ? SPAN_LITERAL("(withheld)") : group->target);
    if (group->to.len) {
        buf_add_str(out, " to ");
        buf_add(out, group->to);
    }
    if (group->count > 1)
        buf_format(out, " (%" PRIu64 " times)", group->count);
}
