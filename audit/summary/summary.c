#include "audit/summary/summary.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/diag.h"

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
    commands_add(&summary->commands, event);
    summary->unconfirmed += event->body->exec->unconfirmed != 0;
    count_use(summary, event->program, AS_PROGRAM);
    FOR_EACH_IN_ARRAY(script, event->scripts)
        if (*script)
            count_use(summary, *script, AS_SCRIPT);
}

struct protected_entry protected_entry_of(const struct event *event)
{
    const Enclog__Protected *body = event->body->protected_;
    struct protected_entry change = {body->how, body->tracked, !event->text, .seq = event->seq};

    if (event->text) {
        change.path = field_span(event->text->target);
        change.key = field_span(event->text->key);
    }
    return change;
}

static void add_protected(struct summary *summary, const struct event *event)
{
    struct protected_entry change = protected_entry_of(event);
    uint64_t *count = change.tracked ? &summary->tracked_changes : &summary->protected_changes;

    if (++*count > MAX_PROTECTED_KEPT)
        return;
    change.path = arena_span(&summary->memory, change.path);
    change.key = arena_span(&summary->memory, change.key);
    VEC_PUSH(&summary->protected, change);
}

struct flagged_entry flagged_entry_of(const struct event *event)
{
    const Enclog__Flagged *body = event->body->flagged;

    return (struct flagged_entry){body->how, !event->text,
                                  event->text ? field_span(event->text->target)
                                              : SPAN_LITERAL(WITHHELD_TEXT),
                                  field_span(body->kind)};
}

static void add_flagged(struct summary *summary, const struct event *event)
{
    struct flagged_entry change = flagged_entry_of(event);

    if (++summary->flagged_changes > MAX_PROTECTED_KEPT)
        return;
    change.path = arena_span(&summary->memory, change.path);
    change.kind = arena_span(&summary->memory, change.kind);
    VEC_PUSH(&summary->flagged, change);
}

void add_grant_text(struct buf *out, const struct event *event)
{
    struct span host = event->text ? field_span(event->text->target) : SPAN_LITERAL(WITHHELD_TEXT);
    bool is_ipv6 = span_has(host, ':');

    buf_add_str(out, is_ipv6 ? "[" : "");
    buf_add(out, span_head(host, MAX_LABEL_SIZE));
    buf_format(out, "%s:%u", is_ipv6 ? "]" : "", event->body->grant->port);
}

static void add_grant(struct summary *summary, const struct event *event)
{
    AUTO_BUF struct buf text = {0};

    add_grant_text(&text, event);
    if (summary->grants.len < MAX_PROTECTED_KEPT)
        VEC_PUSH(&summary->grants, arena_span(&summary->memory, buf_span(&text)));
}

static void add_secret_read(struct summary *summary, const struct event *event)
{
    struct span path = event->text ? field_span(event->text->target) : SPAN_LITERAL("");

    if (++summary->secret_reads <= MAX_PROTECTED_KEPT)
        VEC_PUSH(&summary->secret_files, arena_span(&summary->memory, path));
}

static void add_change(struct summary *summary, const Enclog__Change *change)
{
    summary->changes++;
    summary->others_changes += !change->by_run && !change->by_git;
    summary->checkouts += change->by_git != 0;
}

static void add_about_files(struct summary *summary, const struct event *event)
{
    switch (event->body->kind_case) {
    case ENCLOG__EVENT__KIND_PROTECTED:
        add_protected(summary, event);
        break;
    case ENCLOG__EVENT__KIND_FLAGGED:
        add_flagged(summary, event);
        break;
    case ENCLOG__EVENT__KIND_SECRET_READ:
        add_secret_read(summary, event);
        break;
    case ENCLOG__EVENT__KIND_CHANGE:
        add_change(summary, event->body->change);
        break;
    case ENCLOG__EVENT__KIND_SKIPPED:
        summary->skipped += !event->body->skipped->all;
        summary->changes_unknown |= event->body->skipped->all != 0;
        break;
    default:
        break;
    }
}

