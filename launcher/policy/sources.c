#include "launcher/policy/sources.h"

#include <sys/stat.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/path.h"
#include "common/table.h"
#include "launcher/policy/approval.h"
#include "launcher/policy/load.h"
#include "launcher/policy/network.h"
#include "launcher/policy/parse.h"
#include "launcher/profiles/profiles.h"

#define MAX_PROFILES 100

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

/* These files need no approval, so a run that could edit one could widen the next run's policy. */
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
    die_of(load_policy(policy, sources, path, text));
    protect_own(policy, path);
}

static void add_files_and_flags(struct policy *policy, struct sources sources,
                                const struct policy_options *options)
{
    AUTO_FREE char *own = path_join(sources.places->config, USER_POLICY);
    AUTO_FREE char *saved = saved_policy_of(sources.places, sources.workspace);
    AUTO_BUF struct buf text = {0};

    read_policy_if_there(own, &text);
    add_own_file(policy, sources, own, &text);
    add_approved_policy(policy, sources);
    buf_truncate(&text, 0);
    read_policy_if_there(saved, &text);
    add_own_file(policy, sources, saved, &text);
    FOR_EACH(name, &options->files) {
        AUTO_FREE char *path = expand_home(*name, sources.places->home);

        buf_truncate(&text, 0);
        read_named_policy(path, &text);
        add_own_file(policy, sources, path, &text);
    }
    AUTO_FREE char *current = getcwd(NULL, 0);
    size_t first = policy->list.len;

    policy_append(policy, &options->flags);
    die_of(locate_paths(policy, first, current ? current : "", sources));
}

char *read_profile(const struct places *places, const struct setting *entry, struct buf *text)
{
    AUTO_FREE char *path = user_profile_path(places, entry->value);
    const char *builtin = builtin_profile(entry->value);
    bool extends = entry->profile && strcmp(entry->profile, entry->value) == 0;

    if (!extends)
        read_policy_if_there(path, text);
    if (!extends && access(path, F_OK) == 0)
        return xstrdup(path);
    if (!builtin && extends)
        die("%s: no built-in profile has that name to extend; remove the entry", entry->title);
    if (!builtin)
        die("%s: %s", entry->title, explain_unknown_profile(places, entry->value));
    buf_add_str(text, builtin);
    return xformat("profile %s", entry->value);
}

/* Adds the profiles that `naming` lists: each once, and after those that it lists in turn. */
static void add_profiles(struct policy *policy, struct sources sources, const struct policy *naming,
                         struct table *seen)
{
    FOR_EACH(entry, &naming->list) {
        AUTO_BUF struct buf text = {0};
        AUTO_FREE char *name =
            entry->key == KEY_PROFILES ? read_profile(sources.places, entry, &text) : NULL;
        struct policy profile = {0};

        if (!name || table_get(seen, span_str(name)))
            continue;
        if (seen->len == MAX_PROFILES)
            die("%s: a run can have %d profiles; name fewer", entry->title, MAX_PROFILES);
        table_set(seen, span_str(name), 0);
        die_of(load_policy(&profile, sources, name, &text));
        FOR_EACH(setting, &profile.list) {
            if (setting->key == KEY_AGENTS)
                die("%s: a profile cannot have this key; move it to a policy", setting->title);
            setting->profile = entry->value;
        }
        add_profiles(policy, sources, &profile, seen);
        policy_append(policy, &profile);
        policy_free(&profile);
        if (policy->list.len > MAX_SETTINGS)
            die("%s: a run's profiles can have %d entries; shorten them", entry->title,
                MAX_SETTINGS);
    }
}

void policy_gather_profiles(struct policy *policy, struct sources sources,
                            const struct policy *naming)
{
    struct table seen = {0};

    add_profiles(policy, sources, naming, &seen);
    table_free(&seen);
}

