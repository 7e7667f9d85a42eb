#include "launcher/policy/environment.h"

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/path.h"
#include "launcher/policy/decide.h"

#define STANDARD_PATH "/usr/local/bin:/usr/bin:/bin"

static const char *const harmless[] = {
    "COLORTERM",      "COLUMNS",     "LANG",
    "LANGUAGE",       "LC_ADDRESS",  "LC_ALL",
    "LC_COLLATE",     "LC_CTYPE",    "LC_IDENTIFICATION",
    "LC_MEASUREMENT", "LC_MESSAGES", "LC_MONETARY",
    "LC_NAME",        "LC_NUMERIC",  "LC_PAPER",
    "LC_TELEPHONE",   "LC_TIME",     "LINES",
    "LOGNAME",        "NO_COLOR",    "SHELL",
    "TERM",           "TZ",          "USER",
};

static char **find_variable(const strings *environment, const char *name)
{
    size_t len = strlen(name);

    FOR_EACH(entry, environment)
        if (strncmp(*entry, name, len) == 0 && (*entry)[len] == '=')
            return entry;
    return NULL;
}

void environment_set(strings *environment, const char *name, const char *value)
{
    char **known = find_variable(environment, name), *entry = xformat("%s=%s", name, value);

    if (known) {
        free(*known);
        *known = entry;
    } else {
        VEC_PUSH(environment, entry);
    }
}

static void add_entry(struct buf *list, struct span directory)
{
    struct span rest = buf_span(list);

    for (struct span known; span_take_until(&rest, ':', &known);)
        if (span_equal(known, directory))
            return;
    buf_add_str(list, list->len ? ":" : "");
    buf_add(list, directory);
}

static bool can_run(const struct rules *rules, const char *path)
{
    AUTO_FREE char *canonical = path[0] == '/' ? realpath(path, NULL) : NULL;

    return canonical && (rights_at(rules, span_str(canonical)) & FS_EXECUTE);
}

/*
 * For a tool that is a link in an unpinned PATH entry: adds its target's directory if the name is
 * found there. Otherwise keeps the entry, if a later one has another program of that name.
 */
static void add_way_to(struct buf *out, const struct tool *tool, struct span later_entries)
{
    AUTO_FREE char *directory = path_parent(tool->program);
    AUTO_FREE char *beside = search_path(span_str(directory), tool->name);
    AUTO_FREE char *rival = search_path(later_entries, tool->name);

    if (beside || rival)
        add_entry(out, span_str(beside ? directory : tool->entry));
}

/* As Node's directory has an npm, though the manager has chosen another. */
static bool shadows_another(const struct tool *tool, const tool_list *tools)
{
    FOR_EACH(other, tools) {
        AUTO_FREE char *rival = search_path(span_str(tool->chosen), other->name);

        if (rival && other->chosen && strcmp(other->chosen, tool->chosen) != 0)
            return true;
    }
    return false;
}

/* The directories that take the place of an entry with shims. */
static void add_chosen(struct buf *out, const char *entry, const tool_list *tools)
{
    for (int shadows = 0; shadows <= 1; shadows++)
        FOR_EACH(tool, tools)
            if (tool->chosen && strcmp(entry, tool->entry) == 0 &&
                shadows_another(tool, tools) == shadows)
                add_entry(out, span_str(tool->chosen));
}

/* An entry that is not pinned would shadow a usable program with one that cannot run. */
static void add_pinned_entries(struct buf *out, const struct rules *rules, const tool_list *tools)
{
    struct span list = span_str(getenv("PATH") ?: "");

    for (struct span entry; span_take_until(&list, ':', &entry);) {
        AUTO_FREE char *name = xmemdup(entry.data, entry.len);

        add_chosen(out, name, tools);
        if (can_run(rules, name)) {
            add_entry(out, entry);
            continue;
        }
        FOR_EACH(tool, tools)
            if (!tool->chosen && strcmp(name, tool->entry) == 0)
                add_way_to(out, tool, list);
    }
}

static void add_path(strings *environment, const struct rules *rules, const tool_list *tools)
{
    AUTO_BUF struct buf path = {0};

    add_pinned_entries(&path, rules, tools);
    if (!path.len)
        buf_add_str(&path, STANDARD_PATH);
    FOR_EACH(tool, tools) {
        AUTO_FREE char *found = search_path(buf_span(&path), tool->name);

        if (!found)
            add_entry(&path, span_str(tool->chosen ?: tool->entry));
    }
    environment_set(environment, "PATH", buf_str(&path));
}

