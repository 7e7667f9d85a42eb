#include "audit/range/cover.h"

#include "audit/range/replay.h"
#include "common/cleanup.h"

/* Without the start and the end of each series of runs, a diff would show their work too. */
static bool lacks_content(const struct graph *graph, const struct contents *contents)
{
    for (size_t node = 0; node < graph->nodes.len; node++)
        if (!contents_find(contents, &graph->nodes.at[node]) &&
            (node <= NODE_HEAD || graph_leaves(graph, node) != graph_enters(graph, node)))
            return true;
    return false;
}

static bool leads_to_head(const struct graph *graph, const bool *before_head,
                          const struct version *version)
{
    const size_t *node = table_get(&graph->numbers, SPAN_OF(*version));

    return node && before_head[*node];
}

static bool changed_by_others(const struct range *range, const struct range_file *file,
                              const struct graph *graph, const bool *before_head)
{
    FOR_EACH(step, &file->steps)
        if (range->runs.at[step->run].counts && !step->change.by_run &&
            leads_to_head(graph, before_head, &step->change.after) &&
            !leads_to_head(graph, before_head, &step->change.before))
            return true;
    return false;
}

static enum coverage find_reason(const struct range *range, const struct range_file *file,
                                 const struct graph *graph, bool lacks)
{
    AUTO_FREE bool *before_head = graph_before(graph, NODE_HEAD);
    bool is_one_series = graph->edges.len > 0;

    FOR_EACH(edge, &graph->edges)
        is_one_series &= before_head[edge->from];
    if (changed_by_others(range, file, graph, before_head))
        return NOT_BY_RUN;
    if (!graph->edges.len)
        return NO_RUN;
    if (is_one_series)
        return EDITED_BEFORE;
    if (graph_leaves(graph, NODE_BASE))
        return graph_enters(graph, NODE_HEAD) ? EDITED_BETWEEN : EDITED_AFTER;
    return lacks ? CONTENT_MISSING : EDITED;
}

static void describe_gap(struct range *range, struct range_file *file,
                         const struct contents *contents, const struct replay *replay)
{
    AUTO_BUF struct buf diff = {0};

    contents_diff(contents, &replay->gap_start, &replay->gap_end, &diff);
    if (diff.len > MAX_DIFF_SIZE) {
        size_t omitted = diff.len - MAX_DIFF_SIZE;

        buf_truncate(&diff, MAX_DIFF_SIZE);
        buf_format(&diff, "\n(%zu more bytes)\n", omitted);
    }
    file->remaining = arena_span(&range->memory, buf_span(&diff));
    range->diffs++;
}

static void carry(struct range *range, const struct range_file *file,
                  const struct contents *contents, const struct version *version)
{
    const struct content *content = contents_find(contents, version);

    if (range->collects_content && content->id.hex[0] &&
        !git_ids_equal(&version->id, &file->base.id) &&
        !git_ids_equal(&version->id, &file->head.id))
        VEC_PUSH(&range->carried,
                 (struct carried){version->id, file->path,
                                  arena_span(&range->memory, buf_span(&content->bytes))});
}

static void use_way(struct range *range, const struct range_file *file, const struct graph *graph,
                    const struct contents *contents, const struct replay *replay)
{
    for (size_t i = 0; i < replay->way_len; i++) {
        graph_use(graph, replay->way[i].from, replay->way[i].to);
        if (!replay->reaches_head)
            continue;
        carry(range, file, contents, &graph->nodes.at[replay->way[i].from]);
        carry(range, file, contents, &graph->nodes.at[replay->way[i].to]);
    }
}

static void use_all_that_lead_to_head(const struct graph *graph)
{
    AUTO_FREE bool *before_head = graph_before(graph, NODE_HEAD);

    FOR_EACH(edge, &graph->edges)
        edge->step->used |= before_head[edge->to];
}

static void cover_by_replay(struct range *range, struct range_file *file, const struct graph *graph)
{
    struct contents contents = {.repository = range->repository};
    bool wants_diff = range->diffs < MAX_DIFFS;
    struct replay replay =
        graph->edges.len || wants_diff ? replay_file(graph, &contents) : (struct replay){0};
    bool lacks = lacks_content(graph, &contents);

    use_way(range, file, graph, &contents, &replay);
    if (replay.reaches_head) {
        file->coverage = COVERED_BY_REPLAY;
    } else {
        file->coverage = find_reason(range, file, graph, lacks);
        use_all_that_lead_to_head(graph);
        if (wants_diff && !lacks)
            describe_gap(range, file, &contents, &replay);
    }
    contents_free(&contents);
}

void range_cover(struct range *range)
{
    range->covered = range->diffs = range->carried.len = 0;
    FOR_EACH(file, &range->files) {
        struct graph graph;

        graph_build(&graph, range, file);
        file->remaining = SPAN_LITERAL("");
        file->coverage = COVERED;
        if (graph_leads(&graph, NODE_BASE, NODE_HEAD))
            graph_use(&graph, NODE_BASE, NODE_HEAD);
        else
            cover_by_replay(range, file, &graph);
        graph_use_merged(&graph);
        range->covered += is_covered(file);
        graph_free(&graph);
    }
}
