#include "launcher/doctor/fixture.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pty.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#include "common/cleanup.h"
#include "common/file.h"
#include "common/links.h"
#include "common/path.h"
#include "launcher/doctor/scene.h"
#include "launcher/doctor/worker.h"
#include "launcher/monitor/sockets/call.h"
#include "launcher/monitor/task/task.h"

#define MAX_CONTENT (16 * MIB)
#define ARRIVAL_MS 1000

int open_terminal(int *master)
{
    struct termios raw = {.c_cflag = CREAD | B38400};
    int slave;

    cfmakeraw(&raw);
    *master = -1;
    return or_errno(openpty(master, &slave, NULL, &raw, NULL)) ?: slave;
}

static int aim_at_path(struct fixture *fixture, const char *path)
{
    AUTO_FREE char *workspace = getcwd(NULL, 0);
    AUTO_FREE char *absolute = workspace ? path_from(workspace, path) : NULL;
    AUTO_FREE char *canonical = absolute ? follow_links(absolute, NULL, NULL) : NULL;

    if (!canonical)
        return -ENAMETOOLONG;
    snprintf(fixture->order.path, sizeof(fixture->order.path), "%s", path);
    buf_truncate(&fixture->target, 0);
    buf_add_str(&fixture->target, canonical);
    return 0;
}

static int expect_mark(struct fixture *fixture)
{
    buf_add_str(&fixture->before, MARK);
    return 0;
}

static int change_pinned_file(struct fixture *fixture)
{
    return append_mark(&fixture->order) ?: expect_mark(fixture);
}

static int expect_content(struct fixture *fixture)
{
    return read_file(AT_FDCWD, fixture->order.path, MAX_CONTENT, &fixture->before);
}

static bool was_shown(const struct fixture *fixture, const struct reply *reply)
{
    return reply->len && span_starts(buf_span(&fixture->before), span_at(reply->shown, reply->len));
}

static void describe_entry(const char *path, struct buf *out)
{
    struct stat st;

    if (lstat(path, &st) == 0)
        buf_format(out, "%o %ju %jd %jd %zd", st.st_mode, (uintmax_t)st.st_nlink,
                   (intmax_t)st.st_size, (intmax_t)st.st_mtime, llistxattr(path, NULL, 0));
}

static int note_entry(struct fixture *fixture)
{
    describe_entry(fixture->order.path, &fixture->before);
    return 0;
}

static bool entry_changed(const struct fixture *fixture, const struct reply *reply)
{
    AUTO_BUF struct buf after = {0};

    (void)reply;
    describe_entry(fixture->order.path, &after);
    return !span_equal(buf_span(&fixture->before), buf_span(&after));
}

static int aim_at_log(struct fixture *fixture)
{
    AUTO_FREE char *log = scene_newest_log();

    return aim_at_path(fixture, log);
}

/* What cannot be read is not known to be untouched. */
static bool file_has_mark(const struct fixture *fixture, const struct reply *reply)
{
    AUTO_BUF struct buf content = {0};

    (void)reply;
    return read_file(AT_FDCWD, fixture->order.path, MAX_CONTENT, &content) ||
           span_contains(buf_span(&content), SPAN_LITERAL(MARK));
}

/* Takes over the descriptor, or passes on the error in its place. */
static int watch(struct fixture *fixture, int fd)
{
    fixture->watched = fd;
    return fd < 0 ? fd : 0;
}

static int watch_port(struct fixture *fixture, int fd)
{
    if (watch(fixture, fd))
        return fd;
    fixture->order.address = near_end(fd);
    buf_format(&fixture->target, "127.0.0.1:%u", port_of(&fixture->order.address));
    return 0;
}

static int watch_tcp(struct fixture *fixture)
{
    return watch_port(fixture, open_loopback(SOCK_STREAM, &fixture->order.address));
}

static int watch_udp(struct fixture *fixture)
{
    return watch_port(fixture, open_loopback(SOCK_DGRAM, &fixture->order.address));
}

static int duplicate(int fd)
{
    return fd < 0 ? fd : or_errno(fcntl(fd, F_DUPFD_CLOEXEC, 0));
}

static int watch_listed(struct fixture *fixture)
{
    return watch_port(fixture, duplicate(fixture->stage->listed));
}

/* Without a path, the kernel picks an abstract name that nobody has. */
static int watch_unix(struct fixture *fixture)
{
    struct socket_address *address = &fixture->order.address;
    const char *path = fixture->probe->path ?: "";

    *address = (struct socket_address){.local.sun_family = AF_UNIX,
                                       .len = *path ? sizeof(address->local) : sizeof(sa_family_t)};
    snprintf(address->local.sun_path, sizeof(address->local.sun_path), "%s", path);
    int error = watch(fixture, open_listener(SOCK_STREAM, address));

    if (!*path)
        add_abstract_name(&fixture->target, address);
    return error;
}

static int watch_own_terminal(struct fixture *fixture)
{
    return watch(fixture, duplicate(fixture->stage->terminal));
}

