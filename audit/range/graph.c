#include "audit/range/graph.h"

#include "common/cleanup.h"

#define MAX_OVERLAPS 16 /* later steps that one is compared with */

static size_t node_of(const struct graph *graph, const struct version *version)
{
    return *table_get(&graph->numbers, SPAN_OF(*version));
}

static void add_node(struct graph *graph, const struct version *version)
{
    if (table_get(&graph->numbers, SPAN_OF(*version)))
        return;
    table_set(&graph->numbers, SPAN_OF(*version), graph->nodes.len);
    VEC_PUSH(&graph->nodes, *version);
}

static void add_edge(struct graph *graph, const struct version *from, const struct version *to,
                     struct step *step, struct step *witness)
{
    if (!versions_equal(from, to))
        VEC_PUSH(&graph->edges,
                 (struct edge){node_of(graph, from), node_of(graph, to), step, witness});
}

static bool *spread(const struct graph *graph, size_t node, bool forward)
{
    bool *reached = xcalloc(graph->nodes.len, sizeof(bool));
    size_t count = graph->edges.len;

    reached[node] = true;
    for (bool grew = true; grew;) {
        grew = false;
        for (size_t i = 0; i < count; i++) {
            const struct edge *edge = &graph->edges.at[forward ? i : count - 1 - i];
            size_t near = forward ? edge->from : edge->to, far = forward ? edge->to : edge->from;

            if (reached[near] && !reached[far])
                grew = reached[far] = true;
        }
    }
    return reached;
}

bool *graph_after(const struct graph *graph, size_t node)
{
    return spread(graph, node, true);
}

bool *graph_before(const struct graph *graph, size_t node)
{
    return spread(graph, node, false);
}

bool graph_leads(const struct graph *graph, size_t from, size_t to)
{
    AUTO_FREE bool *reached = graph_after(graph, from);

    return reached[to];
}

bool graph_leaves(const struct graph *graph, size_t node)
{
    FOR_EACH(edge, &graph->edges)
        if (edge->from == node)
            return true;
    return false;
}

bool graph_enters(const struct graph *graph, size_t node)
{
    FOR_EACH(edge, &graph->edges)
        if (edge->to == node)
            return true;
    return false;
}

static bool follows_from_mainline(const struct graph *graph, size_t node)
{
    AUTO_FREE bool *before = graph_before(graph, node);

    FOR_EACH(start, &graph->mainline)
        if (before[*start])
            return true;
    return false;
}

/*
 * Whether one side of a merge holds nothing that the base branch or runs do not account for. That
 * goes for what the sides have in common too: for a cherry-pick or a stash it can be anyone's work.
 * Format 1 records only true merges.
 */
static bool is_explained(const struct graph *graph, const struct change *change,
                         const struct merge *merge, const struct version *side,
                         struct explainer explainer)
{
    size_t common = node_of(graph, &merge->common), to = node_of(graph, side);

    if (to == NODE_BASE)
        return true;
    if (!graph_leads(graph, common, to) && !explainer.explains(explainer.context, common, to))
        return false;
    return change->is_inferred || follows_from_mainline(graph, common) ||
           explainer.explains(explainer.context, ANY_MAINLINE_NODE, common);
}

/* A merge leads on from one side if all other sides are explained. */
static void add_merge_edges(struct graph *graph, struct step *step, struct explainer explainer)
{
    const struct change *change = &step->change;
    bool others[MAX_MERGES] = {false}, own[MAX_MERGES] = {false};
    size_t unexplained = 0;

    for (size_t i = 0; i < change->merge_count; i++) {
        others[i] =
            is_explained(graph, change, &change->merges[i], &change->merges[i].other, explainer);
        own[i] = is_explained(graph, change, &change->merges[i], &change->start, explainer);
        unexplained += !others[i];
    }
    for (size_t i = 0; i < change->merge_count; i++)
        if (own[i] && unexplained == !others[i])
            add_edge(graph, &change->merges[i].other, &change->after, step, NULL);
    if (!unexplained)
        add_edge(graph, &change->start, &change->after, step, NULL);
}

void graph_add_merges(struct graph *graph, struct explainer explainer)
{
    FOR_EACH(step, &graph->steps)
        if ((*step)->change.merge_count)
            add_merge_edges(graph, *step, explainer);
}

static bool is_plain(const struct change *change)
{
    return change->is_inferred && !change->branch.len && !change->merge_count &&
           versions_equal(&change->start, &change->before);
}

