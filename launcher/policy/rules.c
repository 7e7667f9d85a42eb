#include "launcher/policy/rules.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/file.h"
#include "common/path.h"
#include "launcher/state/spares.h"

#define TO_CHANGE_CONTENT (FS_WRITE_FILE | FS_TRUNCATE | FS_IOCTL_DEV)
#define TO_CHANGE_TREE \
    (FS_REMOVE_DIR | FS_REMOVE_FILE | FS_MAKE_DIR | FS_MAKE_REG | FS_MAKE_SOCK | FS_MAKE_FIFO | \
     FS_MAKE_SYM | FS_REFER)

uint64_t access_rights(Enclog__Access access)
{
    /* All writable places get the same rights, or renames between them would fail. */
    static const uint64_t rights[] = {
        [ENCLOG__ACCESS__PIN] = FS_READ | FS_EXECUTE,
        [ENCLOG__ACCESS__READ] = FS_READ,
        [ENCLOG__ACCESS__WRITE] = FS_READ | TO_CHANGE_CONTENT | TO_CHANGE_TREE | RIGHT_METADATA,
        [ENCLOG__ACCESS__STREAM] = FS_READ_FILE | TO_CHANGE_CONTENT,
    };

    return rights[access];
}

uint64_t rights_to_write(const struct rules *rules)
{
    return access_rights(ENCLOG__ACCESS__WRITE) | (rules->build ? FS_EXECUTE : 0);
}

static void merge_rule(struct rule *known, const struct rule *rule)
{
    if (known->root && rule->root && strcmp(known->root, rule->root) != 0)
        die("%s: %s fixes another root for it; remove one of the two", rule->title, known->origin);
    close(rule->fd);
    if (rule->root && !known->root) {
        known->root = rule->root;
        known->origin = rule->origin;
        known->title = rule->title;
    }
}

static void add_rule(struct rules *rules, struct rule rule)
{
    struct stat st;

    FOR_EACH(known, &rules->list) {
        if (known->rights == rule.rights && strcmp(known->path, rule.path) == 0) {
            merge_rule(known, &rule);
            return;
        }
    }
    if (rules->list.len == MAX_RULES)
        die("a policy can have %d rules; grant a parent directory instead", MAX_RULES);
    if (fstat(rule.fd, &st) < 0)
        die("cannot look at %s: %m", rule.title);
    rule.device = st.st_dev;
    rule.inode = st.st_ino;
    rule.is_regular_file = S_ISREG(st.st_mode);
    if (!(rule.rights & FS_IOCTL_DEV))
        rules->read_only_devices |=
            is_device(st.st_mode) ||
            (S_ISDIR(st.st_mode) && path_within(span_str(rule.path), "/dev"));
    VEC_PUSH(&rules->list, rule);
}

void rules_add(struct rules *rules, struct rule rule)
{
    bool is_pin = rule.access == ENCLOG__ACCESS__PIN;
    char name[PATH_MAX];

    rule.fd = open(rule.path, O_PATH | O_CLOEXEC | (is_pin ? O_DIRECTORY : 0));
    int error = rule.fd < 0 ? -errno : fd_name(rule.fd, name);

    if (error == -ENOTDIR && is_pin)
        die("%s: it is not a directory; pin the directory that holds it", rule.title);
    if (error)
        die("%s: %s", rule.title, strerror(-error));
    if (name_is_anonymous(name))
        die("%s: it is a pipe or the like, and needs no rule", rule.title);
    rule.path = xstrdup(name);
    rule.rights =
        rule.access == ENCLOG__ACCESS__WRITE ? rights_to_write(rules) : access_rights(rule.access);
    add_rule(rules, rule);
}

void rules_add_host(struct rules *rules, const struct setting *setting)
{
    struct host_rule rule = {.origin = setting->origin};

    if (!pattern_parse(span_str(setting->value), &rule.pattern))
        die("%s: %s", setting->title, pattern_advice(span_str(setting->value)));
    if (!has_pattern(&rules->hosts, &rule.pattern))
        VEC_PUSH(&rules->hosts, rule);
}

/* By name and not by inode, so that the rule outlasts a restart of the service. */
void rules_add_socket(struct rules *rules, const struct setting *setting)
{
    const char *typed = setting->value;
    AUTO_FREE char *name = is_abstract(typed) ? xstrdup(typed) : realpath(typed, NULL);
    struct stat st;

    if (!name || (!is_abstract(name) && (stat(name, &st) < 0 || !S_ISSOCK(st.st_mode))))
        die("%s: it is not a socket; name the socket itself, or @NAME for an abstract one",
            setting->title);
    AUTO_FREE char *leases = path_join(rules->places->state, LEASES);

    if (path_within(span_str(name), leases))
        die("%s: it would let the run allow hosts to a run; remove it", setting->title);
    if (!socket_rule_for(&rules->sockets, span_str(name)))
        VEC_PUSH(&rules->sockets, (struct socket_rule){xstrdup(name), setting->origin});
}

