/* The credentials that were held outside a run, and the requests that the proxy read. */
#include "verifier/model/build.h"

#define MAX_REQUESTS_SHOWN ((size_t)12)
#define MAX_REQUEST_SHOWN ((size_t)300)

static void add_held(struct log_builder *self, const Enclog__Credential *credential, json_t *list)
{
    json_t *object = append(list, json_pack("{s:o}", "name", field_value(credential->name)));
    json_t *hosts = put(object, "hosts", json_array());
    struct buf *text = add_to_list(self, PART_WORKSPACE, "Held", ';');
    __auto_type lines = &self->entry->details[PART_WORKSPACE];

    buf_add(text, field_span(credential->name));
    for (size_t i = 0; i < credential->n_hosts; i++) {
        append(hosts, field_value(credential->hosts[i]));
        buf_add_str(text, i ? ", " : " for ");
        buf_add(text, field_span(credential->hosts[i]));
    }
    lines->at[lines->len - 1].suffix = " (the run had only stand-ins)";
}

void add_credentials(struct log_builder *self)
{
    const Enclog__Header *header = self->header;
    json_t *held = put(self->run, "credentials", json_array());
    json_t *exposed = put(self->run, "exposed_logins", json_array());
    __auto_type lines = &self->entry->details[PART_WORKSPACE];

    for (size_t i = 0; i < header->n_credentials; i++) {
        if (header->credentials[i]->n_hosts) {
            add_held(self, header->credentials[i], held);
            continue;
        }
        append(exposed, field_value(header->credentials[i]->name));
        buf_add(add_to_list(self, PART_WORKSPACE, "Logins", ','),
                field_span(header->credentials[i]->name));
        lines->at[lines->len - 1].suffix = " (not held, so the run could read that)";
    }
}

static json_t *requests_value(const struct requests *requests)
{
    json_t *list = json_array();

    FOR_EACH(line, &requests->lines) {
        json_t *object = append(list, json_object());
        bool withheld = line->host.withheld;

        put(object, "host", withheld ? json_null() : text_value(line->host.host));
        put(object, "port", number_value(line->host.port));
        put(object, "method", withheld ? json_null() : text_value(line->method));
        put(object, "path", withheld ? json_null() : text_value(line->path));
        put(object, "credential",
            line->credential.len ? text_value(line->credential) : json_null());
        put(object, "count", number_value(line->count));
        put(object, "failed", number_value(line->failed));
    }
    return list;
}

static void add_request(struct log_builder *self, const struct request_line *line)
{
    add_request_text(&self->foreign, line);
    shorten_line(&self->foreign, MAX_REQUEST_SHOWN);
    buf_add(add_line(self, PART_NETWORK, "  "), buf_span(&self->foreign));
    buf_format(&self->text, "Run %zu sent ", self->entry->number);
    move_quote(&self->text, &self->foreign);
    add_log_item(self, TOPIC_HOSTS, LEVEL_NOTE, 1);
}

/* Those that may change something come first. */
void add_requests(struct log_builder *self)
{
    const struct requests *requests = &self->summary->requests;
    uint64_t left = requests->total;
    size_t shown = 0;

    if (self->model->with_lists)
        put(self->run, "requests", requests_value(requests));
    for (int reads = 0; reads <= 1; reads++) {
        FOR_EACH(line, &requests->lines) {
            if (is_reading_request(line) != reads || shown == MAX_REQUESTS_SHOWN)
                continue;
            add_request(self, line);
            left -= line->count;
            shown++;
        }
    }
    if (left)
        add_line(self, PART_NETWORK, "  and %" PRIu64 " more request%s; --events lists them all",
                 left, plural(left));
    self->model->sections[TOPIC_HOSTS].omitted += requests->lines.len - shown;
}
