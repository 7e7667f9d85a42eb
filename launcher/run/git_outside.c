#include "launcher/run/git_outside.h"

#include "audit/summary/concern.h"
#include "common/cleanup.h"
#include "common/diag.h"
#include "common/file.h"
#include "common/git.h"
#include "common/path.h"
#include "launcher/git/layout.h"
#include "launcher/policy/decide.h"

#define MAX_ALTERNATES_SIZE (64 * KIB)
#define MAX_ALTERNATES_DEPTH 5 /* git's limit */
#define MAX_OPTIONS 10

struct lacks {
    const struct rules *rules;
    struct table seen;
    struct buf options;
    const char *cause; /* of the first */
    bool is_suspect;   /* something that is named is no part of a repository, or a credential */
};

static bool has_entry(const char *directory, const char *name)
{
    AUTO_FREE char *path = path_join(directory, name);

    return access(path, F_OK) == 0;
}

static bool can_read(const struct rules *rules, const char *canonical)
{
    return rights_at(rules, span_str(canonical)) & FS_READ_FILE;
}

static bool may_be_proposed(const struct rules *rules, const char *canonical)
{
    return !is_credential(canonical) && !belongs_to_enclos(rules->places, span_str(canonical)) &&
           !path_within(span_str(rules->places->home), canonical);
}

static void add_path(struct buf *out, const char *path)
{
    add_command_line(out, span_at(path, strlen(path) + 1));
}

/* Returns whether the path is new, and there is room for it. */
static bool require_path(struct lacks *lacks, const char *option, const char *path, bool is_genuine,
                         const char *cause)
{
    if (table_get(&lacks->seen, span_str(path)) || lacks->seen.len == MAX_OPTIONS)
        return false;
    table_set(&lacks->seen, span_str(path), 0);
    if (can_read(lacks->rules, path))
        return true;
    lacks->cause = lacks->cause ?: cause;
    lacks->is_suspect |= !is_genuine || !may_be_proposed(lacks->rules, path);
    buf_format(&lacks->options, " %s ", option);
    add_path(&lacks->options, path);
    return true;
}

static void require_alternates(struct lacks *lacks, const char *objects, int depth)
{
    AUTO_FREE char *file = path_join(objects, "info/alternates");
    AUTO_BUF struct buf text = {0};

    if (depth > MAX_ALTERNATES_DEPTH || read_regular_file(file, MAX_ALTERNATES_SIZE, &text))
        return;
    for (struct span rest = buf_span(&text), line; span_take_until(&rest, '\n', &line);) {
        AUTO_FREE char *name = xmemdup(line.data, line.len), *path = path_from(objects, name);
        AUTO_FREE char *store = *name && *name != '#' ? realpath(path, NULL) : NULL;

        if (store && require_path(lacks, "--read", store, has_entry(store, "pack"),
                                  "this repository borrows objects from another"))
            require_alternates(lacks, store, depth + 1);
    }
}

static void require_repository(struct lacks *lacks, const char *workspace)
{
    AUTO_FREE char *common = git_common_directory(workspace);
    AUTO_FREE char *objects = common ? path_join(common, "objects") : NULL;

    /* Without the part "workspace", the policy keeps the run out on purpose. */
    if (!common || !can_read(lacks->rules, workspace))
        return;
    require_path(lacks, "--write", common, has_entry(common, "HEAD") && has_entry(objects, "."),
                 "the workspace's .git names a repository that does not point back");
    require_alternates(lacks, objects, 0);
}

/* git passes over an include that is missing, so the run works without these. */
static void warn_of_home_include(const struct rules *rules, const strings *includes)
{
    FOR_EACH(include, includes) {
        AUTO_FREE char *path = realpath(*include, NULL);
        AUTO_BUF struct buf option = {0};

        if (!path)
            continue;
        if (!can_read(rules, path) && may_be_proposed(rules, path)) {
            buf_add_str(&option, ", and add --read ");
            add_path(&option, path);
        }
        note("warning: git in the run lacks the settings in %s, since ~ is the private home there; "
             "include the file by its full path%s",
             path, buf_str(&option));
        return;
    }
}

bool warn_of_git_outside(const struct setup *setup, const struct git_settings *settings)
{
    struct lacks lacks = {.rules = &setup->rules};

    require_repository(&lacks, setup->workspace);
    FOR_EACH(include, &settings->includes) {
        AUTO_FREE char *path = realpath(*include, NULL);
        struct stat st;

        if (path && !can_read(&setup->rules, path) && can_read(&setup->rules, setup->workspace))
            require_path(&lacks, "--read", path, stat(path, &st) == 0 && S_ISREG(st.st_mode),
                         "this repository's settings include a file outside the workspace");
    }
    if (lacks.is_suspect)
        note("warning: %s, so git will fail and the run will cover no file; what it names may be a "
             "credential or no part of a repository, so look at .git before you grant anything",
             lacks.cause);
    else if (lacks.cause)
        note("warning: %s, so git will fail and the run will cover no file; if you set it up so, "
             "add%s",
             lacks.cause, buf_str(&lacks.options));
    else
        warn_of_home_include(&setup->rules, &settings->home_includes);
    table_free(&lacks.seen);
    buf_free(&lacks.options);
    return lacks.cause;
}

bool git_config_is_frozen(const struct setup *setup)
{
    AUTO_FREE char *common = git_common_directory(setup->workspace);
    AUTO_FREE char *config = common ? path_join(common, "config") : NULL;

    FOR_EACH(setting, &setup->policy.list) {
        AUTO_FREE char *path = setting->key == KEY_PROTECT ? realpath(setting->value, NULL) : NULL;

        if (path && config && strcmp(path, config) == 0)
            return true;
    }
    return !git_is_installed();
}