void rules_add_devices(struct rules *rules)
{
    static const char *const harmless[] = {
        "/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty",
    };

    rules->own_devices = true;
    FOR_EACH_IN_ARRAY(path, harmless)
        if (access(*path, F_OK) == 0)
            rules_add(rules, (struct rule){ENCLOG__ACCESS__STREAM, *path, ORIGIN_DEFAULT,
                                           .title = "the harmless devices"});
}

/* Returns whether it has a path, and so got a rule. */
static bool add_stream(struct rules *rules, int fd, const char *origin, const char *title)
{
    int flags = fcntl(fd, F_GETFL), mode = flags & O_ACCMODE;
    char name[PATH_MAX];
    struct stat st;

    if (flags < 0 || (flags & O_PATH) || fstat(fd, &st) < 0 || S_ISDIR(st.st_mode) ||
        fd_name(fd, name) || name_is_anonymous(name))
        return false;
    struct rule rule = {
        .access = mode == O_RDONLY ? ENCLOG__ACCESS__READ : ENCLOG__ACCESS__STREAM,
        .is_inherited = true,
        .path = xstrdup(name),
        .origin = origin,
        .title = title,
        .rights = FS_IOCTL_DEV | (mode == O_WRONLY ? 0 : FS_READ_FILE) |
                  (mode == O_RDONLY ? 0 : TO_CHANGE_CONTENT),
        .fd = reopen(fd, O_PATH),
    };

    add_rule(rules, rule);
    return true;
}

void rules_add_standard_streams(struct rules *rules)
{
    add_stream(rules, STDIN_FILENO, ORIGIN_DEFAULT, "standard input");
    add_stream(rules, STDOUT_FILENO, ORIGIN_DEFAULT, "standard output");
    add_stream(rules, STDERR_FILENO, ORIGIN_DEFAULT, "standard error");
}

void rules_add_descriptor(struct rules *rules, int fd)
{
    bool only_reads = (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY;
    struct kept_descriptor kept = {fd, only_reads ? ENCLOG__ACCESS__READ : ENCLOG__ACCESS__STREAM,
                                   NULL};
    struct stat st;

    if (fstat(fd, &st) == 0 && S_ISSOCK(st.st_mode))
        kept.access = ENCLOG__ACCESS__SOCKET;
    if (!add_stream(rules, fd, ORIGIN_FLAG, xformat("--fd %d", fd)))
        kept.name = xformat("/dev/fd/%d", fd);
    VEC_PUSH(&rules->descriptors, kept);
}

bool rules_add_guard(struct rules *rules, struct guard guard)
{
    FOR_EACH(known, &rules->guards)
        if (strcmp(known->path, guard.path) == 0)
            return true;
    if (rules->guards.len == MAX_GUARDS)
        return false;
    guard.path = xstrdup(guard.path);
    VEC_PUSH(&rules->guards, guard);
    return true;
}

static bool is_current(const struct rule *rule)
{
    struct stat st;

    /* Most calls are for the system's directories, which nobody replaces. */
    if (!rule->is_inherited && is_default(rule->origin) && rule->access != ENCLOG__ACCESS__WRITE &&
        !rule->is_regular_file)
        return true;
    return stat(rule->path, &st) < 0 || (st.st_dev == rule->device && st.st_ino == rule->inode);
}

bool rules_are_current(const struct rules *rules, const char *path)
{
    uint64_t lost = 0, kept = 0;

    FOR_EACH(rule, &rules->list)
        if (path_within(span_str(path), rule->path))
            *(is_current(rule) ? &kept : &lost) |= rule->rights;
    return !(lost & ~kept);
}

int rules_compile(const struct rules *rules, const struct landlock *kernel)
{
    int ruleset = landlock_ruleset(kernel);

    if (ruleset < 0)
        die("cannot create a Landlock ruleset: %s", strerror(-ruleset));
    FOR_EACH(rule, &rules->list) {
        int error = landlock_allow(kernel, ruleset, rule->fd, rule->rights);

        if (error)
            die("Landlock does not accept %s: %s", rule->title, strerror(-error));
    }
    if (rules->own_program.path &&
        landlock_allow(kernel, ruleset, rules->own_program.fd, FS_READ_FILE | FS_EXECUTE))
        die("Landlock does not accept %s", rules->own_program.path);
    FOR_EACH(place, &rules->script_places)
        if (landlock_allow(kernel, ruleset, place->fd, FS_EXECUTE))
            die("Landlock does not accept %s; remove it", place->path);
    FOR_EACH(dir, &rules->shared) {
        int error = (*dir)->slot ? spares_allow(*dir, kernel, ruleset, rights_to_write(rules)) : 0;

        if (error)
            die("Landlock does not accept what is in %s: %s; remove that directory", (*dir)->slot,
                strerror(-error));
    }
    return ruleset;
}