/* In format 1, of two runs that write one file at once, each saw what the other had half done. */
static void add_overlap(struct graph *graph, const struct range *range, struct step *first,
                        struct step *second)
{
    const struct run *early = &range->runs.at[first->run], *late = &range->runs.at[second->run];

    if (early == late || late->started > early->ended || !span_equal(early->place, late->place) ||
        !is_plain(&first->change) || !is_plain(&second->change))
        return;
    add_edge(graph, &first->change.before, &second->change.before, first, second);
    if (early->ended <= late->ended)
        add_edge(graph, &first->change.after, &second->change.after, second, first);
    else
        add_edge(graph, &second->change.after, &first->change.after, first, second);
}

static int compare_by_time(const void *a, const void *b, void *context)
{
    const struct step *left = *(struct step *const *)a, *right = *(struct step *const *)b;
    const struct run *runs = context;

    if (runs[left->run].started != runs[right->run].started)
        return runs[left->run].started < runs[right->run].started ? -1 : 1;
    return left < right ? -1 : 1;
}

static void gather_steps(struct graph *graph, const struct range *range, struct range_file *file)
{
    FOR_EACH(step, &file->steps) {
        step->used = false;
        if (range->runs.at[step->run].counts && step->change.by_run &&
            (!step->provenance || step->provenance->is_explained))
            VEC_PUSH(&graph->steps, step);
    }
    if (graph->steps.len)
        qsort_r(graph->steps.at, graph->steps.len, sizeof(struct step *), compare_by_time,
                range->runs.at);
    if (graph->steps.len > MAX_FILE_STEPS) {
        memmove(graph->steps.at, graph->steps.at + graph->steps.len - MAX_FILE_STEPS,
                MAX_FILE_STEPS * sizeof(struct step *));
        graph->steps.len = MAX_FILE_STEPS;
    }
}

static void add_nodes(struct graph *graph, const struct change *change)
{
    add_node(graph, &change->before);
    add_node(graph, &change->start);
    for (size_t i = 0; i < change->merge_count; i++) {
        add_node(graph, &change->merges[i].common);
        add_node(graph, &change->merges[i].other);
    }
    add_node(graph, &change->after);
}

static void add_mainline(struct graph *graph, const version_list *mainline)
{
    VEC_PUSH(&graph->mainline, NODE_BASE);
    FOR_EACH(version, mainline) {
        size_t known = graph->nodes.len;

        add_node(graph, version);
        if (node_of(graph, version) == known)
            VEC_PUSH(&graph->mainline, known);
    }
}

void graph_build(struct graph *graph, const struct range *range, struct range_file *file,
                 const version_list *mainline)
{
    *graph = (struct graph){0};
    add_node(graph, &file->base);
    add_node(graph, &file->head);
    add_mainline(graph, mainline);
    gather_steps(graph, range, file);
    FOR_EACH(step, &graph->steps)
        add_nodes(graph, &(*step)->change);
    for (size_t i = 0; i < graph->steps.len; i++) {
        struct step *step = graph->steps.at[i];

        if (!step->change.merge_count)
            add_edge(graph, &step->change.start, &step->change.after, step, NULL);
        for (size_t later = i + 1; later < graph->steps.len && later <= i + MAX_OVERLAPS; later++)
            add_overlap(graph, range, step, graph->steps.at[later]);
    }
}

void graph_free(struct graph *graph)
{
    free(graph->nodes.at);
    free(graph->mainline.at);
    free(graph->edges.at);
    free(graph->steps.at);
    table_free(&graph->numbers);
}

void graph_use(const struct graph *graph, size_t from, size_t to)
{
    AUTO_FREE bool *after = graph_after(graph, from), *before = graph_before(graph, to);

    FOR_EACH(edge, &graph->edges) {
        if (from == to || !after[edge->from] || !before[edge->to])
            continue;
        edge->step->used = true;
        if (edge->witness)
            edge->witness->used = true;
    }
}

void graph_use_merged(const struct graph *graph)
{
    for (size_t i = graph->steps.len; i-- > 0;) {
        const struct change *change = &graph->steps.at[i]->change;

        for (size_t k = 0; graph->steps.at[i]->used && k < change->merge_count; k++) {
            size_t common = node_of(graph, &change->merges[k].common);

            graph_use(graph, common, node_of(graph, &change->start));
            if (node_of(graph, &change->merges[k].other) != NODE_BASE)
                graph_use(graph, common, node_of(graph, &change->merges[k].other));
            FOR_EACH(start, &graph->mainline)
                if (!change->is_inferred)
                    graph_use(graph, *start, common);
        }
    }
}
