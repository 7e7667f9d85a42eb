#include "audit/range/replay.h"

#include "common/cleanup.h"

#define MAX_STRETCHES 10000
#define SPARE_REPLAYS 32        /* to try other orders, beyond what replaying each series takes */
#define FAR (UINT64_C(1) << 40) /* more than any count of lines */

struct replay_search {
    struct replayer *replayer;
    const struct graph *graph;
    size_t goal, replays_left;
    const struct content **contents; /* by node; NULL if not at hand */
    bool *leads_to_goal;
    stretches stretches, way;
    struct table seen;
    struct replay best;
    uint64_t best_distance;
};

struct choice {
    struct stretch stretch;
    uint64_t distance;
};

static const struct version *version_at(const struct replay_search *search, size_t node)
{
    return &search->graph->nodes.at[node];
}

/* Roughly how many lines would be left to change, if the stretch were applied. */
static uint64_t distance(const struct replay_search *search, const struct content *state,
                         struct stretch stretch, size_t goal)
{
    const int32_t *from = search->contents[stretch.from]->sketch;
    const int32_t *to = search->contents[stretch.to]->sketch;
    uint64_t sum = 0;

    for (size_t i = 0; i < SKETCH_SIZE; i++)
        sum +=
            (uint64_t)abs(state->sketch[i] - from[i] + to[i] - search->contents[goal]->sketch[i]);
    return sum;
}

/* A gap that begins or ends in the middle of a series would show what runs did, too. */
static void note_gap(struct replay_search *search, const struct version *state,
                     const struct content *content)
{
    const size_t *own = table_get(&search->graph->numbers, SPAN_OF(*state));
    uint64_t penalty = own && graph_leaves(search->graph, *own) ? FAR : 0;

    FOR_EACH(node, &search->replayer->nodes) {
        if (!search->leads_to_goal[*node] || !search->contents[*node])
            continue;
        uint64_t gap = distance(search, content, (struct stretch){*node, *node}, *node) + penalty +
                       (graph_enters(search->graph, *node) ? FAR : 0);

        if (gap >= search->best_distance)
            continue;
        search->best_distance = gap;
        search->best.gap_start = *state;
        search->best.gap_end = *version_at(search, *node);
        search->best.way.len = 0;
        FOR_EACH(stretch, &search->way)
            VEC_PUSH(&search->best.way, *stretch);
    }
}

static bool try_replay(struct replay_search *search, struct stretch stretch,
                       const struct version *state, struct version *result)
{
    struct replayer *replayer = search->replayer;
    const struct version *from = version_at(search, stretch.from);

    if (!versions_equal(from, state)) {
        replayer->is_limited |= replayer->replays == MAX_REPLAYS;
        if (!search->replays_left || replayer->replays == MAX_REPLAYS)
            return false;
        search->replays_left--;
        replayer->replays++;
    }
    return contents_replay(&replayer->contents, from, version_at(search, stretch.to), state,
                           result);
}

/* Leaving out an earlier run, though a later one built on it, would hide that it was undone. */
static bool skips_a_run(struct replay_search *search, size_t start, const struct version *state)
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

/* Of two that promise the same, an earlier series goes first, and in one series the later start. */
static int compare_choices(const void *a, const void *b)
{
    const struct choice *left = a, *right = b;

    if (left->distance != right->distance)
        return left->distance < right->distance ? -1 : 1;
    if (left->stretch.to != right->stretch.to)
        return left->stretch.to < right->stretch.to ? -1 : 1;
    return left->stretch.from > right->stretch.from ? -1 : 1;
}

static size_t rank_choices(const struct replay_search *search, const struct content *state,
                           struct choice *choices)
{
    AUTO_FREE bool *is_on_way = xcalloc(search->graph->nodes.len, sizeof(bool));
    size_t count = 0;

    FOR_EACH(stretch, &search->way)
        is_on_way[stretch->to] = true;
    FOR_EACH(stretch, &search->stretches)
        if (!is_on_way[stretch->to])
            choices[count++] =
                (struct choice){*stretch, distance(search, state, *stretch, search->goal)};
    qsort(choices, count, sizeof(*choices), compare_choices);
    return count;
}