/* Unused profiles are protected too: they may be links into a writable dotfiles repository. */
static void protect_profiles(struct policy *policy, const struct places *places)
{
    AUTO_FREE char *directory = path_join(places->config, PROFILES_DIRECTORY);
    AUTO_STRINGS strings paths = {0};

    protect_own(policy, directory);
    list_user_profile_paths(places, &paths);
    FOR_EACH(path, &paths)
        protect_own(policy, *path);
}

/* Adds the default rules for system directories, except for parts that the policy drops. */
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

/* systemd-resolved, NetworkManager and WSL make it a link to a file outside /etc. */
static void add_resolver_settings(struct policy *policy)
{
    AUTO_FREE char *target = realpath(RESOLV_CONF, NULL);
    struct stat st;

    if (policy_has(policy, PART_ETC) && target && !path_within(span_str(target), "/etc") &&
        stat(target, &st) == 0 && S_ISREG(st.st_mode))
        policy_add(policy, (struct setting){KEY_READ, .value = target, .origin = ORIGIN_DEFAULT,
                                            .title = "the default rule for " RESOLV_CONF});
}

static void check_state_files(const struct policy *policy)
{
    FOR_EACH(setting, &policy->list) {
        const char *value = setting->value ?: "";
        int len = (int)strcspn(value, "/");
        struct span variable = span_at(value, (size_t)len);
        bool is_fresh = setting->key == KEY_SETTINGS || setting->key == KEY_OVERRIDE;
        bool needs_state = is_fresh ? !span_is(variable, "HOME")
                                    : setting->key == KEY_LOGIN || setting->key == KEY_SEED ||
                                          setting->key == KEY_SCRIPTS;

        if (needs_state && !policy_find(policy, KEY_STATE, variable))
            die("%s: the policy has no such state directory; add 'state: %.*s'", setting->title,
                len, value);
        if (setting->key == KEY_TOKENS && !policy_find(policy, KEY_LOGIN, span_str(value)))
            die("%s: the policy has no such login; add 'login: %s'", setting->title, value);
    }
}

static void add_hosts_of_credentials(struct policy *policy)
{
    for (size_t i = 0, count = policy->list.len; i < count; i++) {
        struct setting host = policy->list.at[i];

        if (host.key != KEY_CREDENTIALS)
            continue;
        host.key = KEY_NET;
        host.value = (const char *)named_item_of(host.value).item.data;
        policy_add(policy, host);
    }
}

/* Each is looked up, so that a misspelt name is an error and not a run without its profile. */
static void choose_agent(struct policy *policy, const struct places *places, const char *command)
{
    FOR_EACH(entry, &policy->list) {
        AUTO_BUF struct buf text = {0};

        if (entry->key != KEY_AGENTS)
            continue;
        free(read_profile(places, entry, &text));
        if (command && strcmp(path_name(command), entry->value) == 0)
            entry->key = KEY_PROFILES;
    }
}

void policy_gather(struct policy *policy, struct sources sources,
                   const struct policy_options *options)
{
    struct policy rest = {0};

    add_files_and_flags(&rest, sources, options);
    choose_agent(&rest, sources.places, options->command);
    policy_gather_profiles(policy, sources, &rest);
    protect_profiles(policy, sources.places);
    policy_append(policy, &rest);
    add_hosts_of_credentials(policy);
    add_system(policy);
    add_resolver_settings(policy);
    check_state_files(policy);
    policy_free(&rest);
}

const struct setting *policy_gather_key(struct policy *policy, const struct places *places,
                                        const struct policy *flags)
{
    AUTO_FREE char *own = path_join(places->config, USER_POLICY), *current = getcwd(NULL, 0);
    AUTO_BUF struct buf text = {0};

    read_policy_if_there(own, &text);
    die_of(policy_parse(policy, own, buf_span(&text)));
    policy_append(policy, flags);
    FOR_EACH(setting, &policy->list)
        if (setting->key == KEY_SIGNING_KEY)
            die_of(locate_path(policy, setting, current ? current : "", places->home));
    return policy_signing_key(policy);
}
