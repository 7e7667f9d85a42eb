#include <signal.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/escape.h"
#include "common/path.h"
#include "launcher/attach/commit.h"
#include "launcher/attach/preview.h"
#include "launcher/commands/commands.h"
#include "launcher/state/places.h"

static const char usage[] =
    "Usage: enclos attach [--base REF] [--dry-run] [LOG...]\n"
    "\n"
    "Finds the runs that led to this branch's commits, or takes the named logs, and commits them\n"
    "to " ATTACHED_LOGS ". Shows the coverage, and the text that a push will publish.\n"
    "Run it again after a rebase or a merge.\n"
    "\n"
    "  --base REF  the branch that the request goes to (default: the remote's main branch)\n"
    "  --dry-run   only show\n"
    "\n"
    "Examples:\n"
    "  enclos attach --dry-run\n"
    "  enclos attach --base origin/main\n"
    "  enclos attach ../redacted.enclog\n";

struct request {
    const char *base;
    bool is_dry;
};

static struct request parse_request(int argc, char **argv)
{
    static const struct option flags[] = {{"base", required_argument, NULL, 'b'},
                                          {"dry-run", no_argument, NULL, 'n'},
                                          HELP_FLAG,
                                          {0}};
    struct request request = {0};

    for (int flag; (flag = next_option(argc, argv, flags, usage)) != -1;) {
        if (flag == 'b')
            request.base = optarg;
        request.is_dry |= flag == 'n';
    }
    return request;
}

static void refuse_unfinished(struct repository *repository)
{
    static const struct {
        const char *file, *what;
    } signs[] = {{"MERGE_HEAD", "merge"}, {"rebase-merge", "rebase"}, {"rebase-apply", "rebase"}};
    AUTO_BUF struct buf directory = {0};

    repository_check(
        repository, git_ask(&repository->git, WORDS("rev-parse", "--absolute-git-dir"), &directory),
        "find the repository");
    FOR_EACH_IN_ARRAY(sign, signs) {
        AUTO_FREE char *path = path_join(buf_str(&directory), sign->file);

        if (access(path, F_OK) == 0)
            die("a %s is in progress; finish or abort it first", sign->what);
    }
}

static void find_head(struct attachment *attachment)
{
    struct repository *repository = attachment->repository;
    AUTO_BUF struct buf branch = {0};

    if (!repository_find_commit(repository, "HEAD", &attachment->head))
        die("this branch has no commit yet; commit the work first");
    refuse_unfinished(repository);
    if (git_ask(&repository->git, WORDS("branch", "--show-current"), &branch))
        buf_truncate(&branch, 0);
    attachment->branch = xstrdup(buf_str(&branch));
}

/* For work on the main branch itself: from where the first run that is not attached began. */
static struct base base_of_first_run(struct attachment *attachment)
{
    struct repository *repository = attachment->repository;
    struct base base = {xstrdup("HEAD"), attachment->head, attachment->head};
    struct git_id common;

    FOR_EACH(run, &attachment->candidates) {
        if (attachment_has_run(attachment, run->id) || strcmp(run->branch, attachment->branch) != 0)
            continue;
        if (!run->head.hex[0])
            repository_check(repository, git_empty_tree(&repository->git, &common), "find a base");
        else if (!repository_has(repository, &run->head) ||
                 !repository_merge_base(repository, &run->head, &attachment->head, &common))
            continue;
        free(base.name);
        return (struct base){xformat("%.12s, where the first run began", common.hex), common,
                             common};
    }
    return base;
}

static struct base choose_for_bases(struct attachment *attachment, const char *name,
                                    struct range *range)
{
    static struct range stacked; /* The additions point into it. */
    struct repository *repository = attachment->repository;
    struct base base, parent;
    bool is_guess =
        !name && find_main_base(repository, attachment->branch, &attachment->head, &base);

    if (!is_guess)
        base =
            name ? base_named(repository, name, &attachment->head) : base_of_first_run(attachment);
    attachment_choose(attachment, &base, range);
    preview_coverage(&base, range);
    if (!name && range->covered < range->files.len)
        puts("  (if the request goes to another branch, name it with --base)");
    if (is_guess &&
        find_parent_base(repository, attachment->branch, &attachment->head, &base, &parent)) {
        attachment_choose(attachment, &parent, &stacked);
        print_line(stdout, "As a request stacked on %s: %zu of %zu", parent.name, stacked.covered,
                   stacked.files.len);
    }
    return base;
}

static void commit_and_advise(const struct attachment *attachment, const struct base *base,
                              bool has_credential)
{
    struct git_id commit = attachment_commit(attachment);
    size_t logs = 0;

    FOR_EACH(addition, &attachment->additions) {
        logs += addition->source != NULL;
        if (addition->replaces)
            note("warning: an earlier commit still holds the old %s; squash before you push",
                 addition->path);
    }
    printf("\nCommitted %zu log%s as %.12s.\n", logs, plural(logs), commit.hex);
    if (!strchr(base->name, ' '))
        print_line(stdout, "For the reviewer's verdict: auditverify --range %s..HEAD", base->name);
    flush_stdout_or_die();
    if (has_credential)
        note("warning: if that is a credential, do not push: undo this commit with 'git reset "
             "--keep HEAD~', redact, then run 'enclos attach FILE' and 'enclos attach'");
}

int command_attach(int argc, char **argv)
{
    static struct repository repository;
    static struct attachment attachment = {.repository = &repository};
    static struct places places;
    static struct range range;
    struct request request = parse_request(argc, argv);

    signal(SIGPIPE, SIG_IGN); /* so that it says why it did not commit */
    repository_open(&repository);
    find_head(&attachment);
    attachment_list_names(&attachment);
    places_find(&places);
    for (int i = optind; i < argc; i++)
        candidates_add_named(&attachment.candidates, argv[i]);
    if (optind == argc)
        candidates_add_local(&attachment.candidates, &repository, places.logs);
    struct base base = choose_for_bases(&attachment, request.base, &range);
    bool has_credential = attachment.additions.len && preview_additions(&attachment, &base, &range);

    if (!attachment.additions.len)
        puts(range.files.len ? "Nothing to attach: no other run led to this content."
                             : "Nothing to attach: no commit changes a file. Commit first.");
    else if (request.is_dry)
        puts("\nNothing was committed.");
    else
        commit_and_advise(&attachment, &base, has_credential);
    flush_stdout_or_die();
    return 0;
}
