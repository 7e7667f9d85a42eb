/* The body of an OAuth request that renews a login: JSON, or a form. Pure. */
#pragma once

#include "common/buf.h"
#include "launcher/json.h"

struct grant_form {
    json_t *members; /* only those that say who the client is */
    bool is_json;
};

/* Fails unless it asks for a renewal with this stand-in. The form must be freed in any case. */
MUST_CHECK bool grant_form_parse(struct span body, const char *stand_in, struct grant_form *form);
void grant_form_free(struct grant_form *form);

const char *grant_form_type(const struct grant_form *form);
/* Appends the same request with the real token. */
void grant_form_add(struct buf *out, const struct grant_form *form, const char *token);
