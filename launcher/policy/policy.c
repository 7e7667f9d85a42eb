#include "launcher/policy/policy.h"

#include <stdlib.h>

void policy_add(struct policy *policy, struct setting setting)
{
    const char **texts[] = {&setting.value, &setting.root, &setting.origin, &setting.title,
                            &setting.profile};

    FOR_EACH_IN_ARRAY(text, texts)
        if (**text)
            **text = arena_copy(&policy->memory, **text, strlen(**text));
    FOR_EACH_IN_ARRAY(field, setting.fields)
        if (*field)
            *field = arena_copy(&policy->memory, *field, strlen(*field));
    VEC_PUSH(&policy->list, setting);
}

void policy_append(struct policy *policy, const struct policy *more)
{
    FOR_EACH(setting, &more->list)
        policy_add(policy, *setting);
}

void policy_free(struct policy *policy)
{
    free(policy->list.at);
    arena_free(&policy->memory);
}

const struct setting *policy_find(const struct policy *policy, enum key key, struct span value)
{
    FOR_EACH(setting, &policy->list)
        if (setting->key == key && span_is(value, setting->value))
            return setting;
    return NULL;
}

const struct setting *policy_switch(const struct policy *policy, enum key key)
{
    const struct setting *on = NULL;

    FOR_EACH(setting, &policy->list)
        if (setting->key == key)
            on = setting->off ? NULL : setting;
    return on;
}

const struct setting *policy_signing_key(const struct policy *policy)
{
    return policy_switch(policy, KEY_SIGNING_KEY);
}

bool policy_has_agent(const struct policy *policy)
{
    return policy_switch(policy, KEY_STATE);
}

/* `bare` is for granting less, so it leaves git's protection alone. */
bool policy_has(const struct policy *policy, enum part part)
{
    bool has = part == PART_GIT || !policy_switch(policy, KEY_BARE);

    FOR_EACH(setting, &policy->list)
        if ((setting->key == KEY_WITH || setting->key == KEY_WITHOUT) &&
            strcmp(setting->value, part_names[part]) == 0)
            has = setting->key == KEY_WITH;
    return has;
}

static bool restricts(const struct setting *setting)
{
    if (setting->key == KEY_WITH || setting->key == KEY_WITHOUT)
        return (setting->key == KEY_WITH) == (strcmp(setting->value, part_names[PART_GIT]) == 0);
    /* Turning a switch off does the opposite of what its key does. */
    return keys[setting->key].restricts != setting->off || setting->root;
}

bool policy_restricts(const struct policy *policy)
{
    FOR_EACH(setting, &policy->list)
        if (restricts(setting))
            return true;
    return false;
}
