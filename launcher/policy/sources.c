#include "launcher/policy/sources.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/document.h"
#include "common/file.h"
#include "common/path.h"
#include "common/spelling.h"
#include "common/table.h"
#include "launcher/policy/approval.h"
#include "launcher/policy/parse.h"
#include "launcher/profiles/profiles.h"

static const struct {
    enum part part;
    enum key key;
    const char *path;
} system_places[] = {
    {PART_PROGRAMS, KEY_PIN, "/usr"},    {PART_PROGRAMS, KEY_PIN, "/bin"},
    {PART_PROGRAMS, KEY_PIN, "/sbin"},   {PART_PROGRAMS, KEY_PIN, "/lib"},
    {PART_PROGRAMS, KEY_PIN, "/lib32"},  {PART_PROGRAMS, KEY_PIN, "/lib64"},
    {PART_PROGRAMS, KEY_PIN, "/libx32"}, {PART_ETC, KEY_READ, "/etc"},
    {PART_PROC, KEY_READ, "/proc"},      {PART_SYS, KEY_READ, "/sys"},
};

static char *explain_missing(const struct setting *setting, const char *path)
{
    AUTO_FREE char *neighbour = guess_neighbour(path);
    AUTO_FREE char *advice = neighbour ? xformat("did you mean '%s'?", neighbour) : NULL;
    const char *fallback = strpbrk(setting->value, "$*?")
                               ? "variables and patterns are not expanded, only a leading '~'"
                               : "create it first, or correct the name";

    return xformat("%s: %s does not exist; %s", setting->title, path, advice ? advice : fallback);
}

