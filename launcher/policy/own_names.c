#include "launcher/policy/own_names.h"

#include <fcntl.h>
#include <fnmatch.h>

#include "common/cleanup.h"
#include "common/path.h"

/*
 * The user's programs look for these on their own, and would take a run's for theirs: as a server
 * to obey, as compiled code, or as the repository around any directory in /tmp.
 */
static const char *const reserved[] = {
    ".git",
    ".ICE-unix",
    ".X11-unix",
    "codex-daemon-+([0-9])",
    "emacs+([0-9])",
    "hsperfdata_*",
    "krb5cc_+([0-9])",
    "node-compile-cache",
    "tmux-+([0-9])",
    "tsx-+([0-9])",
    "v8-compile-cache-+([0-9])",
};

struct shared_dir *shared_dir_at(const struct rules *rules, struct span path)
{
    FOR_EACH(dir, &rules->shared)
        if (span_is(path, (*dir)->path))
            return *dir;
    return NULL;
}

struct shared_dir *shared_dir_of(const struct rules *rules, const char *path)
{
    return path[0] == '/' ? shared_dir_at(rules, parent_span(path)) : NULL;
}

bool is_within_own_entry(const struct rules *rules, struct span path)
{
    FOR_EACH(dir, &rules->shared) {
        struct span rest = path, name;

        if (!span_skip(&rest, span_str((*dir)->path)) || !span_skip(&rest, SPAN_LITERAL("/")) ||
            !span_take_until(&rest, '/', &name))
            continue;
        AUTO_FREE char *entry = xmemdup(path.data, (size_t)(name.data + name.len - path.data));

        return shared_dir_owns(*dir, AT_FDCWD, entry);
    }
    return false;
}

/* What stood there may have been removed, and its rule would then seem to apply to the run's. */
static bool holds_rule(const struct rules *rules, const char *path)
{
    FOR_EACH(rule, &rules->list)
        if (path_within(span_str(rule->path), path))
            return true;
    return false;
}

/* By descriptor, since the run's other threads may be making and removing the entry. */
static bool is_foreign(const struct rules *rules, const char *path)
{
    AUTO_CLOSE int fd = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);

    return fd >= 0 && !shared_dir_owns(shared_dir_of(rules, path), fd, "");
}

enum reason entry_refusal(const struct rules *rules, const char *path)
{
    if (holds_rule(rules, path) || is_foreign(rules, path))
        return REASON_NAME_TAKEN;
    /* Another program's removed file would seem to have the first. The second is a slot's. */
    if (str_ends(path, DELETED_SUFFIX) || fnmatch(".enclos-[0-9]*", path_name(path), 0) == 0)
        return REASON_NAME_RESERVED;
    FOR_EACH_IN_ARRAY(pattern, reserved)
        if (!shared_dir_of(rules, path)->is_memory &&
            fnmatch(*pattern, path_name(path), FNM_EXTMATCH) == 0)
            return REASON_NAME_RESERVED;
    return NO_REASON;
}

bool is_listable(const struct rules *rules, const char *path)
{
    return strcmp(path, "/") == 0 || shared_dir_at(rules, span_str(path)) ||
           (rules->own_program.links && strcmp(path, rules->own_program.links) == 0);
}
