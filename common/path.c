#include "common/path.h"

#include <pwd.h>
#include <stdio.h>

#include "common/alloc.h"
#include "common/cleanup.h"

char *path_join(const char *directory, const char *name)
{
    return xformat("%s%s%s", directory, !*directory || str_ends(directory, "/") ? "" : "/", name);
}

char *path_from(const char *directory, const char *name)
{
    return name[0] == '/' ? xstrdup(name) : path_join(directory, name);
}

char *path_parent(const char *path)
{
    const char *slash = strrchr(path, '/');

    if (!slash)
        return xstrdup(".");
    return xmemdup(path, slash == path ? 1 : (size_t)(slash - path));
}

struct span parent_span(const char *path)
{
    size_t len = (size_t)(path_name(path) - path);

    return span_at(path, len > 1 ? len - 1 : len);
}

bool path_climb(char *path)
{
    char *slash = strrchr(path, '/');

    if (!slash || !slash[1])
        return false;
    slash[slash == path] = '\0';
    return true;
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

bool span_within(struct span path, struct span directory)
{
    return span_skip(&path, directory) &&
           (!path.len || path.data[0] == '/' || span_is(directory, "/"));
}

bool path_within(struct span path, const char *directory)
{
    /* The monitor asks this of every rule at every call, and most differ at once. */
    for (size_t i = 0; i < 3 && i < path.len && directory[i]; i++)
        if (path.data[i] != (uint8_t)directory[i])
            return false;
    return span_within(path, span_str(directory));
}

struct span span_name(struct span path)
{
    const uint8_t *slash = path.len ? memrchr(path.data, '/', path.len) : NULL;

    return slash ? span_at(slash + 1, path.len - (size_t)(slash + 1 - path.data)) : path;
}

bool name_is_dots(const char *name)
{
    return strcmp(name, ".") == 0 || strcmp(name, "..") == 0;
}

bool str_ends(const char *text, const char *suffix)
{
    return span_ends(span_str(text), span_str(suffix));
}

struct fd_link fd_link(int fd)
{
    struct fd_link link;

    snprintf(link.path, sizeof(link.path), "/proc/self/fd/%d", fd);
    return link;
}

int read_link(const char *link, char target[PATH_MAX])
{
    ssize_t len = readlink(link, target, PATH_MAX);

    if (len < 0 || len == PATH_MAX)
        return len < 0 ? -errno : -ENAMETOOLONG;
    target[len] = '\0';
    return 0;
}

int fd_name(int fd, char name[PATH_MAX])
{
    return read_link(fd_link(fd).path, name);
}

bool name_is_anonymous(const char *name)
{
    return name[0] != '/' ||
           (span_starts(span_str(name), SPAN_LITERAL("/memfd:")) && str_ends(name, DELETED_SUFFIX));
}

char *user_home(void)
{
    const char *home = getenv("HOME");

    if (!home || !*home) {
        const struct passwd *account = getpwuid(getuid());

        home = account ? account->pw_dir : NULL;
    }
    return home && home[0] == '/' ? xstrdup(home) : NULL;
}

char *xdg_directory(const char *variable, const char *fallback)
{
    const char *value = getenv(variable);

    if (value && value[0] == '/')
        return xstrdup(value);
    AUTO_FREE char *home = user_home();

    return home ? path_join(home, fallback) : NULL;
}

char *expand_home(const char *path, const char *home)
{
    if (strcmp(path, "~") == 0 || strncmp(path, "~/", 2) == 0)
        return xformat("%s%s", home, path + 1);
    return xstrdup(path);
}
