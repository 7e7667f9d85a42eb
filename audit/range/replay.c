#include "audit/range/replay.h"

#include "common/cleanup.h"

struct search {
    const struct graph *graph;
    struct contents *contents;
    VEC(size_t) nodes; /* those at hand */
    VEC(struct stretch) stretches;
    bool *leads_to_head;
    struct table seen;
    int replays_left;
    struct replay current, best;
    uint64_t best_distance;
};

struct choice {
    struct stretch stretch;
    uint64_t distance;
};

static const struct version *version_at(const struct search *search, size_t node)
{
    return &search->graph->nodes.at[node];
}

/* Roughly how many lines would be left to change, if the stretch were applied. */
static uint64_t distance(const struct search *search, const struct version *state,
                         struct stretch stretch, size_t goal)
{
    const int32_t *now = contents_find(search->contents, state)->sketch;
    const int32_t *from = contents_find(search->contents, version_at(search, stretch.from))->sketch;
    const int32_t *to = contents_find(search->contents, version_at(search, stretch.to))->sketch;
    const int32_t *end = contents_find(search->contents, version_at(search, goal))->sketch;
    uint64_t sum = 0;

    for (size_t i = 0; i < SKETCH_SIZE; i++)
        sum += (uint64_t)abs(now[i] - from[i] + to[i] - end[i]);
    return sum;
}

static void note_gap(struct search *search, const struct version *state)
{
    FOR_EACH(node, &search->nodes) {
        if (!search->leads_to_head[*node])
            continue;
        uint64_t gap = distance(search, state, (struct stretch){NODE_BASE, NODE_BASE}, *node);

        if (gap >= search->best_distance)
            continue;
        search->best_distance = gap;
        search->best = search->current;
        search->best.gap_start = *state;
        search->best.gap_end = *version_at(search, *node);
    }
}

static bool try_replay(struct search *search, struct stretch stretch, const struct version *state,
                       struct version *result)
{
    const struct version *from = version_at(search, stretch.from);

    return (versions_equal(from, state) || search->replays_left-- > 0) &&
           contents_replay(search->contents, from, version_at(search, stretch.to), state, result);
}

/* Leaving out an earlier run, though a later one built on it, would hide that it was undone. */
static bool skips_a_run(struct search *search, size_t start, const struct version *state)
{
    struct version result;

    if (versions_equal(version_at(search, start), state))
        return false;
    FOR_EACH(edge, &search->graph->edges)
        if (edge->to == start &&
            try_replay(search, (struct stretch){edge->from, start}, state, &result) &&
            !versions_equal(&result, state))
            return true;
    return false;
}

static bool is_on_the_way(const struct replay *replay, size_t node)
{
    for (size_t i = 0; i < replay->way_len; i++)
        if (replay->way[i].to == node)
            return true;
    return false;
}

/* Of two that promise the same, the later one needs fewer runs. */
static int compare_choices(const void *a, const void *b)
{
    const struct choice *left = a, *right = b;

    if (left->distance != right->distance)
        return left->distance < right->distance ? -1 : 1;
    if (left->stretch.from != right->stretch.from)
        return left->stretch.from > right->stretch.from ? -1 : 1;
    return left->stretch.to > right->stretch.to ? -1 : 1;
}

static size_t rank_choices(const struct search *search, const struct version *state,
                           struct choice *choices)
{
    size_t count = 0;

    FOR_EACH(stretch, &search->stretches)
        if (!is_on_the_way(&search->current, stretch->to))
            choices[count++] =
                (struct choice){*stretch, distance(search, state, *stretch, NODE_HEAD)};
    qsort(choices, count, sizeof(*choices), compare_choices);
    return count;
}

/* Depth first. No two stretches on a way end at one node, which bounds the depth. */
static bool reach_head(struct search *search, struct version state)
{
    if (versions_equal(&state, version_at(search, NODE_HEAD)))
        return true;
    if (table_get(&search->seen, SPAN_OF(state)))
        return false;
    table_set(&search->seen, SPAN_OF(state), 0);
    note_gap(search, &state);
    AUTO_FREE struct choice *choices = xcalloc(search->stretches.len, sizeof(*choices));
    size_t count = rank_choices(search, &state, choices);
    struct version next;

    for (size_t i = 0; i < count; i++) {
        struct stretch stretch = choices[i].stretch;

        if (!try_replay(search, stretch, &state, &next) ||
            skips_a_run(search, stretch.from, &state))
            continue;
        search->current.way[search->current.way_len++] = stretch;
        if (reach_head(search, next))
            return true;
        search->current.way_len--;
    }
    return false;
}

static bool is_at_hand(const struct search *search, size_t node)
{
    return contents_find(search->contents, version_at(search, node)) != NULL;
}

/*
 * A forge that rebases drops the commit with what a run left. Taking the base's other changes out
 * of the head often gives that content back; only its id says whether it did.
 */
static void recover_results(struct search *search, size_t first)
{
    const struct graph *graph = search->graph;
    bool lacks_content = false;
    struct version ignored;

    for (size_t node = first; node < graph->nodes.len; node++)
        lacks_content |= !is_at_hand(search, node);
    for (size_t node = first; lacks_content && node < graph->nodes.len; node++)
        if (graph_leaves(graph, node) && !graph_enters(graph, node))
            try_replay(search, (struct stretch){NODE_BASE, NODE_HEAD}, version_at(search, node),
                       &ignored);
}

static void gather(struct search *search)
{
    const struct graph *graph = search->graph;
    size_t later = graph->nodes.len - (NODE_HEAD + 1), room = MAX_REPLAYED_VERSIONS - 2;
    size_t first = NODE_HEAD + 1 + (later > room ? later - room : 0);

    contents_fetch(search->contents, graph->nodes.at, NODE_HEAD + 1);
    contents_fetch(search->contents, graph->nodes.at + first, graph->nodes.len - first);
    recover_results(search, first);
    for (size_t node = 0; node < graph->nodes.len; node++)
        if ((node <= NODE_HEAD || node >= first) && is_at_hand(search, node))
            VEC_PUSH(&search->nodes, node);
    FOR_EACH(from, &search->nodes) {
        AUTO_FREE bool *reached = graph_after(graph, *from);

        FOR_EACH(to, &search->nodes)
            if (to != from && reached[*to])
                VEC_PUSH(&search->stretches, (struct stretch){*from, *to});
    }
}

struct replay replay_file(const struct graph *graph, struct contents *contents)
{
    struct search search = {graph, contents, .leads_to_head = graph_before(graph, NODE_HEAD),
                            .replays_left = MAX_REPLAYS, .best_distance = UINT64_MAX};

    gather(&search);
    if (is_at_hand(&search, NODE_BASE) && is_at_hand(&search, NODE_HEAD) &&
        reach_head(&search, *version_at(&search, NODE_BASE))) {
        search.best = search.current;
        search.best.reaches_head = true;
    }
    free(search.nodes.at);
    free(search.stretches.at);
    free(search.leads_to_head);
    table_free(&search.seen);
    return search.best;
}
