#include <fcntl.h>
#include <inttypes.h>

#include "audit/reader.h"
#include "common/cleanup.h"
#include "common/diag.h"
#include "common/escape.h"
#include "common/file.h"
#include "common/path.h"
#include "launcher/commands/commands.h"

struct selection {
    uint64_t first, last;
    const char *typed;
};

struct redaction {
    const char *log, *out;
    VEC(struct selection) selections;
    struct buf withheld; /* a byte for each record */
};

static struct selection parse_selection(const char *typed)
{
    struct selection selection = {.typed = typed};
    struct span last = span_str(typed), first;

    if (!span_take_until(&last, '-', &first) || !span_number(first, 10, &selection.first) ||
        !span_number(strchr(typed, '-') ? last : first, 10, &selection.last) || !selection.first ||
        selection.last < selection.first)
        die("'%s' is not a record's number; write them as in 3 7 10-12", typed);
    return selection;
}

static void parse_arguments(struct redaction *redaction, int argc, char **argv)
{
    while (next_flag(argc, argv, &redact_syntax) != -1)
        redaction->out = optarg;
    redaction->log = argv[optind];
    for (int i = optind + 1; i < argc; i++)
        VEC_PUSH(&redaction->selections, parse_selection(argv[i]));
    if (!redaction->selections.len || !redaction->out)
        die("name a log, its records and the new file: enclos redact LOG SEQ... -o OUT");
}

static void find_records_with_text(const char *path, struct buf *has_text)
{
    struct log_reader log;

    if (log_open(&log, path))
        for (const struct event *event; (event = log_next(&log));)
            buf_add_byte(has_text, event->body->has_commitment != 0);
    /* An unsealed log may end in unsigned records, which cannot be selected but may hold the text.
     */
    if (!log.seal)
        die("%s is %s, so it cannot be redacted: %s", path, verdict_name(log.finding.verdict),
            log.finding.reason);
    log_close(&log);
}

static size_t select_records(struct redaction *redaction)
{
    AUTO_BUF struct buf has_text = {0};
    size_t count = 0;

    find_records_with_text(redaction->log, &has_text);
    memset(buf_extend(&redaction->withheld, has_text.len), 0, has_text.len);
    FOR_EACH(selection, &redaction->selections) {
        if (!has_text.data || selection->last > has_text.len)
            die("there is no record %" PRIu64 "; %s has %zu", selection->last, redaction->log,
                has_text.len);
        size_t at = selection->first - 1, len = selection->last - at;

        if (!memchr(has_text.data + at, true, len))
            die("record %s has no text to withhold; 'auditverify --events' shows the numbers",
                selection->typed);
        memcpy(redaction->withheld.data + at, has_text.data + at, len);
    }
    for (size_t i = 0; i < redaction->withheld.len; i++)
        count += redaction->withheld.data[i];
    return count;
}

static int copy_frames(const struct redaction *redaction, struct frames *frames, int out)
{
    AUTO_BUF struct buf bytes = {0};
    int error = frames_begin(frames) ? 0 : -EBADMSG;
    struct digest chain = preamble_write(&bytes, frames->format);
    struct frame frame = {0};

    while (!error && frame.kind != FRAME_SEAL) {
        struct arena memory = {0};

        if (!frames_next(frames, &memory, &frame) || frames->events > redaction->withheld.len)
            error = -EBADMSG;
        else if (frame.kind == FRAME_EVENT && redaction->withheld.data[frames->events - 1])
            frame.opening.len = 0;
        if (!error) {
            frame_write(&bytes, &chain, frame.kind, frame.body, frame.opening);
            error = write_all(out, buf_span(&bytes));
        }
        buf_truncate(&bytes, 0);
        arena_free(&memory);
    }
    return error;
}

static int write_copy(const struct redaction *redaction, FILE *log)
{
    AUTO_FREE char *parent = path_parent(redaction->out);
    AUTO_CLOSE int directory = or_errno(open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC));
    struct finding finding = {0};
    struct frames frames = {.file = log, .finding = &finding};
    struct new_file file;
    int error = directory < 0 ? directory : new_file_open(&file, directory, 0666);

    if (error)
        return error;
    error = copy_frames(redaction, &frames, file.fd);
    if (!error)
        return new_file_publish(&file, path_name(redaction->out), PUBLISH_REPLACE | PUBLISH_SYNC);
    new_file_discard(&file);
    return error;
}

static void refuse_unfit_output(const struct redaction *redaction, FILE *log)
{
    struct stat original, out;

    if (fstat(fileno(log), &original) < 0 || !S_ISREG(original.st_mode))
        die("%s is not a regular file; save the log first", redaction->log);
    if (stat(redaction->out, &out) < 0)
        return;
    if (!S_ISREG(out.st_mode))
        die("-o %s: name a regular file, such as redacted" LOG_SUFFIX, redaction->out);
    if (out.st_dev == original.st_dev && out.st_ino == original.st_ino)
        die("-o %s would replace the original, whose text is then lost; name another file",
            redaction->out);
}

int command_redact(int argc, char **argv)
{
    static struct redaction redaction;

    parse_arguments(&redaction, argc, argv);
    FILE *log = fopen(redaction.log, "rbe");

    if (!log)
        die("cannot open %s: %m; 'enclos logs' lists the runs", redaction.log);
    refuse_unfit_output(&redaction, log);
    size_t count = select_records(&redaction);
    int error = write_copy(&redaction, log);

    fclose(log);
    if (error)
        die("cannot write %s: %s", redaction.out, strerror(-error));
    print_line(stdout, "Withheld the text of %zu record%s in %s; 'enclos attach %s' attaches it.",
               count, plural(count), redaction.out, redaction.out);
    flush_stdout_or_die();
    return 0;
}
