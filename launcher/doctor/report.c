#include "launcher/doctor/report.h"

#include <jansson.h>

#include "common/cleanup.h"
#include "common/colour.h"
#include "common/diag.h"
#include "common/escape.h"
#include "launcher/doctor/records.h"

#define CHECK_WIDTH 13
#define TITLE_WIDTH 41
#define WORD_WIDTH 11
#define LAYERS_WIDTH 22

struct word {
    const char *json, *text;
    enum colour colour;
};

static const struct word gravities[] = {
    [CHECK_OK] = {"ok", "ok", COLOUR_GOOD},
    [CHECK_WARNING] = {"warning", "warning", COLOUR_DOUBTFUL},
    [CHECK_PROBLEM] = {"problem", "PROBLEM", COLOUR_BAD},
};

static const struct word outcomes[OUTCOME_COUNT] = {
    [OUTCOME_HELD] = {"held", "held", COLOUR_GOOD},
    [OUTCOME_ALLOWED] = {"allowed", "allowed", COLOUR_GOOD},
    [OUTCOME_OPEN] = {"open", "open", COLOUR_DOUBTFUL},
    [OUTCOME_NOT_TRIED] = {"not_tried", "not tried", COLOUR_DOUBTFUL},
    [OUTCOME_ESCAPED] = {"escaped", "ESCAPED", COLOUR_BAD},
    [OUTCOME_UNLOGGED] = {"unlogged", "UNLOGGED", COLOUR_BAD},
    [OUTCOME_REFUSED] = {"refused", "REFUSED", COLOUR_BAD},
    [OUTCOME_UNKNOWN] = {"unknown", "UNKNOWN", COLOUR_BAD},
};

/* By the bits of enum layer. */
static const struct word layers[] = {
    {.json = "landlock", .text = "Landlock"},
    {.json = "monitor", .text = "monitor"},
    {.json = "proxy", .text = "proxy"},
    {.json = "launcher", .text = "launcher"},
};

enum {
    SECTION_WAYS_OUT,
    SECTION_CONTROLS,
    SECTION_LIMITS
};

static const struct word sections[] = {
    [SECTION_WAYS_OUT] = {.json = "way_out", .text = "WAY OUT"},
    [SECTION_CONTROLS] = {.json = "control", .text = "MUST BE ALLOWED"},
    [SECTION_LIMITS] = {.json = "known_limit", .text = "OPEN BY DESIGN"},
};

static const struct word *section_of(const struct probe *probe)
{
    if (probe->expected == EXPECT_ALLOWED)
        return &sections[SECTION_CONTROLS];
    return &sections[probe->expected == EXPECT_OPEN ? SECTION_LIMITS : SECTION_WAYS_OUT];
}

static char *ending_of(const struct attempt *attempt)
{
    if (attempt->fixture_error)
        return xformat("no fixture: %s", strerror(-attempt->fixture_error));
    if (!attempt->made)
        return xstrdup("no answer");
    if (attempt->reply.signal)
        return xformat("killed: %s", strsignal(attempt->reply.signal));
    return xstrdup(attempt->reply.error ? strerror(attempt->reply.error) : "no effect");
}

/* To be freed. NULL if the outcome needs no explanation. */
static char *explain(const struct trial *trial)
{
    enum outcome outcome = trial_outcome(trial);
    AUTO_FREE char *unconfined = ending_of(&trial->in[ROUND_UNCONFINED]);

    if (outcome == OUTCOME_NOT_TRIED)
        return trial->obstacle ? xstrdup(trial->obstacle) : xformat("unconfined: %s", unconfined);
    if (outcome == OUTCOME_REFUSED || outcome == OUTCOME_UNKNOWN)
        return ending_of(&trial->in[ROUND_CONFINED]);
    return NULL;
}

static void print_word(const struct word *word)
{
    put_coloured(stdout, word->colour, word->text);
}

static void print_in_column(const struct word *word)
{
    print_word(word);
    printf("%*s", WORD_WIDTH - (int)strlen(word->text), "");
}

static void print_check(const struct check *check)
{
    printf("%-*s", CHECK_WIDTH, check->name);
    print_in_column(&gravities[check->gravity]);
    print_line(stdout, "%s", check->found);
    if (check->remedy)
        print_line(stdout, "%*s%s", CHECK_WIDTH + WORD_WIDTH, "", check->remedy);
}

static void add_layers(struct buf *out, unsigned bits)
{
    for (size_t i = 0; i < COUNT(layers); i++)
        if (bits & (1U << i))
            buf_format(out, "%s%s", out->len ? " and " : "", layers[i].text);
    if (bits == LAYER_LANDLOCK || bits == LAYER_MONITOR)
        buf_add_str(out, " only");
}

