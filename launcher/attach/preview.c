#include "launcher/attach/preview.h"

#include <inttypes.h>

#include "audit/summary/commands.h"
#include "audit/summary/denials.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "common/diag.h"
#include "common/escape.h"
#include "launcher/policy/credential.h"

#define MAX_TEXTS_SHOWN ((size_t)15) /* of each kind, for one log */
#define MAX_WARNINGS 20              /* for one log */
#define MAX_LINE_SHOWN ((size_t)160)
#define CREDENTIAL_SHOWN 4 /* bytes, of one that is more than twice as long */

static void show_labelled(const char *label, struct span text)
{
    AUTO_BUF struct buf line = {0};

    buf_format(&line, "    %-10s", label);
    buf_add(&line, text);
    shorten_line(&line, MAX_LINE_SHOWN);
    flush_line(stdout, &line);
}

struct reading {
    const struct range *range;
    struct table seen;
    struct table counts; /* of different texts, by label */
    struct denials denials;
    size_t unshown, warnings;
    struct buf records; /* the numbers of those with a credential */
};

static const char *label_of(const struct event *event, const struct range *range)
{
    switch (event->body->kind_case) {
    case ENCLOG__EVENT__KIND_EXEC:
        return "program";
    case ENCLOG__EVENT__KIND_CONNECT:
    case ENCLOG__EVENT__KIND_GRANT:
        return "host";
    case ENCLOG__EVENT__KIND_REQUEST:
        return "request";
    case ENCLOG__EVENT__KIND_DENY: /* show_denials() folds these. */
    case ENCLOG__EVENT__KIND_DISCONNECT:
        return NULL;
    default: /* The diff itself publishes the names of its files. */
        return table_get(&range->numbers, field_span(event->text->target)) ? NULL : "file name";
    }
}

static bool is_new(struct reading *reading, struct span text)
{
    struct digest hash = DIGEST(text);

    if (table_get(&reading->seen, SPAN_OF(hash)))
        return false;
    table_set(&reading->seen, SPAN_OF(hash), 0);
    return true;
}

/* The screen may be shared or logged too, so a credential is never shown whole. */
static void show_text(struct reading *reading, const struct event *event, bool has_credential)
{
    const char *label = label_of(event, reading->range);
    AUTO_BUF struct buf text = {0}, line = {0};

    add_command_line(&text, field_span(event->text->argv));
    buf_add(&text, field_span(event->text->target));
    if (event->body->kind_case == ENCLOG__EVENT__KIND_REQUEST)
        buf_add(&text, field_span(event->text->to));
    if (!label || !is_new(reading, buf_span(&text)))
        return;
    if ((*table_add(&reading->counts, span_str(label), 0))++ >= MAX_TEXTS_SHOWN) {
        reading->unshown++;
        return;
    }
    buf_format(&line, "%5" PRIu64 "  ", event->seq);
    buf_add(&line, has_credential ? SPAN_LITERAL("(see the warning)") : buf_span(&text));
    show_labelled(label, buf_span(&line));
}

static void show_denials(struct reading *reading)
{
    denial_lines lines = {0};
    AUTO_BUF struct buf line = {0};

    reading->unshown += denials_rank(&reading->denials, MAX_TEXTS_SHOWN, &lines);
    FOR_EACH(denial, &lines) {
        buf_format(&line, "%5" PRIu64 "  ", denial->first_seq);
        if (find_credential(denial->target, &(struct span){0}) ||
            find_credential(denial->to, &(struct span){0}))
            buf_add_str(&line, "(see the warning)");
        else
            add_denial_text(&line, denial);
        show_labelled("refused", buf_span(&line));
        buf_truncate(&line, 0);
    }
    free(lines.at);
    add_harmless_text(&line, &reading->denials);
    if (reading->denials.habits.len)
        show_labelled("refused", buf_span(&line));
}

/* They come first, so they take a reading of their own. */
static void show_commands(struct reading *reading, const char *source)
{
    struct commands commands = {0};
    AUTO_BUF struct buf text = {0};
    struct log_reader log;

    if (log_open(&log, source))
        for (const struct event *event; (event = log_next(&log));)
            if (event->body->kind_case == ENCLOG__EVENT__KIND_EXEC ||
                event->body->kind_case == ENCLOG__EVENT__KIND_EXIT)
                commands_add(&commands, event);
    commands_finish(&commands);
    for (size_t i = 0; i < commands.lines.len && i < MAX_TEXTS_SHOWN; i++) {
        const struct command_line *line = &commands.lines.at[i];
        bool has_credential = find_credential(line->text, &(struct span){0});

        is_new(reading, line->text);
        buf_truncate(&text, 0);
        buf_format(&text, "%5" PRIu64 "  ", line->first_seq);
        add_command_ending(&text, line);
        buf_add_str(&text, ": ");
        buf_add(&text, has_credential ? SPAN_LITERAL("(see the warning)") : line->text);
        show_labelled("command", buf_span(&text));
    }
    commands_free(&commands);
    log_close(&log);
}

