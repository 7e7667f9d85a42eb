#include "launcher/protect/protect.h"

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/links.h"
#include "common/path.h"
#include "launcher/policy/decide.h"
#include "launcher/protect/flagged.h"
#include "launcher/protect/repositories.h"

struct wish {
    struct rules *rules;
    const struct setting *setting;
};

static void add_guard(const struct wish *wish, const char *path)
{
    const struct setting *setting = wish->setting;

    if (!rules_add_guard(wish->rules,
                         (struct guard){path, setting->origin, .title = setting->title}))
        die("a policy can protect %d paths; protect a parent directory instead", MAX_GUARDS);
}

static void guard_if_writable(void *context, const char *path)
{
    const struct wish *wish = context;

    if (is_writable(wish->rules, path))
        add_guard(wish, path);
}

/* The links on the way are guarded too, or the name could be made to mean something else. */
static void protect_path(struct wish wish)
{
    AUTO_FREE char *end = follow_links(wish.setting->value, guard_if_writable, &wish);

    if (!end)
        die("%s: the path is too long, or has too many links", wish.setting->title);
    if (is_default(wish.setting->origin))
        guard_if_writable(&wish, end);
    else
        add_guard(&wish, end);
}

static void survey_guard(struct survey *survey, const char *path)
{
    if (is_writable(survey->rules, path)) {
        survey_add_tree(survey, path);
        return;
    }
    FOR_EACH(rule, &survey->rules->list)
        if (is_surveyed(rule) && path_within(span_str(rule->path), path))
            survey_add_tree(survey, rule->path);
}

/* Repositories come first, so that their configuration is compared by key in any case. */
static void take(struct survey *survey)
{
    survey_repositories(survey);
    FOR_EACH(guard, &survey->rules->guards)
        if (!guard->of_git)
            survey_guard(survey, guard->path);
}

void protect_begin(struct survey *before, struct rules *rules, const struct policy *policy,
                   const char *workspace)
{
    *before = (struct survey){rules, workspace, .adds_guards = policy_has(policy, PART_GIT)};
    FOR_EACH(setting, &policy->list)
        if (setting->key == KEY_PROTECT)
            protect_path((struct wish){rules, setting});
    take(before);
    if (!survey_is_complete(before))
        die("the writable places hold more than %d directories and protected files, too many to "
            "look for git hooks in; grant narrower paths",
            MAX_SURVEY_STEPS);
}

void protect_end(const struct survey *before, change_fn *on_change, void *context)
{
    struct survey after = {before->rules, before->workspace, .adds_guards = false};

    take(&after);
    if (!survey_is_complete(&after))
        on_change(context, &(struct protected_change){ENCLOG__PROTECTED__HOW__HIDDEN,
                                                      .path = before->workspace});
    compare_surveys(before, &after, on_change, context);
    compare_flagged(before, &after, on_change, context);
    survey_free(&after);
}
