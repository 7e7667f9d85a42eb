#include "verifier/report/activity.h"

#include <inttypes.h>

#include "common/escape.h"

#define MAX_TEXT_SIZE ((size_t)2000)
#define MICROS_PER_MILLI 1000

static struct buf runs, records;
static uint64_t omitted;

static void add_string(struct buf *out, struct buf *text)
{
    AUTO_BUF struct buf escaped = {0};

    shorten_line(text, MAX_TEXT_SIZE);
    escape_for_terminal(&escaped, buf_span(text));
    buf_add_str(out, ",\"");
    for (size_t i = 0; i < escaped.len; i++) {
        if (span_has(SPAN_LITERAL("\"\\<"), escaped.data[i]))
            buf_format(out, "\\u%04x", escaped.data[i]);
        else
            buf_add_byte(out, escaped.data[i]);
    }
    buf_add_byte(out, '"');
    buf_truncate(text, 0);
}

static void add_target(struct buf *out, const struct event *event)
{
    buf_add(out, event->text ? field_span(event->text->target) : SPAN_LITERAL(WITHHELD_TEXT));
}

static void describe_request(const struct event *event, struct buf *text, struct buf *detail)
{
    struct request_line line = request_line_of(event);

    add_request_text(text, &line);
    if (event->body->request->has_status)
        buf_format(detail, "status %u", event->body->request->status);
    else
        buf_add_str(detail, "no answer");
}

/* Returns the kind of row, or NULL if the page does not show such records. */
static const char *describe(const struct event *event, struct buf *text, struct buf *detail)
{
    const Enclog__Event *body = event->body;

    switch (body->kind_case) {
    case ENCLOG__EVENT__KIND_EXEC:
        add_command_line(text, event->text ? field_span(event->text->argv) : SPAN_LITERAL(""));
        buf_add_str(text, event->text ? "" : WITHHELD_TEXT);
        add_file_path(detail, event->program);
        buf_add_str(detail, event->program->pin ? "" : " (built)");
        buf_add_str(detail, body->exec->unconfirmed ? " (unconfirmed)" : "");
        return "exec";
    case ENCLOG__EVENT__KIND_EXIT:
        add_exit(text, body->exit);
        return "exit";
    case ENCLOG__EVENT__KIND_DENY:
        buf_format(text, "%s ", op_name(body->deny->op));
        add_target(text, event);
        buf_add(detail, field_span(body->deny->reason));
        return "deny";
    case ENCLOG__EVENT__KIND_CONNECT:
        add_target(text, event);
        if (body->connect->port)
            buf_format(text, ":%u", body->connect->port);
        return "connect";
    case ENCLOG__EVENT__KIND_REQUEST:
        describe_request(event, text, detail);
        return "request";
    case ENCLOG__EVENT__KIND_GRANT:
        add_grant_text(text, event);
        buf_add_str(detail, "allowed by the user while the run went on");
        return "grant";
    default:
        return NULL;
    }
}

/* [kind, seq, milliseconds, pid, ppid, text, detail, writer] */
void activity_add_event(const struct event *event)
{
    AUTO_BUF struct buf text = {0}, detail = {0};
    const Enclog__Event *body = event->body;
    const char *kind = describe(event, &text, &detail);
    bool is_exec = body->kind_case == ENCLOG__EVENT__KIND_EXEC;

    if (!kind || runs.len + records.len > MAX_ACTIVITY_SIZE) {
        omitted += kind != NULL;
        return;
    }
    buf_format(&records, "%s[\"%s\",%" PRIu64 ",%" PRIu64 ",%u,%u", records.len ? ",\n" : "", kind,
               event->seq, body->time / MICROS_PER_MILLI, body->pid,
               is_exec ? body->exec->ancestor ?: body->exec->ppid : 0);
    add_string(&records, &text);
    add_string(&records, &detail);
    if (is_exec)
        add_writer_key(&text, &(struct author){event->program, event->scripts[0]});
    add_string(&records, &text);
    buf_add_byte(&records, ']');
}

void activity_end_log(const struct log_entry *entry)
{
    if (entry->is_authentic)
        buf_format(&runs, "%s{\"number\":%zu,\"omitted\":%" PRIu64 ",\"records\":[\n%s]}",
                   runs.len ? ",\n" : "", entry->number, omitted, buf_str(&records));
    buf_truncate(&records, 0);
    omitted = 0;
}

void activity_print(void)
{
    printf("[%s]", buf_str(&runs));
}