static bool warn_of_credential(const char *where, struct span text, bool silent)
{
    struct span value;
    const char *what = find_credential(text, &value);

    flush_stdout_or_die();
    if (what && !silent)
        note("warning: %s has what looks like a credential: %s, '%.*s...'", where, what,
             (int)(value.len > 2 * (size_t)CREDENTIAL_SHOWN ? CREDENTIAL_SHOWN : 0),
             (const char *)value.data);
    return what != NULL;
}

static void read_record(struct reading *reading, const struct event *event)
{
    const Enclog__Text *text = event->text;
    const ProtobufCBinaryData fields[] = {text->argv, text->cwd, text->target, text->to, text->key};
    AUTO_FREE char *where = xformat("record %" PRIu64, event->seq);
    bool has_credential = false;

    FOR_EACH_IN_ARRAY(field, fields)
        if (!has_credential)
            has_credential =
                warn_of_credential(where, field_span(*field), reading->warnings >= MAX_WARNINGS);
    if (has_credential) {
        reading->warnings++;
        buf_format(&reading->records, " %" PRIu64, event->seq);
    }
    show_text(reading, event, has_credential);
}

static void show_header(const Enclog__Header *header)
{
    AUTO_BUF struct buf text = {0};

    buf_format(&text, "%s, in ", time_short(header->started).text);
    buf_add(&text, field_span(header->workspace));
    if (header->git && header->git->has_branch) {
        buf_add_str(&text, ", on ");
        buf_add(&text, field_span(header->git->branch));
    }
    show_labelled("ran", buf_span(&text));
    buf_truncate(&text, 0);
    buf_add(&text, field_span(header->principal));
    buf_add_str(&text, ", whose home is ");
    buf_add(&text, field_span(header->home));
    show_labelled("by", buf_span(&text));
    show_labelled("also", SPAN_LITERAL("the policy, the programs, and the names of variables"));
}

static bool show_log(struct log_reader *log, const char *source, const struct range *range)
{
    struct reading reading = {.range = range};

    show_header(log->header);
    show_commands(&reading, source);
    for (const struct event *event; (event = log_next(log));) {
        if (event->text)
            read_record(&reading, event);
        if (event->text && event->body->kind_case == ENCLOG__EVENT__KIND_DENY)
            denials_add(&reading.denials, log->header, event);
    }
    show_denials(&reading);
    if (reading.unshown)
        print_line(stdout, "    and %zu more; 'auditverify --events %s' prints all",
                   reading.unshown, source);
    flush_stdout_or_die();
    if (reading.warnings)
        note("to withhold that text: enclos redact %s%s -o FILE", source,
             buf_str(&reading.records));
    denials_free(&reading.denials);
    table_free(&reading.seen);
    table_free(&reading.counts);
    buf_free(&reading.records);
    return reading.warnings > 0;
}

/* The author may have taken these lines out of the branch's history on purpose. */
static bool show_carried(const struct addition *addition, struct table *shown)
{
    AUTO_FREE char *what = xformat("an earlier version of %.*s", (int)addition->version_of.len,
                                   (const char *)addition->version_of.data);
    size_t count = 0;

    print_line(stdout, "    %s, to replay its changes", what);
    for (struct span rest = addition->unseen, line; span_take_until(&rest, '\n', &line);) {
        if (table_get(shown, line) || find_credential(line, &(struct span){0}) ||
            count++ >= MAX_TEXTS_SHOWN)
            continue;
        table_set(shown, line, 0);
        show_labelled("old line", line);
    }
    if (count > MAX_TEXTS_SHOWN)
        printf("    and %zu more lines that neither the base nor the head has\n",
               count - MAX_TEXTS_SHOWN);
    return warn_of_credential(what, addition->unseen, false);
}

bool preview_additions(const struct attachment *attachment, const struct range *range)
{
    struct table old_lines = {0};
    bool has_credential = false;

    puts("\nThis becomes public when you push:");
    FOR_EACH(addition, &attachment->additions) {
        struct log_reader log = {0};

        if (addition->source || addition->version_of.len)
            print_line(stdout, "  %s", addition->path);
        if (addition->version_of.len)
            has_credential |= show_carried(addition, &old_lines);
        if (addition->source && log_open(&log, addition->source))
            has_credential |= show_log(&log, addition->source, range);
        log_close(&log);
    }
    table_free(&old_lines);
    return has_credential;
}
