#include "audit/summary/words.h"
#include "common/cleanup.h"
#include "common/diag.h"
#include "common/escape.h"
#include "launcher/attach/confine.h"
#include "launcher/commands/commands.h"
#include "launcher/git/layout.h"
#include "launcher/init/ci_job.h"
#include "launcher/init/hook.h"
#include "launcher/init/policy_lines.h"
#include "launcher/init/terms.h"
#include "launcher/init/test_command.h"
#include "launcher/kernel/question.h"
#include "launcher/policy/approval.h"
#include "launcher/setup.h"

struct init_options {
    struct ci_options ci;
    bool asks;
};

static struct init_options parse_flags(int argc, char **argv)
{
    struct init_options options = {.asks = true};

    for (int flag; (flag = next_flag(argc, argv, &init_syntax)) != -1;) {
        if (flag == FLAG_FORGE)
            options.ci.forge = forge_named(optarg);
        if (flag == FLAG_SOURCE)
            options.ci.source = checked_source(optarg);
        options.asks &= flag != FLAG_YES;
    }
    expect_no_operands(argc, argv);
    return options;
}

static bool user_agrees(const struct init_options *options, const char *question)
{
    AUTO_FREE char *answer = NULL;
    size_t size = 0;

    flush_stdout_or_die();
    if (!options->asks)
        return true;
    fprintf(stderr, "\n%s [Y/n] ", question);
    if (getline(&answer, &size, stdin) < 0) {
        fputc('\n', stderr);
        note("there was no answer; with --yes, 'enclos init' asks nothing");
        return false;
    }
    answer[strcspn(answer, "\r\n")] = '\0';
    return !*answer || strcasecmp(answer, "y") == 0 || strcasecmp(answer, "yes") == 0;
}

static struct policy_edit propose(struct init_plan *plan, struct sources sources, struct git *git,
                                  struct ci_options ci)
{
    const char *test_command = find_test_command(plan);
    struct policy_edit policy = propose_policy(plan, sources, test_command);

    VEC_PUSH(&plan->findings, xformat("Test command  %s", test_command ?: "none found"));
    if (propose_signer(plan, sources.places) && policy.was_set_up)
        VEC_PUSH(
            &plan->steps,
            xstrdup(
                "No run of yours counts until your key is merged, so attach none to that request. If it needs checks, someone who is trusted runs and attaches them."));
    if (!policy.was_set_up)
        propose_requirements(plan, test_command);
    if (!policy.was_set_up || ci.forge || ci.source)
        propose_ci_job(plan, git, ci);
    return policy;
}

/* Returns whether there is anything to agree to. */
static bool show(const struct init_plan *plan, const struct policy_edit *policy, bool approves)
{
    bool has_any = approves;

    FOR_EACH(finding, &plan->findings)
        print_line(stdout, "%s", *finding);
    FOR_EACH(edit, &plan->edits) {
        if (file_edit_changes(*edit))
            file_edit_show(*edit);
        has_any |= file_edit_changes(*edit);
    }
    if (approves && !file_edit_changes(policy->file))
        puts("\nApprove " WORKSPACE_POLICY ", which grants only what 'enclos init' proposes.");
    return has_any;
}

/* So one command can commit them all. A review needs them, even if git's patterns ignore them. */
static int stage_if_untracked(struct git *git, const char *path)
{
    AUTO_BUF struct buf tracked = {0};
    int result = git_ask(git, WORDS("ls-files", "--", path), &tracked);

    return result || tracked.len ? result : git_ask(git, WORDS("add", "-f", "--", path), &tracked);
}

static void write_files(const struct init_plan *plan, struct repository *repository,
                        struct buf *commit)
{
    FOR_EACH(edit, &plan->edits)
        file_edit_check(*edit);
    prepare_git_to_write(repository);
    for (size_t i = plan->edits.len; i--;) { /* The policy marks the project as set up. */
        const struct file_edit *edit = plan->edits.at[i];

        if (!file_edit_changes(edit))
            continue;
        file_edit_write(edit);
        const char *name = edit->path + strlen(plan->workspace) + 1;
        int result = stage_if_untracked(&repository->git, edit->path);

        if (result)
            note("warning: git did not add %s: %s", name, git_failure(&repository->git, result));
        buf_add(commit, span_at(name, strlen(name) + 1));
    }
}

static void show_steps(const struct init_plan *plan, const struct buf *written)
{
    AUTO_BUF struct buf line = {0};

    puts(written->len ? "\nDone. What is left:" : "\nNo file of the project needs a change.");
    if (written->len) {
        puts("- Commit, and get it into the branch that requests go to. From the project's top:");
        buf_add_str(&line, "    git commit -m 'Set up Enclos' ");
        add_command_line(&line, buf_span(written));
        flush_line(stdout, &line);
    }
    FOR_EACH(step, &plan->steps)
        print_line(stdout, "- %s", *step);
    puts("- Start an agent, as in: enclos run -- claude");
    flush_stdout_or_die();
}

int command_init(int argc, char **argv)
{
    static struct setup setup;
    static struct repository repository;
    static struct init_plan plan;
    struct init_options options = parse_flags(argc, argv);
    AUTO_BUF struct buf written = {0};

    if (is_inside_run())
        die("'enclos init' needs your key and approvals, which a run lacks; run it outside");
    struct sources sources = setup_places(&setup);

    if (!git_is_work_tree(plan.workspace = sources.workspace))
        die("%s is not a git repository; change to your project, or run 'git init'",
            plan.workspace);
    repository_open(&repository);
    forbid_git_children(&repository);
    struct policy_edit policy = propose(&plan, sources, &repository.git, options.ci);
    AUTO_FREE char *hook = propose_hook(&plan, &repository);
    struct span text = buf_span(&policy.file->after);
    bool approves = policy.is_approved && policy_approval(sources, text) != APPROVAL_CURRENT;

    if (show(&plan, &policy, approves) && !user_agrees(&options, "Go ahead?")) {
        puts("Nothing was written.");
        return 1;
    }
    write_files(&plan, &repository, &written);
    if (approves)
        policy_approve_text(sources, text);
    if (hook &&
        user_agrees(&options, "Add a pre-push hook that says when runs are not attached?")) {
        write_hook(hook);
        print_line(stdout, "Added the hook %s.", hook);
    }
    show_steps(&plan, &written);
    return 0;
}
