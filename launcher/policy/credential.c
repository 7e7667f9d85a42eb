#include "launcher/policy/credential.h"

#include <ctype.h>

#define SHORTEST_TOKEN 16   /* after its prefix */
#define SHORTEST_PASSWORD 6 /* after a telling name */
#define LONGEST_VALUE (4 * KIB)
#define END_OF_ARGUMENT SPAN_LITERAL("\0")

/* clang-format off */
static const struct {
    const char *prefix, *what;
} tokens[] = {
    {"ghp_", "a GitHub token"}, {"gho_", "a GitHub token"}, {"ghs_", "a GitHub token"},
    {"ghu_", "a GitHub token"}, {"ghr_", "a GitHub token"}, {"github_pat_", "a GitHub token"},
    {"glpat-", "a GitLab token"}, {"glrt-", "a GitLab token"}, {"sk-", "an API key"},
    {"sk_live_", "an API key"}, {"rk_live_", "an API key"}, {"AIza", "a Google API key"},
    {"AKIA", "an AWS key"}, {"ASIA", "an AWS key"}, {"xoxb-", "a Slack token"},
    {"xoxp-", "a Slack token"}, {"npm_", "an npm token"}, {"pypi-", "a PyPI token"},
    {"hf_", "a Hugging Face token"}, {"GOCSPX-", "a Google client secret"}, {"eyJ", WEB_TOKEN},
};

static const char *const telling_names[] = {
    "password", "passwd", "passphrase", "secret", "token", "apikey", "api_key", "api-key",
    "access_key", "private_key", "secret_key", "authorization",
};
/* clang-format on */

static bool is_word_byte(uint8_t byte)
{
    return isalnum(byte) || byte == '_' || byte == '-';
}

static bool is_value_byte(uint8_t byte)
{
    return byte > ' ' && !span_has(SPAN_LITERAL("\"'`&;,()"), byte);
}

static bool is_filler(uint8_t byte)
{
    return span_has(SPAN_LITERAL(" \t\"'"), byte);
}

static bool is_userinfo_byte(uint8_t byte)
{
    return is_value_byte(byte) && byte != '/' && byte != '@';
}

/* Values are cut at a length that no credential needs, which keeps the search linear. */
static struct span take_while(struct span *in, bool (*belongs)(uint8_t byte))
{
    struct span taken = span_at(in->data, 0);

    while (taken.len < in->len && taken.len < LONGEST_VALUE && belongs(in->data[taken.len]))
        taken.len++;
    *in = span_at(in->data + taken.len, in->len - taken.len);
    return taken;
}

static bool has_digit_or_capital(struct span text)
{
    for (size_t i = 0; i < text.len; i++)
        if (isdigit(text.data[i]) || isupper(text.data[i]))
            return true;
    return false;
}

static const char *token_kind(struct span word)
{
    FOR_EACH_IN_ARRAY(token, tokens) {
        struct span rest = word;

        if (span_skip(&rest, span_str(token->prefix)) && rest.len >= SHORTEST_TOKEN &&
            (has_digit_or_capital(rest) || !(span_has(rest, '_') || span_has(rest, '-'))))
            return token->what;
    }
    return NULL;
}

static bool is_telling(struct span word)
{
    FOR_EACH_IN_ARRAY(name, telling_names) {
        size_t len = strlen(*name);

        if (word.len >= len && span_is_nocase(span_at(word.data + word.len - len, len), *name))
            return true;
    }
    return false;
}

/* Not a variable, a masked secret, a path or the next option. */
static bool is_literal(struct span value, size_t shortest)
{
    return value.len >= shortest && !span_has(SPAN_LITERAL("$<{%/~-"), value.data[0]);
}

/* NAME=VALUE, "NAME": "VALUE", --NAME VALUE, or a header with its scheme. */
static bool take_assigned(struct span name, struct span rest, struct span *value)
{
    bool is_assigned = span_starts(name, SPAN_LITERAL("--"));

    span_skip(&rest, END_OF_ARGUMENT);
    take_while(&rest, is_filler);
    is_assigned |= span_skip(&rest, SPAN_LITERAL("=")) || span_skip(&rest, SPAN_LITERAL(":"));
    take_while(&rest, is_filler);
    *value = take_while(&rest, is_value_byte);
    if (span_is_nocase(*value, "bearer") || span_is_nocase(*value, "basic") ||
        span_is_nocase(*value, "token")) {
        take_while(&rest, is_filler);
        *value = take_while(&rest, is_value_byte);
    }
    return is_assigned && is_literal(*value, SHORTEST_PASSWORD) &&
           !span_starts(rest, SPAN_LITERAL("("));
}

static bool take_url_password(struct span rest, struct span *value)
{
    struct span user;

    if (!span_skip(&rest, SPAN_LITERAL("://")))
        return false;
    *value = take_while(&rest, is_userinfo_byte);
    return span_starts(rest, SPAN_LITERAL("@")) && span_take_until(value, ':', &user) &&
           is_literal(*value, 1);
}

/* As curl takes it. Docker's "-u 1000:1000" has no password. */
static bool take_user_password(struct span option, struct span rest, struct span *value)
{
    struct span user;

    if (!span_is(option, "-u") && !span_is(option, "--user"))
        return false;
    span_skip(&rest, END_OF_ARGUMENT);
    take_while(&rest, is_filler);
    *value = take_while(&rest, is_userinfo_byte);
    return span_take_until(value, ':', &user) && is_literal(*value, SHORTEST_PASSWORD) &&
           !span_equal(user, *value);
}

static bool take_webhook(struct span word, struct span rest, struct span *value)
{
    if (!span_is(word, "hooks") || !span_skip(&rest, SPAN_LITERAL(".slack.com/services/")))
        return false;
    *value = take_while(&rest, is_value_byte);
    return is_literal(*value, SHORTEST_TOKEN);
}

const char *find_credential(struct span text, struct span *value)
{
    while (text.len) {
        struct span word = take_while(&text, is_word_byte);

        *value = word;
        if (!word.len)
            text = span_at(text.data + 1, text.len - 1);
        else if (token_kind(word))
            return token_kind(word);
        else if (span_is(word, "PRIVATE") && span_starts(text, SPAN_LITERAL(" KEY-----")))
            return PRIVATE_KEY;
        else if (take_webhook(word, text, value))
            return "a Slack webhook";
        else if (take_url_password(text, value))
            return "a password in a URL";
        else if ((is_telling(word) && take_assigned(word, text, value)) ||
                 take_user_password(word, text, value))
            return ASSIGNED_CREDENTIAL;
    }
    return NULL;
}
