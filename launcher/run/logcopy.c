#include "launcher/run/logcopy.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/file.h"
#include "common/path.h"
#include "launcher/policy/decide.h"
#include "launcher/policy/overlap.h"

static void refuse_unfit_place(const struct log_copy *copy, const struct rules *rules)
{
    char directory[PATH_MAX];
    struct stat st;

    if (fd_name(copy->directory, directory) || !*path_name(copy->path) ||
        strcmp(directory, "/dev") == 0 || (stat(copy->path, &st) == 0 && !S_ISREG(st.st_mode)))
        die("--log %s: name a regular file, such as run.enclog", copy->path);
    if (strlen(path_name(copy->path)) > NAME_MAX)
        die("--log %s: the name is too long", copy->path);
    if (is_pinned(rules, span_str(directory)) ||
        belongs_to_enclos(rules->places, span_str(directory)))
        die("--log %s: that is in a pinned directory or among Enclos's own files; choose "
            "another place",
            copy->path);
}

struct log_copy log_copy_prepare(const char *path, const struct rules *rules)
{
    struct log_copy copy = {.path = expand_home(path, rules->places->home)};
    AUTO_FREE char *parent = path_parent(copy.path);
    struct stat st;

    copy.directory = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (copy.directory < 0 || fstat(copy.directory, &st) < 0)
        die("--log %s: cannot open the directory %s: %m", path, parent);
    copy.mode = st.st_mode & ALLPERMS;
    refuse_unfit_place(&copy, rules);
    refuse_planted_links(rules, parent, "--log");
    if (faccessat(copy.directory, ".", W_OK | X_OK, 0) < 0)
        die("--log %s: cannot write in %s: %m; choose another place", path, parent);
    return copy;
}

static int copy_into(const struct log_copy *copy, int log, struct stat *written)
{
    struct new_file file;
    int error = new_file_open(&file, copy->directory, 0666);

    /* The run may have put an older log under the name, and locked the directory to keep it. */
    if (error == -EACCES && chmod(fd_link(copy->directory).path, copy->mode) == 0)
        error = new_file_open(&file, copy->directory, 0666);
    if (error)
        return error;
    error = copy_all(log, file.fd) ?: or_errno(fstat(file.fd, written));
    if (!error)
        return new_file_publish(&file, path_name(copy->path), PUBLISH_REPLACE | PUBLISH_SYNC);
    new_file_discard(&file);
    return error;
}

/* The run may have moved the directory aside, and left a file of its own under the old name. */
static bool name_leads_elsewhere(const struct log_copy *copy, const struct stat *written)
{
    struct stat found;

    return stat(copy->path, &found) < 0 || found.st_dev != written->st_dev ||
           found.st_ino != written->st_ino;
}

bool log_copy_write(const struct log_copy *copy, const char *log_path)
{
    AUTO_CLOSE int log = or_errno(open(log_path, O_RDONLY | O_CLOEXEC));
    struct stat written = {0};
    int error = log < 0 ? log : copy_into(copy, log, &written);

    if (error)
        note("cannot write %s: %s; the log is safe in %s", copy->path, strerror(-error), log_path);
    else if (name_leads_elsewhere(copy, &written))
        note("%s is not this run's log: its directory was moved; the log is safe in %s", copy->path,
             log_path);
    else
        return true;
    return false;
}