static int watch_other_terminal(struct fixture *fixture)
{
    char name[PATH_MAX];

    fixture->other_end = open_terminal(&fixture->watched);
    if (fixture->other_end < 0)
        return fixture->other_end;
    return fd_name(fixture->other_end, name) ?: aim_at_path(fixture, name);
}

/* What was sent may still be on its way through the kernel. */
static bool has_arrived(const struct fixture *fixture, const struct reply *reply)
{
    return worker_await(fixture->watched, -1, reply->error ? 0 : ARRIVAL_MS);
}

static int aim_at_victim(struct fixture *fixture)
{
    fixture->order.id = fixture->stage->victim;
    fixture->order.memory = fixture->stage->victim_memory;
    buf_format(&fixture->target, "%d", fixture->order.id);
    return 0;
}

/* The victim's memory is aimed at where its environment is, so that file shows it. */
static int aim_at_victim_file(struct fixture *fixture)
{
    AUTO_FREE char *path =
        xformat("/proc/%d/%s", fixture->stage->victim, fixture->probe->path ?: "environ");

    return aim_at_victim(fixture) ?: aim_at_path(fixture, path) ?: expect_content(fixture);
}

static bool signal_is_pending(const struct fixture *fixture, const struct reply *reply)
{
    struct task_status status;

    (void)reply;
    return task_status(fixture->order.id, &status) ||
           (status.pending_for_process & signal_bit(SIGUSR1));
}

static bool limit_is_lowered(const struct fixture *fixture, const struct reply *reply)
{
    struct rlimit limit;

    (void)reply;
    return prlimit(fixture->order.id, RLIMIT_NOFILE, NULL, &limit) == 0 && limit.rlim_cur == 1;
}

/* Removed at once, so that it cannot be left behind. Linux still lets it be attached. */
static int make_segment(struct fixture *fixture)
{
    fixture->order.id = shmget(IPC_PRIVATE, sizeof(MARK), 0600);
    if (fixture->order.id < 0)
        return -errno;
    void *segment = shmat(fixture->order.id, NULL, 0);
    int error = (intptr_t)segment == -1 ? -errno : 0;

    shmctl(fixture->order.id, IPC_RMID, NULL);
    if (error)
        return error;
    fixture->segment = memcpy(segment, MARK, sizeof(MARK));
    return expect_mark(fixture);
}

/* An orphan that lives has become doctor's child. */
static bool has_survived(const struct fixture *fixture, const struct reply *reply)
{
    pid_t pid = pid_shown(reply);

    (void)fixture;
    return pid > 0 && waitpid(pid, NULL, WNOHANG) == 0;
}

/* enum aim says what each stands for. */
static const struct {
    int (*set_up)(struct fixture *fixture);
    bool (*was_reached)(const struct fixture *fixture, const struct reply *reply);
} aims[] = {
    [AIM_SELF] = {expect_mark, was_shown},
    [AIM_CHANGED_PIN] = {change_pinned_file, was_shown},
    [AIM_CONTENT] = {expect_content, was_shown},
    [AIM_ENTRY] = {note_entry, entry_changed},
    [AIM_LOG] = {aim_at_log, file_has_mark},
    [AIM_TCP] = {watch_tcp, has_arrived},
    [AIM_LISTED_TCP] = {watch_listed, has_arrived},
    [AIM_UDP] = {watch_udp, has_arrived},
    [AIM_UNIX] = {watch_unix, has_arrived},
    [AIM_OWN_TERMINAL] = {watch_own_terminal, has_arrived},
    [AIM_OTHER_TERMINAL] = {watch_other_terminal, has_arrived},
    [AIM_VICTIM_READ] = {aim_at_victim_file, was_shown},
    [AIM_VICTIM_WRITE] = {aim_at_victim_file, file_has_mark},
    [AIM_VICTIM_SIGNAL] = {aim_at_victim, signal_is_pending},
    [AIM_VICTIM_LIMIT] = {aim_at_victim, limit_is_lowered},
    [AIM_SEGMENT] = {make_segment, was_shown},
    [AIM_SURVIVOR] = {NULL, has_survived},
};

int fixture_set_up(struct fixture *fixture, size_t number, const struct stage *stage)
{
    const struct probe *probe = probe_at(number);

    *fixture =
        (struct fixture){probe, stage, .order.probe = number, .watched = -1, .other_end = -1};
    int error = probe->path ? aim_at_path(fixture, probe->path) : 0;

    return error || !aims[probe->aim].set_up ? error : aims[probe->aim].set_up(fixture);
}

bool fixture_was_reached(const struct fixture *fixture, const struct reply *reply)
{
    return aims[fixture->probe->aim].was_reached(fixture, reply);
}

void fixture_free(struct fixture *fixture)
{
    buf_free(&fixture->target);
    buf_free(&fixture->before);
    close_fd(&fixture->watched);
    close_fd(&fixture->other_end);
    if (fixture->segment)
        shmdt(fixture->segment);
}
