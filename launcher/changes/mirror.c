#include "launcher/changes/mirror.h"

#include <fcntl.h>
#include <linux/openat2.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/dir.h"
#include "common/file.h"
#include "common/path.h"
#include "launcher/state/lease.h"

#define MAX_ATTRIBUTES_SIZE (100 * MIB) /* git ignores larger ones */

/* git does not follow a link to its attributes. */
static int copy_attributes(const char *real, int directory)
{
    AUTO_CLOSE int fd = open_resolving(AT_FDCWD, real, O_PATH, RESOLVE_NO_SYMLINKS);
    AUTO_BUF struct buf text = {0};

    if (fd < 0 || read_regular_file(fd_link(fd).path, MAX_ATTRIBUTES_SIZE, &text))
        return 0;
    return publish_file(directory, path_name(real), buf_span(&text), PUBLISH_REPLACE);
}

static int link_entries(const char *real, const char *copy)
{
    AUTO_CLOSE int directory = open_resolving(AT_FDCWD, copy, O_PATH, RESOLVE_NO_SYMLINKS);
    AUTO_STRINGS strings names = {0};
    int error = directory < 0 ? directory : 0;

    if (error || list_directory(AT_FDCWD, real, &names))
        return error;
    FOR_EACH(name, &names) {
        AUTO_FREE char *target = path_join(real, *name);

        if (!error && strcmp(*name, ".gitattributes") == 0)
            error = copy_attributes(target, directory);
        else if (!error && strcmp(*name, ".git") != 0)
            error = or_errno(symlinkat(target, directory, *name));
    }
    return error;
}

int mirror_open(struct mirror *mirror, const char *work_tree)
{
    *mirror = (struct mirror){work_tree, .path = path_join(lease_directory(), "mirror-XXXXXX")};
    return mkdtemp(mirror->path) ? link_entries(work_tree, mirror->path) : -errno;
}

/* The directories above must be there. What is removed is a link, or another version of a file. */
static int add_directory(struct mirror *mirror, struct span name)
{
    if (table_get(&mirror->directories, name))
        return 0;
    AUTO_FREE char *relative = xmemdup(name.data, name.len);
    AUTO_FREE char *real = path_join(mirror->work_tree, relative);
    AUTO_FREE char *copy = path_join(mirror->path, relative);

    unlink(copy);
    int error = or_errno(mkdir(copy, 0700)) ?: link_entries(real, copy);

    if (!error)
        table_set(&mirror->directories, name, 0);
    return error;
}

int mirror_create(struct mirror *mirror, const char *name)
{
    AUTO_FREE char *path = path_join(mirror->path, name);
    int error = 0;

    for (const char *slash = name; !error && (slash = strchr(slash + 1, '/'));)
        error = add_directory(mirror, span_at(name, (size_t)(slash - name)));
    if (error)
        return error;
    unlink(path);
    return or_errno(open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
}

void mirror_close(struct mirror *mirror)
{
    int error = remove_tree(mirror->path);

    if (error)
        note("warning: cannot remove %s: %s", mirror->path, strerror(-error));
    free(mirror->path);
    table_free(&mirror->directories);
}
