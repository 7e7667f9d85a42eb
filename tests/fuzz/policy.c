/* Policy files and profiles, and the spelling of values that `suggest` and `policy` print. */
#include "launcher/policy/parse.h"
#include "launcher/policy/spell.h"
#include "tests/fuzz/fuzz.h"

/* A value from a run's log must not be able to add a setting to the lines that are suggested. */
static void check_spelling(const struct setting *setting)
{
    AUTO_BUF struct buf line = {0};
    struct policy again = {0};

    buf_format(&line, "%s:\n  - ", keys[setting->key].name);
    spell_value(&line, setting->value);
    AUTO_FREE char *problem = policy_parse(&again, "f", buf_span(&line));

    REQUIRE(is_inert(buf_span(&line), "\n") && again.list.len <= 1);
    REQUIRE(!problem && policy_find(&again, setting->key, span_str(setting->value)));
    policy_free(&again);
}

static void check_setting(const struct setting *setting)
{
    const struct key_info *key = &keys[setting->key];
    AUTO_FREE char *flaw = key->check ? key->check(setting->value) : NULL;

    REQUIRE(!flaw && setting->origin && setting->title);
    REQUIRE(!setting->root || strlen(setting->root) == 2 * DIGEST_SIZE);
    REQUIRE(!setting->optional || (setting->key != KEY_PROTECT && !setting->root));
    if (!key->is_switch && !setting->fields[FIELD_TEXT] && !setting->fields[FIELD_FROM] &&
        setting->key != KEY_SIGNING_KEY)
        check_spelling(setting);
}

bool fuzz(struct span input)
{
    struct policy policy = {0};
    AUTO_FREE char *problem = policy_parse(&policy, "f", input);

    if (problem)
        require_line_number(problem, input);
    FOR_EACH(setting, &policy.list)
        check_setting(setting);
    if (!policy_has(&policy, PART_GIT))
        REQUIRE(policy_find(&policy, KEY_WITHOUT, SPAN_LITERAL("git")));
    if (!policy_has(&policy, PART_HOME))
        REQUIRE(policy_restricts(&policy));
    policy_free(&policy);
    return !problem;
}
