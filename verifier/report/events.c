/* --events: one JSON object per signed record. */
#include "common/diag.h"
#include "verifier/report/report.h"
#include "verifier/report/values.h"

static void put_exec_event(json_t *object, const struct event *event)
{
    const Enclog__Text *text = event->text;

    put(object, "ppid", number_value(event->body->exec->ppid));
    put_file(object, event->program);
    put(object, "argv", text ? argv_value(field_span(text->argv)) : json_null());
    put(object, "cwd", text ? field_value(text->cwd) : json_null());
    /* The format has no other kind of exec record: each is written once the image is in place.
     */
    put(object, "confirmed", json_true());
}

static void put_exit_event(json_t *object, const struct event *event)
{
    put_exit(object, event->body->exit);
}

static void put_deny_event(json_t *object, const struct event *event)
{
    const Enclog__Text *text = event->text;

    put(object, "op", json_string(op_name(event->body->deny->op)));
    put(object, "target", text ? field_value(text->target) : json_null());
    if (text && text->has_to)
        put(object, "to", field_value(text->to));
    put(object, "reason", field_value(event->body->deny->reason));
    put(object, "program", path_value(event->program));
}

static void put_pin_event(json_t *object, const struct event *event)
{
    put_pin(object, event->pin);
}

static const struct {
    const char *name;
    void (*put_fields)(json_t *object, const struct event *event);
} types[] = {
    [ENCLOG__EVENT__KIND_EXEC] = {"exec", put_exec_event},
    [ENCLOG__EVENT__KIND_EXIT] = {"exit", put_exit_event},
    [ENCLOG__EVENT__KIND_DENY] = {"deny", put_deny_event},
    [ENCLOG__EVENT__KIND_PIN] = {"pin", put_pin_event},
};

static void print_event(const struct event *event)
{
    json_t *object = json_object();

    put(object, "seq", number_value(event->seq));
    put(object, "time", time_value(event->time));
    put(object, "type", json_string(types[event->body->kind_case].name));
    if (event->body->has_pid)
        put(object, "pid", number_value(event->body->pid));
    types[event->body->kind_case].put_fields(object, event);
    if (event_is_withheld(event))
        put(object, "withheld", json_true());
    print_value(object);
    putchar('\n');
}

static void warn_unless_verified(const struct review *review, size_t index)
{
    (void)index;
    flush_stdout_or_die();
    if (review->finding.verdict != VERDICT_VERIFIED)
        note("%s: %s: %s", review->path, verdict_name(review->finding.verdict),
             review->finding.reason);
}

const struct report events_report = {
    .name = "events",
    .event = print_event,
    .log = warn_unless_verified,
};