/* Depth first. No two stretches on a way end at one node, which bounds the depth. */
static bool reach_goal(struct replay_search *search, struct version state)
{
    const struct content *content = contents_find(&search->replayer->contents, &state);

    if (versions_equal(&state, version_at(search, search->goal)))
        return true;
    if (!content || table_get(&search->seen, SPAN_OF(state)))
        return false;
    table_set(&search->seen, SPAN_OF(state), 0);
    note_gap(search, &state, content);
    AUTO_FREE struct choice *choices = xcalloc(search->stretches.len, sizeof(*choices));
    size_t count = rank_choices(search, content, choices);
    struct version next;

    for (size_t i = 0; i < count; i++) {
        struct stretch stretch = choices[i].stretch;

        if (!try_replay(search, stretch, &state, &next) ||
            skips_a_run(search, stretch.from, &state))
            continue;
        VEC_PUSH(&search->way, stretch);
        if (reach_goal(search, next))
            return true;
        search->way.len--;
    }
    return false;
}

/*
 * A forge that rebases drops the commit with what a run left. Taking the base's other changes out
 * of the head often gives that content back; only its id says whether it did.
 */
static void recover_results(struct replayer *replayer)
{
    const struct graph *graph = replayer->graph;
    bool lacks_content = false;
    struct version ignored;
    size_t tried = 0;

    FOR_EACH(node, &replayer->nodes)
        lacks_content |= !contents_find(&replayer->contents, &graph->nodes.at[*node]) &&
                         !graph_leaves(graph, *node);
    FOR_EACH(node, &replayer->nodes)
        if (lacks_content && *node > NODE_HEAD && graph_leaves(graph, *node) &&
            !graph_enters(graph, *node) && tried++ < RECENT_VERSIONS)
            contents_replay(&replayer->contents, &graph->nodes.at[NODE_BASE],
                            &graph->nodes.at[NODE_HEAD], &graph->nodes.at[*node], &ignored);
}

/* The base and the head, then from the latest back. */
static void fetch_contents(struct replayer *replayer)
{
    const struct graph *graph = replayer->graph;
    VEC(struct version) versions = {0};

    for (size_t i = 0; i < graph->nodes.len; i++) {
        size_t node = i <= NODE_HEAD ? i : graph->nodes.len + NODE_HEAD - i;

        if (i >= RECENT_VERSIONS && graph_leaves(graph, node) && graph_enters(graph, node))
            continue;
        replayer->is_limited = versions.len == MAX_REPLAYED_VERSIONS;
        if (replayer->is_limited)
            break;
        VEC_PUSH(&replayer->nodes, node);
        VEC_PUSH(&versions, graph->nodes.at[node]);
    }
    contents_fetch(&replayer->contents, versions.at, versions.len);
    free(versions.at);
    recover_results(replayer);
}

static void list_stretches(struct replay_search *search)
{
    struct replayer *replayer = search->replayer;

    FOR_EACH(node, &replayer->nodes)
        search->contents[*node] = contents_find(&replayer->contents, version_at(search, *node));
    FOR_EACH(from, &replayer->nodes) {
        AUTO_FREE bool *reached = graph_after(search->graph, *from);

        FOR_EACH(to, &replayer->nodes)
            if (to != from && reached[*to] && search->contents[*from] && search->contents[*to] &&
                search->stretches.len < MAX_STRETCHES)
                VEC_PUSH(&search->stretches, (struct stretch){*from, *to});
    }
}

struct replay replay_between(struct replayer *replayer, size_t start, size_t goal)
{
    const struct graph *graph = replayer->graph;
    AUTO_FREE const struct content **contents = xcalloc(graph->nodes.len, sizeof(struct content *));
    AUTO_FREE bool *leads_to_goal = graph_before(graph, goal);

    if (!replayer->nodes.len)
        fetch_contents(replayer);
    struct replay_search search = {
        .replayer = replayer,
        .graph = graph,
        .goal = goal,
        .replays_left = 2 * replayer->nodes.len + SPARE_REPLAYS,
        .contents = contents,
        .leads_to_goal = leads_to_goal,
        .best_distance = UINT64_MAX,
    };

    list_stretches(&search);
    if (contents[goal] && reach_goal(&search, graph->nodes.at[start])) {
        free(search.best.way.at);
        search.best = (struct replay){true, .way = search.way};
    } else {
        free(search.way.at);
    }
    free(search.stretches.at);
    table_free(&search.seen);
    return search.best;
}

void replayer_free(struct replayer *replayer)
{
    contents_free(&replayer->contents);
    free(replayer->nodes.at);
}
