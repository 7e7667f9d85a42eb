#include "launcher/live/tell.h"

#include <inttypes.h>
#include <jansson.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/escape.h"
#include "launcher/held/held.h"
#include "launcher/kernel/question.h"

#define MAX_LISTED 20
#define MAX_TARGET_SHOWN ((size_t)300)

static void end_line(struct buf *out, struct buf *line)
{
    escape_for_terminal(out, buf_span(line));
    buf_add_byte(out, '\n');
    buf_truncate(line, 0);
}

static void add_listed(struct buf *line, size_t *count, const char *item)
{
    if (*count < MAX_LISTED)
        buf_format(line, "%s%s", *count ? ", " : "", item);
    else if (*count == MAX_LISTED)
        buf_add_str(line, " and more");
    ++*count;
}

static void add_paths(struct buf *line, const struct rules *rules, Enclog__Access access)
{
    size_t count = 0;

    FOR_EACH(rule, &rules->list)
        if (rule->access == access && !rule->is_inherited && !rule->is_private)
            add_listed(line, &count, rule->path);
    if (access == ENCLOG__ACCESS__WRITE) {
        FOR_EACH(dir, &rules->shared) {
            AUTO_FREE char *item =
                xformat("new names in %s (removed when the run ends)", (*dir)->path);

            add_listed(line, &count, item);
        }
        add_listed(line, &count, "$HOME and $TMPDIR, which are private to the sandbox");
    }
    buf_add_str(line, count ? "" : "nothing");
}

static void add_hosts(struct buf *line, const struct rules *rules)
{
    size_t count = 0;

    add_listed(line, &count, "your own servers on localhost");
    FOR_EACH(rule, &rules->hosts)
        add_listed(line, &count, pattern_text(&rule->pattern).text);
}

static void add_hidden(struct buf *out)
{
    AUTO_BUF struct buf answer = {0}, line = {0};
    size_t count = 0;

    ask_monitor(QUESTION_HIDDEN, NULL, &answer);
    buf_add_str(&line, "You may not read or change: ");
    for (struct span words = buf_span(&answer); words.len;)
        add_listed(&line, &count, word_take(&words));
    if (count)
        end_line(out, &line);
}

void add_briefing(struct buf *out, const struct rules *rules)
{
    AUTO_BUF struct buf line = {0};

    buf_add_str(out, "You are confined by Enclos. Every program that you start and every refusal "
                     "is logged for a reviewer.\n");
    buf_add_str(&line, "You may read and write: ");
    add_paths(&line, rules, ENCLOG__ACCESS__WRITE);
    end_line(out, &line);
    buf_add_str(&line, "You may also read: ");
    add_paths(&line, rules, ENCLOG__ACCESS__READ);
    end_line(out, &line);
    add_hidden(out);
    buf_add_str(&line, "You may run programs from: ");
    add_paths(&line, rules, ENCLOG__ACCESS__PIN);
    buf_add_str(&line,
                rules->build ? "; and from where you can write" : "; not from where you can write");
    end_line(out, &line);
    buf_add_str(&line, "You may connect to: ");
    add_hosts(&line, rules);
    end_line(out, &line);
    buf_add_str(out,
                "A value that starts with " STAND_IN_PREFIX " stands in for a credential. Use it "
                "in a request's header as you would the real one.\n");
    buf_add_str(out,
                "git works, but its hooks and the settings that run programs cannot be changed.\n"
                "After a failure, 'enclos refusals --new' says whether the sandbox caused it. "
                "'enclos why read PATH' asks beforehand (or write, exec, connect).\n"
                "Do not work around a refusal: tell your user what you need, and why.\n");
}

static void add_way_out(struct buf *line, const struct refusal *refusal)
{
    enum remedy remedy = reason_remedy(reason_with_code(span_str(refusal->code)));

    if (refusal->host == HOST_ALLOWED_SINCE)
        buf_add_str(line, "Your user has allowed it since; try again.");
    else if (refusal->host == HOST_CAN_BE_ALLOWED)
        buf_format(line,
                   "Your user can run 'enclos allow %s' in another terminal, with no restart.",
                   refusal->target);
    else if (refusal->concern == CONCERN_CREDENTIAL && refusal->target[0] == '/')
        buf_add_str(
            line, "It looks like a credential. Do without it, or tell your user why you need it.");
    else if (remedy == REMEDY_NONE)
        buf_add_str(line, "No option allows this. If it is needed, your user can do it outside.");
    else
        buf_add_str(line, "Only your user can change that, and it takes a new run.");
}

void add_refusals_for_agent(struct buf *out, const struct refusal_list *refusals, size_t most)
{
    AUTO_BUF struct buf line = {0};
    uint64_t omitted = refusals->omitted;

    FOR_EACH(refusal, refusals) {
        if ((size_t)(refusal - refusals->at) >= most) {
            omitted += refusal->count;
            continue;
        }
        buf_format(&line, "Enclos refused %s", refusal->text);
        shorten_line(&line, MAX_TARGET_SHOWN);
        buf_format(&line, ": %s", refusal->reason);
        end_line(out, &line);
        buf_add_str(&line, "  ");
        add_way_out(&line, refusal);
        end_line(out, &line);
    }
    if (omitted)
        buf_format(out, "And %" PRIu64 " more.\n", omitted);
}

void print_for_agent(const struct buf *text, const char *event)
{
    json_t *answer = event && text->len
                         ? json_pack("{s:{s:s, s:s}}", "hookSpecificOutput", "hookEventName", event,
                                     "additionalContext", buf_str(text))
                         : NULL;
    AUTO_FREE char *json = answer ? json_dumps(answer, JSON_COMPACT) : NULL;

    if (event)
        puts(json ?: "{}");
    else
        fputs(buf_str(text), stdout);
    json_decref(answer);
    flush_stdout_or_die();
}
