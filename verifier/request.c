#include "verifier/request.h"

#include <unistd.h>

#include "cli/auditverify.h"
#include "common/diag.h"
#include "common/spelling.h"
#include "verifier/inputs.h"

static const struct report *const reports[] = {
    &text_report,  &json_report,        &markdown_report, &html_report,
    &junit_report, &codequality_report, &sarif_report,    &intoto_report,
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
    die("unknown format '%s'; use " REPORT_FORMATS, name);
}

static void refuse_format_as_option(char **words)
{
    for (; *words && strcmp(*words, "--") != 0; words++)
        FOR_EACH_IN_ARRAY(report, reports)
            if (strncmp(*words, "--", 2) == 0 && strcmp(*words + 2, (*report)->name) == 0)
                die("unknown option %s; did you mean --format %s?", *words, (*report)->name);
}

/* Only a hint, not an error: every log, including the missing one, still gets a verdict. */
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

static void apply_option(struct audit_options *request, int option)
{
    static const char join[] = "join the two files into one", choose[] = "choose one";

    if (option == FLAG_SIGNERS)
        set_once(&request->signers, "signers", join);
    else if (option == FLAG_REVOKED)
        set_once(&request->revoked, "revoked", join);
    else if (option == FLAG_REQUIRE)
        set_once(&request->requirements, "require", join);
    else if (option == FLAG_RANGE)
        set_once(&request->range, "range", choose);
    else if (option == FLAG_TRUST_REF)
        set_once(&request->trust_ref, "trust-ref", choose);
    else if (option == FLAG_FORMAT)
        request->report = report_named(optarg);
    else if (option == FLAG_VERSION)
        print_and_exit("auditverify " ENCLOS_VERSION "\n");
}

static const struct report *choose_report(const struct audit_options *request, bool events)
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

void audit_options_parse(struct audit_options *request, int argc, char **argv)
{
    bool events = false;

    refuse_format_as_option(argv);
    for (int option; (option = next_flag(argc, argv, &auditverify_syntax)) != -1;) {
        if (option == FLAG_EVENTS)
            events = true;
        else
            apply_option(request, option);
    }
    request->report = choose_report(request, events);
    report_failures_in(request->report);
    if (request->trust_ref && !request->range)
        die("--trust-ref needs --range; for single logs, give --signers");
    if (request->report == &intoto_report && !request->range)
        die("--format intoto needs --range, whose head is what the statement is about");
    if (optind == argc && !request->range)
        die("name a log, a directory of logs, or a --range; see 'auditverify --help'");
    for (int i = optind; i < argc; i++) {
        remark_on_missing(argv[i]);
        add_log_paths(&request->logs, argv[i]);
    }
    if (events && request->logs.len > 1)
        die("--events takes one log, not %zu", request->logs.len);
}
