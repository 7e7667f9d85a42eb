#include "launcher/agent/servers.h"

#include <ctype.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/path.h"
#include "launcher/policy/decide.h"
#include "launcher/policy/environment.h"

#define MAX_LACKS_SHOWN 20

struct check {
    const struct setup *setup;
    const strings *environment;
    const struct server *server;
    strings lines;
};

/* These fetch the server from a registry, and run it from their cache. */
static const struct {
    const char *program, *profile;
} runners[] = {{"npx", "node"}, {"pnpm", "node"}, {"uvx", "python"}, {"pipx", "python"}};

static const char *url_of(json_t *definition)
{
    return text_of(json_object_get(definition, "url") ?: json_object_get(definition, "httpUrl"));
}

bool is_server(json_t *value)
{
    return json_object_get(value, "command") || url_of(value);
}

struct server *server_add(server_list *servers, const char *name, json_t *definition)
{
    FOR_EACH(known, servers)
        if (!definition && !(*known)->definition && strcmp((*known)->name, name) == 0)
            return *known;
    struct server *server = xcalloc(1, sizeof(*server));

    *server = (struct server){xstrdup(name), .definition = json_deep_copy(definition)};
    VEC_PUSH(servers, server);
    return server;
}

PRINTF_LIKE(2) static void lacks(struct check *check, const char *format, ...)
{
    AUTO_BUF struct buf line = {0};
    va_list args;

    buf_format(&line, "%s%.200s: ", check->server->definition ? "MCP server " : "",
               check->server->name);
    va_start(args, format);
    buf_vformat(&line, format, args);
    va_end(args);
    for (size_t i = 0; i < check->lines.len && i < MAX_LACKS_SHOWN; i++)
        if (span_is(buf_span(&line), check->lines.at[i]))
            return;
    VEC_PUSH(&check->lines, xstrdup(buf_str(&line)));
}

static bool lacks_runner(struct check *check, const char *command)
{
    FOR_EACH_IN_ARRAY(runner, runners) {
        if (strcmp(path_name(command), runner->program) != 0 ||
            policy_find(&check->setup->policy, KEY_PROFILES, span_str(runner->profile)))
            continue;
        lacks(check, "%s cannot fetch and run it; add --profile %s", runner->program,
              runner->profile);
        return true;
    }
    return false;
}

static bool starts_as_script(const struct rules *rules, const char *path)
{
    FOR_EACH(place, &rules->script_places)
        if (path_within(span_str(path), place->path))
            return true;
    return false;
}

static void check_program(struct check *check, const char *command)
{
    const struct rules *rules = &check->setup->rules;
    AUTO_FREE char *found = find_program(check->environment, command);
    AUTO_FREE char *program = found ? realpath(found, NULL) : NULL;
    AUTO_FREE char *directory = program ? path_parent(program) : NULL;
    bool is_bare = !strchr(command, '/');

    if (strchr(command, '$') || lacks_runner(check, command))
        return;
    if (!program)
        lacks(check, "its program %s was not found; install it", command);
    else if (is_writable(rules, program) && !rules->build && !starts_as_script(rules, program))
        lacks(check, "its program %s is in a writable place; add --build", command);
    else if (is_bare && !environment_finds(check->environment, command))
        lacks(check, "its program is not pinned; add --tool %s", command);
    else if (!is_writable(rules, program) && !is_pinned(rules, span_str(program)))
        lacks(check, "its program is not pinned; add --pin %s", directory);
}

static void check_argument(struct check *check, const char *argument)
{
    AUTO_FREE char *path = argument && argument[0] == '/' ? realpath(argument, NULL) : NULL;

    if (path &&
        refusal(&check->setup->rules, FS_READ_FILE, span_str(path)) == REASON_NO_READ_RULE &&
        !path_within(span_str(check->setup->places.home), path))
        lacks(check, "it cannot read what its arguments name; add --read %s", path);
}

static void check_command(struct check *check)
{
    json_t *command = json_object_get(check->server->definition, "command"), *word;
    json_t *words = json_object_get(check->server->definition, "args") ?: command;
    const char *program = text_of(json_is_array(command) ? json_array_get(command, 0) : command);
    size_t i;

    if (program)
        check_program(check, program);
    json_array_foreach(words, i, word)
        if (i || words != command)
            check_argument(check, text_of(word));
}

