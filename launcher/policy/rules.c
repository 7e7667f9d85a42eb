#include "launcher/policy/rules.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/file.h"
#include "common/path.h"

#define TO_READ (FS_READ_FILE | FS_READ_DIR)
#define TO_CHANGE_CONTENT (FS_WRITE_FILE | FS_TRUNCATE | FS_IOCTL_DEV)
#define TO_CHANGE_TREE \
    (FS_REMOVE_DIR | FS_REMOVE_FILE | FS_MAKE_DIR | FS_MAKE_REG | FS_MAKE_SOCK | FS_MAKE_FIFO | \
     FS_MAKE_SYM | FS_REFER)

uint64_t access_rights(Enclog__Access access)
{
    /* All writable places get the same rights, or renames between them would fail. */
    static const uint64_t rights[] = {
        [ENCLOG__ACCESS__PIN] = TO_READ | FS_EXECUTE,
        [ENCLOG__ACCESS__READ] = TO_READ,
        [ENCLOG__ACCESS__WRITE] = TO_READ | TO_CHANGE_CONTENT | TO_CHANGE_TREE | RIGHT_METADATA,
        [ENCLOG__ACCESS__STREAM] = FS_READ_FILE | TO_CHANGE_CONTENT,
    };

    return rights[access];
}

static struct rule *add_rule(struct rules *rules, struct rule rule)
{
    FOR_EACH(known, &rules->list) {
        if (known->rights == rule.rights && strcmp(known->path, rule.path) == 0) {
            close(rule.fd);
            return known;
        }
    }
    if (rules->list.len == MAX_RULES)
        die("a policy can have %d rules; grant a parent directory instead", MAX_RULES);
    VEC_PUSH(&rules->list, rule);
    return &rules->list.at[rules->list.len - 1];
}

struct rule *rules_add(struct rules *rules, struct grant grant, const char *title)
{
    AUTO_FREE char *path = expand_home(grant.path, rules->places->home);
    struct rule rule = {
        .access = grant.access,
        .origin = grant.origin,
        .title = title ? title : xformat("--%s %s", access_name(grant.access), grant.path),
        .rights = access_rights(grant.access),
        .fd = open(path,
                   O_PATH | O_CLOEXEC | (grant.access == ENCLOG__ACCESS__PIN ? O_DIRECTORY : 0)),
    };
    char name[PATH_MAX];
    int error = rule.fd < 0 ? -errno : fd_name(rule.fd, name);

    if (error == -ENOENT)
        die("%s: it does not exist; create it first, or correct the name", rule.title);
    if (error == -ENOTDIR && grant.access == ENCLOG__ACCESS__PIN)
        die("%s: it is not a directory; pin the directory that holds it", rule.title);
    if (error)
        die("%s: %s", rule.title, strerror(-error));
    if (name_is_anonymous(name))
        die("%s: it is a pipe or the like, and needs no rule", rule.title);
    rule.path = xstrdup(name);
    if (rules->build && grant.access == ENCLOG__ACCESS__WRITE)
        rule.rights |= FS_EXECUTE;
    return add_rule(rules, rule);
}

static void add_stream(struct rules *rules, int fd, const char *title)
{
    int flags = fcntl(fd, F_GETFL), mode = flags & O_ACCMODE;
    char name[PATH_MAX];
    struct stat st;

    if (flags < 0 || (flags & O_PATH) || fstat(fd, &st) < 0 || S_ISDIR(st.st_mode) ||
        fd_name(fd, name) || name_is_anonymous(name))
        return;
    struct rule rule = {
        .access = mode == O_RDONLY ? ENCLOG__ACCESS__READ : ENCLOG__ACCESS__STREAM,
        .path = xstrdup(name),
        .origin = ORIGIN_DEFAULT,
        .title = title,
        .rights =
            (mode == O_WRONLY ? 0 : FS_READ_FILE) | (mode == O_RDONLY ? 0 : TO_CHANGE_CONTENT),
        .fd = reopen(fd, O_PATH),
    };

    if (rule.fd < 0)
        die("cannot look at %s: %m", title);
    add_rule(rules, rule);
}

void rules_add_standard_streams(struct rules *rules)
{
    add_stream(rules, STDIN_FILENO, "standard input");
    add_stream(rules, STDOUT_FILENO, "standard output");
    add_stream(rules, STDERR_FILENO, "standard error");
}
