#include "launcher/policy/load.h"

#include <fcntl.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/document.h"
#include "common/file.h"
#include "common/path.h"
#include "common/spelling.h"
#include "launcher/policy/parse.h"
#include "launcher/policy/path_pattern.h"

static char *explain_missing(const struct setting *setting, const char *path)
{
    AUTO_FREE char *neighbour = guess_neighbour(path);
    AUTO_FREE char *advice = neighbour ? xformat("did you mean '%s'?", neighbour) : NULL;
    const char *fallback = strpbrk(setting->value, "$*?")
                               ? "variables and patterns are not expanded, only a leading '~'"
                               : "create it first, or correct the name";

    return xformat("%s: %s does not exist; %s", setting->title, path, advice ? advice : fallback);
}

char *locate_path(struct policy *policy, struct setting *setting, const char *base,
                  const char *home)
{
    AUTO_FREE char *expanded = expand_home(setting->value, home);
    AUTO_FREE char *path = path_from(base, expanded);

    /* Only the key that is used has to exist. */
    if (setting->key != KEY_SIGNING_KEY && access(path, F_OK) < 0)
        return errno == ENOENT ? explain_missing(setting, path)
                               : xformat("%s: %m; correct the name", setting->title);
    setting->value = arena_copy(&policy->memory, path, strlen(path));
    return NULL;
}

static bool names_path(const struct setting *setting)
{
    if (setting->key == KEY_SOCKETS)
        return !is_abstract(setting->value);
    return setting->key == KEY_SIGNING_KEY || keys[setting->key].access;
}

static void locate_pattern(struct policy *policy, struct setting *setting, const char *base,
                           struct sources sources)
{
    AUTO_FREE char *pattern =
        path_pattern_locate(setting->value, base, sources.workspace, sources.places->home);

    setting->value = arena_copy(&policy->memory, pattern, strlen(pattern));
}

char *locate_paths(struct policy *policy, size_t first, const char *base, struct sources sources)
{
    const char *home = sources.places->home;
    size_t kept = first;

    for (size_t i = first; i < policy->list.len; i++) {
        struct setting setting = policy->list.at[i];
        char *problem = names_path(&setting) ? locate_path(policy, &setting, base, home) : NULL;

        if (setting.key == KEY_HIDE)
            locate_pattern(policy, &setting, base, sources);
        if (problem && !setting.optional)
            return problem;
        if (!problem)
            policy->list.at[kept++] = setting;
        free(problem);
    }
    policy->list.len = kept;
    return NULL;
}

/* A file that others share, or that came with a clone, must not choose who signs. */
static char *check_no_key(const struct policy *policy, size_t first, const struct places *places)
{
    for (size_t i = first; i < policy->list.len; i++)
        if (policy->list.at[i].key == KEY_SIGNING_KEY)
            return xformat("%s: only your own policy can name a key; move the line to %s/%s, or "
                           "use --key",
                           policy->list.at[i].origin, places->config, USER_POLICY);
    return NULL;
}

char *load_policy(struct policy *policy, struct sources sources, const char *name,
                  const struct buf *text)
{
    AUTO_FREE char *own = path_join(sources.places->config, USER_POLICY);
    size_t first = policy->list.len;

    return policy_parse(policy, name, buf_span(text))
               ?: (strcmp(name, own) == 0 ? NULL : check_no_key(policy, first, sources.places))
               ?: locate_paths(policy, first, sources.workspace, sources);
}

void die_of(char *problem)
{
    if (problem)
        die("%s", problem);
}

static void die_unless_read(const char *path, int error)
{
    if (error == -EFBIG)
        die("%s is larger than a policy can be (%zu KiB); grant parent directories instead", path,
            MAX_DOCUMENT_SIZE / KIB);
    if (error)
        die("cannot read the policy %s: %s", path,
            error == -EINVAL ? "it is not a regular file" : strerror(-error));
}

/* Only .yml is read, so a .yaml file would otherwise be ignored without a word. */
static void refuse_misnamed(const char *path)
{
    AUTO_FREE char *other = xformat("%.*syaml", (int)(strlen(path) - strlen("yml")), path);

    if (access(other, F_OK) == 0)
        die("%s is not read; rename it to %s", other, path_name(path));
}

void read_policy_if_there(const char *path, struct buf *text)
{
    struct stat st;

    if (lstat(path, &st) < 0 && (errno == ENOENT || errno == ENOTDIR))
        refuse_misnamed(path);
    else
        die_unless_read(path, read_regular_file(path, MAX_DOCUMENT_SIZE, text));
}

void read_named_policy(const char *path, struct buf *text)
{
    die_unless_read(path, read_file(AT_FDCWD, path, MAX_DOCUMENT_SIZE, text));
}
