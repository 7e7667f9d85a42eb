#include <sodium.h>

#include "common/diag.h"
#include "common/flags.h"
#include "verifier/inputs.h"
#include "verifier/report/report.h"

static const char usage[] =
    "Usage: auditverify [--signers FILE] [--revoked FILE] [--format text|json] LOG|DIR...\n"
    "       auditverify [--signers FILE] [--revoked FILE] --events LOG\n"
    "\n"
    "Checks the logs of Enclos runs, and says what ran and what was refused.\n"
    "\n"
    "  --signers FILE  whom to trust, as OpenSSH allowed_signers lines\n"
    "                  (default: ~/.config/enclos/allowed_signers)\n"
    "  --revoked FILE  keys to trust in no case, one to a line\n"
    "                  (default: ~/.config/enclos/revoked_keys, if it exists)\n"
    "  --format F      text (default) or json\n"
    "  --events        print the signed records, one JSON object per line\n"
    "\n"
    "Exit status: 0 verified, 1 altered, 2 unreadable, 3 incomplete, 4 untrusted, 5 rejected.\n";

struct request {
    const char *signers, *revoked;
    const struct report *report;
    bool events;
};

static const struct report *report_named(const char *name)
{
    static const struct report *const reports[] = {&text_report, &json_report};

    FOR_EACH_IN_ARRAY(report, reports)
        if (strcmp((*report)->name, name) == 0)
            return *report;
    die("unknown format '%s'; use text or json", name);
}

static void apply_option(struct request *request, int option)
{
    switch (option) {
    case 's':
        if (request->signers)
            die("--signers is given twice; join the two files into one");
        request->signers = optarg;
        return;
    case 'r':
        if (request->revoked)
            die("--revoked is given twice; join the two files into one");
        request->revoked = optarg;
        return;
    case 'f':
        request->report = report_named(optarg);
        return;
    case 'e':
        request->events = true;
        return;
    case 'V':
        print_and_exit("auditverify " ENCLOS_VERSION "\n");
    default:
        print_and_exit(usage);
    }
}

static struct request parse_request(int argc, char **argv)
{
    static const struct option options[] = {
        {"signers", required_argument, NULL, 's'},
        {"format", required_argument, NULL, 'f'},
        {"events", no_argument, NULL, 'e'},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},
        {"revoked", required_argument, NULL, 'r'},
        {0},
    };
    struct request request = {0};

    for (int option;
         (option = next_flag(argc, argv, FLAGS_ANYWHERE, options, "auditverify")) != -1;)
        apply_option(&request, option);
    if (request.events && request.report == &text_report)
        die("--events prints JSON lines; leave out --format");
    if (request.events)
        request.report = &events_report;
    if (!request.report)
        request.report = &text_report;
    return request;
}

static enum verdict review_all(const strings *paths, const struct signers *signers,
                               const struct revoked *revoked, const struct report *report)
{
    enum verdict worst = VERDICT_VERIFIED;

    for (size_t i = 0; i < paths->len; i++) {
        struct review review;

        review_log(&review, paths->at[i], signers, revoked, report->event);
        report->log(&review, i);
        worst = verdict_worse(worst, review.finding.verdict);
        review_free(&review);
    }
    if (report->end)
        report->end(worst, paths->len);
    return worst;
}

int main(int argc, char **argv)
{
    /* Static, so that what a failing set-up leaves behind is no leak. */
    static struct signers signers;
    static struct revoked revoked;
    static strings paths;

    diag_init("auditverify", VERDICT_UNREADABLE);
    if (sodium_init() < 0)
        die("cannot start libsodium");
    struct request request = parse_request(argc, argv);

    diag_on_failure(request.report->failure);
    if (optind == argc)
        die("name a log, or a directory of logs; see 'auditverify --help'");
    for (int i = optind; i < argc; i++)
        add_log_paths(&paths, argv[i]);
    if (request.events && paths.len > 1)
        die("--events takes one log, not %zu", paths.len);
    load_signers(&signers, request.signers);
    load_revoked(&revoked, request.revoked);
    diag_on_failure(NULL);

    confine_to(&paths);
    enum verdict verdict = review_all(&paths, &signers, &revoked, request.report);

    flush_stdout_or_die();
    return (int)verdict;
}
