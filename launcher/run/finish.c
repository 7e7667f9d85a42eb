#include "launcher/run/finish.h"

#include <fcntl.h>

#include "audit/reader.h"
#include "common/cleanup.h"
#include "common/diag.h"
#include "common/dir.h"
#include "launcher/state/space.h"

bool log_exists(const struct plan *plan)
{
    return access(plan->log_path, F_OK) == 0;
}

void remove_temporary(const struct plan *plan)
{
    int error = plan->temporary ? remove_tree(plan->temporary) : 0;

    if (error)
        note("warning: cannot remove %s: %s", plan->temporary, strerror(-error));
}

void remove_own_entries(const struct plan *plan)
{
    AUTO_BUF struct buf message = {0}, room = {0};

    FOR_EACH(dir, &plan->setup.rules.shared)
        shared_dir_clear(*dir, &message);
    struct span text = secrets_mask(&plan->secrets, buf_span(&message), &room);

    if (message.len && !plan->options->quiet)
        note("the run left %.*s", (int)text.len, (const char *)text.data);
}

bool flush_log(const struct plan *plan)
{
    AUTO_CLOSE int log = open(plan->log_path, O_RDONLY | O_CLOEXEC);
    int error = log < 0 ? -errno : or_errno(fdatasync(log));

    if (error == -ENOENT)
        note("the log %s was removed during the run, so there is none", plan->log_path);
    else if (error)
        note("the log may not have reached the disk: %s; check it with auditverify%s",
             strerror(-error), advice_on_space(error));
    return !error;
}

void warn_of_protected_changes(void)
{
    note("warning: protected paths changed, and the log may not say which; look at git's hooks "
         "and configuration before you use git here");
}

static bool is_sealed(const char *path)
{
    struct log_reader log;

    log_read_through(&log, path);
    bool sealed = log.seal;

    log_close(&log);
    return sealed;
}

static void note_change(void *changed, const struct protected_change *change)
{
    *(bool *)changed |= !change->flagged_as;
}

void explain_killed_monitor(const struct plan *plan, int signal)
{
    const char *name = sigabbrev_np(signal) ?: "NAL";
    bool changed = false;

    if (!log_exists(plan)) {
        note("the monitor was killed (SIG%s) before the run began; nothing was run", name);
    } else if (is_sealed(plan->log_path)) {
        note("the monitor was killed (SIG%s) after the run; its log is sealed", name);
    } else {
        note("the monitor was killed (SIG%s), so the run was ended; its log is incomplete", name);
        protect_end(&plan->setup.before, note_change, &changed);
    }
    if (changed)
        warn_of_protected_changes();
}

bool copy_log(const struct plan *plan)
{
    bool copied = true;

    if (log_exists(plan))
        FOR_EACH(copy, &plan->log_copies)
            copied &= log_copy_write(copy, plan->log_path);
    return copied;
}
