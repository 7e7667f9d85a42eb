#include "launcher/monitor/sockets/accounts.h"

#include <sys/mman.h>

#include "common/cleanup.h"

struct account {
    bool is_open, is_connected;
    struct actor actor;
    struct endpoint endpoint;
};

struct accounts {
    struct monitor *monitor;
    pthread_mutex_t lock;
    int memory;
    struct slot *slots;
    size_t count;
    struct account at[MAX_CONNECTIONS];
};

int accounts_new(struct accounts **made, struct monitor *monitor, size_t most)
{
    struct accounts *accounts = *made = xcalloc(1, sizeof(*accounts));

    pthread_mutex_init(&accounts->lock, NULL);
    accounts->monitor = monitor;
    accounts->count = most < MAX_CONNECTIONS ? most : MAX_CONNECTIONS;
    accounts->memory = memfd_create("slots", MFD_CLOEXEC);
    if (accounts->memory < 0 || ftruncate(accounts->memory, SLOTS_SIZE) < 0)
        return -errno;
    accounts->slots =
        mmap(NULL, SLOTS_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, accounts->memory, 0);
    return accounts->slots == MAP_FAILED ? -errno : 0;
}

size_t accounts_most(const struct accounts *accounts)
{
    return accounts->count;
}

int accounts_memory(const struct accounts *accounts)
{
    return accounts->memory;
}

static struct connection connection_of(const struct account *account)
{
    return (struct connection){span_str(account->endpoint.host.text), account->endpoint.port};
}

static bool begin(struct accounts *accounts, size_t slot, struct in6_addr address, bool is_upstream)
{
    struct account *account = &accounts->at[slot];

    accounts->slots[slot].sent = accounts->slots[slot].received = 0;
    account->is_connected =
        record_connect(accounts->monitor->recorder, &account->actor, connection_of(account),
                       host_at(address).text, is_upstream);
    return account->is_connected;
}

static void end(struct accounts *accounts, size_t slot, bool is_cut)
{
    struct account *account = &accounts->at[slot];
    struct byte_counts counts = {accounts->slots[slot].sent, accounts->slots[slot].received,
                                 is_cut};

    if (account->is_connected)
        record_disconnect(accounts->monitor->recorder, &account->actor, connection_of(account),
                          counts);
    account->is_connected = false;
}

static int open_free_slot(struct accounts *accounts, const struct actor *actor)
{
    size_t slot = 0;

    while (slot < accounts->count && accounts->at[slot].is_open)
        slot++;
    if (slot == accounts->count)
        return -EMFILE;
    struct account *account = &accounts->at[slot];

    *account = (struct account){.actor = *actor};
    recorder_follow(accounts->monitor->recorder, &account->actor);
    sem_init(&accounts->slots[slot].recorded, 1, 0);
    account->is_open = true;
    return (int)slot;
}

int accounts_open(struct accounts *accounts, const struct actor *actor)
{
    pthread_mutex_lock(&accounts->lock);
    int slot = open_free_slot(accounts, actor);

    pthread_mutex_unlock(&accounts->lock);
    return slot;
}

static bool enter_connect(struct accounts *accounts, const struct report *report)
{
    struct account *account = &accounts->at[report->slot];

    return !account->is_connected &&
           endpoint_parse(span_at(report->target, report->target_len), 0, &account->endpoint) &&
           host_rule_for(&accounts->monitor->rules->hosts, &account->endpoint) &&
           begin(accounts, report->slot, report->address, report->is_upstream);
}

static bool enter_denial(struct accounts *accounts, const struct report *report)
{
    if (report->refusal < FIRST_PROXY_REASON || report->refusal >= REASON_COUNT)
        return false;
    record_deny(accounts->monitor->recorder, &accounts->at[report->slot].actor,
                &(struct denial){.op = ENCLOG__DENY__OP__CONNECT,
                                 .target = span_at(report->target, report->target_len),
                                 .reason = report->refusal});
    return true;
}

static bool enter(struct accounts *accounts, const struct report *report)
{
    if (report->slot >= accounts->count || !accounts->at[report->slot].is_open ||
        report->target_len > sizeof(report->target))
        return false;
    sem_t *recorded = &accounts->slots[report->slot].recorded;

    switch (report->kind) {
    case REPORT_CONNECT:
        return enter_connect(accounts, report) && sem_post(recorded) == 0;
    case REPORT_DENY:
        return enter_denial(accounts, report) && sem_post(recorded) == 0;
    case REPORT_DISCONNECT:
    case REPORT_DONE:
        end(accounts, report->slot, false);
        accounts->at[report->slot].is_open = report->kind != REPORT_DONE;
        return true;
    default:
        return false;
    }
}

bool accounts_enter(struct accounts *accounts, const struct report *report)
{
    pthread_mutex_lock(&accounts->lock);
    bool is_sound = enter(accounts, report);

    pthread_mutex_unlock(&accounts->lock);
    return is_sound;
}

void accounts_close(struct accounts *accounts, uint32_t slot)
{
    pthread_mutex_lock(&accounts->lock);
    if (accounts->at[slot].is_open) {
        end(accounts, slot, true);
        accounts->at[slot].is_open = false;
    }
    pthread_mutex_unlock(&accounts->lock);
}

uint64_t accounts_sent(struct accounts *accounts)
{
    uint64_t sum = 0;

    pthread_mutex_lock(&accounts->lock);
    for (size_t slot = 0; slot < accounts->count; slot++)
        sum += accounts->at[slot].is_connected ? accounts->slots[slot].sent : 0;
    pthread_mutex_unlock(&accounts->lock);
    return sum;
}

void accounts_close_all(struct accounts *accounts)
{
    for (uint32_t slot = 0; slot < accounts->count; slot++)
        accounts_close(accounts, slot);
}
