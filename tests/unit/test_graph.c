#include "tests/unit/unit.h"

#include "audit/range/graph.h"

#define VERSIONS 7
#define RUNS 12

static struct version version_of(size_t number)
{
    return (struct version){GIT_REGULAR, {{(char)('a' + number)}}};
}

static size_t number_of(const struct version *version)
{
    return (size_t)(version->id.hex[0] - 'a');
}

/* Runs that do not overlap, in any order of time. Some do not count, or did not write the file. */
static void make_history(struct range *range, struct range_file *file,
                         bool leads[VERSIONS][VERSIONS])
{
    for (size_t run = 0; run < RUNS; run++) {
        size_t from = random_below(VERSIONS), to = random_below(VERSIONS);
        uint64_t time = 2 * (random_below(1000) * RUNS + run);
        bool counts = random_below(5), by_run = random_below(5);

        VEC_PUSH(&range->runs, (struct run){.started = time, .ended = time + 1, .counts = counts});
        VEC_PUSH(&file->steps, (struct step){.change = {.before = version_of(from),
                                                        .start = version_of(from),
                                                        .after = version_of(to),
                                                        .by_run = by_run},
                                             .run = run});
        leads[from][to] |= counts && by_run;
    }
    for (size_t via = 0; via < VERSIONS; via++) {
        leads[via][via] = true;
        for (size_t from = 0; from < VERSIONS; from++)
            for (size_t to = 0; to < VERSIONS; to++)
                leads[from][to] |= leads[from][via] && leads[via][to];
    }
}

TEST(the_used_steps_are_those_on_a_way_from_base_to_head)
{
    size_t covered = 0;

    for (int round = 0; round < 3000; round++) {
        struct range_file file = {.base = version_of(0), .head = version_of(1)};
        bool leads[VERSIONS][VERSIONS] = {{false}};
        struct range range = {0};
        struct graph graph;

        make_history(&range, &file, leads);
        graph_build(&graph, &range, &file, &(version_list){0});
        assert_int_equal(graph_leads(&graph, NODE_BASE, NODE_HEAD), leads[0][1]);
        covered += leads[0][1];
        graph_use(&graph, NODE_BASE, NODE_HEAD);
        FOR_EACH(step, &file.steps) {
            size_t from = number_of(&step->change.start), to = number_of(&step->change.after);

            assert_int_equal(step->used, range.runs.at[step->run].counts && step->change.by_run &&
                                             from != to && leads[0][from] && leads[to][1]);
        }
        graph_free(&graph);
        free(file.steps.at);
        range_free(&range);
    }
    assert_in_range(covered, 300, 2700);
}

RUN_TESTS(cmocka_unit_test(the_used_steps_are_those_on_a_way_from_base_to_head))
