#include <stdio.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "launcher/commands/commands.h"
#include "launcher/commands/options.h"
#include "launcher/policy/spell.h"

static const char usage[] =
    "Usage: enclos policy [OPTIONS]\n"
    "\n"
    "Prints the policy that 'enclos run' would have here with these options, as a policy file,\n"
    "with each rule's origin.\n"
    "\n" POLICY_OPTIONS_USAGE "\n"
    "Examples:\n"
    "  enclos policy\n"
    "  enclos policy --profile claude --profile rust\n";

static void add_value(struct buf *line, const char *text)
{
    if (!spell_value(line, text))
        note("warning: '%s' is not UTF-8, so a policy file cannot have that line; give it as an "
             "option instead",
             text);
}

static void print_entry(const char *lead, const char *text, const char *root, const char *origin)
{
    AUTO_BUF struct buf line = {0};

    buf_format(&line, "  %s %s", lead, root ? "{path: " : "");
    add_value(&line, text);
    if (root)
        buf_format(&line, ", root: \"sha256:%s\"}", root);
    print_with_comment(&line, origin);
}

/* These defaults are no paths that a file could name. */
static void print_parts(const struct policy *policy)
{
    static const enum part unlisted[] = {PART_DEVICES, PART_HOME, PART_TMPDIR, PART_VARIABLES};
    AUTO_BUF struct buf line = {0};

    puts("bare: true  # All that the defaults add is spelled out below.");
    FOR_EACH_IN_ARRAY(part, unlisted)
        if (policy_has(policy, *part))
            buf_format(&line, "%s%s", line.len ? ", " : "", part_names[*part]);
    printf("with: [%s]\n", buf_str(&line));
    if (!policy_has(policy, PART_GIT))
        puts("without: [git]");
}

static void print_paths(const struct rules *rules, enum key key)
{
    printf("%s:\n", keys[key].name);
    FOR_EACH(rule, &rules->list)
        if (rule->access == keys[key].access && !rule->is_private && !rule->is_inherited)
            print_entry("-", rule->path, rule->root, rule->origin);
}

/* A file cannot name what is missing. git's guards come back by themselves. */
static void print_guards(const struct rules *rules)
{
    puts("protect:");
    FOR_EACH(guard, &rules->guards)
        print_entry(access(guard->path, F_OK) == 0 ? "-" : "# also", guard->path, NULL,
                    guard->origin);
}

static void print_network(const struct rules *rules)
{
    puts("net:");
    FOR_EACH(rule, &rules->hosts)
        print_entry("-", pattern_text(&rule->pattern).text, NULL, rule->origin);
    puts("sockets:");
    FOR_EACH(rule, &rules->sockets)
        print_entry("-", rule->name, NULL, rule->origin);
}

static bool sets_secret(const struct policy *policy, const struct setting *setting)
{
    return setting->key == KEY_ENV &&
           policy_find(policy, KEY_SECRETS, span_at(setting->value, strcspn(setting->value, "=")));
}

static void print_values(const struct policy *policy, enum key key)
{
    printf("%s:\n", keys[key].name);
    FOR_EACH(setting, &policy->list)
        if (setting->key == key && !sets_secret(policy, setting))
            print_entry("-", setting->value, NULL, setting->origin);
}

/* What they are pinned with is listed too, but only a tool gets into PATH through a link. */
static void print_tools(const struct setup *setup)
{
    puts("tools:");
    FOR_EACH(setting, &setup->policy.list) {
        bool is_found = false;

        FOR_EACH(tool, &setup->tools)
            is_found |= setting->key == KEY_TOOLS && strcmp(tool->name, setting->value) == 0;
        if (is_found)
            print_entry("-", setting->value, NULL, setting->origin);
    }
}

static void print_seed(const struct setting *seed)
{
    AUTO_BUF struct buf line = {0};

    buf_add_str(&line, "  - {path: ");
    add_value(&line, seed->value);
    buf_add_str(&line, ", text: ");
    add_value(&line, seed->text);
    buf_add_byte(&line, '}');
    print_with_comment(&line, seed->origin);
}

static void print_state(const struct policy *policy)
{
    if (!policy_switch(policy, KEY_STATE))
        return;
    print_values(policy, KEY_STATE);
    print_values(policy, KEY_LOGIN);
    puts("seed:");
    FOR_EACH(setting, &policy->list)
        if (setting->key == KEY_SEED)
            print_seed(setting);
}

static void print_switch(const struct policy *policy, enum key key)
{
    const char *origin = ORIGIN_DEFAULT;
    AUTO_BUF struct buf line = {0};

    FOR_EACH(setting, &policy->list)
        if (setting->key == key)
            origin = setting->origin;
    buf_format(&line, "%s: %s", keys[key].name, policy_switch(policy, key) ? "true" : "false");
    print_with_comment(&line, origin);
}

/* As a comment, so that the output can be any policy file and not only the user's own. */
static void print_key(const struct policy *policy)
{
    const struct setting *key = policy_signing_key(policy);
    AUTO_BUF struct buf line = {0};

    if (!key)
        return;
    buf_add_str(&line, "# key: ");
    add_value(&line, key->value);
    print_with_comment(&line, key->origin);
}

int command_policy(int argc, char **argv)
{
    static struct run_options options;
    static struct setup setup;

    parse_options(&options, argc, argv, FLAGS_ANYWHERE, usage);
    if (optind < argc)
        die("'enclos policy' takes only options; to read a file, give --policy %s", argv[optind]);
    setup_for_questions(&setup, &options.policy);
    print_parts(&setup.policy);
    print_tools(&setup);
    print_paths(&setup.rules, KEY_PIN);
    print_paths(&setup.rules, KEY_READ);
    print_paths(&setup.rules, KEY_WRITE);
    print_guards(&setup.rules);
    print_network(&setup.rules);
    print_values(&setup.policy, KEY_ENV);
    print_values(&setup.policy, KEY_SECRETS);
    print_state(&setup.policy);
    print_switch(&setup.policy, KEY_BUILD);
    print_switch(&setup.policy, KEY_DEBUG);
    print_key(&setup.policy);
    flush_stdout_or_die();
    return 0;
}
