#include "launcher/run/git_signing.h"

#include <ctype.h>
#include <fcntl.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/dir.h"
#include "common/escape.h"
#include "common/path.h"
#include "launcher/git/layout.h"
#include "launcher/policy/decide.h"
#include "launcher/policy/environment.h"

#define MAX_SHOWN 5

static bool passes(const struct policy *policy, const char *variable)
{
    FOR_EACH(setting, &policy->list)
        if ((setting->key == KEY_ENV || setting->key == KEY_SECRETS || setting->key == KEY_STATE) &&
            span_is(span_at(setting->value, strcspn(setting->value, "=")), variable))
            return true;
    return false;
}

static bool has_ssh_key(const struct plan *plan)
{
    const char *name = plan->git.signing_key ?: "";
    AUTO_FREE char *expanded = expand_home(name, plan->home ?: "/");
    AUTO_FREE char *path = path_from(plan->setup.workspace, expanded), *file = realpath(path, NULL);
    bool is_readable = file && (rights_at(&plan->setup.rules, span_str(file)) & FS_READ_FILE);
    bool is_in_agent = !*name || strncmp(name, "key::", 5) == 0 || strncmp(name, "ssh-", 4) == 0;

    return is_in_agent ? passes(&plan->setup.policy, "SSH_AUTH_SOCK") : is_readable;
}

static bool has_gpg_key(const struct plan *plan)
{
    AUTO_FREE char *directory = path_join(plan->home ?: "/", ".gnupg/private-keys-v1.d");
    AUTO_STRINGS strings names = {0};

    return passes(&plan->setup.policy, "GNUPGHOME") ||
           (!list_directory(AT_FDCWD, directory, &names) && names.len);
}

void git_signing_begin(struct plan *plan)
{
    static const char *const settings[] = {"commit.gpgsign", "tag.gpgsign",
                                           "tag.forcesignannotated"};
    const struct git_settings *git = &plan->git;

    if (git->run_signs && !(git->signs_with_ssh ? has_ssh_key(plan) : has_gpg_key(plan)))
        FOR_EACH_IN_ARRAY(key, settings)
            environment_add_git_setting(&plan->environment, *key, "false");
    if ((git->signs_commits || git->signs_tags) && git_is_work_tree(plan->setup.workspace))
        git_tips_read(&plan->tips, plan->setup.workspace);
}

/* The run chose the name, and the user will paste it into a shell. */
static const char *name_for_shell(const char *name, const char *stand_in)
{
    for (const char *c = name; *c; c++)
        if (!isalnum((uint8_t)*c) && (uint8_t)*c < 0x80 && !(c > name && strchr("+-./@_", *c)))
            return stand_in;
    return strlen(name) < NAME_MAX ? name : stand_in;
}

/* A rebase would make a merge again, with its conflicts, and rewrite what was merged in. */
static void add_signing_command(struct buf *out, const struct unsigned_branch *branch)
{
    const char *name = name_for_shell(branch->name, "BRANCH");

    if (!branch->has_merge) {
        buf_format(out, "git rebase --force-rebase --gpg-sign --autostash %s %s",
                   branch->bases.len ? branch->bases.at[0] : "--root", name);
        return;
    }
    buf_format(out,
               "FILTER_BRANCH_SQUELCH_WARNING=1 git filter-branch -f "
               "--commit-filter 'git commit-tree -S \"$@\"' -- %s --not",
               name);
    FOR_EACH(base, &branch->bases)
        buf_format(out, " %s", *base);
}

static void report_branch(void *reported, const struct unsigned_branch *branch)
{
    AUTO_BUF struct buf command = {0};

    if (++*(size_t *)reported > MAX_SHOWN)
        return;
    note("warning: %zu new commit%s on %.200s %s unsigned, since a run does not get your key; to "
         "sign%s:",
         branch->count, plural(branch->count), branch->name, branch->count == 1 ? "is" : "are",
         branch->is_pushed ? ", and then replace what was pushed with --force-with-lease" : "");
    add_signing_command(&command, branch);
    print_line(stderr, "  %s", buf_str(&command));
}

static void report_tags(const struct plan *plan)
{
    AUTO_STRINGS strings tags = {0};

    git_find_unsigned_tags(&plan->tips, plan->setup.workspace, &tags);
    if (tags.len)
        note("warning: %zu new tag%s unsigned, since a run does not get your key; to sign%s:",
             tags.len, tags.len == 1 ? " is" : "s are", tags.len > MAX_SHOWN ? " the first" : "");
    for (size_t i = 0; i < tags.len && i < MAX_SHOWN; i++) {
        const char *name = name_for_shell(tags.at[i], "TAG");

        print_line(stderr, "  git tag --force --sign %s '%s^{}'", name, name);
    }
}

void git_signing_end(const struct plan *plan)
{
    size_t reported = 0;

    if (!plan->tips.time)
        return;
    if (plan->git.signs_commits &&
        (!plan->tips.is_known ||
         !git_find_unsigned_commits(&plan->tips, plan->setup.workspace, plan->git.committer,
                                    report_branch, &reported) ||
         reported > MAX_SHOWN))
        note("warning: commits that the run made may be unsigned, beyond any named here; look with "
             "'git log --branches --show-signature'");
    if (plan->git.signs_tags && plan->tips.is_known)
        report_tags(plan);
}
