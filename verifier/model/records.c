/* Each type of record: its data, and for those that the summary keeps one by one, their list. */
#include "verifier/model/build.h"

static void put_scripts(json_t *object, const struct event *event)
{
    static const char *const keys[MAX_SCRIPTS] = {"script", "second_script"};

    for (size_t i = 0; i < MAX_SCRIPTS && event->scripts[i]; i++)
        put_file(put(object, keys[i], json_object()), event->scripts[i], AS_SCRIPT);
}

static void put_exec_event(json_t *object, const struct event *event)
{
    const Enclog__Text *text = event->text;

    put(object, "ppid", number_value(event->body->exec->ppid));
    put_file(object, event->program, AS_PROGRAM);
    put(object, "argv", text ? argv_value(field_span(text->argv)) : json_null());
    put(object, "cwd", text ? field_value(text->cwd) : json_null());
    put(object, "confirmed", json_boolean(!event->body->exec->unconfirmed));
    put_scripts(object, event);
}

static void put_load_event(json_t *object, const struct event *event)
{
    put_file(object, event->program, AS_LIBRARY);
}

static void put_handover_event(json_t *object, const struct event *event)
{
    const Enclog__Handover *handover = event->body->handover;

    put(object, "debugger",
        handover->has_debugger ? number_value(handover->debugger) : json_null());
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
    put(object, "code",
        event->body->deny->has_code ? field_value(event->body->deny->code) : json_null());
    put(object, "reason", field_value(event->body->deny->reason));
    put(object, "program", path_value(event->program));
}

static void put_pin_event(json_t *object, const struct event *event)
{
    put_pin(object, event->pin);
}

static void put_protected(json_t *object, const struct protected_entry *change)
{
    put(object, "path", change->withheld ? json_null() : text_value(change->path));
    put(object, "how", json_string(how_name(change->how)));
    if (change->key.len)
        put(object, "key", text_value(change->key));
    put(object, "tracked", json_boolean(change->tracked));
}

static void put_protected_event(json_t *object, const struct event *event)
{
    struct protected_entry change = protected_entry_of(event);

    put_protected(object, &change);
}

static void put_flagged(json_t *object, const struct flagged_entry *change)
{
    put(object, "path", change->withheld ? json_null() : text_value(change->path));
    put(object, "how", json_string(how_name(change->how)));
    put(object, "kind", text_value(change->kind));
}

static void put_flagged_event(json_t *object, const struct event *event)
{
    struct flagged_entry change = flagged_entry_of(event);

    put_flagged(object, &change);
}

static void put_secret_read_event(json_t *object, const struct event *event)
{
    put(object, "path", event->text ? field_value(event->text->target) : json_null());
    put(object, "program", path_value(event->program));
}

static void put_connect_event(json_t *object, const struct event *event)
{
    const Enclog__Text *text = event->text;

    put(object, "host", text ? field_value(text->target) : json_null());
    put(object, "port", number_value(event->body->connect->port));
    put(object, "address", text ? field_value(text->to) : json_null());
    put(object, "upstream", json_boolean(event->body->connect->upstream));
}

static void put_request_event(json_t *object, const struct event *event)
{
    const Enclog__Request *request = event->body->request;
    const Enclog__Text *text = event->text;

    put(object, "host", text ? field_value(text->target) : json_null());
    put(object, "port", number_value(request->port));
    put(object, "method", text ? field_value(text->key) : json_null());
    put(object, "path", text ? field_value(text->to) : json_null());
    put(object, "status", request->has_status ? number_value(request->status) : json_null());
    put(object, "credential",
        request->has_credential ? field_value(request->credential) : json_null());
}

static void put_grant_event(json_t *object, const struct event *event)
{
    put(object, "host", event->text ? field_value(event->text->target) : json_null());
    put(object, "port", number_value(event->body->grant->port));
}

static void put_disconnect_event(json_t *object, const struct event *event)
{
    const Enclog__Disconnect *disconnect = event->body->disconnect;

    put(object, "host", event->text ? field_value(event->text->target) : json_null());
    put(object, "port", number_value(disconnect->port));
    put(object, "sent", number_value(disconnect->sent));
    put(object, "received", number_value(disconnect->received));
    put(object, "cut", json_boolean(disconnect->cut));
}

static void put_history(json_t *object, const struct change *change)
{
    json_t *merges = json_array();

    if (!versions_equal(&change->start, &change->before))
        put(object, "start", id_value(&change->start.id));
    for (size_t i = 0; i < change->merge_count; i++)
        put_versions(append(merges, json_object()), &change->merges[i].common,
                     &change->merges[i].other);
    put(object, "merged", merges);
    if (change->move)
        put(object, "moved_from", text_value(change->move->source));
}

static json_t *authors_value(const struct event *event)
{
    json_t *list = json_array();

    for (size_t i = 0; i < event->body->change->n_writers; i++)
        append(list, author_value(&event->authors[i]));
    return list;
}

