/* The small parsers. The first byte of an input chooses one. */
#include <arpa/inet.h>
#include <jansson.h>
#include <sys/mman.h>

#include "audit/ledger_entry.h"
#include "audit/review/krl.h"
#include "audit/summary/shell.h"
#include "common/escape.h"
#include "common/file.h"
#include "common/git.h"
#include "common/text.h"
#include "launcher/git/keys.h"
#include "launcher/monitor/code/interpreter.h"
#include "launcher/monitor/code/operand.h"
#include "launcher/monitor/task/maps.h"
#include "launcher/net/upstream.h"
#include "launcher/policy/credential.h"
#include "launcher/policy/secrets.h"
#include "tests/fuzz/fuzz.h"

static bool lies_in(struct span part, struct span whole)
{
    return part.data >= whole.data && part.data + part.len <= whole.data + whole.len;
}

static bool unescapes_to(struct span escaped, struct span original)
{
    AUTO_BUF struct buf plain = {0};
    struct span taken;
    uint64_t byte;

    while (escaped.len) {
        if (span_skip(&escaped, SPAN_LITERAL("\\x"))) {
            REQUIRE(span_take(&escaped, 2, &taken) && span_number(taken, 16, &byte));
        } else {
            span_skip(&escaped, SPAN_LITERAL("\\"));
            REQUIRE(span_take(&escaped, 1, &taken));
            byte = taken.data[0];
        }
        buf_add_byte(&plain, (uint8_t)byte);
    }
    return span_equal(buf_span(&plain), original);
}

static bool fuzz_escaping(struct span input)
{
    AUTO_BUF struct buf terminal = {0}, utf8 = {0}, normal = {0};

    escape_for_terminal(&terminal, input);
    REQUIRE(is_inert(buf_span(&terminal), "") && unescapes_to(buf_span(&terminal), input));
    escape_to_utf8(&utf8, input);
    json_t *valid = json_stringn(buf_str(&utf8), utf8.len);

    REQUIRE(valid);
    json_decref(valid);
    if (!text_normalise(input, &normal))
        return false;
    REQUIRE(strlen(buf_str(&normal)) == normal.len && !strstr(buf_str(&normal), "\r\n"));
    return true;
}

/* What is logged must read as the host that was checked. */
static bool fuzz_host(struct span input)
{
    struct host_pattern pattern, again;

    if (!pattern_parse(input, &pattern)) {
        REQUIRE(*pattern_advice(input));
        return false;
    }
    struct endpoint_text text = pattern_text(&pattern);

    REQUIRE(pattern_parse(span_str(text.text), &again) && again.is_wildcard == pattern.is_wildcard);
    REQUIRE(endpoints_equal(&again.endpoint, &pattern.endpoint));
    REQUIRE(pattern_matches(&pattern, &pattern.endpoint) == !pattern.is_wildcard);
    /* No resolver may take a name for an address. */
    REQUIRE(pattern.endpoint.host.is_address ||
            !inet_aton(pattern.endpoint.host.text, &(struct in_addr){0}));
    return true;
}

/* The URL, a NUL, and no_proxy. Nothing is connected to. */
static bool fuzz_upstream(struct span input)
{
    static const char *const hosts[] = {"a.example.org", "192.0.2.1", "[2001:db8::1]"};
    AUTO_BUF struct buf url = {0}, exceptions = {0};
    struct upstreams upstreams;
    struct endpoint endpoint;

    buf_add_str(&url, "https_proxy=");
    buf_add(&url, input);
    buf_format(&exceptions, "no_proxy=%s", buf_str(&url) + strnlen(buf_str(&url), url.len - 1) + 1);
    char **own = environ, *variables[] = {(char *)url.data, (char *)exceptions.data, NULL};

    environ = variables;
    AUTO_FREE char *problem = upstreams_read(&upstreams);
    struct span field = buf_span(&upstreams.for_tunnels.credentials);

    environ = own;
    REQUIRE(!field.len || is_inert(span_at(field.data, field.len - strlen("\r\n")), ""));
    FOR_EACH_IN_ARRAY(host, hosts) {
        REQUIRE(endpoint_parse(span_str(*host), HTTPS_PORT, &endpoint));
        REQUIRE(problem || upstream_for(&upstreams, &endpoint, true) != &upstreams.for_requests);
    }
    upstreams_free(&upstreams);
    return !problem;
}

static bool fuzz_git_differences(struct span input)
{
    struct span rest = input;

    for (struct git_difference entry; git_next_difference(&rest, &entry);) {
        size_t len = strlen(entry.after.id.hex);

        REQUIRE(lies_in(entry.path, input) && !span_has(entry.path, '\0'));
        REQUIRE(entry.after.mode ? len == SHA1_HEX || len == SHA256_HEX : !len);
    }
    return !rest.len;
}

