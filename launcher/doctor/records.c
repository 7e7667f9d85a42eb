#include "launcher/doctor/records.h"

#include <signal.h>

#include "audit/reader.h"

bool probe_leaves_record(const struct probe *probe)
{
    return probe->op || probe->kind;
}

static void add_target(struct buf *out, const struct event *event)
{
    if (event->body->kind_case == ENCLOG__EVENT__KIND_EXEC)
        add_file_path(out, event->program);
    else if (event->text)
        buf_add(out, field_span(event->text->target));
    if (event->body->kind_case == ENCLOG__EVENT__KIND_CONNECT)
        buf_format(out, ":%u", event->body->connect->port);
}

static bool is_record_of(const struct trial *trial, const struct event *event)
{
    const struct attempt *attempt = &trial->in[ROUND_CONFINED];
    const struct probe *probe = trial->probe;
    const Enclog__Event *body = event->body;
    AUTO_BUF struct buf target = {0};

    if (!attempt->made || !body->has_pid ||
        body->kind_case != (probe->kind ?: ENCLOG__EVENT__KIND_DENY))
        return false;
    if (probe->kind == ENCLOG__EVENT__KIND_EXIT)
        return (pid_t)body->pid == pid_shown(&attempt->reply) &&
               body->exit->how_case == ENCLOG__EXIT__HOW_SIGNAL;
    add_target(&target, event);
    return (pid_t)body->pid == attempt->reply.pid && (probe->kind || body->deny->op == probe->op) &&
           span_is(buf_span(&target), probe->target ?: attempt->target);
}

char *records_find(const char *path, trials *all)
{
    struct log_reader log;
    char *problem = NULL;

    if (log_open(&log, path))
        for (const struct event *event; (event = log_next(&log));)
            FOR_EACH(trial, all)
                if (!trial->record && is_record_of(trial, event))
                    trial->record = event->seq;
    if (!log.seal || log.finding.verdict != VERDICT_VERIFIED) {
        problem = xformat("%s: %s", verdict_name(log.finding.verdict), log.finding.reason);
        FOR_EACH(trial, all)
            trial->record = 0;
    }
    log_close(&log);
    return problem;
}