/* Makes a path absolute. Returns the problem, or NULL. */
static char *locate_path(struct policy *policy, struct setting *setting, const char *base,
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

/* The same for the settings from `first` on, without the optional ones that are missing. */
static char *locate(struct policy *policy, size_t first, const char *base, const char *home)
{
    size_t kept = first;

    for (size_t i = first; i < policy->list.len; i++) {
        struct setting setting = policy->list.at[i];
        char *problem = names_path(&setting) ? locate_path(policy, &setting, base, home) : NULL;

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

static char *add_text(struct policy *policy, struct sources sources, const char *name,
                      const struct buf *text)
{
    AUTO_FREE char *own = path_join(sources.places->config, USER_POLICY);
    size_t first = policy->list.len;

    return policy_parse(policy, name, buf_span(text))
               ?: (strcmp(name, own) == 0 ? NULL : check_no_key(policy, first, sources.places))
               ?: locate(policy, first, sources.workspace, sources.places->home);
}

static void die_of(char *problem)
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

/* A file whose name is nearly right must not be passed over in silence. */
static void refuse_misnamed(const char *path)
{
    AUTO_FREE char *other = xformat("%.*syaml", (int)(strlen(path) - strlen("yml")), path);

    if (access(other, F_OK) == 0)
        die("%s is not read; rename it to %s", other, path_name(path));
}

static void read_if_there(const char *path, struct buf *text)
{
    struct stat st;

    if (lstat(path, &st) < 0 && (errno == ENOENT || errno == ENOTDIR))
        refuse_misnamed(path);
    else
        die_unless_read(path, read_regular_file(path, MAX_DOCUMENT_SIZE, text));
}

/* Nobody approves such a file, so a run that could edit it would choose the next run's rights. */
static void protect_own(struct policy *policy, const char *path)
{
    struct stat st;

    if (stat(path, &st) == 0 && (S_ISREG(st.st_mode) || S_ISDIR(st.st_mode)))
        policy_add(policy, (struct setting){KEY_PROTECT, .value = path, .origin = ORIGIN_DEFAULT,
                                            .title = "a policy file"});
}

static void add_own_file(struct policy *policy, struct sources sources, const char *path,
                         const struct buf *text)
{
    die_of(add_text(policy, sources, path, text));
    protect_own(policy, path);
}

static void refuse_lost_limits(const char *path, const struct buf *approved)
{
    struct policy lost = {0};
    AUTO_FREE char *problem = policy_parse(&lost, path, buf_span(approved));

    if (problem || policy_restricts(&lost))
        die("%s is gone or empty, and the one that you approved restricted runs; restore it, or "
            "run 'enclos trust' to go on without it",
            path);
    policy_free(&lost);
}

static void add_workspace_file(struct policy *policy, struct sources sources)
{
    AUTO_FREE char *path = path_join(sources.workspace, WORKSPACE_POLICY);
    AUTO_BUF struct buf text = {0}, approved = {0};

    read_if_there(path, &text);
    approval_read(sources.places, sources.workspace, &approved);
    if (!text.len) {
        refuse_lost_limits(path, &approved);
        return;
    }
    AUTO_FREE char *problem = add_text(policy, sources, path, &text);

    if (span_equal(buf_span(&text), buf_span(&approved))) {
        die_of(problem);
        return;
    }
    if (problem)
        note("%s", problem);
    die("%s %s, and a clone or a run could have written it; read it, then run 'enclos trust'", path,
        approved.len ? "has changed since you approved it" : "is not approved yet");
}

static void add_files_and_flags(struct policy *policy, struct sources sources,
                                const struct policy_options *options)
{
    AUTO_FREE char *own = path_join(sources.places->config, USER_POLICY);
    AUTO_BUF struct buf text = {0};

    read_if_there(own, &text);
    add_own_file(policy, sources, own, &text);
    add_workspace_file(policy, sources);
    FOR_EACH(name, &options->files) {
        AUTO_FREE char *path = expand_home(*name, sources.places->home);

        buf_truncate(&text, 0);
        die_unless_read(path, read_file(AT_FDCWD, path, MAX_DOCUMENT_SIZE, &text));
        add_own_file(policy, sources, path, &text);
    }
    AUTO_FREE char *current = getcwd(NULL, 0);
    size_t first = policy->list.len;

    policy_append(policy, &options->flags);
    die_of(locate(policy, first, current ? current : "", sources.places->home));
}

char *read_profile(const struct places *places, const struct setting *wish, struct buf *text)
{
    AUTO_FREE char *path = user_profile_path(places, wish->value);
    const char *builtin = builtin_profile(wish->value);
    bool extends = wish->profile && strcmp(wish->profile, wish->value) == 0;

    if (!extends)
        read_if_there(path, text);
    if (!extends && access(path, F_OK) == 0)
        return xstrdup(path);
    if (!builtin && extends)
        die("%s: no built-in profile has that name to extend; remove the entry", wish->title);
    if (!builtin)
        die("%s: %s", wish->title, explain_unknown_profile(places, wish->value));
    buf_add_str(text, builtin);
    return xformat("profile %s", wish->value);
}

/* Each file once, and after the profiles that it names. */
static void add_profiles(struct policy *policy, struct sources sources, const struct policy *wishes,
                         struct table *seen)
{
    FOR_EACH(wish, &wishes->list) {
        AUTO_BUF struct buf text = {0};
        AUTO_FREE char *name =
            wish->key == KEY_PROFILES ? read_profile(sources.places, wish, &text) : NULL;
        struct policy profile = {0};

        if (!name || table_get(seen, span_str(name)))
            continue;
        if (seen->len == MAX_PROFILES)
            die("%s: a run can have %d profiles; name fewer", wish->title, MAX_PROFILES);
        table_set(seen, span_str(name), 0);
        die_of(add_text(&profile, sources, name, &text));
        FOR_EACH(setting, &profile.list)
            setting->profile = wish->value;
        add_profiles(policy, sources, &profile, seen);
        policy_append(policy, &profile);
        policy_free(&profile);
        if (policy->list.len > MAX_SETTINGS)
            die("%s: a run's profiles can have %d entries; shorten them", wish->title,
                MAX_SETTINGS);
    }
}

/* The unused ones too: they may be links into a workspace of dotfiles. */
static void protect_profiles(struct policy *policy, const struct places *places)
{
    AUTO_FREE char *directory = path_join(places->config, PROFILES_DIRECTORY);
    AUTO_STRINGS strings paths = {0};

    protect_own(policy, directory);
    list_user_profile_paths(places, &paths);
    FOR_EACH(path, &paths)
        protect_own(policy, *path);
}

/* As far as the policy has those parts. */
static void add_system(struct policy *policy)
{
    FOR_EACH_IN_ARRAY(place, system_places) {
        AUTO_FREE char *title = xformat("the default rule for %s", place->path);
        struct stat st;

        /* On most systems all program directories but /usr are links into it. */
        if (policy_has(policy, place->part) &&
            (place->key == KEY_PIN ? lstat : stat)(place->path, &st) == 0 && S_ISDIR(st.st_mode))
            policy_add(policy, (struct setting){place->key, .value = place->path,
                                                .origin = ORIGIN_DEFAULT, .title = title});
    }
}

static void check_state_files(const struct policy *policy)
{
    FOR_EACH(setting, &policy->list) {
        int len = (int)strcspn(setting->value ?: "", "/");

        if ((setting->key == KEY_LOGIN || setting->key == KEY_SEED) &&
            !policy_find(policy, KEY_STATE, span_at(setting->value, (size_t)len)))
            die("%s: the policy has no such state directory; add 'state: %.*s'", setting->title,
                len, setting->value);
    }
}

void policy_gather(struct policy *policy, struct sources sources,
                   const struct policy_options *options)
{
    struct policy rest = {0};
    struct table seen = {0};

    add_files_and_flags(&rest, sources, options);
    add_profiles(policy, sources, &rest, &seen);
    protect_profiles(policy, sources.places);
    policy_append(policy, &rest);
    add_system(policy);
    check_state_files(policy);
    policy_free(&rest);
    table_free(&seen);
}

const struct setting *policy_gather_key(struct policy *policy, const struct places *places,
                                        const struct policy *flags)
{
    AUTO_FREE char *own = path_join(places->config, USER_POLICY), *current = getcwd(NULL, 0);
    AUTO_BUF struct buf text = {0};

    read_if_there(own, &text);
    die_of(policy_parse(policy, own, buf_span(&text)));
    policy_append(policy, flags);
    FOR_EACH(setting, &policy->list)
        if (setting->key == KEY_SIGNING_KEY)
            die_of(locate_path(policy, setting, current ? current : "", places->home));
    return policy_signing_key(policy);
}

void policy_approve(struct policy *policy, struct sources sources)
{
    AUTO_FREE char *path = path_join(sources.workspace, WORKSPACE_POLICY);
    AUTO_BUF struct buf text = {0}, approved = {0};

    read_if_there(path, &text);
    if (access(path, F_OK) < 0) {
        approval_read(sources.places, sources.workspace, &approved);
        if (!approved.len)
            die("there is no %s to approve; write one first", path);
    }
    die_of(add_text(policy, sources, path, &text));
    approval_write(sources.places, sources.workspace, buf_span(&text));
}
