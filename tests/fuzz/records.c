/* What a trusted but hostile signer can put into a log. forge.h describes the input. */
#include "audit/range/graph.h"
#include "audit/ssh.h"
#include "tests/fuzz/forge.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/reports.h"
#include "verifier/inputs.h"

/* Words that, anywhere in an input, change how its log is judged. */
#define STRANGER SPAN_LITERAL("stranger") /* nobody is trusted */
#define UNSEALED SPAN_LITERAL("unsealed") /* the last byte is cut off */
#define STRICT SPAN_LITERAL("strict")     /* these requirements hold, not the defaults */
#define STRICT_REQUIREMENTS \
    "build: false\ndebug: false\nnet: [example.org, '*.example.net']\npins: []\nmin_abi: 4\n" \
    "min_version: 0.1\nforbid: [~/.ssh, /etc/sh*, '**/.env', '*.example.com']\n"

struct heard {
    uint64_t events, time;
    struct range range;
};

static const struct terms *terms_for(bool is_strict)
{
    static struct terms terms[2];
    struct terms *chosen = &terms[is_strict];
    AUTO_BUF struct buf key = {0}, line = {0};

    if (chosen->signers.path)
        return chosen;
    forge_add_key(&key);
    ssh_add_signer_line(&line, SPAN_LITERAL("forger"), buf_span(&key));
    load_signers_from(&chosen->signers, "signers", buf_span(&line));
    load_requirements_from(&chosen->requirements, "require.yml",
                           span_str(is_strict ? STRICT_REQUIREMENTS : ""));
    return chosen;
}

static void on_event(void *context, const struct review *review, const struct event *event)
{
    struct heard *heard = context;

    (void)review;
    REQUIRE(event->seq == ++heard->events && event->time >= heard->time);
    heard->time = event->time;
    range_add_event(&heard->range, event);
}

static bool explains_nothing(void *context, size_t from, size_t to)
{
    (void)context;
    return from == to;
}

/* A diff of one file, with ids that a script can spell. */
static void open_range(struct range *range)
{
    struct range_file file = {SPAN_LITERAL("a"), .base.mode = GIT_REGULAR,
                              .head.mode = GIT_REGULAR};

    REQUIRE(id_from_field(str_field("00000000000000000000"), &file.base.id) &&
            id_from_field(str_field("11111111111111111111"), &file.head.id));
    VEC_PUSH(&range->files, file);
    table_set(&range->numbers, file.path, 0);
}

/* The part of covering a file that needs no repository. */
static void cover(struct range *range)
{
    struct range_file *file = &range->files.at[0];
    struct graph graph = {0};
    bool has_witness = false;

    /* As if two runs at once had made the changes. */
    for (uint64_t run = 0; run < 2; run++)
        VEC_PUSH(&range->runs, (struct run){"run", SPAN_LITERAL("place"), run, 2, true});
    FOR_EACH(step, &file->steps)
        step->run = (size_t)(step - file->steps.at) / 2 % 2;
    graph_build(&graph, range, file, &(version_list){0});
    graph_add_merges(&graph, (struct explainer){explains_nothing, NULL});
    if (graph_leads(&graph, NODE_BASE, NODE_HEAD)) {
        graph_use(&graph, NODE_BASE, NODE_HEAD);
        graph_use_merged(&graph);
        FOR_EACH(step, &file->steps)
            has_witness |= step->used && step->change.by_run;
        REQUIRE(has_witness);
    }
    graph_free(&graph);
}

bool fuzz(struct span input)
{
    static const struct terms trusting_nobody = {.signers.path = "signers"};
    bool is_stranger = span_contains(input, STRANGER), is_cut = span_contains(input, UNSEALED);
    AUTO_BUF struct buf log = {0};
    size_t events = forge_log(&log, input);
    struct heard heard = {0};

    open_range(&heard.range);
    enum verdict verdict =
        review_and_report(span_at(log.data, log.len - is_cut),
                          is_stranger ? &trusting_nobody : terms_for(span_contains(input, STRICT)),
                          (struct event_callback){on_event, &heard});

    REQUIRE(is_stranger ? !heard.events : verdict != VERDICT_UNTRUSTED);
    REQUIRE(is_cut || verdict != VERDICT_INCOMPLETE);
    if (verdict == VERDICT_VERIFIED || verdict == VERDICT_REJECTED) {
        REQUIRE(heard.events == events && !is_stranger);
        REQUIRE(!is_cut || verdict == VERDICT_REJECTED);
        cover(&heard.range);
    }
    range_free(&heard.range);
    return verdict == VERDICT_VERIFIED;
}
