/*
 * Asking the kernel for an object's canonical name is most of a judge's time. A path without ".."
 * and without a symbolic link is its own canonical name.
 */
#include "launcher/monitor/plain_read.h"

#include <fcntl.h>
#include <linux/openat2.h>

#include "common/cleanup.h"
#include "common/file.h"
#include "launcher/monitor/task.h"
#include "launcher/pin/stamp.h"

#define NOT_ONLY_READING (O_ACCMODE | O_CREAT | O_TRUNC | (O_TMPFILE & ~O_DIRECTORY))

/* Fails at "..", and if there is no room. */
static bool append_names(char whole[PATH_MAX], const char *path)
{
    size_t len = strcmp(whole, "/") == 0 ? 0 : strlen(whole);

    for (struct span rest = span_str(path), name; span_take_until(&rest, '/', &name);) {
        if (!name.len || span_is(name, "."))
            continue;
        if (span_is(name, "..") || len + 1 + name.len >= PATH_MAX)
            return false;
        whole[len++] = '/';
        memcpy(whole + len, name.data, name.len);
        whole[len += name.len] = '\0';
    }
    return true;
}

static bool spell_out(const struct request *request, const char *path, char whole[PATH_MAX])
{
    argument base = request->call->first.fd;
    int dirfd = base ? (int)request_arg(request, base) : AT_FDCWD;

    return (path[0] == '/' || !task_name_fd(request->tid, dirfd, whole)) &&
           append_names(whole, path);
}

static bool is_ordinary_place(const struct rules *rules, const char *path)
{
    struct span name = span_str(path);

    return (rights_at(rules, name) & FS_READ) == FS_READ && !path_within(name, "/proc") &&
           !path_within(name, "/dev") && rules_are_current(rules, path);
}

/* A writable place holds no pin, and its devices may be controlled. */
static bool leads_to_ordinary_file(const struct monitor *monitor, const char *path)
{
    AUTO_CLOSE int fd = open_resolving(AT_FDCWD, path, O_PATH, RESOLVE_NO_SYMLINKS);
    struct stat st;

    if (fd < 0)
        return fd == -ENOENT;
    if (is_writable(monitor->rules, path))
        return true;
    if (fstat(fd, &st) < 0 || is_device(st.st_mode))
        return false;
    /* Where names ignore case, a user's file could be in a pin under another spelling. */
    return !S_ISREG(st.st_mode) ||
           (only_root_writes(&st) && !pins_must_check(monitor->pins, path, &st));
}

bool is_plain_read(const struct request *request)
{
    const struct monitor *monitor = request->monitor;
    unsigned flags = request_flags(request);
    char path[PATH_MAX], whole[PATH_MAX] = "/";

    if ((flags & NOT_ONLY_READING) || request_read_path(request, path) ||
        !spell_out(request, path, whole) || !is_ordinary_place(monitor->rules, whole))
        return false;
    bool meets_no_link = (flags & O_NOFOLLOW) && !strchr(path, '/');

    return (meets_no_link && is_writable(monitor->rules, whole)) ||
           leads_to_ordinary_file(monitor, whole);
}
