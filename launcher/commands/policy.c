#include <stdio.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "launcher/commands/commands.h"
#include "launcher/commands/options.h"
#include "launcher/policy/spell.h"

static void add_value(struct buf *line, const char *text)
{
    if (!spell_value(line, text))
        note("warning: '%s' is not UTF-8, so a policy file cannot have that line; give it as an "
             "option instead",
             text);
}

static void print_heading(enum key key)
{
    printf("%s:\n", keys[key].name);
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

/* Prints `bare`, `with` and `without`. The other parts of the defaults appear as paths. */
static void print_parts(const struct policy *policy)
{
    static const enum part unlisted[] = {PART_DEVICES,   PART_HOME,   PART_TMPDIR,  PART_TMP,
                                         PART_VARIABLES, PART_CACHES, PART_MIRRORS, PART_SETTINGS};
    AUTO_BUF struct buf line = {0};

    puts("bare: true  # All that the defaults add is spelled out below.");
    FOR_EACH_IN_ARRAY(part, unlisted)
        if (policy_has(policy, *part))
            buf_format(&line, "%s%s", line.len ? ", " : "", part_names[*part]);
    printf("with: [%s]\n", buf_str(&line));
    if (!policy_has(policy, PART_GIT))
        puts("without: [git]");
}

static void print_paths(const struct setup *setup, enum key key)
{
    print_heading(key);
    FOR_EACH(rule, &setup->rules.list)
        if (rule->access == keys[key].access && !rule->is_private && !rule->is_inherited)
            print_entry("-", rule->path, rule->root, rule->origin);
}

/* A policy file cannot name a missing path, so those are comments. `git` adds its own again. */
static void print_guards(const struct setup *setup, enum key key)
{
    print_heading(key);
    FOR_EACH(guard, &setup->rules.guards)
        print_entry(access(guard->path, F_OK) == 0 ? "-" : "# also", guard->path, NULL,
                    guard->origin);
}

static void print_hidden(const struct setup *setup, enum key key)
{
    print_heading(key);
    FOR_EACH(rule, hidden_rules(setup->rules.hidden))
        if (rule->kind != HIDE_WAYSIDE)
            print_entry(rule->kind == HIDE_PATTERN ? "-" : "# also", rule->text, NULL,
                        rule->origin);
}

static void print_hosts(const struct setup *setup, enum key key)
{
    print_heading(key);
    FOR_EACH(rule, &setup->rules.hosts)
        print_entry("-", pattern_text(&rule->pattern).text, NULL, rule->origin);
}

static void print_sockets(const struct setup *setup, enum key key)
{
    print_heading(key);
    FOR_EACH(rule, &setup->rules.sockets)
        print_entry("-", rule->name, NULL, rule->origin);
}

static bool sets_secret(const struct policy *policy, const struct setting *setting)
{
    return setting->key == KEY_ENV &&
           policy_find(policy, KEY_SECRETS, span_at(setting->value, strcspn(setting->value, "=")));
}

static void print_form(const struct setting *setting)
{
    AUTO_BUF struct buf line = {0};

    buf_add_str(&line, "  - {path: ");
    add_value(&line, setting->value);
    for (enum field field = 0; field < FIELD_COUNT; field++) {
        if (!setting->fields[field])
            continue;
        buf_format(&line, ", %s: ", field_names[field]);
        add_value(&line, setting->fields[field]);
    }
    buf_add_byte(&line, '}');
    print_with_comment(&line, setting->origin);
}

static void print_list(const struct setup *setup, enum key key)
{
    print_heading(key);
    FOR_EACH(setting, &setup->policy.list) {
        if (setting->key != key || sets_secret(&setup->policy, setting))
            continue;
        if (setting->fields[FIELD_TEXT] || setting->fields[FIELD_FROM] || key == KEY_TOKENS)
            print_form(setting);
        else
            print_entry("-", setting->value, NULL, setting->origin);
    }
}

static bool is_pair_of(const struct setting *setting, enum key key, struct span name)
{
    return setting->key == key && span_equal(named_item_of(setting->value).name, name);
}

static void print_items(const struct policy *policy, enum key key, struct span name)
{
    AUTO_FREE char *text = xmemdup(name.data, name.len);
    AUTO_BUF struct buf line = {0};
    bool has_items = false;

    FOR_EACH(setting, &policy->list)
        has_items |= is_pair_of(setting, key, name) && named_item_of(setting->value).item.len;
    add_value(&line, text);
    printf("  %s:%s\n", buf_str(&line), has_items ? "" : " []");
    FOR_EACH(setting, &policy->list)
        if (is_pair_of(setting, key, name) && named_item_of(setting->value).item.len)
            print_entry("  -", (const char *)named_item_of(setting->value).item.data, NULL,
                        setting->origin);
}

static void print_pairs(const struct setup *setup, enum key key)
{
    struct table printed = {0};

    FOR_EACH(setting, &setup->policy.list) {
        if (setting->key != key || table_get(&printed, named_item_of(setting->value).name))
            continue;
        if (!printed.len)
            print_heading(key);
        table_set(&printed, named_item_of(setting->value).name, 0);
        print_items(&setup->policy, key, named_item_of(setting->value).name);
    }
    table_free(&printed);
}

/* The tools that were found. Their pins are listed too, but only `tools` adds them to PATH. */
static void print_tools(const struct setup *setup, enum key key)
{
    print_heading(key);
    FOR_EACH(setting, &setup->policy.list) {
        bool is_found = false;

        FOR_EACH(tool, &setup->tools)
            is_found |= setting->key == key && strcmp(tool->name, setting->value) == 0;
        if (is_found)
            print_entry("-", setting->value, NULL, setting->origin);
    }
}

static void print_if_stateful(const struct setup *setup, enum key key)
{
    if (policy_switch(&setup->policy, KEY_STATE) || policy_switch(&setup->policy, key))
        print_list(setup, key);
}

static void print_switch(const struct setup *setup, enum key key)
{
    const char *origin = ORIGIN_DEFAULT;
    AUTO_BUF struct buf line = {0};

    FOR_EACH(setting, &setup->policy.list)
        if (setting->key == key)
            origin = setting->origin;
    buf_format(&line, "%s: %s", keys[key].name,
               policy_switch(&setup->policy, key) ? "true" : "false");
    print_with_comment(&line, origin);
}

/* The signing key is a comment, because only the user's own policy file may name it. */
static void print_single(const struct setup *setup, enum key key)
{
    const struct setting *setting = policy_switch(&setup->policy, key);
    AUTO_BUF struct buf line = {0};

    if (!setting)
        return;
    buf_format(&line, "%s%s: ", key == KEY_SIGNING_KEY ? "# " : "", keys[key].name);
    add_value(&line, setting->value);
    print_with_comment(&line, setting->origin);
}

/* A key prints its settings as they were given, unless it has a printer here. */
static void print_key(const struct setup *setup, enum key key)
{
    static void (*const printers[KEY_COUNT])(const struct setup *, enum key) = {
        [KEY_TOOLS] = print_tools,          [KEY_PIN] = print_paths,
        [KEY_READ] = print_paths,           [KEY_WRITE] = print_paths,
        [KEY_PROTECT] = print_guards,       [KEY_NET] = print_hosts,
        [KEY_SOCKETS] = print_sockets,      [KEY_STATE] = print_if_stateful,
        [KEY_LOGIN] = print_if_stateful,    [KEY_SEED] = print_if_stateful,
        [KEY_HIDE] = print_hidden,          [KEY_SETTINGS] = print_if_stateful,
        [KEY_OVERRIDE] = print_if_stateful, [KEY_SCRIPTS] = print_if_stateful,
        [KEY_TOKENS] = print_if_stateful,   [KEY_CREDENTIALS] = print_pairs,
        [KEY_REQUESTS] = print_pairs,
    };

    if (printers[key])
        printers[key](setup, key);
    else if (keys[key].is_switch)
        print_switch(setup, key);
    else if (keys[key].is_list)
        print_list(setup, key);
    else
        print_single(setup, key);
}

int command_policy(int argc, char **argv)
{
    static struct run_options options;
    static struct setup setup;

    parse_options(&options, argc, argv, &policy_syntax);
    if (optind < argc)
        die("'enclos policy' takes only options; to read a file, give --policy %s", argv[optind]);
    setup_for_questions(&setup, &options.policy);
    print_parts(&setup.policy);
    for (enum key key = 0; key < KEY_COUNT; key++)
        if (!keys[key].is_expanded)
            print_key(&setup, key);
    flush_stdout_or_die();
    return 0;
}
