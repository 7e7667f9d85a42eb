#include "launcher/monitor/sockets/names.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/epoll.h>

#include "common/cleanup.h"
#include "common/table.h"
#include "launcher/monitor/sockets/connect_probe.h"
#include "launcher/monitor/sockets/listeners.h"
#include "launcher/monitor/task/task.h"

#define MAX_LIST_SIZE (256 * MIB)

struct socket_names {
    pthread_mutex_t lock;
    pthread_mutex_t starting; /* held while a socket answers but is not yet listed */
    /* Never waited on. An epoll set lists its sockets, but does not keep them open. */
    int living;
    struct table cookies; /* by key */
    struct table claims;  /* numbers of paths, by cookie */
    strings paths;
};

struct socket_names *socket_names_new(void)
{
    struct socket_names *names = xcalloc(1, sizeof(*names));

    pthread_mutex_init(&names->lock, NULL);
    pthread_mutex_init(&names->starting, NULL);
    names->living = epoll_create1(EPOLL_CLOEXEC);
    return names;
}

/* Each type of socket has abstract names of its own. */
static void add_name_key(struct buf *key, int type, struct span name)
{
    buf_add_byte(key, (uint8_t)type);
    buf_add(key, name);
}

/* By inode, because servers give their sockets other names once they listen. */
static void add_file_key(struct buf *key, const struct stat *st)
{
    buf_format(key, "file %ju %ju", (uintmax_t)st->st_dev, (uintmax_t)st->st_ino);
}

static int add(struct socket_names *names, const struct buf *key, int fd)
{
    struct epoll_event event = {.data.u64 = socket_cookie(fd)};

    if (epoll_ctl(names->living, EPOLL_CTL_ADD, fd, &event) < 0 && errno != EEXIST)
        return -errno;
    pthread_mutex_lock(&names->lock);
    table_set(&names->cookies, buf_span(key), event.data.u64);
    pthread_mutex_unlock(&names->lock);
    return 0;
}

int names_claim_path(struct socket_names *names, int fd, const char *path)
{
    uint64_t cookie = socket_cookie(fd);
    AUTO_BUF struct buf key = {0};

    /* Such a claim is never proven, but for datagrams Landlock is the barrier. */
    if (socket_option(fd, SOL_SOCKET, SO_TYPE) == SOCK_DGRAM) {
        add_name_key(&key, SOCK_DGRAM, span_str(path));
        return add(names, &key, fd);
    }
    pthread_mutex_lock(&names->lock);
    table_set(&names->claims, SPAN_OF(cookie), names->paths.len);
    VEC_PUSH(&names->paths, xstrdup(path));
    pthread_mutex_unlock(&names->lock);
    return 0;
}

int names_add_abstract(struct socket_names *names, int fd)
{
    struct socket_address address = near_end(fd);
    AUTO_BUF struct buf name = {0}, key = {0};

    if (address.local.sun_path[0])
        return 0;
    add_abstract_name(&name, &address);
    add_name_key(&key, socket_option(fd, SOL_SOCKET, SO_TYPE), buf_span(&name));
    return add(names, &key, fd);
}

static int open_claimed_file(struct socket_names *names, int fd)
{
    uint64_t cookie = socket_cookie(fd);

    pthread_mutex_lock(&names->lock);
    const size_t *number = table_get(&names->claims, SPAN_OF(cookie));
    const char *path = number ? names->paths.at[*number] : NULL;

    pthread_mutex_unlock(&names->lock);
    return path ? open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC) : -1;
}

/* The run could have put any socket at the path. Only its own starts to answer at this call. */
static int listen_and_add(struct socket_names *names, int fd, int backlog)
{
    int type = socket_option(fd, SOL_SOCKET, SO_TYPE);
    AUTO_CLOSE int file = open_claimed_file(names, fd);
    struct socket_address address = address_of_file(file);
    bool was_silent = file >= 0 && probe_unix_socket(type, &address) == -ECONNREFUSED;
    AUTO_BUF struct buf key = {0};
    struct stat st;

    if (listen(fd, backlog) < 0)
        return -errno;
    if (!was_silent || probe_unix_socket(type, &address) || fstat(file, &st) < 0)
        return 0;
    add_file_key(&key, &st);
    return add(names, &key, fd);
}

int names_listen(struct socket_names *names, int fd, int backlog)
{
    pthread_mutex_lock(&names->starting);
    int error = listen_and_add(names, fd, backlog);

    pthread_mutex_unlock(&names->starting);
    return error;
}

static bool is_living(const struct socket_names *names, uint64_t cookie)
{
    AUTO_FREE char *file = xformat("fdinfo/%d", names->living);
    AUTO_FREE char *entry = xformat(" data: %16" PRIx64 " ", cookie);
    AUTO_BUF struct buf list = {0};

    return !task_read_file(getpid(), file, MAX_LIST_SIZE, &list) && strstr(buf_str(&list), entry);
}

static uint64_t cookie_for(struct socket_names *names, const struct socket_call *call)
{
    AUTO_BUF struct buf key = {0};

    if (call->file.fd >= 0 && call->type != SOCK_DGRAM)
        add_file_key(&key, &call->file.st);
    else
        add_name_key(&key, call->type, buf_span(&call->target));
    pthread_mutex_lock(&names->starting);
    pthread_mutex_lock(&names->lock);
    const size_t *found = table_get(&names->cookies, buf_span(&key));
    uint64_t cookie = found ? *found : 0;

    pthread_mutex_unlock(&names->lock);
    pthread_mutex_unlock(&names->starting);
    return cookie;
}

bool names_include(struct socket_names *names, const struct socket_call *call)
{
    uint64_t cookie = cookie_for(names, call);

    return cookie && is_living(names, cookie);
}

bool names_once_included(struct socket_names *names, const struct socket_call *call)
{
    return cookie_for(names, call);
}
