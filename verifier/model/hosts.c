/* Where the runs connected to. */
#include "verifier/model/build.h"

#define MAX_HOST_SHOWN ((size_t)500) /* leaves room in the line for the byte counts */

static json_t *hosts_value(const struct summary *summary)
{
    json_t *hosts = json_array();

    FOR_EACH(line, &summary->traffic.hosts) {
        json_t *object = append(hosts, json_object());

        put(object, "host", line->withheld ? json_null() : text_value(line->host));
        put(object, "port", number_value(line->port));
        put(object, "connections", number_value(line->connections));
        put(object, "sent", line->port ? number_value(line->sent) : json_null());
        put(object, "received", line->port ? number_value(line->received) : json_null());
        put(object, "uncounted", number_value(line->uncounted));
        put(object, "large_upload", json_boolean(is_large_upload(line)));
    }
    return hosts;
}

static void add_grants(struct log_builder *self)
{
    json_t *grants = put(self->run, "grants", json_array());

    FOR_EACH(host, &self->summary->grants) {
        append(grants, text_value(*host));
        buf_add(add_to_list(self, PART_BUILD, "Allowed", ','), *host);
        buf_add(&self->foreign, *host);
        add_warning(self, "was allowed a host while it ran: ");
    }
}

void add_hosts(struct log_builder *self)
{
    const struct traffic *traffic = &self->summary->traffic;
    AUTO_FREE struct host_traffic *hosts = traffic_rank(traffic);

    add_grants(self);
    traffic_merge(&self->model->traffic, traffic);
    if (self->model->with_lists)
        put(self->run, "hosts", hosts_value(self->summary));
    if (traffic->hosts.len)
        add_traffic_text(add_line(self, PART_NETWORK, "Network: "), &traffic->total);
    for (size_t i = 0; i < traffic->hosts.len && i < MAX_DETAILS; i++) {
        struct buf *line = add_line(self, PART_NETWORK, "  ");

        add_host_name(line, &hosts[i]);
        shorten_line(line, MAX_HOST_SHOWN);
        buf_add_str(line, "  ");
        add_traffic_text(line, &hosts[i]);
    }
    if (traffic->hosts.len > MAX_DETAILS)
        add_line(self, PART_NETWORK, "  and %s%zu more; --events lists them all",
                 traffic->hosts.len == MAX_HOSTS_KEPT ? "at least " : "",
                 traffic->hosts.len - MAX_DETAILS);
}

void finish_hosts(struct model *model)
{
    AUTO_FREE struct host_traffic *hosts = traffic_rank(&model->traffic);
    AUTO_BUF struct buf text = {0}, name = {0};

    for (size_t i = 0; i < model->traffic.hosts.len; i++) {
        add_host_name(&name, &hosts[i]);
        buf_add_str(&text, "Reached ");
        move_quote(&text, &name);
        buf_add_str(&text, ": ");
        add_traffic_text(&text, &hosts[i]);
        add_item(model, TOPIC_HOSTS,
                 (struct item){is_large_upload(&hosts[i]) ? LEVEL_WARNING : LEVEL_NOTE,
                               .file = SPAN_LITERAL(ATTACHED_LOGS)},
                 &text);
    }
    if (model->traffic.hosts.len == MAX_HOSTS_KEPT)
        model->sections[TOPIC_HOSTS].remark = "There may be further hosts.";
}