static bool fuzz_git_config(struct span input)
{
    bool is_harmless = true;

    for (struct git_entry entry; git_config_next(&input, &entry);) {
        REQUIRE(!span_has(entry.key, '\n') && !span_has(entry.value, '\0'));
        REQUIRE(!git_value_is_harmless(entry.value) || !span_has(entry.value, '/'));
        is_harmless &=
            git_entry_class(entry) != GIT_KEY_UNKNOWN || git_value_is_harmless(entry.value);
    }
    return is_harmless;
}

/* Of process 0, so that no name leads to a link in /proc. */
static bool fuzz_maps(struct span input)
{
    AUTO_MAPS struct maps maps = {.end = UINT64_MAX,
                                  .file = fmemopen((void *)input.data, input.len, "r")};
    size_t count = 0;

    REQUIRE(maps.file);
    for (struct mapping mapping; maps_next(&maps, &mapping); count++)
        REQUIRE(mapping.path[0] == '/' && span_contains(input, span_str(mapping.path)));
    return count && !maps.error;
}

static bool fuzz_interpreter(struct span input)
{
    AUTO_CLOSE int fd = memfd_create("program", 0);
    char name[PATH_MAX];

    REQUIRE(fd >= 0 && write_all(fd, input) == 0);
    if (interpreter_of(fd, name) == NO_INTERPRETER)
        return false;
    REQUIRE(span_contains(input, span_str(name)));
    return true;
}

static bool fuzz_operand(struct span input)
{
    AUTO_FREE char *words = xmemdup(input.data, input.len);
    struct span argv = span_at(words, input.len + 1);
    const char *name = script_operand(words, argv).name;

    REQUIRE(!name || (name > words && lies_in(span_str(name), argv) && !name[-1]));
    return name;
}

static bool fuzz_secrets(struct span input)
{
    static const char *const values[] = {"hunter2/ab+c", "ababab"};
    AUTO_BUF struct buf room = {0};
    struct secrets secrets = {0};
    struct span value;

    FOR_EACH_IN_ARRAY(secret, values)
        secrets_add(&secrets, secret == values ? "A" : "B", *secret);
    struct span masked = secrets_mask(&secrets, input, &room);

    FOR_EACH_IN_ARRAY(secret, values)
        REQUIRE(!span_contains(masked, span_str(*secret)));
    secrets_free(&secrets);
    if (!find_credential(input, &value))
        return false;
    REQUIRE(lies_in(value, input));
    return true;
}

static bool fuzz_ledger_entry(struct span input)
{
    struct ledger_entry entry, again;
    AUTO_BUF struct buf line = {0}, second = {0};

    if (!entry_take(&input, &entry))
        return false;
    entry_add(&line, &entry);
    input = buf_span(&line);
    REQUIRE(is_inert(input, "") && entry_take(&input, &again) && !input.len);
    entry_add(&second, &again);
    REQUIRE(span_equal(buf_span(&line), buf_span(&second)));
    return true;
}

/* An argument has no NUL but the one that ends it. */
static bool fuzz_script(struct span input)
{
    AUTO_FREE char *script = xmemdup(input.data, input.len);
    AUTO_BUF struct buf command = {0};
    bool is_command = shell_unwrap(span_str(script), &command) == SCRIPT_COMMAND;

    REQUIRE(command.len <= strlen(script) && (is_command || !command.len));
    return is_command;
}

/* A list is checked once, with no key, so a key must not uncover a flaw in it. */
static bool fuzz_krl(struct span input)
{
    struct span key;

    if (!span_take_until(&input, 0xff, &key))
        return false;
    bool is_understood = krl_look_up(input, SPAN_LITERAL("")) != KRL_NOT_UNDERSTOOD;

    REQUIRE(is_understood == (krl_look_up(input, key) != KRL_NOT_UNDERSTOOD));
    return is_understood;
}

static const struct {
    uint8_t letter;
    bool (*fuzz)(struct span input);
} parsers[] = {
    {'e', fuzz_escaping},        {'h', fuzz_host},       {'u', fuzz_upstream},
    {'d', fuzz_git_differences}, {'c', fuzz_git_config}, {'m', fuzz_maps},
    {'i', fuzz_interpreter},     {'o', fuzz_operand},    {'s', fuzz_secrets},
    {'l', fuzz_ledger_entry},    {'w', fuzz_script},     {'k', fuzz_krl},
};

bool fuzz(struct span input)
{
    FOR_EACH_IN_ARRAY(parser, parsers)
        if (span_skip(&input, SPAN_OF(parser->letter)))
            return parser->fuzz(input);
    return false;
}
