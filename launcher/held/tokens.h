/* The tokens in a login's JSON file, as an entry of `tokens` describes them with its fields. Pure.
 */
#pragma once

#include "audit/digest.h"
#include "launcher/held/held.h"
#include "launcher/json.h"

struct token_kind {
    enum field field;
    const char *member; /* of an OAuth server's answer */
};

#define TOKEN_KINDS 3
extern const struct token_kind token_kinds[TOKEN_KINDS];

/* Whether it can stand in a request's head. */
bool is_sendable(const char *value);
bool is_stand_in(const char *text);
/* Whether a client has sent this stand-in. */
bool stand_in_matches(const char *stand_in, struct span sent);
/* The stand-in for one of a login's tokens. Free these two. */
char *login_stand_in(const struct credential *login, enum field field);
/* The same; but for a JSON web token it replaces only the signature, since agents read the rest. */
char *stand_in_like(const struct credential *login, enum field field, const char *token);

/* The real token that the file has there, or NULL. */
const char *token_in(json_t *file, const struct credential *login, enum field field);
bool has_tokens(json_t *file, const struct credential *login);
/* Changes whenever the login is renewed. */
struct digest_hex tokens_generation(json_t *file, const struct credential *login);
/* Replaces each token with its stand-in. */
void tokens_conceal(json_t *file, const struct credential *login);
/* Moves the tokens from the answer to a renewal into the file, and leaves stand-ins. */
MUST_CHECK bool tokens_renew(json_t *file, const struct credential *login, json_t *answer,
                             uint64_t now_micros);
