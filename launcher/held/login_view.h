/* What a workspace sees of a held login's file, and what of its copy may enter the store. Pure. */
#pragma once

#include "launcher/held/held.h"
#include "launcher/json.h"

/* The entries of `tokens` for one file. */
typedef VEC(struct credential) token_entries;

/* In all of these, a file that is missing or malformed is NULL. */

bool view_has_tokens(json_t *file, const token_entries *entries);
/* Whether it has sections that no entry describes, such as the logins to MCP servers. */
bool view_has_others(json_t *file, const token_entries *entries);
/* Whether the copy has lost a login of the store's, or has another in its place. */
bool view_differs(json_t *kept, json_t *local, const token_entries *entries);

/* The store's file with stand-ins, and the copy's own version of those other sections. */
json_t *view_of(json_t *kept, json_t *local, const token_entries *entries);
/* Adds the logins that the store lacks, unless one would rival its own. Returns whether it did. */
bool view_adopt(json_t *kept, json_t *local, const token_entries *entries);
void view_drop_stand_ins(json_t *local);
