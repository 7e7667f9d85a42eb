#include "launcher/monitor/sockets/connection_table.h"

#include <sys/mman.h>

#include "common/cleanup.h"

struct connection_slot {
    bool is_open, is_connected;
    struct actor actor;
    struct endpoint endpoint;
    struct report *request; /* that has no answer yet, or NULL */
};

struct connection_table {
    struct monitor *monitor;
    const host_rules *hosts; /* that its proxy was started with */
    pthread_mutex_t lock;
    int memory;
    struct slot *slots;
    size_t count;
    struct connection_slot at[MAX_CONNECTIONS];
};

int connections_new(struct connection_table **made, struct monitor *monitor,
                    const host_rules *hosts, size_t most)
{
    struct connection_table *connections = *made = xcalloc(1, sizeof(*connections));

    pthread_mutex_init(&connections->lock, NULL);
    connections->monitor = monitor;
    connections->hosts = hosts;
    connections->count = most < MAX_CONNECTIONS ? most : MAX_CONNECTIONS;
    connections->memory = memfd_create("slots", MFD_CLOEXEC);
    if (connections->memory < 0 || ftruncate(connections->memory, SLOTS_SIZE) < 0)
        return -errno;
    connections->slots =
        mmap(NULL, SLOTS_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, connections->memory, 0);
    return connections->slots == MAP_FAILED ? -errno : 0;
}

size_t connections_most(const struct connection_table *connections)
{
    return connections->count;
}

int connections_memory(const struct connection_table *connections)
{
    return connections->memory;
}

static struct connection connection_of(const struct connection_slot *entry)
{
    return (struct connection){span_str(entry->endpoint.host.text), entry->endpoint.port};
}

static bool begin(struct connection_table *connections, size_t slot, struct in6_addr address,
                  bool is_upstream)
{
    struct connection_slot *entry = &connections->at[slot];

    connections->slots[slot].sent = connections->slots[slot].received = 0;
    entry->is_connected = record_connect(connections->monitor->recorder, &entry->actor,
                                         connection_of(entry), host_at(address).text, is_upstream);
    return entry->is_connected;
}

static struct span text_of(const struct report_text *text)
{
    return span_at(text->bytes, text->len);
}

/* The status is 0 for a request without an answer. */
static bool end_request(struct connection_table *connections, size_t slot, uint32_t status)
{
    struct connection_slot *entry = &connections->at[slot];
    AUTO_FREE struct report *report = entry->request;

    if (!report)
        return false;
    struct sent_request request = {.path = text_of(&report->request), .status = status};

    entry->request = NULL;
    if (report->credential)
        request.credential =
            connections->monitor->held->credentials.at[report->credential - 1].name;
    return span_take_until(&request.path, ' ', &request.method) &&
           record_request(connections->monitor->recorder, &entry->actor, connection_of(entry),
                          &request);
}

static void end(struct connection_table *connections, size_t slot, bool is_cut)
{
    struct connection_slot *entry = &connections->at[slot];
    struct byte_counts counts = {connections->slots[slot].sent, connections->slots[slot].received,
                                 is_cut};

    end_request(connections, slot, 0);
    if (entry->is_connected)
        record_disconnect(connections->monitor->recorder, &entry->actor, connection_of(entry),
                          counts);
    entry->is_connected = false;
}

static int open_free_slot(struct connection_table *connections, const struct actor *actor)
{
    size_t slot = 0;

    while (slot < connections->count && connections->at[slot].is_open)
        slot++;
    if (slot == connections->count)
        return -EMFILE;
    struct connection_slot *entry = &connections->at[slot];

    *entry = (struct connection_slot){.actor = *actor};
    recorder_follow(connections->monitor->recorder, &entry->actor);
    sem_init(&connections->slots[slot].recorded, 1, 0);
    connections->slots[slot].is_renewing = false;
    entry->is_open = true;
    return (int)slot;
}