void environment_add_defaults(strings *environment, const struct policy *policy,
                              const struct rules *rules, const tool_list *tools)
{
    FOR_EACH_IN_ARRAY(name, harmless) {
        const char *value = getenv(*name);

        if (value && policy_has(policy, PART_VARIABLES))
            environment_set(environment, *name, value);
    }
    /* c-ares gets the machine's resolv.conf, not the run's: ask over TCP, with no search list. */
    if (policy_has(policy, PART_VARIABLES)) {
        environment_set(environment, "RES_OPTIONS", "use-vc");
        environment_set(environment, "LOCALDOMAIN", ".");
    }
    add_path(environment, rules, tools);
}

/* Clients disagree about the case, and curl reads only http_proxy in lower case. */
void environment_add_proxy(strings *environment, uint16_t port)
{
    static const char *const names[] = {"http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"};
    static const char own_servers[] = "localhost,127.0.0.1,::1,0.0.0.0,127.0.0.0/8";
    AUTO_FREE char *url = xformat("http://127.0.0.1:%u", port);

    FOR_EACH_IN_ARRAY(name, names)
        environment_set(environment, *name, url);
    environment_set(environment, "no_proxy", own_servers);
    environment_set(environment, "NO_PROXY", own_servers);
}

const char *environment_get(const strings *environment, const char *name)
{
    char **entry = find_variable(environment, name);

    return entry ? *entry + strlen(name) + 1 : NULL;
}

void environment_add_git_setting(strings *environment, const char *key, const char *value)
{
    static const char variable[] = "GIT_CONFIG_PARAMETERS";
    AUTO_BUF struct buf all = {0};

    buf_add_str(&all, environment_get(environment, variable) ?: "");
    buf_format(&all, "%s'%s=", all.len ? " " : "", key);
    for (; *value; value++)
        buf_format(&all, *value == '\'' ? "'\\%c'" : "%c", *value);
    buf_add_byte(&all, '\'');
    environment_set(environment, variable, buf_str(&all));
}

bool environment_finds(const strings *environment, const char *name)
{
    AUTO_FREE char *found = search_path(span_str(environment_get(environment, "PATH") ?: ""), name);

    return found;
}

void environment_extend_path(strings *environment, const char *directory)
{
    AUTO_FREE char *path = xformat("%s:%s", environment_get(environment, "PATH") ?: "", directory);

    environment_set(environment, "PATH", path);
}

static void fill_in(struct buf *out, const char *template, const struct run_facts *facts)
{
    AUTO_FREE char *port = xformat("%u", facts->proxy_port);
    const struct {
        const char *mark, *value;
    } marks[] = {
        {"%{home}", facts->home}, {"%{tmpdir}", facts->temporary}, {"%{proxy_port}", port}};

    for (struct span rest = span_str(template), byte; rest.len;) {
        size_t before = rest.len;

        FOR_EACH_IN_ARRAY(known, marks)
            if (span_skip(&rest, span_str(known->mark)))
                buf_add_str(out, known->value ?: "");
        if (rest.len == before && span_take(&rest, 1, &byte))
            buf_add(out, byte);
    }
}

static void add_variable(strings *environment, const struct setting *setting,
                         const struct run_facts *facts)
{
    size_t len = strcspn(setting->value, "=");
    AUTO_FREE char *name = xmemdup(setting->value, len);
    AUTO_BUF struct buf given = {0};

    if (setting->value[len])
        fill_in(&given, setting->value + len + 1, facts);
    const char *value = setting->value[len] ? buf_str(&given) : getenv(name);

    if (value)
        environment_set(environment, name, value);
    else if (!environment_get(environment, name) && !setting->optional)
        note("warning: %s: it is not set, so the run does not get it", setting->title);
}

void environment_add_policy_path(strings *environment, const struct policy *policy,
                                 const struct run_facts *facts)
{
    FOR_EACH(setting, &policy->list)
        if (setting->key == KEY_ENV &&
            span_is(span_at(setting->value, strcspn(setting->value, "=")), "PATH"))
            add_variable(environment, setting, facts);
}

void environment_add_policy(strings *environment, const struct policy *policy,
                            const struct run_facts *facts, struct secrets *secrets)
{
    FOR_EACH(setting, &policy->list)
        if (setting->key == KEY_ENV)
            add_variable(environment, setting, facts);
    FOR_EACH(setting, &policy->list) {
        if (setting->key != KEY_SECRETS)
            continue;
        if (!environment_get(environment, setting->value))
            add_variable(environment, setting, facts);
        const char *value = environment_get(environment, setting->value);

        if (value && *value)
            secrets_add(secrets, setting->value, value);
    }
    if (facts->home)
        environment_set(environment, PATH_COPY, environment_get(environment, "PATH") ?: "");
}

char *find_program(const strings *environment, const char *name)
{
    const char *path = environment_get(environment, "PATH") ?: "";

    if (strchr(name, '/'))
        return xstrdup(name);
    /* Falls back to the user's own PATH, so that the error is "not permitted", not "not found". */
    return search_path(span_str(path), name) ?: search_path(span_str(getenv("PATH") ?: ""), name);
}
