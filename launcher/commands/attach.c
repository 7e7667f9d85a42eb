#include <signal.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/escape.h"
#include "common/path.h"
#include "launcher/attach/choose.h"
#include "launcher/attach/commit.h"
#include "launcher/attach/complete.h"
#include "launcher/attach/confine.h"
#include "launcher/attach/coverage.h"
#include "launcher/attach/forecast.h"
#include "launcher/attach/preview.h"
#include "launcher/commands/commands.h"
#include "launcher/git/layout.h"
#include "launcher/kernel/question.h"
#include "launcher/ledger/runs.h"
#include "launcher/state/lease.h"

struct attach_options {
    const char *base;
    bool is_dry, is_check;
};

static struct attach_options parse_flags(int argc, char **argv)
{
    struct attach_options options = {0};

    for (int flag; (flag = next_flag(argc, argv, &attach_syntax)) != -1;) {
        if (flag == FLAG_BASE)
            options.base = optarg;
        options.is_dry |= flag == FLAG_DRY_RUN;
        options.is_check |= flag == FLAG_CHECK;
    }
    return options;
}

static struct base choose_for_bases(struct attachment *attachment, struct attach_options options,
                                    const strings *open_runs, struct forecast *forecast)
{
    const char *name = options.base;
    static struct range chosen, stacked; /* The additions point into them. */
    const struct range *range = &forecast->proposal.range;
    struct base base, parent;
    bool is_guess = !name && find_main_base(attachment, &base);

    if (!is_guess)
        base = name ? base_named(attachment, name) : base_of_first_run(attachment);
    attachment_choose(attachment, &base, &chosen);
    bool is_stacked = is_guess && find_parent_base(attachment, &base, &parent);

    if (is_stacked)
        attachment_choose(attachment, &parent, &stacked);
    do
        forecast_make(forecast, attachment, &base);
    while (attachment_complete(attachment, forecast, open_runs));
    if (options.is_check)
        return base;
    show_coverage(&base, range);
    if (!name && chosen.covered < chosen.files.len)
        puts("  (if the request goes to another branch, name it with --base)");
    if (is_stacked)
        print_line(stdout, "As a request stacked on %s: %zu of %zu", parent.name, stacked.covered,
                   stacked.files.len);
    return base;
}

/* Lists runs that have not ended, and so have recorded no changes yet. True if there are any. */
static bool name_open_runs(const struct attachment *attachment, const strings *names)
{
    bool has_any = false;

    FOR_EACH(candidate, &attachment->candidates) {
        if (!candidate_is_open(candidate, names))
            continue;
        print_line(stdout, "Run %s is still open; end it, then attach again.", candidate->id);
        has_any = true;
    }
    return has_any;
}

/* Asks only at a terminal. A script cannot answer, so it gets just the warning. */
static bool user_declines(void)
{
    char answer[16] = "";

    if (!isatty(STDIN_FILENO) || !isatty(STDERR_FILENO))
        return false;
    flush_stdout_or_die();
    fputs("\nCommit text that looks like a credential? [y/N] ", stderr);
    return !fgets(answer, sizeof(answer), stdin) ||
           (strcasecmp(answer, "y\n") != 0 && strcasecmp(answer, "yes\n") != 0);
}

static size_t count_logs(const struct attachment *attachment)
{
    size_t logs = 0;

    FOR_EACH(addition, &attachment->additions)
        logs += addition->source != NULL;
    return logs;
}

static bool warn_of_unattached(const struct attachment *attachment)
{
    size_t logs = count_logs(attachment);

    if (logs)
        note("warning: %zu run%s of this branch %s not attached; run 'enclos attach', then push",
             logs, plural(logs), logs == 1 ? "is" : "are");
    else if (attachment->additions.len)
        note(
            "warning: a review needs earlier versions of some files; run 'enclos attach', then push");
    return attachment->additions.len;
}

static void commit_and_advise(const struct attachment *attachment, const struct base *base,
                              bool has_credential)
{
    struct git_id commit = attachment_commit(attachment);
    size_t logs = count_logs(attachment);

    FOR_EACH(addition, &attachment->additions)
        if (addition->replaces)
            note("warning: an earlier commit still holds the old %s; squash before you push",
                 addition->path);
    printf("\nCommitted %zu log%s as %.12s.\n", logs, plural(logs), commit.hex);
    if (!strchr(base->name, ' '))
        print_line(stdout, "For the reviewer's report: auditverify --range %s..HEAD", base->name);
    flush_stdout_or_die();
    if (has_credential)
        note("warning: if that is a credential, do not push: undo this commit with 'git reset "
             "--keep HEAD~', redact, then run 'enclos attach FILE' and 'enclos attach'");
}

static void add_candidates(struct attachment *attachment, const struct places *places, char **named)
{
    if (*named) {
        while (*named)
            candidates_add_named(&attachment->candidates, *named++);
        return;
    }
    AUTO_FREE char *top = repository_top(attachment->repository);
    AUTO_FREE char *repository = git_common_directory(top);
    AUTO_FREE char *directory = ledger_directory(places, repository ?: top);

    candidates_add_local(&attachment->candidates, attachment->repository, places->logs);
    if (runs_read(directory, MAX_RUNS_SIZE, &attachment->local_runs))
        note("warning: cannot read the list of runs in %s", directory);
}

/* Returns whether the user declined. */
static bool show_and_commit(const struct attachment *attachment, const struct forecast *forecast,
                            const struct base *base, const strings *open_runs, bool is_dry)
{
    const struct range *range = &forecast->proposal.range;

    if (range->files.len || range->runs.len)
        forecast_show(forecast);
    name_left_runs(attachment, forecast);
    bool has_open_runs = name_open_runs(attachment, open_runs);
    bool has_credential = attachment->additions.len && preview_additions(attachment, range);
    bool is_declined = has_credential && !is_dry && user_declines();

    if (attachment->additions.len && (is_dry || is_declined))
        puts("\nNothing was committed.");
    else if (attachment->additions.len)
        commit_and_advise(attachment, base, has_credential);
    else if (!has_open_runs)
        puts(range->files.len ? "Nothing to attach: no other run led to this content."
                              : "Nothing to attach: no commit changes a file. Commit first.");
    flush_stdout_or_die();
    return is_declined;
}

int command_attach(int argc, char **argv)
{
    static struct repository repository;
    static struct attachment attachment;
    static struct places places;
    static struct forecast forecast;
    static strings open_runs;
    struct attach_options options = parse_flags(argc, argv);

    if (options.is_check && is_inside_run())
        return 0;             /* An agent's push runs the hook too, and a run cannot see logs. */
    signal(SIGPIPE, SIG_IGN); /* A closed pipe should give an error message, not a silent exit. */
    repository_open(&repository);
    forbid_git_children(&repository);
    attachment_open(&attachment, &repository);
    places_find(&places);
    add_candidates(&attachment, &places, argv + optind);
    if (leases_list_logs(&places, &open_runs))
        note("warning: cannot tell which runs are still open");
    struct base base = choose_for_bases(&attachment, options, &open_runs, &forecast);

    return options.is_check
               ? warn_of_unattached(&attachment)
               : show_and_commit(&attachment, &forecast, &base, &open_runs, options.is_dry);
}
