#include "launcher/policy/decide.h"

#include <errno.h>
#include <sys/sysmacros.h>

#include "common/cleanup.h"
#include "common/file.h"
#include "common/links.h"
#include "common/path.h"
#include "launcher/policy/own_names.h"

#define PTMX_DEVICE makedev(5, 2)

/* As in Landlock, rules only add. */
uint64_t rights_at(const struct rules *rules, struct span path)
{
    uint64_t rights = 0;

    FOR_EACH(rule, &rules->list)
        if (path_within(path, rule->path))
            rights |= rule->rights;
    if (!(rights & (RIGHT_METADATA | FS_EXECUTE)) && is_within_own_entry(rules, path))
        rights |= rights_to_write(rules);
    return rights;
}

bool is_pinned(const struct rules *rules, struct span path)
{
    return (rights_at(rules, path) & (FS_EXECUTE | FS_WRITE_FILE)) == FS_EXECUTE;
}

bool is_writable(const struct rules *rules, const char *path)
{
    return rights_at(rules, span_str(path)) & RIGHT_METADATA;
}

static bool takes_links(const void *rules, const char *canonical_path)
{
    return is_writable(rules, canonical_path);
}

bool crosses_writable_link(const struct rules *rules, const char *path)
{
    return crosses_link_in(path, takes_links, rules);
}

bool is_fixed_name_of(const struct rules *rules, const char *name, const char *path)
{
    if (strcmp(name, path) == 0)
        return true;
    if (name[0] != '/' || strstr(name, "/.."))
        return false;
    AUTO_FREE char *end = follow_links_outside(name, takes_links, rules);

    return end && strcmp(end, path) == 0;
}

enum reason refusal(const struct rules *rules, uint64_t wanted, struct span path)
{
    uint64_t granted = rights_at(rules, path), missing = wanted & ~granted;

    if (!missing)
        return NO_REASON;
    if (!granted && belongs_to_enclos(rules->places, path))
        return REASON_ENCLOS_FILES;
    if ((missing & FS_EXECUTE) && (granted & RIGHT_METADATA))
        return REASON_NEEDS_BUILD;
    if (missing & FS_EXECUTE)
        return REASON_NOT_PINNED;
    if (!(missing & ~access_rights(ENCLOG__ACCESS__READ)))
        return REASON_NO_READ_RULE;
    if (is_pinned(rules, path))
        return REASON_READ_ONLY_PIN;
    if (missing == FS_IOCTL_DEV)
        return REASON_DEVICE_CONTROL;
    if (missing & ~access_rights(ENCLOG__ACCESS__WRITE))
        return REASON_MAKE_DEVICE;
    return REASON_NO_WRITE_RULE;
}

bool makes_terminals(const struct rules *rules, const struct stat *device)
{
    return rules->own_devices && S_ISCHR(device->st_mode) && device->st_rdev == PTMX_DEVICE;
}

/*
 * A run can have its configuration replaced between the monitor's look-up and the kernel's. The
 * monitor then holds the old file, while the call would reach the new one.
 */
static bool covers(const struct guard *guard, struct span path)
{
    return path_within(path, guard->path) ||
           (guard->is_config && span_skip(&path, span_str(guard->path)) &&
            (span_starts(path, SPAN_LITERAL(CONFIG_DRAFT_MARK)) || span_is(path, DELETED_SUFFIX)));
}

const struct guard *guard_over(const struct rules *rules, const char *path)
{
    struct span name = span_str(path);

    FOR_EACH(guard, &rules->guards)
        if (covers(guard, name))
            return guard;
    return NULL;
}

bool is_editable_config(const struct rules *rules, const char *path)
{
    FOR_EACH(guard, &rules->guards)
        if (covers(guard, span_str(path)) && !guard->is_config)
            return false;
    return guard_over(rules, path);
}

/* Moving a directory above a protected path, or putting a link there, would swap that path too. */
static const struct guard *guard_along(const struct rules *rules, const char *path)
{
    FOR_EACH(guard, &rules->guards)
        if (path_within(span_str(guard->path), path))
            return guard;
    return guard_over(rules, path);
}

