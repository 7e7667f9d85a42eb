#include "launcher/state/prune.h"

#include <fcntl.h>

#include "audit/range/range.h"
#include "audit/reader.h"
#include "common/cleanup.h"
#include "common/diag.h"
#include "common/dir.h"
#include "common/escape.h"
#include "common/file.h"
#include "common/path.h"
#include "launcher/state/home_lock.h"
#include "launcher/state/leftovers.h"

struct item {
    const char *kind, *path;
    const char *workspace; /* or NULL */
};

static void fail(struct pruning *pruning, const char *verb, const char *path, int error)
{
    note("cannot %s %s: %s", verb, path, strerror(-error));
    pruning->has_failed = true;
}

static int remove_path(const char *path)
{
    if (unlink(path) == 0 || errno == ENOENT)
        return 0;
    return errno == EISDIR ? remove_tree(path) : -errno;
}

/* Returns whether it is gone. */
static bool discard(struct pruning *pruning, struct item item, int (*remove)(const char *path))
{
    AUTO_BUF struct buf size_text = {0};
    uint64_t size = tree_size(item.path);
    int error = pruning->is_dry ? 0 : remove(item.path);

    if (error) {
        fail(pruning, "remove", item.path, error);
        return false;
    }
    pruning->removed++;
    pruning->freed += size;
    buf_add_size(&size_text, size);
    print_line(stdout, "%-8s  %10s  %s%s%s", item.kind, buf_str(&size_text), item.path,
               item.workspace ? "  of " : "", item.workspace ?: "");
    return !pruning->is_dry;
}

static bool discard_leftover(void *pruning, const char *path)
{
    return discard(pruning, (struct item){"leftover", path, NULL}, remove_path);
}

/* A run can put a link to the log where the copy would be. */
static bool is_copy_of(const char *path, const char *other_path)
{
    AUTO_CLOSE int fd = open_regular_file(path), other = open_regular_file(other_path);
    struct stat st, other_st;
    struct digest hash, other_hash;

    return fd >= 0 && other >= 0 && fstat(fd, &st) == 0 && fstat(other, &other_st) == 0 &&
           (st.st_dev != other_st.st_dev || st.st_ino != other_st.st_ino) &&
           st.st_size == other_st.st_size && !digest_file(fd, &hash) &&
           !digest_file(other, &other_hash) && digest_equal(&hash, &other_hash);
}

/* `attach` takes only whole logs, and only one with a change can cover a file. */
static bool can_cover(struct log_reader *log)
{
    bool has_change = false;

    for (const struct event *event; log->header->git && (event = log_next(log));)
        has_change |= event->body->kind_case == ENCLOG__EVENT__KIND_CHANGE;
    return has_change && log->seal;
}

static bool awaits_attaching(struct log_reader *log, const char *path, const char *workspace)
{
    AUTO_FREE char *attached = xformat("%s/" ATTACHED_LOGS "%s", workspace, path_name(path));

    /* An error while reading says nothing of what the log holds. */
    return !is_copy_of(path, attached) &&
           (log->header->witness || can_cover(log) || log->finding.verdict == VERDICT_UNREADABLE);
}

static void prune_log(struct pruning *pruning, const char *path)
{
    AUTO_FREE char *workspace = NULL;
    struct log_reader log;

    if (log_open(&log, path))
        workspace = xmemdup(log.header->workspace.data, log.header->workspace.len);
    if (pruning->unattached || (workspace && !awaits_attaching(&log, path, workspace)))
        discard(pruning, (struct item){"log", path, workspace}, remove_path);
    else
        pruning->unattached_kept++;
    log_close(&log);
}

static bool is_among(const strings *names, const char *name)
{
    FOR_EACH(other, names)
        if (strcmp(*other, name) == 0)
            return true;
    return false;
}

static void prune_logs(struct pruning *pruning)
{
    AUTO_STRINGS strings paths = {0}, live = {0};
    /* In this order, since a run notes its log before it makes it. */
    int error = list_with_suffix(pruning->places.logs, LOG_SUFFIX, &paths)
                    ?: leases_list_logs(&pruning->places, &live);
    struct stat st;

    if (error && error != -ENOENT)
        fail(pruning, "list the logs and runs in", pruning->places.state, error);
    if (error)
        return;
    FOR_EACH(path, &paths) {
        if (lstat(*path, &st) < 0 || !S_ISREG(st.st_mode) || st.st_mtime >= pruning->cutoff)
            continue;
        if (is_among(&live, path_name(*path)))
            pruning->live_kept++;
        else
            prune_log(pruning, *path);
    }
}

static bool is_empty(const char *directory)
{
    AUTO_STRINGS strings names = {0};

    return list_directory(AT_FDCWD, directory, &names) == 0 && !names.len;
}

static void prune_workspace(struct pruning *pruning, const char *home)
{
    AUTO_FREE char *state =
        xformat("%s/" PRIVATE_STATES "/%s", pruning->places.state, path_name(home));
    struct home_lock held;
    int error = home_lock_exclusive(&held, home);
    bool is_old = !error && held.last_used < pruning->cutoff;

    if (error == -EWOULDBLOCK)
        pruning->live_kept++;
    else if (error)
        fail(pruning, "lock", home, error);
    /* The directory stays: it marks its workspace as one, which keeps runs from widening it. */
    if (is_old && pruning->homes && !is_empty(home))
        discard(pruning, (struct item){"home", home, held.workspace}, empty_tree);
    if (is_old && pruning->states && access(state, F_OK) == 0)
        discard(pruning, (struct item){"state", state, held.workspace}, remove_path);
    home_lock_release(&held);
}

static void prune_workspaces(struct pruning *pruning)
{
    AUTO_FREE char *homes = path_join(pruning->places.state, PRIVATE_HOMES);
    AUTO_STRINGS strings paths = {0};
    int error = list_with_suffix(homes, "", &paths);
    struct stat st;

    if (error && error != -ENOENT)
        fail(pruning, "list", homes, error);
    FOR_EACH(path, &paths)
        if (is_generated_name(path_name(*path)) && lstat(*path, &st) == 0 && S_ISDIR(st.st_mode))
            prune_workspace(pruning, *path);
}

void prune(struct pruning *pruning)
{
    leftovers_sweep(&pruning->places, discard_leftover, pruning);
    prune_logs(pruning);
    if (pruning->homes || pruning->states)
        prune_workspaces(pruning);
}
