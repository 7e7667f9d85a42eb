#include "launcher/init/policy_lines.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/git.h"
#include "common/path.h"
#include "launcher/git/command.h"
#include "launcher/policy/approval.h"
#include "launcher/policy/load.h"
#include "launcher/policy/parse.h"
#include "launcher/policy/path_pattern.h"
#include "launcher/policy/secret_files.h"
#include "launcher/policy/spell.h"
#include "launcher/policy/tree_walk.h"
#include "launcher/profiles/profiles.h"

#define MAX_SECRETS_PROPOSED ((size_t)50)
#define MAX_ENTRIES_SEARCHED 1000000

static const char *const agents[] = {"opencode", "gemini", "codex", "claude"};

struct draft {
    struct init_plan *plan;
    struct sources sources;
    struct file_edit *file;
    struct policy old;
    fitting_profiles toolchains;
    strings secrets; /* that no pattern hides yet */
};

static bool is_hidden_already(const struct draft *draft, const char *path)
{
    const char *top = draft->sources.workspace;
    bool is_hidden = false;

    FOR_EACH(setting, &draft->old.list) {
        if (setting->key != KEY_HIDE)
            continue;
        AUTO_FREE char *text =
            path_pattern_locate(setting->value, top, top, draft->sources.places->home);
        struct path_pattern pattern = path_pattern_parse(text);

        is_hidden |= path_pattern_match(&pattern, span_str(path)) == MATCH_WHOLE;
        path_pattern_free(&pattern);
    }
    return is_hidden;
}

static bool is_committed(const char *top, const char *path)
{
    AUTO_FREE char *name = xformat("HEAD:%s", path + strlen(top) + 1);
    AUTO_BUF struct buf nothing = {0};

    return !git_capture(WORDS("-C", top, "cat-file", "-e", name), SPAN_LITERAL(""), &nothing);
}

static enum visit collect_secret(void *context, const struct tree_entry *entry)
{
    struct draft *draft = context;

    if (S_ISDIR(entry->type))
        return holds_no_secrets(path_name(entry->path)) ? VISIT_NEXT : VISIT_BELOW;
    if (!has_secret_name(entry->path) || is_hidden_already(draft, entry->path))
        return VISIT_NEXT;
    AUTO_CLOSE int fd = open(entry->path, O_PATH | O_CLOEXEC);

    /* A run could read a committed file from the repository. */
    if (holds_secret(entry->path, fd) && !is_committed(draft->sources.workspace, entry->path))
        VEC_PUSH(&draft->secrets, xstrdup(entry->path));
    return draft->secrets.len > MAX_SECRETS_PROPOSED ? VISIT_NO_MORE : VISIT_NEXT;
}

static void find_secrets(struct draft *draft)
{
    struct tree_walk walk = {collect_secret, draft, .entries_left = MAX_ENTRIES_SEARCHED};

    walk_tree(&walk, draft->sources.workspace);
    if (draft->secrets.len > MAX_SECRETS_PROPOSED)
        free(draft->secrets.at[--draft->secrets.len]);
    if (walk.was_stopped || walk.ran_out)
        VEC_PUSH(&draft->plan->steps,
                 xformat("The search for secrets stopped at %zu files or %d entries; add patterns "
                         "for the rest to 'hide' in " WORKSPACE_POLICY ", such as \"*.pem\".",
                         MAX_SECRETS_PROPOSED, MAX_ENTRIES_SEARCHED));
    strings_sort(&draft->secrets);
}

static void hide_secret(struct draft *draft, const char *path, bool may_edit)
{
    const char *name = path + strlen(draft->sources.workspace);
    AUTO_BUF struct buf pattern = {0}, item = {0};

    buf_add_byte(&pattern, '.');
    path_pattern_quote(&pattern, name);
    AUTO_FREE char *problem = path_pattern_problem(buf_str(&pattern));

    if (spell_value(&item, buf_str(&pattern)) && !problem && may_edit)
        file_edit_add_item(draft->plan, draft->file, keys[KEY_HIDE].name, buf_str(&item));
    else
        VEC_PUSH(&draft->plan->steps,
                 xformat("%s looks like a secret, and runs can read it; add it to 'hide' in "
                         "%s/" USER_POLICY ".",
                         path, draft->sources.places->config));
}