static void check_host(struct check *check, const char *url)
{
    const char *start = url ? strstr(url, "://") : NULL;
    struct endpoint endpoint;

    if (!start)
        return;
    start += strlen("://");
    size_t len = strcspn(start, "/?#");
    const char *at = memrchr(start, '@', len);
    struct span host = at ? span_at(at + 1, len - (size_t)(at + 1 - start)) : span_at(start, len);
    bool is_plain = strncmp(url, "http:", strlen("http:")) == 0 || strncmp(url, "ws:", 3) == 0;

    if (endpoint_parse(host, is_plain ? HTTP_PORT : HTTPS_PORT, &endpoint) &&
        !host_rule_for(&check->setup->rules.hosts, &endpoint))
        lacks(check, "its host is not listed; add --net %s", endpoint_text(&endpoint).text);
}

static void check_variable(struct check *check, const char *name)
{
    /* The agent sets those that say where a plugin is. */
    if (name && *name && !environment_get(check->environment, name) && !strstr(name, "_PLUGIN_") &&
        !str_ends(name, "_PROJECT_DIR"))
        lacks(check, "it uses the variable %s; add --secret %s", name, name);
}

/* $NAME, ${NAME} and {env:NAME}, but not one with a default. Lower case is the agent's own. */
static void check_references(struct check *check, const char *text)
{
    for (struct span rest = span_str(text), byte; rest.len;) {
        if (!span_skip(&rest, SPAN_LITERAL("${")) && !span_skip(&rest, SPAN_LITERAL("$")) &&
            !span_skip(&rest, SPAN_LITERAL("{env:")) && span_take(&rest, 1, &byte))
            continue;
        const char *start = (const char *)rest.data;
        size_t len = strspn(start, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
        AUTO_FREE char *name = xmemdup(start, len);

        /* After a bare "$" may be the rest of a password, which must not be shown. */
        if (start[len] == '}' || (start == text + 1 && !start[len]))
            check_variable(check, name);
    }
}

static void check_variables(struct check *check, const char *key, json_t *value)
{
    bool is_name = strcmp(key, "env_vars") == 0 || strcmp(key, "env_http_headers") == 0 ||
                   strcmp(key, "bearer_token_env_var") == 0;
    const char *name;
    json_t *member;
    size_t i;

    if (is_name)
        check_variable(check, text_of(value));
    else if (text_of(value))
        check_references(check, text_of(value));
    json_object_foreach(value, name, member)
        check_variables(check, is_name ? key : name, member);
    json_array_foreach(value, i, member)
        check_variables(check, key, member);
}

static void check_server(struct check *check)
{
    json_t *definition = check->server->definition;

    if (json_is_false(json_object_get(definition, "enabled")) ||
        json_is_true(json_object_get(definition, "disabled")))
        return;
    check_command(check);
    check_host(check, url_of(definition));
    check_variables(check, "", definition);
    FOR_EACH(name, &check->server->left_out)
        if (!environment_get(check->environment, *name))
            lacks(check, "a credential was left out; export its value as %s, and add --secret %s",
                  *name, *name);
    FOR_EACH(key, &check->server->lost)
        lacks(check,
              "a credential in '%s' was left out; have the agent take it from a variable, "
              "and pass that with --secret",
              *key);
}

void servers_say_lacks(server_list *servers, const struct setup *setup, const strings *environment)
{
    struct check check = {setup, .environment = environment};

    FOR_EACH(server, servers) {
        check.server = *server;
        check_server(&check);
        json_decref((*server)->definition);
        strings_free(&(*server)->left_out);
        strings_free(&(*server)->lost);
        free((*server)->name);
        free(*server);
    }
    servers->len = 0;
    for (size_t i = 0; i < check.lines.len && i < MAX_LACKS_SHOWN; i++)
        note("%s", check.lines.at[i]);
    if (check.lines.len > MAX_LACKS_SHOWN)
        note("MCP servers lack %zu more; supply these to see the rest",
             check.lines.len - MAX_LACKS_SHOWN);
    strings_free(&check.lines);
}