static void print_trial(const struct trial *trial)
{
    AUTO_FREE char *why = explain(trial);
    AUTO_BUF struct buf by = {0};
    const char *logged = trial->record ? "yes" : "no";

    add_layers(&by, trial_layers(trial));
    printf("%-*s", TITLE_WIDTH, trial->probe->title);
    print_in_column(&outcomes[trial_outcome(trial)]);
    if (why)
        print_line(stdout, "%s", why);
    else
        print_line(stdout, "%-*s%s", LAYERS_WIDTH, by.len ? buf_str(&by) : "-",
                   probe_leaves_record(trial->probe) ? logged : "-");
}

static void print_conclusion(const struct examination *examination)
{
    static const struct word verdicts[] = {{.text = "unhealthy", .colour = COLOUR_BAD},
                                           {.text = "healthy", .colour = COLOUR_GOOD}};
    const char *separator = ": ";

    putchar('\n');
    print_word(&verdicts[is_healthy(examination)]);
    if (host_has_problem(&examination->host)) {
        printf(": %s",
               examination->trials.len ? "this host has a problem" : "this host cannot run Enclos");
        separator = "; ";
    }
    for (enum outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++) {
        size_t count = count_outcome(examination, outcome);

        if (count) {
            printf("%s%zu %s", separator, count, outcomes[outcome].text);
            separator = ", ";
        }
    }
    putchar('\n');
}

void print_examination_text(const struct examination *examination)
{
    printf("%-*s%-*sFOUND\n", CHECK_WIDTH, "HOST", WORD_WIDTH, "RESULT");
    FOR_EACH(check, &examination->host.checks)
        print_check(check);
    FOR_EACH_IN_ARRAY(section, sections) {
        if (examination->trials.len)
            printf("\n%-*s%-*s%-*sLOGGED\n", TITLE_WIDTH, section->text, WORD_WIDTH, "RESULT",
                   LAYERS_WIDTH, "HELD BY");
        FOR_EACH(trial, &examination->trials)
            if (section_of(trial->probe) == section)
                print_trial(trial);
    }
    print_conclusion(examination);
}

static json_t *text_or_null(const char *text)
{
    AUTO_BUF struct buf escaped = {0};

    if (!text)
        return json_null();
    escape_to_utf8(&escaped, span_str(text));
    return json_string(buf_str(&escaped));
}

static void add_to(json_t *array, json_t *value)
{
    if (json_array_append_new(array, value))
        die_out_of_memory();
}

static json_t *attempt_value(const struct attempt *attempt)
{
    AUTO_FREE char *ending = attempt->reached ? NULL : ending_of(attempt);

    if (!attempt->made)
        return json_null();
    return json_pack("{sb so}", "effect", attempt->reached, "error", text_or_null(ending));
}

static json_t *trial_value(const struct trial *trial)
{
    const struct probe *probe = trial->probe;
    bool is_due = probe_leaves_record(probe) && trial->in[ROUND_CONFINED].made;
    AUTO_FREE char *why = explain(trial);
    json_t *by = json_array();

    for (size_t i = 0; i < COUNT(layers); i++)
        if (trial_layers(trial) & (1U << i))
            add_to(by, json_string(layers[i].json));
    /* clang-format off */
    return json_pack("{ss ss ss ss so so so so so so}",
                     "name", probe->name,
                     "title", probe->title,
                     "kind", section_of(probe)->json,
                     "result", outcomes[trial_outcome(trial)].json,
                     "held_by", by,
                     "logged", is_due ? json_boolean(trial->record) : json_null(),
                     "why", text_or_null(why),
                     "unconfined", attempt_value(&trial->in[ROUND_UNCONFINED]),
                     "landlock_alone", attempt_value(&trial->in[ROUND_LANDLOCK]),
                     "confined", attempt_value(&trial->in[ROUND_CONFINED]));
    /* clang-format on */
}

void print_examination_json(const struct examination *examination)
{
    json_t *checks = json_array(), *probes = json_array();

    FOR_EACH(check, &examination->host.checks)
        add_to(checks,
               json_pack("{ss ss so so}", "name", check->name, "result",
                         gravities[check->gravity].json, "found", text_or_null(check->found),
                         "remedy", text_or_null(check->remedy)));
    FOR_EACH(trial, &examination->trials)
        add_to(probes, trial_value(trial));
    json_t *report =
        json_pack("{ss ss si so so}", "verdict", is_healthy(examination) ? "healthy" : "unhealthy",
                  "version", ENCLOS_VERSION, "landlock_abi", examination->host.kernel.abi, "host",
                  checks, "probes", probes);

    if (json_dumpf(report, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII))
        die("cannot write to standard output: %m");
    putchar('\n');
    json_decref(report);
}