const struct guard *guard_against(const struct rules *rules, const struct action *action)
{
    if (action->rights)
        return action->rights & ~access_rights(ENCLOG__ACCESS__PIN)
                   ? guard_over(rules, action->path)
                   : NULL;
    if (action->to)
        return guard_along(rules, action->path) ?: guard_along(rules, action->to);
    if (action->op != ENCLOG__DENY__OP__REMOVE && !S_ISDIR(action->mode))
        return guard_along(rules, action->path);
    return guard_over(rules, action->path);
}

static uint64_t right_to_make(mode_t mode)
{
    switch (mode & S_IFMT) {
    case S_IFDIR:
        return FS_MAKE_DIR;
    case S_IFLNK:
        return FS_MAKE_SYM;
    case S_IFIFO:
        return FS_MAKE_FIFO;
    case S_IFSOCK:
        return FS_MAKE_SOCK;
    case S_IFCHR:
        return FS_MAKE_CHAR;
    case S_IFBLK:
        return FS_MAKE_BLOCK;
    default:
        return FS_MAKE_REG;
    }
}

/* Landlock goes by the parent. A place with one of the rights to change names has them all. */
static enum reason parent_refusal(const struct rules *rules, uint64_t right, const char *path)
{
    if (shared_dir_of(rules, path) && (right & rights_to_write(rules)))
        return entry_refusal(rules, path);
    return refusal(rules, right, parent_span(path));
}

static enum reason name_refusal(const struct rules *rules, const struct action *action)
{
    Enclog__Deny__Op op = action->op;
    enum reason reason = NO_REASON;

    if (op == ENCLOG__DENY__OP__REMOVE || op == ENCLOG__DENY__OP__RENAME)
        reason = parent_refusal(rules, FS_REMOVE_FILE, action->path);
    if (reason || op == ENCLOG__DENY__OP__REMOVE)
        return reason;
    return parent_refusal(rules, right_to_make(action->mode), action->to ?: action->path);
}

/* Listing, and opening a file without a name. */
static bool is_granted_by_monitor(const struct rules *rules, const struct action *action)
{
    if (action->op == ENCLOG__DENY__OP__CREATE)
        return shared_dir_at(rules, span_str(action->path));
    return action->op == ENCLOG__DENY__OP__READ && is_listable(rules, action->path);
}

static enum reason object_refusal(const struct rules *rules, const struct action *action)
{
    struct span path = span_str(action->path);
    enum reason reason = refusal(rules, action->rights, path);

    if (reason && is_granted_by_monitor(rules, action))
        return NO_REASON;
    if (reason == REASON_NO_WRITE_RULE && shared_dir_of(rules, action->path))
        return REASON_NAME_TAKEN;
    /* Landlock would refuse its ioctls where the monitor does not look. */
    if (!reason && is_device(action->mode) && !rules->read_only_devices &&
        !(rights_at(rules, path) & FS_IOCTL_DEV))
        return REASON_DEVICE_RULE;
    return reason;
}

/* By name. Whoever holds the files asks about their inodes too. */
static bool names_hidden(const struct hidden *hidden, const struct action *action)
{
    return hidden_name(hidden, action->path) || (action->to && hidden_name(hidden, action->to)) ||
           (action->op == ENCLOG__DENY__OP__CREATE && S_ISLNK(action->mode) &&
            hidden_behind(hidden, action->path));
}

struct decision decide(const struct rules *rules, const struct action *action)
{
    if (names_hidden(rules->hidden, action))
        return (struct decision){REASON_HIDDEN, EACCES};
    enum reason reason =
        action->rights ? object_refusal(rules, action) : name_refusal(rules, action);

    if (reason)
        return (struct decision){reason, EACCES};
    /* With EXDEV, programs fall back to a copy. */
    if (action->op == ENCLOG__DENY__OP__LINK &&
        (parent_refusal(rules, FS_REFER, action->path) || guard_over(rules, action->path)))
        return (struct decision){REASON_HARD_LINK, EXDEV};
    const struct guard *guard = guard_against(rules, action);

    if (!guard)
        return (struct decision){0};
    if (guard->of_git)
        return (struct decision){REASON_GIT_PROTECTED, EACCES};
    return (struct decision){REASON_PROTECTED, EACCES};
}
