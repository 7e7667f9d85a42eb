#include "launcher/setup.h"

#include "common/cleanup.h"
#include "launcher/git/layout.h"
#include "launcher/git/settings.h"
#include "launcher/policy/decide.h"
#include "launcher/policy/overlap.h"
#include "launcher/policy/own_names.h"
#include "launcher/state/workspace.h"

struct sources setup_places(struct setup *setup)
{
    places_find(&setup->places);
    setup->workspace = find_workspace(&setup->places);
    place_create(&setup->places.config);
    place_create(&setup->places.state);
    place_create(&setup->places.logs);
    place_create(&setup->places.pins);
    return (struct sources){&setup->places, setup->workspace};
}

static struct rule writable(const char *path, const char *what)
{
    return (struct rule){ENCLOG__ACCESS__WRITE, path, ORIGIN_DEFAULT,
                         .title = xformat("%s %s", what, path)};
}

static void add_workspace(struct setup *setup)
{
    AUTO_FREE char *repository = git_directory_outside(setup->workspace);

    rules_add(&setup->rules, writable(setup->workspace, "the workspace"));
    if (repository)
        rules_add(&setup->rules, writable(repository, "the workspace's repository"));
}

static bool is_grant(const struct setting *setting)
{
    return setting->key == KEY_PIN || setting->key == KEY_READ || setting->key == KEY_WRITE;
}

/* The defaults come first, so that repeating one does not show in reports as a grant. */
static void add_grants(struct setup *setup, bool defaults)
{
    FOR_EACH(setting, &setup->policy.list)
        if (is_grant(setting) && is_default(setting->origin) == defaults)
            rules_add(&setup->rules,
                      (struct rule){keys[setting->key].access, setting->value, setting->origin,
                                    setting->title, .root = setting->root});
}

static void add_network(struct setup *setup)
{
    FOR_EACH(setting, &setup->policy.list) {
        if (setting->key == KEY_NET)
            rules_add_host(&setup->rules, setting);
        if (setting->key != KEY_SOCKETS)
            continue;
        rules_add_socket(&setup->rules, setting);
        if (!is_abstract(setting->value))
            refuse_planted_links(&setup->rules, setting->value, setting->title);
    }
}

/* Where a rule grants more than reading, Landlock decides alone. */
static void add_shared(struct rules *rules, const char *path)
{
    struct shared_dir *dir = shared_dir_new(path);

    if (dir && !(rights_at(rules, span_str(dir->path)) & ~(uint64_t)FS_READ) &&
        !shared_dir_at(rules, span_str(dir->path)))
        VEC_PUSH(&rules->shared, dir);
}

static void add_key(struct setup *setup)
{
    const struct setting *setting = policy_signing_key(&setup->policy);

    setup->key = (struct user_key){0};
    refuse_reach_to_keys(&setup->rules, &setup->policy);
    if (setting)
        user_key_read(&setup->key, setting->value, setting->title);
}

void setup_rules(struct setup *setup, const struct policy_options *options)
{
    const struct policy *policy = &setup->policy;
    struct sources sources = {&setup->places, setup->workspace};

    policy_gather(&setup->policy, sources, options);
    tools_find(&setup->tools, &setup->policy, sources, options->command);
    carry_find(&setup->carried, &setup->policy, sources);
    setup->rules = (struct rules){.places = &setup->places,
                                  .build = policy_switch(policy, KEY_BUILD),
                                  .debug = policy_switch(policy, KEY_DEBUG),
                                  .udp = policy_switch(policy, KEY_UDP)};
    if (policy_has(policy, PART_WORKSPACE))
        add_workspace(setup);
    add_grants(setup, true);
    if (policy_has(policy, PART_DEVICES))
        rules_add_devices(&setup->rules);
    add_grants(setup, false);
    rules_add_standard_streams(&setup->rules);
    refuse_overlaps(&setup->rules, 0);
    FOR_EACH(setting, &policy->list)
        if (is_grant(setting) && !is_default(setting->origin))
            refuse_planted_links(&setup->rules, setting->value, setting->title);
    if (policy_has(policy, PART_TMP))
        add_shared(&setup->rules, "/tmp");
    if (policy_has(policy, PART_DEVICES))
        add_shared(&setup->rules, "/dev/shm");
    setup->rules.hidden = hidden_new(policy, setup->workspace);
    FOR_EACH(overlay, &setup->carried.overlays)
        overlay->hidden = setup->rules.hidden;
    add_network(setup);
    add_key(setup);
}

void setup_private(struct setup *setup, const char *path, const char *what)
{
    size_t first = setup->rules.list.len;
    struct rule rule = writable(path, what);

    rule.is_private = true;
    rules_add(&setup->rules, rule);
    refuse_overlaps(&setup->rules, first);
    refuse_reach_to_keys(&setup->rules, &setup->policy);
}

void setup_guards(struct setup *setup)
{
    protect_begin(&setup->before, &setup->rules, &setup->policy, setup->workspace);
}

void setup_for_questions(struct setup *setup, const struct policy_options *options)
{
    setup_places(setup);
    setup_rules(setup, options);
    AUTO_FREE char *home = private_home_of(&setup->places, setup->workspace);

    if (policy_has(&setup->policy, PART_HOME) && access(home, F_OK) == 0)
        setup_private(setup, home, "the private home");
    FOR_EACH(setting, &setup->policy.list) {
        if (setting->key != KEY_STATE)
            continue;
        AUTO_FREE char *state = private_state_of(&setup->places, setup->workspace, setting->value);

        if (access(state, F_OK) == 0)
            setup_private(setup, state, "the state directory");
    }
    setup_guards(setup);
}

void setup_identity(struct identity *identity, const struct places *places,
                    const struct policy *flags)
{
    static struct policy policy;
    static struct user_key key;
    static struct git_settings git;
    const struct setting *setting = policy_gather_key(&policy, places, flags);

    if (setting)
        user_key_read(&key, setting->value, setting->title);
    git_settings_read(&git, places, NULL);
    identity_load(identity, &key, places, git.email);
}
