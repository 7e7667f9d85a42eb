#include "launcher/run/advice.h"

#include <inttypes.h>

#include "common/diag.h"
#include "common/escape.h"
#include "launcher/reasons.h"

#define MAX_LINES_SHOWN ((size_t)5)
#define MAX_LINE_SHOWN ((size_t)200)

/* The denial that explains a failure may be far down the list. */
static const struct denial_group *find_remedy(const struct denials *denials, enum remedy remedy)
{
    FOR_EACH(group, &denials->groups)
        if (reason_remedy(reason_with_code(group->code)) == remedy)
            return group;
    return NULL;
}

static bool has_reason(const struct denials *denials, enum reason reason)
{
    FOR_EACH(group, &denials->groups)
        if (span_is(group->code, reason_code(reason).text))
            return true;
    return false;
}

void print_hints(const struct denials *denials, const char *missing_profiles)
{
    bool needs_build = find_remedy(denials, REMEDY_BUILD);

    if (missing_profiles && (needs_build || find_remedy(denials, REMEDY_PIN)))
        note("%s lets this project's tools, tests and hooks run; the report then says so",
             missing_profiles);
    else if (needs_build)
        note("--build lets programs and libraries in writable places run; the report then says so");
    if (find_remedy(denials, REMEDY_DEBUG))
        note("--debug lets debuggers and sanitizers work; the report then says so");
    if (has_reason(denials, REASON_GIT_PROTECTED) || has_reason(denials, REASON_GIT_SETTING) ||
        has_reason(denials, REASON_GIT_PUSH_TARGET))
        note("the refused hooks and settings of git stayed as they were, even if git exited 0; "
             "change them, and run hook installers, outside");
    if (denials->total >
        denials->by_concern[CONCERN_HARMLESS] + denials->by_concern[CONCERN_CREDENTIAL])
        note("'enclos suggest' turns refusals into policy lines");
}

static void show(struct buf *line)
{
    shorten_line(line, MAX_LINE_SHOWN);
    flush_line(stderr, line);
}

static void warn_of_protected(const struct summary *summary)
{
    uint64_t count = summary->protected_changes + summary->tracked_changes;
    AUTO_BUF struct buf text = {0};

    if (count)
        note("warning: %" PRIu64 " protected path%s changed; look before you use git here%s", count,
             plural(count), count > MAX_LINES_SHOWN ? " (auditverify lists more)" : "");
    for (size_t i = 0; i < summary->protected.len && i < MAX_LINES_SHOWN; i++) {
        buf_add_str(&text, "  ");
        add_protected_text(&text, &summary->protected.at[i]);
        show(&text);
    }
}

static void warn_of_flagged(const struct summary *summary)
{
    uint64_t count = summary->flagged_changes;
    AUTO_BUF struct buf text = {0};

    if (count)
        note("warning: %" PRIu64
             " file%s changed that agents, editors or hooks act on outside a run%s",
             count, plural(count), count > MAX_LINES_SHOWN ? " (auditverify lists more)" : "");
    for (size_t i = 0; i < summary->flagged.len && i < MAX_LINES_SHOWN; i++) {
        buf_add_str(&text, "  ");
        add_flagged_text(&text, &summary->flagged.at[i]);
        show(&text);
    }
}

static void warn_of_secret_reads(const struct summary *summary)
{
    uint64_t count = summary->secret_reads;
    AUTO_BUF struct buf text = {0};

    if (!count)
        return;
    note("warning: the run read %" PRIu64 " file%s that look%s; --hide would prevent that", count,
         plural(count), count == 1 ? "s like a secret" : " like secrets");
    buf_add_str(&text, "  to rotate if in doubt: ");
    for (size_t i = 0; i < summary->secret_files.len && i < MAX_LINES_SHOWN; i++) {
        buf_add_str(&text, i ? ", " : "");
        add_workspace_path(&text, summary, summary->secret_files.at[i]);
    }
    if (count > MAX_LINES_SHOWN)
        buf_add_str(&text, ", more that auditverify lists");
    for (size_t i = 0; i < summary->header->n_secrets; i++) {
        buf_add_str(&text, ", ");
        buf_add(&text, field_span(summary->header->secrets[i]));
    }
    shorten_line(&text, MAX_LINES_SHOWN * MAX_LINE_SHOWN);
    flush_line(stderr, &text);
}

/* Codex's sandbox stops at its directory in /tmp, before it asks for a namespace. */
static bool tried_own_sandbox(const struct denials *denials)
{
    FOR_EACH(group, &denials->groups)
        if (span_starts(group->target, SPAN_LITERAL("/tmp/codex-daemon-")))
            return true;
    return has_reason(denials, REASON_NAMESPACE);
}

void print_warnings(const struct summary *summary)
{
    const struct denial_group *stale = find_remedy(&summary->denials, REMEDY_REPIN);

    /* Codex, for one, then fails every command and still exits 0. */
    if (tried_own_sandbox(&summary->denials))
        note("warning: a program's own sandbox cannot start inside Enclos; if its commands failed, "
             "switch that sandbox off (Codex: --sandbox danger-full-access), and Enclos still "
             "confines them");
    if (stale)
        note("warning: a pinned directory was updated, and a file in it was refused: %.*s",
             (int)stale->reason.len, (const char *)stale->reason.data);
    warn_of_secret_reads(summary);
    warn_of_flagged(summary);
    warn_of_protected(summary);
}
