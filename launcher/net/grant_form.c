#include "launcher/net/grant_form.h"

#include "common/cleanup.h"
#include "launcher/held/login_store.h"
#include "launcher/held/tokens.h"
#include "launcher/policy/request_rule.h"

#define GRANT "refresh_token" /* both the type of the grant, and the name of its token */

static json_t *members_of_form(struct span body)
{
    json_t *members = json_object();

    for (struct span value, name; span_take_until(&body, '&', &value);) {
        AUTO_BUF struct buf decoded = {0};

        if (!span_take_until(&value, '=', &name))
            continue;
        add_percent_decoded(&decoded, value);
        json_object_setn_new(members, (const char *)name.data, name.len,
                             json_string(buf_str(&decoded)));
    }
    return members;
}

static const char *member(json_t *members, const char *name)
{
    return json_string_value(json_object_get(members, name)) ?: "";
}

bool grant_form_parse(struct span body, const char *stand_in, struct grant_form *form)
{
    static const char *const kept[] = {"client_id", "client_secret"};
    AUTO_JSON json_t *sent = login_parse(body);

    *form = (struct grant_form){json_pack("{s:s}", "grant_type", GRANT), sent != NULL};
    sent = sent ?: members_of_form(body);
    FOR_EACH_IN_ARRAY(name, kept)
        if (*member(sent, *name))
            json_object_set(form->members, *name, json_object_get(sent, *name));
    return strcmp(member(sent, "grant_type"), GRANT) == 0 &&
           stand_in_matches(stand_in, span_str(member(sent, GRANT)));
}

void grant_form_free(struct grant_form *form)
{
    json_decref(form->members);
}

const char *grant_form_type(const struct grant_form *form)
{
    return form->is_json ? "application/json" : "application/x-www-form-urlencoded";
}

void grant_form_add(struct buf *out, const struct grant_form *form, const char *token)
{
    AUTO_JSON json_t *members = json_copy(form->members);
    const char *name, *separator = "";
    json_t *value;

    json_object_set_new(members, GRANT, json_string(token));
    if (form->is_json) {
        AUTO_FREE char *text = json_dumps(members, JSON_COMPACT);

        buf_add_str(out, text ?: "");
        return;
    }
    json_object_foreach(members, name, value) {
        buf_format(out, "%s%s=", separator, name);
        add_percent_encoded(out, json_string_value(value));
        separator = "&";
    }
}