static void put_change_event(json_t *object, const struct event *event)
{
    static const struct change withheld;
    const struct change *change = event->change ?: &withheld;

    put(object, "path", event->change ? text_value(change->path) : json_null());
    put_versions(object, &change->before, &change->after);
    put(object, "by_run", json_boolean(event->body->change->by_run));
    put(object, "by_git", json_boolean(event->body->change->by_git));
    put(object, "written_by", authors_value(event));
    put(object, "branch", change->branch.len ? text_value(change->branch) : json_null());
    put_history(object, change);
}

static void put_skipped_event(json_t *object, const struct event *event)
{
    const Enclog__Text *text = event->text;

    put(object, "path", text ? field_value(text->target) : json_null());
    put(object, "all", json_boolean(event->body->skipped->all));
    put(object, "reason", field_value(event->body->skipped->reason));
    if (text && text->has_key)
        put(object, "detail", field_value(text->key));
}

static const struct {
    const char *name;
    void (*put_fields)(json_t *object, const struct event *event);
} types[] = {
    [ENCLOG__EVENT__KIND_EXEC] = {"exec", put_exec_event},
    [ENCLOG__EVENT__KIND_EXIT] = {"exit", put_exit_event},
    [ENCLOG__EVENT__KIND_DENY] = {"deny", put_deny_event},
    [ENCLOG__EVENT__KIND_PIN] = {"pin", put_pin_event},
    [ENCLOG__EVENT__KIND_LOAD] = {"load", put_load_event},
    [ENCLOG__EVENT__KIND_HANDOVER] = {"handover", put_handover_event},
    [ENCLOG__EVENT__KIND_PROTECTED] = {"protected", put_protected_event},
    [ENCLOG__EVENT__KIND_CONNECT] = {"connect", put_connect_event},
    [ENCLOG__EVENT__KIND_DISCONNECT] = {"disconnect", put_disconnect_event},
    [ENCLOG__EVENT__KIND_CHANGE] = {"change", put_change_event},
    [ENCLOG__EVENT__KIND_SKIPPED] = {"skipped", put_skipped_event},
    [ENCLOG__EVENT__KIND_FLAGGED] = {"flagged", put_flagged_event},
    [ENCLOG__EVENT__KIND_GRANT] = {"grant", put_grant_event},
    [ENCLOG__EVENT__KIND_SECRET_READ] = {"secret_read", put_secret_read_event},
    [ENCLOG__EVENT__KIND_REQUEST] = {"request", put_request_event},
};

json_t *record_value(const struct event *event)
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
    return object;
}

static void put_lists(json_t *run, const struct summary *summary)
{
    json_t *protected = put(run, "protected", json_array());
    json_t *flagged = put(run, "flagged", json_array());

    FOR_EACH(change, &summary->protected)
        put_protected(append(protected, json_object()), change);
    FOR_EACH(change, &summary->flagged)
        put_flagged(append(flagged, json_object()), change);
}

/* Untracked paths come first in the details, because the diff does not show them. */
static void add_protected(struct log_builder *self, const struct summary *summary)
{
    uint64_t total = summary->protected_changes + summary->tracked_changes;
    size_t lines = 0, items = 0;

    if (total)
        add_line(self, PART_PROTECTED, "Protected paths that changed: %" PRIu64, total);
    for (int tracked = 0; tracked <= 1; tracked++) {
        FOR_EACH(change, &summary->protected) {
            if (change->tracked != tracked || lines == MAX_DETAILS)
                continue;
            add_protected_text(add_line(self, PART_PROTECTED, "  "), change);
            lines++;
        }
    }
    add_omitted(self, PART_PROTECTED, total - lines);
    for (; items < summary->protected.len && items < MAX_LISTED; items++) {
        add_protected_text(&self->foreign, &summary->protected.at[items]);
        add_warning(self, "left a protected path different: ");
    }
    self->model->sections[TOPIC_FLAGS].omitted += total - items;
}

static void add_flagged(struct log_builder *self, const struct summary *summary)
{
    uint64_t total = summary->flagged_changes;
    size_t lines = 0, items = 0;

    if (total)
        add_line(self, PART_FLAGGED,
                 "Files that act outside a run, and changed during this one: %" PRIu64, total);
    for (; lines < summary->flagged.len && lines < MAX_DETAILS; lines++)
        add_flagged_text(add_line(self, PART_FLAGGED, "  "), &summary->flagged.at[lines]);
    add_omitted(self, PART_FLAGGED, total - lines);
    for (; items < summary->flagged.len && items < MAX_LISTED; items++) {
        add_flagged_text(&self->foreign, &summary->flagged.at[items]);
        add_warning(self, "left a file different that acts outside a run: ");
    }
    self->model->sections[TOPIC_FLAGS].omitted += total - items;
}

void add_kept_records(struct log_builder *self)
{
    if (self->model->with_lists)
        put_lists(self->run, self->summary);
    add_protected(self, self->summary);
    add_flagged(self, self->summary);
}