int connections_open(struct connection_table *connections, const struct actor *actor)
{
    pthread_mutex_lock(&connections->lock);
    int slot = open_free_slot(connections, actor);

    pthread_mutex_unlock(&connections->lock);
    return slot;
}

static bool enter_connect(struct connection_table *connections, const struct report *report)
{
    struct connection_slot *entry = &connections->at[report->slot];

    return !entry->is_connected && endpoint_parse(text_of(&report->target), 0, &entry->endpoint) &&
           host_rule_for(connections->hosts, &entry->endpoint) &&
           begin(connections, report->slot, report->address, report->is_upstream);
}

static bool enter_denial(struct connection_table *connections, const struct report *report)
{
    if (report->refusal < FIRST_PROXY_REASON || report->refusal >= REASON_COUNT)
        return false;
    record_deny(connections->monitor->recorder, &connections->at[report->slot].actor,
                &(struct denial){.op = ENCLOG__DENY__OP__CONNECT,
                                 .target = text_of(&report->target),
                                 .to = text_of(&report->request),
                                 .reason = report->refusal});
    return true;
}

static bool enter_request(struct connection_table *connections, const struct report *report)
{
    struct connection_slot *entry = &connections->at[report->slot];

    if (!entry->is_connected || entry->request ||
        report->credential > connections->monitor->held->credentials.len)
        return false;
    entry->request = xmemdup(report, sizeof(*report));
    return true;
}

static bool enter(struct connection_table *connections, const struct report *report)
{
    if (report->slot >= connections->count || !connections->at[report->slot].is_open ||
        report->target.len > MAX_TARGET_REPORTED || report->request.len > MAX_TARGET_REPORTED)
        return false;
    sem_t *recorded = &connections->slots[report->slot].recorded;

    switch (report->kind) {
    case REPORT_CONNECT:
        return enter_connect(connections, report) && sem_post(recorded) == 0;
    case REPORT_DENY:
        return enter_denial(connections, report) && sem_post(recorded) == 0;
    case REPORT_REQUEST:
        return enter_request(connections, report);
    case REPORT_ANSWER:
        return report->status <= MAX_HTTP_STATUS &&
               end_request(connections, report->slot, report->status) && sem_post(recorded) == 0;
    case REPORT_DISCONNECT:
    case REPORT_DONE:
        end(connections, report->slot, false);
        connections->at[report->slot].is_open = report->kind != REPORT_DONE;
        return true;
    default:
        return false;
    }
}

bool connections_enter(struct connection_table *connections, const struct report *report)
{
    pthread_mutex_lock(&connections->lock);
    bool is_sound = enter(connections, report);

    pthread_mutex_unlock(&connections->lock);
    return is_sound;
}

void connections_close(struct connection_table *connections, uint32_t slot)
{
    pthread_mutex_lock(&connections->lock);
    if (connections->at[slot].is_open) {
        end(connections, slot, true);
        connections->at[slot].is_open = false;
    }
    pthread_mutex_unlock(&connections->lock);
}

uint64_t connections_sent(struct connection_table *connections)
{
    uint64_t sum = 0;

    pthread_mutex_lock(&connections->lock);
    for (size_t slot = 0; slot < connections->count; slot++)
        sum += connections->at[slot].is_connected ? connections->slots[slot].sent : 0;
    pthread_mutex_unlock(&connections->lock);
    return sum;
}

bool connections_renew(struct connection_table *connections)
{
    bool renews = false;

    pthread_mutex_lock(&connections->lock);
    for (size_t slot = 0; slot < connections->count; slot++)
        renews |= connections->at[slot].is_open && connections->slots[slot].is_renewing;
    pthread_mutex_unlock(&connections->lock);
    return renews;
}

void connections_close_all(struct connection_table *connections)
{
    for (uint32_t slot = 0; slot < connections->count; slot++)
        connections_close(connections, slot);
}