static void add_by_kind(struct summary *summary, const struct event *event)
{
    switch (event->body->kind_case) {
    case ENCLOG__EVENT__KIND_EXEC:
        add_exec(summary, event);
        break;
    case ENCLOG__EVENT__KIND_EXIT:
        commands_add(&summary->commands, event);
        break;
    case ENCLOG__EVENT__KIND_LOAD:
        count_use(summary, event->program, AS_LIBRARY);
        break;
    case ENCLOG__EVENT__KIND_DENY:
        denials_add(&summary->denials, summary->header, event);
        break;
    case ENCLOG__EVENT__KIND_PIN:
        VEC_PUSH(&summary->pins, event->pin);
        break;
    case ENCLOG__EVENT__KIND_HANDOVER:
        summary->handovers++;
        break;
    case ENCLOG__EVENT__KIND_CONNECT:
    case ENCLOG__EVENT__KIND_DISCONNECT:
        traffic_add(&summary->traffic, event);
        break;
    case ENCLOG__EVENT__KIND_REQUEST:
        requests_add(&summary->requests, event);
        break;
    case ENCLOG__EVENT__KIND_GRANT:
        add_grant(summary, event);
        break;
    default:
        add_about_files(summary, event);
        break;
    }
}

void summary_begin(struct summary *summary, const struct log_reader *log)
{
    *summary = (struct summary){.header = log->header};
    FOR_EACH(pin, &log->decoder.pins)
        VEC_PUSH(&summary->pins, *pin);
}

void summary_add(struct summary *summary, const struct event *event)
{
    summary->events++;
    if (event_is_withheld(event) && !summary->withheld++)
        summary->first_withheld = event->seq;
    add_by_kind(summary, event);
}

void summary_finish(struct summary *summary)
{
    commands_finish(&summary->commands);
}

void summarise(struct summary *summary, struct log_reader *log)
{
    summary_begin(summary, log);
    for (const struct event *event; (event = log_next(log));)
        summary_add(summary, event);
    summary_finish(summary);
}

void summary_free(struct summary *summary)
{
    free(summary->files.at);
    free(summary->protected.at);
    free(summary->flagged.at);
    free(summary->grants.at);
    free(summary->secret_files.at);
    free(summary->pins.at);
    commands_free(&summary->commands);
    denials_free(&summary->denials);
    traffic_free(&summary->traffic);
    requests_free(&summary->requests);
    arena_free(&summary->memory);
}

bool summary_assures(const struct summary *summary, const struct guarantee *guarantee)
{
    if (guarantee->needs_tracing && (summary->handovers || summary->unconfirmed))
        return false;
    for (size_t i = 0; i < summary->header->n_guarantees; i++)
        if (summary->header->guarantees[i] == guarantee->id)
            return true;
    return false;
}

void add_command_text(struct buf *out, const struct summary *summary)
{
    if (summary->command.len)
        add_command_line(out, summary->command);
    else
        buf_add_str(out, summary->execs ? WITHHELD_TEXT : "(none started)");
}

void add_changes_text(struct buf *out, const struct summary *summary)
{
    if (summary->changes_unknown)
        buf_add_str(out, "changes to files could not be recorded");
    else if (summary->changes || summary->skipped)
        buf_format(out, "%" PRIu64 " file change%s", summary->changes, plural(summary->changes));
    if (summary->checkouts)
        buf_format(out, ", %" PRIu64 " checked out by git", summary->checkouts);
    if (summary->others_changes)
        buf_format(out, ", %" PRIu64 " not by the run", summary->others_changes);
    if (summary->skipped)
        buf_format(out, ", %" PRIu64 " path%s skipped", summary->skipped, plural(summary->skipped));
}

void add_protected_text(struct buf *out, const struct protected_entry *change)
{
    buf_format(out, "%s ", how_name(change->how));
    if (change->key.len) {
        buf_add(out, change->key);
        buf_add_str(out, " in ");
    }
    buf_add(out, change->withheld ? SPAN_LITERAL(WITHHELD_TEXT) : change->path);
    if (change->tracked)
        buf_add_str(out, " (tracked by git)");
    if (change->how == ENCLOG__PROTECTED__HOW__HIDDEN)
        buf_add_str(out, " (it could not be searched for git hooks)");
}

void add_workspace_path(struct buf *out, const struct summary *summary, struct span path)
{
    struct span name = path;
    bool is_in_workspace = span_skip(&name, field_span(summary->header->workspace)) &&
                           span_skip(&name, SPAN_LITERAL("/"));

    buf_add(out, !path.len ? SPAN_LITERAL(WITHHELD_TEXT) : is_in_workspace ? name : path);
}

void add_flagged_text(struct buf *out, const struct flagged_entry *change)
{
    buf_format(out, "%s ", how_name(change->how));
    buf_add(out, change->path);
    buf_add_str(out, " (");
    buf_add(out, change->kind);
    buf_add_byte(out, ')');
}
