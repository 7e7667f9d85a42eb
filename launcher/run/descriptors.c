#include "launcher/run/descriptors.h"

#include <ctype.h>
#include <fcntl.h>
#include <sys/socket.h>

#include "audit/summary/concern.h"
#include "common/address.h"
#include "common/cleanup.h"
#include "common/diag.h"
#include "common/dir.h"
#include "common/file.h"
#include "common/path.h"
#include "launcher/policy/overlap.h"

#define LAST_SHELL_DESCRIPTOR 9 /* that every shell can redirect */
#define MAX_SHOWN 5

/* One that is not connected, or takes datagrams, could reach more than its peer. */
static bool is_connected_stream(int fd)
{
    int family = socket_option(fd, SOL_SOCKET, SO_DOMAIN);
    struct sockaddr_storage peer;
    socklen_t len = sizeof(peer);

    return (family == AF_UNIX || family == AF_INET || family == AF_INET6) &&
           socket_option(fd, SOL_SOCKET, SO_TYPE) == SOCK_STREAM &&
           getpeername(fd, (struct sockaddr *)&peer, &len) == 0;
}

/* Why the descriptor cannot be kept, or NULL. What this program opens closes on exec. */
static const char *obstacle(int fd)
{
    char name[PATH_MAX];
    struct stat st;

    if (fcntl(fd, F_GETFD) != 0 || fstat(fd, &st) < 0 || fd_name(fd, name))
        return "it is not open; redirect it on the same command line, as in '3<file'";
    if (S_ISDIR(st.st_mode) || (fcntl(fd, F_GETFL) & O_PATH))
        return "it is a directory or only names a file; grant that with --read or --write";
    if (S_ISSOCK(st.st_mode))
        return is_connected_stream(fd)
                   ? NULL
                   : "only a connected unix or TCP stream can be kept; use --socket or --net";
    /* These are pidfds, io_uring and the like, and a process's memory. */
    if (!(st.st_mode & S_IFMT) || span_starts(span_str(name), SPAN_LITERAL("anon_inode:")) ||
        (name[0] != '/' && !S_ISFIFO(st.st_mode)) || path_within(span_str(name), "/proc"))
        return "it would act where the monitor cannot see; pass a file or a pipe";
    return NULL;
}

static bool mentions(char *const *command, const char *prefix, int fd)
{
    AUTO_FREE char *word = xformat("%s%d", prefix, fd);

    for (; *command; command++)
        for (const char *at = *command; (at = strstr(at, word)); at++)
            if (!isalnum((uint8_t)at[strlen(word)]) &&
                (*prefix || at == *command || !isalnum((uint8_t)at[-1])))
                return true;
    return false;
}

static bool is_named(char *const *command, int fd)
{
    return mentions(command, "/dev/fd/", fd) || mentions(command, "/proc/self/fd/", fd) ||
           mentions(command, "<&", fd) || mentions(command, ">&", fd);
}

/* Terminals and editors leak sockets, devices, and files under high numbers. */
static bool may_be_meant(char *const *command, int fd)
{
    struct stat st;

    return fstat(fd, &st) == 0 && (S_ISREG(st.st_mode) || S_ISFIFO(st.st_mode)) &&
           (fd <= LAST_SHELL_DESCRIPTOR || mentions(command, "", fd));
}

static void explain_closed(const char *start, int fd)
{
    char name[PATH_MAX];
    const char *problem = obstacle(fd);

    if (fd_name(fd, name))
        return;
    if (problem)
        note("%sdescriptor %d (%.200s) is closed in the run: %s", start, fd, name, problem);
    else if (is_credential(name))
        note("%sdescriptor %d (%.200s) is closed in the run, and looks like a credential", start,
             fd, name);
    else
        note("%sdescriptor %d (%.200s) is closed in the run; --fd %d keeps it", start, fd, name,
             fd);
}

void descriptors_check(const descriptor_list *kept, char *const *command, descriptor_list *closed)
{
    AUTO_STRINGS strings numbers = {0};
    size_t warnings = 0;

    FOR_EACH(fd, kept)
        if (obstacle(*fd) || fcntl(*fd, F_SETFD, FD_CLOEXEC) < 0)
            die("--fd %d: %s", *fd, obstacle(*fd) ?: strerror(errno));
    if (list_directory(AT_FDCWD, "/proc/self/fd", &numbers))
        return;
    FOR_EACH(number, &numbers) {
        int fd = (int)strtol(*number, NULL, 10);

        if (fd <= STDERR_FILENO || fcntl(fd, F_GETFD) != 0)
            continue;
        if (is_named(command, fd) && warnings++ < MAX_SHOWN)
            explain_closed("warning: ", fd);
        else if (closed->len < MAX_SHOWN && may_be_meant(command, fd))
            VEC_PUSH(closed, fd);
    }
}

void descriptors_keep(struct setup *setup, const descriptor_list *kept)
{
    size_t first = setup->rules.list.len;

    if (!kept->len)
        return;
    FOR_EACH(fd, kept)
        rules_add_descriptor(&setup->rules, *fd);
    refuse_overlaps(&setup->rules, first);
    refuse_reach_to_keys(&setup->rules, &setup->policy);
}

void descriptors_release(const struct rules *rules)
{
    FOR_EACH(kept, &rules->descriptors)
        close(kept->fd);
}

void print_closed_descriptors(const descriptor_list *closed)
{
    FOR_EACH(fd, closed)
        explain_closed("", *fd);
}
