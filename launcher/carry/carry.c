#include "launcher/carry/carry.h"

#include <fcntl.h>

#include "audit/review/compliance.h"
#include "audit/trust.h"
#include "common/cleanup.h"
#include "common/diag.h"
#include "common/dir.h"
#include "common/document.h"
#include "common/file.h"
#include "common/path.h"
#include "common/table.h"
#include "launcher/policy/trusted.h"

#define NPMRC_GIVEN ".npmrc-from-enclos"

const struct setting *named_tool(const struct policy *policy, const char *names)
{
    const struct setting *setting = NULL;

    for (struct span rest = span_str(names), name; !setting && span_take_word(&rest, &name);)
        setting = policy_find(policy, KEY_TOOLS, name);
    return setting;
}

void read_settings(const struct carrier *carrier, config_entries *entries, const char *directory,
                   const char *name, enum dialect dialect)
{
    AUTO_FREE char *path = path_from(directory, name);
    AUTO_FREE char *trusted = trusted_path(carrier->policy, carrier->sources, path);
    AUTO_BUF struct buf text = {0};

    if (trusted && config_read(trusted, &text))
        config_parse(entries, path, buf_span(&text), dialect);
}

/* A run can write this file, but only to get less. A faulty one is the verifier's to report. */
static struct requirements *read_requirements(const char *workspace)
{
    struct requirements *requirements = xcalloc(1, sizeof(*requirements));
    AUTO_FREE char *path = path_join(workspace, TRUSTED_REQUIREMENTS);
    AUTO_BUF struct buf text = {0};

    if (!read_regular_file(path, MAX_DOCUMENT_SIZE, &text))
        free(requirements_parse(requirements, path, buf_span(&text)));
    return requirements;
}

bool project_accepts(struct carrier *carrier, Enclog__Access access, const char *path)
{
    Enclog__Header header = ENCLOG__HEADER__INIT;
    Enclog__Rule rule = ENCLOG__RULE__INIT;

    if (!carrier->requirements)
        carrier->requirements = read_requirements(carrier->sources.workspace);
    header.home = str_field(carrier->sources.places->home);
    header.workspace = str_field(carrier->sources.workspace);
    rule.access = access;
    rule.path = str_field(path);
    return accepts_grant(carrier->requirements, &header, &rule);
}

void carry_variable(struct carrier *carrier, const char *name, const char *value,
                    const char *origin)
{
    AUTO_FREE char *entry = xformat("%s=%s", name, value);

    FOR_EACH(setting, &carrier->policy->list)
        if ((setting->key == KEY_ENV || setting->key == KEY_SECRETS) &&
            span_is(span_at(setting->value, strcspn(setting->value, "=")), name))
            return;
    policy_add(carrier->policy,
               (struct setting){KEY_ENV, .value = entry, .origin = origin, .title = origin});
}

void carry_warning(struct carrier *carrier, const char *format, ...)
{
    AUTO_BUF struct buf text = {0};
    va_list args;

    va_start(args, format);
    buf_vformat(&text, format, args);
    va_end(args);
    FOR_EACH(earlier, &carrier->carried->warnings)
        if (span_is(buf_span(&text), *earlier))
            return;
    VEC_PUSH(&carrier->carried->warnings, xstrdup(buf_str(&text)));
}

static void read_npm_settings(struct carrier *carrier)
{
    static const struct {
        const char *name, *variable;
    } variables[] = {
        {"registry", "NPM_CONFIG_REGISTRY"},   {"registry", "npm_config_registry"},
        {"cache", "NPM_CONFIG_CACHE"},         {"cache", "npm_config_cache"},
        {"store-dir", "npm_config_store_dir"}, {"store-dir", "pnpm_config_store_dir"},
    };
    AUTO_FREE char *config = xdg_directory("XDG_CONFIG_HOME", ".config");
    const char *file =
        getenv("NPM_CONFIG_USERCONFIG") ?: getenv("npm_config_userconfig") ?: ".npmrc";

    read_settings(carrier, &carrier->npm, config, "pnpm/rc", DIALECT_NPM);
    read_settings(carrier, &carrier->npm, carrier->sources.places->home, file, DIALECT_NPM);
    FOR_EACH_IN_ARRAY(known, variables)
        config_add_variable(&carrier->npm, known->name, known->variable);
}

void carry_find(struct toolchains *carried, struct policy *policy, struct sources sources)
{
    struct carrier carrier = {carried, policy, .sources = sources};

    *carried = (struct toolchains){0};
    if (named_tool(policy, NPM_CLIENTS))
        read_npm_settings(&carrier);
    if (policy_has(policy, PART_HOME))
        carry_caches(&carrier);
    carry_mirrors(&carrier);
    config_free(&carrier.npm);
    if (carrier.requirements)
        requirements_free(carrier.requirements);
    free(carrier.requirements);
}

/* Programs ask whether the file exists before they open it, and the monitor does not see that. */
static void create_if_missing(const char *home, const char *name)
{
    AUTO_CLOSE int top = open(home, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_FREE char *above = path_parent(name);
    AUTO_CLOSE int parent = make_below(top, above);

    mknodat(parent, path_name(name), S_IFREG | 0600, 0);
}

static void read_private(int home, const char *name, struct buf *text)
{
    AUTO_CLOSE int fd = openat(home, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

    if (fd < 0 || read_all(fd, MAX_TOOL_CONFIG_SIZE, text))
        buf_truncate(text, 0);
}

/* Appends the lines that `known` lacks. */
static void add_other_lines(struct buf *out, struct span text, struct span known)
{
    struct table lines = {0};
    struct span line;

    while (span_take_until(&known, '\n', &line))
        table_set(&lines, line, 0);
    while (span_take_until(&text, '\n', &line)) {
        if (table_get(&lines, line))
            continue;
        buf_add(out, line);
        buf_add_byte(out, '\n');
    }
    table_free(&lines);
}

/* "npm config set" writes back all that it read, and that would outlast the user's own setting. */
static void remove_earlier_presets(const struct toolchains *carried)
{
    AUTO_CLOSE int home = open(carried->home, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_BUF struct buf given = {0}, file = {0}, kept = {0}, more = {0};
    int error = 0;

    read_private(home, NPMRC_GIVEN, &given);
    if (given.len)
        read_private(home, ".npmrc", &file);
    add_other_lines(&kept, buf_span(&file), buf_span(&given));
    if (kept.len < file.len)
        error = publish_file(home, ".npmrc", buf_span(&kept), PUBLISH_REPLACE);
    FOR_EACH(preset, &carried->presets)
        if (strcmp(preset->name, ".npmrc") == 0)
            add_other_lines(&more, span_str(preset->text), buf_span(&given));
    buf_add(&given, buf_span(&more));
    if (more.len && !error)
        error = publish_file(home, NPMRC_GIVEN, buf_span(&given), PUBLISH_REPLACE);
    if (error)
        note("warning: cannot update %s/.npmrc: %s", carried->home, strerror(-error));
}

void carry_begin(struct toolchains *carried, char *home)
{
    carried->home = home;
    remove_earlier_presets(carried);
    FOR_EACH(overlay, &carried->overlays)
        overlay_prepare(overlay, home);
    FOR_EACH(preset, &carried->presets)
        create_if_missing(home, preset->name);
}