static void add_name(struct draft *draft, enum key key, const char *name)
{
    if (!policy_find(&draft->old, key, span_str(name)))
        file_edit_add_item(draft->plan, draft->file, keys[key].name, name);
}

static void find_toolchains(struct draft *draft, const char *test_command)
{
    list_fitting_profiles(draft->sources.workspace, &draft->toolchains);
    if (!draft->toolchains.len && test_command && strncmp(test_command, "make ", 5) == 0)
        VEC_PUSH(&draft->toolchains, (struct fitting_profile){"c", SPAN_LITERAL("Makefile")});
    FOR_EACH(toolchain, &draft->toolchains)
        VEC_PUSH(&draft->plan->findings,
                 xformat("Toolchain     %s, for %.*s", toolchain->name, (int)toolchain->mark.len,
                         (const char *)toolchain->mark.data));
}

static void add_names(struct draft *draft)
{
    if (!draft->file->exists)
        buf_add_str(
            &draft->file->after,
            "# What runs may do here; see enclos-policy(5). After a change: enclos trust\n");
    FOR_EACH_IN_ARRAY(agent, agents)
        add_name(draft, KEY_AGENTS, *agent);
    FOR_EACH(toolchain, &draft->toolchains)
        add_name(draft, KEY_PROFILES, toolchain->name);
}

static bool is_own_proposal(const struct draft *draft, const struct setting *setting)
{
    bool is_own = setting->key == KEY_HIDE;

    FOR_EACH_IN_ARRAY(agent, agents)
        is_own |= setting->key == KEY_AGENTS && strcmp(setting->value, *agent) == 0;
    FOR_EACH(toolchain, &draft->toolchains)
        is_own |= setting->key == KEY_PROFILES && strcmp(setting->value, toolchain->name) == 0;
    return is_own;
}

/* A clone or a run may have written what is there, or have taken a restriction out. */
static bool may_approve(const struct draft *draft)
{
    enum approval_state state = policy_approval(draft->sources, buf_span(&draft->file->before));

    if (state != APPROVAL_NONE)
        return state == APPROVAL_CURRENT;
    FOR_EACH(setting, &draft->old.list)
        if (!is_own_proposal(draft, setting))
            return false;
    return true;
}

struct policy_edit propose_policy(struct init_plan *plan, struct sources sources,
                                  const char *test_command)
{
    struct draft draft = {plan, sources, .file = file_edit_open(plan, WORKSPACE_POLICY)};
    AUTO_FREE char *path = path_join(sources.workspace, WORKSPACE_POLICY);
    AUTO_BUF struct buf text = {0};

    read_policy_if_there(path, &text); /* for its refusal of a misnamed file */
    die_of(policy_parse(&draft.old, WORKSPACE_POLICY, buf_span(&draft.file->before)));
    find_toolchains(&draft, test_command);
    find_secrets(&draft);
    struct policy_edit edit = {draft.file, policy_switch(&draft.old, KEY_AGENTS),
                               may_approve(&draft)};

    if (!edit.was_set_up)
        add_names(&draft);
    for (size_t i = draft.secrets.len; i--;)
        hide_secret(&draft, draft.secrets.at[i], !edit.was_set_up);
    if (!edit.is_approved)
        VEC_PUSH(&plan->steps, xstrdup("Read " WORKSPACE_POLICY ", which has changes that you have "
                                       "not approved, then run 'enclos trust'."));
    strings_free(&draft.secrets);
    free(draft.toolchains.at);
    policy_free(&draft.old);
    return edit;
}
