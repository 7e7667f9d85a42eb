#include "verifier/request.h"

#include <unistd.h>

#include "common/diag.h"
#include "common/flags.h"
#include "common/spelling.h"
#include "verifier/inputs.h"

#define FORMATS "text, json, markdown, html, junit, codequality or sarif"

static const char usage[] =
    "Usage: auditverify [OPTIONS] --range BASE..HEAD [LOG|DIR...]\n"
    "       auditverify [OPTIONS] LOG|DIR...\n"
    "       auditverify [OPTIONS] --events LOG\n"
    "\n"
    "Checks the logs of Enclos runs, and says what ran and what was refused. With --range, takes\n"
    "the logs that a branch adds, and says which of its changed files came from those runs.\n"
    "\n"
    "  --signers FILE   whom to trust, as OpenSSH allowed_signers lines\n"
    "  --revoked FILE   keys to trust in no case, one to a line\n"
    "  --require FILE   what to ask of the runs, as in .enclos/require.yml\n"
    "  --trust-ref REF  take those three from .enclos/ in this commit, not in BASE;\n"
    "                   without --range, the first two are in ~/.config/enclos/\n"
    "  --format F       " FORMATS "; text unless given\n"
    "  --events         print the signed records, one JSON object per line\n"
    "  --version        print the version\n"
    "\n"
    "Exit status: 0 verified, 1 altered, 2 unreadable, 3 incomplete, 4 untrusted, 5 rejected.\n"
    "\n"
    "Examples:\n"
    "  auditverify ../run.enclog\n"
    "  auditverify --range origin/main..HEAD   # review a branch\n"
    "  auditverify --range origin/main..HEAD --format html > ../report.html\n"
    "  auditverify --signers .enclos/allowed_signers --events ../run.enclog\n";

static const struct option options[] = {
    {"signers", required_argument, NULL, 's'},   {"revoked", required_argument, NULL, 'r'},
    {"require", required_argument, NULL, 'q'},   {"range", required_argument, NULL, 'g'},
    {"trust-ref", required_argument, NULL, 't'}, {"format", required_argument, NULL, 'f'},
    {"events", no_argument, NULL, 'e'},          {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'V'},         {0},
};

static const struct report *const reports[] = {
    &text_report,  &json_report,        &markdown_report, &html_report,
    &junit_report, &codequality_report, &sarif_report,
};

static const struct report *report_named(const char *name)
{
    static const struct synonym synonyms[] = {
        {"md", "markdown"}, {"xml", "junit"}, {"plain", "text"}};
    struct guess guess = {.typed = name};

    FOR_EACH_IN_ARRAY(report, reports) {
        if (strcmp((*report)->name, name) == 0)
            return *report;
        guess_offer_name(&guess, (*report)->name);
    }
    FOR_EACH_IN_ARRAY(synonym, synonyms)
        guess_offer(&guess, synonym->word, synonym->meant);
    if (guess.meant)
        die("unknown format '%s'; did you mean '%s'?", name, guess.meant);
    die("unknown format '%s'; use " FORMATS, name);
}

static void refuse_format_as_option(char **words)
{
    for (; *words && strcmp(*words, "--") != 0; words++)
        FOR_EACH_IN_ARRAY(report, reports)
            if (strncmp(*words, "--", 2) == 0 && strcmp(*words + 2, (*report)->name) == 0)
                die("unknown option %s; did you mean --format %s?", *words, (*report)->name);
}

/* Only a remark: the missing log still gets its verdict, and so do the others. */
static void remark_on_missing(const char *path)
{
    const char *dots = strstr(path, "..");

    if (access(path, F_OK) == 0)
        return;
    if (dots && dots != path && dots[-1] != '/')
        note("%s is no file; did you mean --range %s?", path, path);
    else if (strcmp(path, "help") == 0 || strcmp(path, "version") == 0)
        note("%s is no file; did you mean --%s?", path, path);
}

static void set_once(const char **value, const char *flag, const char *advice)
{
    if (*value)
        die("--%s is given twice; %s", flag, advice);
    *value = optarg;
}

static void apply_option(struct request *request, int option)
{
    static const char join[] = "join the two files into one", choose[] = "choose one";

    if (option == 's')
        set_once(&request->signers, "signers", join);
    else if (option == 'r')
        set_once(&request->revoked, "revoked", join);
    else if (option == 'q')
        set_once(&request->requirements, "require", join);
    else if (option == 'g')
        set_once(&request->range, "range", choose);
    else if (option == 't')
        set_once(&request->trust_ref, "trust-ref", choose);
    else if (option == 'f')
        request->report = report_named(optarg);
    else
        print_and_exit(option == 'V' ? "auditverify " ENCLOS_VERSION "\n" : usage);
}

static const struct report *choose_report(const struct request *request, bool events)
{
    if (events && request->report && request->report != &json_report)
        die("--events prints JSON lines; leave out --format");
    if (events && request->range)
        die("--events takes one log; leave out --range");
    if (events)
        return &events_report;
    if (request->report && request->report != &text_report)
        return request->report;
    return request->range ? &brief_text_report : &text_report;
}

void request_parse(struct request *request, int argc, char **argv)
{
    bool events = false;

    refuse_format_as_option(argv);
    for (int option;
         (option = next_flag(argc, argv, FLAGS_ANYWHERE, options, "auditverify")) != -1;) {
        if (option == 'e')
            events = true;
        else
            apply_option(request, option);
    }
    request->report = choose_report(request, events);
    report_failures_in(request->report);
    if (request->trust_ref && !request->range)
        die("--trust-ref needs --range; for single logs, give --signers");
    if (optind == argc && !request->range)
        die("name a log, a directory of logs, or a --range; see 'auditverify --help'");
    for (int i = optind; i < argc; i++) {
        remark_on_missing(argv[i]);
        add_log_paths(&request->logs, argv[i]);
    }
    if (events && request->logs.len > 1)
        die("--events takes one log, not %zu", request->logs.len);
}
