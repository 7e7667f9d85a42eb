#include <signal.h>

#include "common/diag.h"
#include "common/escape.h"
#include "launcher/attach/choose.h"
#include "launcher/attach/commit.h"
#include "launcher/attach/coverage.h"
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

static struct base choose_for_bases(struct attachment *attachment, const char *name,
                                    struct range *range)
{
    static struct range stacked; /* The additions point into it. */
    struct base base, parent;
    bool is_guess = !name && find_main_base(attachment, &base);

    if (!is_guess)
        base = name ? base_named(attachment, name) : base_of_first_run(attachment);
    attachment_choose(attachment, &base, range);
    show_coverage(&base, range);
    if (!name && range->covered < range->files.len)
        puts("  (if the request goes to another branch, name it with --base)");
    if (is_guess && find_parent_base(attachment, &base, &parent)) {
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
    static struct attachment attachment;
    static struct places places;
    static struct range range;
    struct request request = parse_request(argc, argv);

    signal(SIGPIPE, SIG_IGN); /* so that it says why it did not commit */
    repository_open(&repository);
    attachment_open(&attachment, &repository);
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
