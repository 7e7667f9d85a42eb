#include "launcher/monitor/sockets/proxies.h"

#include "common/cleanup.h"
#include "launcher/monitor/sockets/proxy_listener.h"
#include "launcher/monitor/sockets/proxy_supervisor.h"

struct proxies {
    pthread_mutex_t lock;
    VEC(struct proxy_supervisor *) list;
    size_t descriptors, grants;
    bool is_stopped;
};

static int start_proxy(struct monitor *monitor, const host_rules *hosts,
                       struct proxy_supervisor **started)
{
    int error = supervisor_start(started, monitor, hosts, monitor->proxies->descriptors);

    if (!error)
        VEC_PUSH(&monitor->proxies->list, *started);
    return error;
}

int proxies_start(struct monitor *monitor, size_t descriptors)
{
    struct proxy_supervisor *first = NULL;

    monitor->proxies = xcalloc(1, sizeof(*monitor->proxies));
    pthread_mutex_init(&monitor->proxies->lock, NULL);
    monitor->proxies->descriptors = descriptors;
    if (!monitor->proxy_listener)
        return 0;
    int error = proxy_listener_start(monitor->proxy_listener)
                    ?: start_proxy(monitor, monitor->hosts, &first);

    monitor->proxy_supervisor = first;
    return error;
}

/* Other threads may be reading the old list, so that is neither changed nor freed. */
static const host_rules *with_grant(const host_rules *hosts, const struct host_pattern *pattern)
{
    host_rules *more = xcalloc(1, sizeof(*more));

    FOR_EACH(rule, hosts)
        VEC_PUSH(more, *rule);
    VEC_PUSH(more, (struct host_rule){*pattern, ORIGIN_GRANT});
    return more;
}

static int grant(struct monitor *monitor, const struct host_pattern *pattern)
{
    const host_rules *hosts = with_grant(monitor->hosts, pattern);
    struct proxy_listener *listener = monitor->proxy_listener;
    struct proxy_supervisor *supervisor = NULL;
    int error = listener ? 0 : proxy_listener_open(&listener) ?: proxy_listener_start(listener);

    error = error ?: start_proxy(monitor, hosts, &supervisor);
    if (error || !record_grant(monitor->recorder, pattern))
        return error ?: -EIO;
    /* In this order, since a judge that sees one of them uses those before it. */
    monitor->proxy_supervisor = supervisor;
    monitor->proxy_listener = listener;
    monitor->hosts = hosts;
    monitor->proxies->grants++;
    return 0;
}

int proxies_grant(struct monitor *monitor, const struct host_pattern *pattern)
{
    struct proxies *proxies = monitor->proxies;
    int error = -ESHUTDOWN;

    pthread_mutex_lock(&proxies->lock);
    if (has_pattern(monitor->hosts, pattern))
        error = -EEXIST;
    else if (!proxies->is_stopped)
        error = proxies->grants < MAX_GRANTS ? grant(monitor, pattern) : -E2BIG;
    pthread_mutex_unlock(&proxies->lock);
    return error;
}

void proxies_stop(struct proxies *proxies)
{
    pthread_mutex_lock(&proxies->lock);
    proxies->is_stopped = true;
    pthread_mutex_unlock(&proxies->lock);
    FOR_EACH(supervisor, &proxies->list)
        supervisor_stop(*supervisor);
}

void proxies_wait(struct proxies *proxies)
{
    FOR_EACH(supervisor, &proxies->list)
        supervisor_wait(*supervisor);
}
