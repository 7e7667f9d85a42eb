#include "launcher/net/spawn.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "common/cleanup.h"
#include "common/file.h"
#include "launcher/net/channel.h"
#include "launcher/net/upstream.h"

static int file_of(const struct held *held)
{
    AUTO_CLOSE int fd = or_errno(memfd_create("held", MFD_CLOEXEC));
    AUTO_BUF struct buf words = {0};

    held_encode(held, &words);
    int error = fd < 0 ? fd : write_all(fd, buf_span(&words)) ?: or_errno(lseek(fd, 0, SEEK_SET));

    return error ?: or_errno(fcntl(fd, F_DUPFD_CLOEXEC, HELD_FD + 1));
}

static int spawn(const host_rules *hosts, const struct held *held, int channel, int slots,
                 pid_t *pid)
{
    /* Both are out of the way of the numbers that the three are to get. */
    AUTO_CLOSE int words = file_of(held);
    AUTO_CLOSE int spare = fcntl(slots, F_DUPFD_CLOEXEC, HELD_FD + 1);
    AUTO_STRINGS strings arguments = {0}, environment = {0};
    posix_spawn_file_actions_t actions;

    if (words < 0 || spare < 0)
        return words < 0 ? words : -errno;
    VEC_PUSH(&arguments, xstrdup(PROXY_NAME));
    FOR_EACH(rule, hosts)
        VEC_PUSH(&arguments, xstrdup(pattern_text(&rule->pattern).text));
    VEC_PUSH(&arguments, NULL);
    upstreams_add_variables(&environment);
    VEC_PUSH(&environment, NULL);
    posix_spawn_file_actions_init(&actions);
    int error = posix_spawn_file_actions_adddup2(&actions, channel, CHANNEL_FD);

    error = error ?: posix_spawn_file_actions_adddup2(&actions, spare, SLOTS_FD);
    error = error ?: posix_spawn_file_actions_adddup2(&actions, words, HELD_FD);
    error =
        error ?: posix_spawn(pid, "/proc/self/exe", &actions, NULL, arguments.at, environment.at);
    posix_spawn_file_actions_destroy(&actions);
    return -error;
}

int proxy_spawn(const host_rules *hosts, const struct held *held, int slots, pid_t *pid)
{
    struct report report;
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return -errno;
    AUTO_CLOSE int channel = ends[0];
    int error = spawn(hosts, held, ends[1], slots, pid);

    close(ends[1]);
    if (error)
        return error;
    if (TEMP_FAILURE_RETRY(recv(channel, &report, sizeof(report), 0)) != sizeof(report))
        return -ECHILD;
    return take_fd(&channel);
}
