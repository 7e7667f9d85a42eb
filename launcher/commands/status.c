#include <inttypes.h>
#include <jansson.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/escape.h"
#include "launcher/commands/commands.h"
#include "launcher/kernel/question.h"
#include "launcher/live/control.h"
#include "launcher/live/tell.h"
#include "launcher/policy/rules_words.h"

#define MAX_LINES_SHOWN ((size_t)10)
#define MAX_TEXT_SHOWN ((size_t)200)

static json_t *string_of(const char *text)
{
    AUTO_BUF struct buf valid = {0};

    escape_to_utf8(&valid, span_str(text));
    return json_string(buf_str(&valid));
}

static json_t *run_value(const struct live_run *run)
{
    json_t *command = json_array(), *refusals = json_array(), *grants = json_array();

    for (struct span rest = run->identity.command; rest.len;)
        json_array_append_new(command, string_of(word_take(&rest)));
    FOR_EACH(refusal, &run->refusals)
        json_array_append_new(refusals,
                              json_pack("{s:s, s:o, s:s, s:o, s:s, s:I}", "op", refusal->op,
                                        "target", string_of(refusal->target), "code", refusal->code,
                                        "reason", string_of(refusal->reason), "concern",
                                        concern_name(refusal->concern), "count",
                                        (json_int_t)refusal->count));
    FOR_EACH(host, &run->grants)
        json_array_append_new(grants, string_of(*host));
    return json_pack("{s:s, s:o, s:o, s:o, s:o}", "id", run->identity.id, "workspace",
                     string_of(run->identity.workspace), "command", command, "refusals", refusals,
                     "grants", grants);
}

static void print_json(const live_runs *runs)
{
    json_t *list = json_array();

    FOR_EACH(run, runs)
        json_array_append_new(list, run_value(run));
    json_dumpf(list, stdout, JSON_ENSURE_ASCII | JSON_COMPACT);
    json_decref(list);
    putchar('\n');
}

static void print_refusal(const struct refusal *refusal, const char *id)
{
    AUTO_BUF struct buf line = {0};

    buf_format(&line, "  refused %s", refusal->text);
    shorten_line(&line, MAX_TEXT_SHOWN);
    if (refusal->host == HOST_CAN_BE_ALLOWED)
        buf_format(&line, "; to allow it: enclos allow --run %s %s", id, refusal->target);
    else
        buf_format(&line, ": %s", refusal->host ? "allowed since" : refusal->reason);
    flush_line(stdout, &line);
}

static void print_run(const struct live_run *run)
{
    AUTO_BUF struct buf command = {0};
    uint64_t omitted = run->refusals.omitted;

    add_command_line(&command, run->identity.command);
    shorten_line(&command, MAX_TEXT_SHOWN);
    print_line(stdout, "%s in %s: %s", run->identity.id, run->identity.workspace,
               buf_str(&command));
    FOR_EACH(host, &run->grants)
        print_line(stdout, "  allowed %s", *host);
    for (size_t i = 0; i < run->refusals.len; i++) {
        if (i < MAX_LINES_SHOWN)
            print_refusal(&run->refusals.at[i], run->identity.id);
        else
            omitted += run->refusals.at[i].count;
    }
    if (omitted)
        print_line(stdout, "  and %" PRIu64 " more", omitted);
}

static void print_briefing(const char *event)
{
    AUTO_BUF struct buf text = {0};

    if (is_inside_run())
        add_briefing(&text, rules_of_this_run());
    print_for_agent(&text, event);
}

int command_status(int argc, char **argv)
{
    static struct places places;
    static live_runs runs;
    const char *event = NULL;
    bool json = false;

    for (int flag; (flag = next_flag(argc, argv, &status_syntax)) >= 0;) {
        json |= flag == FLAG_JSON;
        event = flag == FLAG_HOOK ? optarg : event;
    }
    expect_no_operands(argc, argv);
    if (json && is_inside_run())
        die("a run cannot list the live runs; use 'enclos status' or 'enclos refusals' here");
    if (event || is_inside_run()) {
        print_briefing(event);
        return 0;
    }
    places_find(&places);
    runs = live_runs_find(&places);
    if (json)
        print_json(&runs);
    else if (!runs.len)
        note("no run is live");
    for (size_t i = 0; !json && i < runs.len; i++)
        print_run(&runs.at[i]);
    flush_stdout_or_die();
    return 0;
}
