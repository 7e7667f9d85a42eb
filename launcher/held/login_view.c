#include "launcher/held/login_view.h"

#include "common/cleanup.h"
#include "launcher/held/tokens.h"

static bool is_in_section(const struct credential *entry, const char *section)
{
    const char *path = entry->fields[FIELD_ACCESS];

    return span_is(span_at(path, strcspn(path, ".")), section);
}

static bool has_stand_in(json_t *value)
{
    AUTO_FREE char *text = json_dumps(value, JSON_ENCODE_ANY);

    return !text || is_stand_in(text);
}

static bool has_tokens_in(json_t *file, const char *section, const token_entries *entries)
{
    FOR_EACH(entry, entries)
        if (is_in_section(entry, section) && has_tokens(file, entry))
            return true;
    return false;
}

static bool is_other(json_t *file, const char *section, const token_entries *entries)
{
    json_t *value = json_object_get(file, section);

    return json_object_size(value) && !has_stand_in(value) &&
           !has_tokens_in(file, section, entries);
}

bool view_has_tokens(json_t *file, const token_entries *entries)
{
    FOR_EACH(entry, entries)
        if (has_tokens(file, entry))
            return true;
    return false;
}

bool view_has_others(json_t *file, const token_entries *entries)
{
    const char *section;
    json_t *value;

    json_object_foreach(file, section, value)
        if (is_other(file, section, entries))
            return true;
    return false;
}

bool view_differs(json_t *kept, json_t *local, const token_entries *entries)
{
    FOR_EACH(entry, entries) {
        if (has_tokens(local, entry) &&
            strcmp(tokens_generation(local, entry).text, tokens_generation(kept, entry).text) != 0)
            return true;
    }
    return !view_has_tokens(local, entries) && !(local && has_stand_in(local));
}

json_t *view_of(json_t *kept, json_t *local, const token_entries *entries)
{
    json_t *view = json_deep_copy(kept), *value;
    const char *section;

    FOR_EACH(entry, entries)
        tokens_conceal(view, entry);
    json_object_foreach(local, section, value)
        if (is_other(local, section, entries) && !has_tokens_in(kept, section, entries))
            json_object_set(view, section, value);
    return view;
}

/* Agents prefer a key to a login, so a key for the same host would replace that in effect. */
static bool has_rival(json_t *kept, const struct credential *entry, const token_entries *entries)
{
    FOR_EACH(other, entries)
        FOR_EACH(host, &entry->hosts)
            if (has_tokens(kept, other) && credential_is_for(other, host))
                return true;
    return false;
}

static bool may_enter(json_t *kept, json_t *local, const char *section,
                      const token_entries *entries)
{
    json_t *value = json_object_get(local, section);

    FOR_EACH(entry, entries)
        if (is_in_section(entry, section) && has_tokens(local, entry))
            return !has_stand_in(value) && !has_rival(kept, entry, entries);
    return is_other(local, section, entries);
}

bool view_adopt(json_t *kept, json_t *local, const token_entries *entries)
{
    size_t before = json_object_size(kept);
    const char *section;
    json_t *value;

    json_object_foreach(local, section, value)
        if (!json_object_get(kept, section) && may_enter(kept, local, section, entries))
            json_object_set(kept, section, value);
    return json_object_size(kept) > before;
}

void view_drop_stand_ins(json_t *local)
{
    const char *section;
    json_t *value;
    void *next;

    json_object_foreach_safe(local, next, section, value)
        if (has_stand_in(value))
            json_object_del(local, section);
}
