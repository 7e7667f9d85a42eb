#include "launcher/live/control.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/file.h"
#include "common/path.h"
#include "common/thread.h"
#include "launcher/kernel/question.h"
#include "launcher/live/desktop.h"
#include "launcher/monitor/sockets/proxies.h"
#include "launcher/state/lease.h"

#define LOOK_MS 500
#define PATIENCE_SECONDS 10
#define MAX_REPLY_SIZE (64 * MIB)

struct control {
    struct monitor *monitor;
    struct run_identity identity;
    struct desktop desktop;
    int socket;
};

static void limit_waiting(int socket)
{
    const struct timeval patience = {.tv_sec = PATIENCE_SECONDS};

    setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
    setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
}

/* Through a descriptor, as the lease's path may be too long for an address. */
static int open_socket(const char *lease, bool serves)
{
    AUTO_CLOSE int directory = open(lease, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_CLOSE int fd = directory < 0 ? -1 : socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const struct sockaddr *any = (const struct sockaddr *)&address;

    if (fd < 0)
        return -errno;
    snprintf(address.sun_path, sizeof(address.sun_path), "%s/control", fd_link(directory).path);
    limit_waiting(fd);
    if (serves ? bind(fd, any, sizeof(address)) < 0 || listen(fd, SOMAXCONN) < 0
               : connect(fd, any, sizeof(address)) < 0)
        return -errno;
    return take_fd(&fd);
}

static void describe(const struct control *self, struct buf *words)
{
    const host_rules *hosts = self->monitor->hosts;

    word_add_str(words, self->identity.id);
    word_add_str(words, self->identity.workspace);
    word_add_number(words, self->identity.command.len);
    buf_add(words, self->identity.command);
    refusals_tell(self->monitor->refusals, FOR_ANYONE, hosts, words);
    for (size_t i = self->monitor->rules->hosts.len; i < hosts->len; i++)
        word_add_str(words, pattern_text(&hosts->at[i].pattern).text);
}

static void answer(const struct control *self, int client)
{
    AUTO_BUF struct buf request = {0}, reply = {0};
    struct host_pattern pattern;

    limit_waiting(client);
    if (read_all(client, KIB, &request))
        return;
    if (!request.len)
        describe(self, &reply);
    else if (pattern_parse(buf_span(&request), &pattern))
        word_add_number(&reply, (uint64_t)-proxies_grant(self->monitor, &pattern));
    send(client, reply.data, reply.len, MSG_NOSIGNAL);
}

static void *serve(void *context)
{
    struct control *self = context;

    for (struct pollfd source = {.fd = self->socket, .events = POLLIN};;) {
        bool is_asked = poll(&source, 1, LOOK_MS) > 0;
        AUTO_CLOSE int client = is_asked ? accept4(self->socket, NULL, NULL, SOCK_CLOEXEC) : -1;

        if (client >= 0)
            answer(self, client);
        else if (is_asked)
            usleep(LOOK_MS * 1000); /* Descriptors have run out, and will come back. */
        close_fd(&client);
        desktop_notify(&self->desktop, self->monitor, self->identity.id);
    }
    return NULL;
}

int control_start(struct monitor *monitor, struct run_identity identity)
{
    static struct control self;

    self = (struct control){monitor, identity, .socket = open_socket(lease_directory(), true)};
    return self.socket < 0 ? self.socket : start_detached(serve, &self);
}

static int exchange(const char *lease, const char *request, struct buf *reply)
{
    AUTO_CLOSE int fd = open_socket(lease, false);

    if (fd < 0)
        return fd;
    if (send(fd, request, strlen(request), MSG_NOSIGNAL) < 0 || shutdown(fd, SHUT_WR) < 0)
        return -errno;
    return read_all(fd, MAX_REPLY_SIZE, reply) ?: reply->len ? 0 : -ECONNRESET;
}

static void take_description(struct live_run *run)
{
    struct span words = buf_span(&run->words);

    run->identity.id = word_take(&words);
    run->identity.workspace = word_take(&words);
    if (!span_take(&words, word_take_number(&words), &run->identity.command))
        return;
    refusal_list_take(&words, &run->refusals);
    for (const char *host; *(host = word_take(&words));)
        VEC_PUSH(&run->grants, host);
}

static int by_id(const void *a, const void *b)
{
    return strcmp(((const struct live_run *)a)->identity.id,
                  ((const struct live_run *)b)->identity.id);
}

live_runs live_runs_find(const struct places *places)
{
    AUTO_STRINGS strings leases = {0};
    live_runs runs = {0};
    int error = leases_list(places, &leases);

    if (error)
        die("cannot list the runs in %s: %s", places->state, strerror(-error));
    FOR_EACH(lease, &leases) {
        struct live_run run = {0};

        error = exchange(*lease, "", &run.words);
        if (error == -EAGAIN)
            note("warning: a run is left out, as its monitor did not answer within %d s",
                 PATIENCE_SECONDS);
        if (error) {
            buf_free(&run.words);
            continue;
        }
        run.lease = xstrdup(*lease);
        take_description(&run);
        VEC_PUSH(&runs, run);
    }
    if (runs.len)
        qsort(runs.at, runs.len, sizeof(*runs.at), by_id);
    return runs;
}

int live_run_allow(const struct live_run *run, const char *host)
{
    AUTO_BUF struct buf reply = {0};
    int error = exchange(run->lease, host, &reply);
    struct span words = buf_span(&reply);

    return error ?: -(int)word_take_number(&words);
}
