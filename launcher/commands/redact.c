#include <fcntl.h>
#include <inttypes.h>

#include "audit/reader.h"
#include "common/cleanup.h"
#include "common/diag.h"
#include "common/escape.h"
#include "common/file.h"
#include "common/path.h"
#include "launcher/commands/commands.h"

static const char usage[] =
    "Usage: enclos redact LOG SEQ... -o OUT\n"
    "\n"
    "Writes a copy of LOG without the text of some records: arguments, paths and hosts. SEQ is a\n"
    "number from 'auditverify --events', or FIRST-LAST. The signatures stay valid, "
    "and reports say\n"
    "that text is withheld. A review rejects that unless its require.yml has 'withheld: true'.\n"
    "\n"
    "Examples:\n"
    "  auditverify --events ../run.enclog   # find the numbers\n"
    "  enclos redact ../run.enclog 1 3-5 -o ../redacted.enclog\n";

struct selection {
    uint64_t first, last;
    const char *typed;
};

struct request {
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

static void parse_request(struct request *request, int argc, char **argv)
{
    static const struct option flags[] = {{"o", required_argument, NULL, 'o'}, HELP_FLAG, {0}};

    while (next_option(argc, argv, flags, usage) != -1)
        request->out = optarg;
    request->log = argv[optind];
    for (int i = optind + 1; i < argc; i++)
        VEC_PUSH(&request->selections, parse_selection(argv[i]));
    if (!request->selections.len || !request->out)
        die("name a log, its records and the new file: enclos redact LOG SEQ... -o OUT");
}

static void find_records_with_text(const char *path, struct buf *has_text)
{
    struct log_reader log;

    if (log_open(&log, path))
        for (const struct event *event; (event = log_next(&log));)
            buf_add_byte(has_text, event->body->has_commitment != 0);
    /* What follows the last signature of such a log has no numbers, and may have the same text. */
    if (!log.seal)
        die("%s is %s, so it cannot be redacted: %s", path, verdict_name(log.finding.verdict),
            log.finding.reason);
    log_close(&log);
}

static size_t select_records(struct request *request)
{
    AUTO_BUF struct buf has_text = {0};
    size_t count = 0;

    find_records_with_text(request->log, &has_text);
    memset(buf_extend(&request->withheld, has_text.len), 0, has_text.len);
    FOR_EACH(selection, &request->selections) {
        if (!has_text.data || selection->last > has_text.len)
            die("there is no record %" PRIu64 "; %s has %zu", selection->last, request->log,
                has_text.len);
        size_t at = selection->first - 1, len = selection->last - at;

        if (!memchr(has_text.data + at, true, len))
            die("record %s has no text to withhold; 'auditverify --events' shows the numbers",
                selection->typed);
        memcpy(request->withheld.data + at, has_text.data + at, len);
    }
    for (size_t i = 0; i < request->withheld.len; i++)
        count += request->withheld.data[i];
    return count;
}

static int copy_frames(const struct request *request, struct frames *frames, int out)
{
    AUTO_BUF struct buf bytes = {0};
    int error = frames_begin(frames) ? 0 : -EBADMSG;
    struct digest chain = preamble_write(&bytes, frames->format);
    struct frame frame = {0};

    while (!error && frame.kind != FRAME_SEAL) {
        struct arena memory = {0};

        if (!frames_next(frames, &memory, &frame) || frames->events > request->withheld.len)
            error = -EBADMSG;
        else if (frame.kind == FRAME_EVENT && request->withheld.data[frames->events - 1])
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

static int write_copy(const struct request *request, FILE *log)
{
    AUTO_FREE char *parent = path_parent(request->out);
    AUTO_CLOSE int directory = or_errno(open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC));
    struct finding finding = {0};
    struct frames frames = {.file = log, .finding = &finding};
    struct new_file file;
    int error = directory < 0 ? directory : new_file_open(&file, directory, 0666);

    if (error)
        return error;
    error = copy_frames(request, &frames, file.fd);
    if (!error)
        return new_file_publish(&file, path_name(request->out), PUBLISH_REPLACE | PUBLISH_SYNC);
    new_file_discard(&file);
    return error;
}

static void refuse_unfit_output(const struct request *request, FILE *log)
{
    struct stat original, out;

    if (fstat(fileno(log), &original) < 0 || !S_ISREG(original.st_mode))
        die("%s is not a regular file; save the log first", request->log);
    if (stat(request->out, &out) < 0)
        return;
    if (!S_ISREG(out.st_mode))
        die("-o %s: name a regular file, such as redacted" LOG_SUFFIX, request->out);
    if (out.st_dev == original.st_dev && out.st_ino == original.st_ino)
        die("-o %s would replace the original, whose text is then lost; name another file",
            request->out);
}

int command_redact(int argc, char **argv)
{
    static struct request request;

    parse_request(&request, argc, argv);
    FILE *log = fopen(request.log, "rbe");

    if (!log)
        die("cannot open %s: %m; 'enclos logs' lists the runs", request.log);
    refuse_unfit_output(&request, log);
    size_t count = select_records(&request);
    int error = write_copy(&request, log);

    fclose(log);
    if (error)
        die("cannot write %s: %s", request.out, strerror(-error));
    print_line(stdout, "Withheld the text of %zu record%s in %s; 'enclos attach %s' attaches it.",
               count, plural(count), request.out, request.out);
    flush_stdout_or_die();
    return 0;
}
