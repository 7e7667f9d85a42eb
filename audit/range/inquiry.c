#include "audit/range/inquiry.h"

#include "audit/range/replay.h"
#include "common/cleanup.h"

/* Once this many sides of merges could not be replayed, later ones will not be either. */
#define MAX_UNEXPLAINED 8
/* Of the base branch's commits that changed a file: those looked at, and those replayed from. */
#define MAINLINE_COMMITS 64
#define MAINLINE_REPLAYS 8

struct inquiry {
    struct range *range;
    struct range_file *file;
    struct graph graph;
    struct replayer replayer;
    enum effort effort;
    size_t unexplained;
    stretches replayed; /* all that the answer rests on */
};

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
        if (range->runs.at[step->run].counts && !step->change.by_run && !step->change.by_git &&
            leads_to_head(graph, before_head, &step->change.after) &&
            !leads_to_head(graph, before_head, &step->change.before))
            return true;
    return false;
}

static bool has_unexplained_move(const struct range *range, const struct range_file *file)
{
    FOR_EACH(step, &file->steps)
        if (range->runs.at[step->run].counts && step->provenance && !step->provenance->is_explained)
            return true;
    return false;
}

static enum coverage find_reason(const struct inquiry *self, const bool *before_head, bool lacks)
{
    const struct graph *graph = &self->graph;
    const struct contents *contents = &self->replayer.contents;
    bool is_one_series = graph->edges.len > 0;

    FOR_EACH(edge, &graph->edges)
        is_one_series &= before_head[edge->from];
    if (changed_by_others(self->range, self->file, graph, before_head))
        return NOT_BY_RUN;
    if (has_unexplained_move(self->range, self->file))
        return EDITED_BEFORE;
    if (!graph->edges.len)
        return NO_RUN;
    if (is_one_series)
        return EDITED_BEFORE;
    if (graph_leaves(graph, NODE_BASE))
        return graph_enters(graph, NODE_HEAD) ? EDITED_BETWEEN : EDITED_AFTER;
    if (self->replayer.is_limited || contents->is_partial ||
        !contents_find(contents, &self->file->base) || !contents_find(contents, &self->file->head))
        return NOT_REPLAYED;
    return lacks ? CONTENT_MISSING : EDITED;
}

static void describe_gap(struct inquiry *self, const struct replay *replay)
{
    AUTO_BUF struct buf diff = {0};

    contents_diff(&self->replayer.contents, &replay->gap_start, &replay->gap_end, &diff);
    if (diff.len > MAX_DIFF_SIZE) {
        size_t omitted = diff.len - MAX_DIFF_SIZE;

        buf_truncate(&diff, MAX_DIFF_SIZE);
        buf_format(&diff, "\n(%zu more bytes)\n", omitted);
    }
    self->file->remaining = arena_span(&self->range->memory, buf_span(&diff));
}

static bool is_on_mainline(const struct graph *graph, size_t node)
{
    FOR_EACH(start, &graph->mainline)
        if (*start == node)
            return true;
    return false;
}

static void carry(struct inquiry *self, size_t node)
{
    const struct contents *contents = &self->replayer.contents;
    const struct content *content = contents_find(contents, &self->graph.nodes.at[node]);
    const struct content *base = contents_find(contents, &self->file->base);
    const struct content *head = contents_find(contents, &self->file->head);
    struct arena *memory = &self->range->memory;
    AUTO_BUF struct buf unseen = {0};

    if (!content || !base || !head || !content->id.hex[0] || content == base || content == head ||
        is_on_mainline(&self->graph, node))
        return;
    add_unseen_lines(&unseen, content, base, head);
    VEC_PUSH(&self->file->carried,
             (struct carried){content->id, arena_span(memory, buf_span(&content->bytes)),
                              arena_span(memory, buf_span(&unseen))});
}

static void rest_on(struct inquiry *self, struct replay *replay)
{
    FOR_EACH(stretch, &replay->way)
        VEC_PUSH(&self->replayed, *stretch);
    free(replay->way.at);
}

static bool replay_side(struct inquiry *self, size_t from, size_t to)
{
    struct replay replay = replay_between(&self->replayer, from, to);

    if (replay.arrives) {
        VEC_PUSH(&replay.way, (struct stretch){from, from});
        VEC_PUSH(&replay.way, (struct stretch){to, to});
    } else {
        replay.way.len = 0;
    }
    rest_on(self, &replay);
    return replay.arrives;
}

/* A side of a merge may itself have been rebased. */
static bool explain_by_replay(void *context, size_t from, size_t to)
{
    struct inquiry *self = context;
    const struct graph *graph = &self->graph;

    if (self->unexplained == MAX_UNEXPLAINED)
        return false;
    if (from != ANY_MAINLINE_NODE && replay_side(self, from, to))
        return true;
    for (size_t i = 0; from == ANY_MAINLINE_NODE && i < graph->mainline.len && i < MAINLINE_REPLAYS;
         i++)
        if (replay_side(self, graph->mainline.at[i], to))
            return true;
    self->unexplained++;
    return false;
}

static void explain_gap(struct inquiry *self, const struct replay *replay)
{
    AUTO_FREE bool *before_head = graph_before(&self->graph, NODE_HEAD);
    bool lacks = lacks_content(&self->graph, &self->replayer.contents);

    self->file->coverage = find_reason(self, before_head, lacks);
    FOR_EACH(edge, &self->graph.edges)
        edge->step->used |= before_head[edge->to];
    if (self->file->gets_diff && !lacks)
        describe_gap(self, replay);
}

static void cover_by_replay(struct inquiry *self)
{
    struct replay replay = {0};
    bool may_diff =
        self->effort == WITH_DIFF && (self->file->gets_diff || self->range->diffs < MAX_DIFFS);

    if (self->graph.edges.len || may_diff)
        replay = replay_between(&self->replayer, NODE_BASE, NODE_HEAD);
    self->file->coverage = COVERED_BY_REPLAY;
    if (!replay.arrives) {
        self->range->diffs += may_diff && !self->file->gets_diff;
        self->file->gets_diff = may_diff;
        explain_gap(self, &replay);
    }
    rest_on(self, &replay);
}

static bool has_conflict(const struct range_file *file)
{
    FOR_EACH(step, &file->steps)
        if (step->change.merge_count && !step->change.is_inferred)
            return true;
    return false;
}

/* If git fails, as in a partial clone, fewer conflicts are explained. */
static version_list read_mainline(const struct range *range, const struct range_file *file)
{
    AUTO_FREE char *path = xmemdup(file->path.data, file->path.len);
    AUTO_BUF struct buf listing = {0};
    version_list versions = {0};

    if (git_ask(&range->repository->git,
                WORDS("log", "--format=", "--no-show-signature", "--no-follow", "--no-color", "-z",
                      "--raw", "--no-abbrev", "--no-renames", "--diff-merges=separate", "--root",
                      "-n", TEXT_OF(MAINLINE_COMMITS), range->merge_base.hex, "--", path),
                &listing))
        buf_truncate(&listing, 0);
    struct span rest = buf_span(&listing);

    for (struct git_difference changed; git_next_difference(&rest, &changed);)
        if (span_equal(changed.path, file->path)) {
            VEC_PUSH(&versions, changed.after);
            VEC_PUSH(&versions, changed.before);
        }
    VEC_PUSH(&versions, (struct version){0});
    return versions;
}

void inquire(struct range *range, struct range_file *file, enum effort effort)
{
    struct inquiry self = {range, file, .effort = effort,
                           .replayer = {&self.graph, {.repository = range->repository}}};
    version_list mainline = has_conflict(file) ? read_mainline(range, file) : (version_list){0};

    file->remaining.len = file->carried.len = 0;
    file->coverage = COVERED;
    graph_build(&self.graph, range, file, &mainline);
    graph_add_merges(&self.graph, (struct explainer){explain_by_replay, &self});
    if (graph_leads(&self.graph, NODE_BASE, NODE_HEAD))
        graph_use(&self.graph, NODE_BASE, NODE_HEAD);
    else if (effort == WITHOUT_REPLAY)
        file->coverage = NOT_REPLAYED;
    else
        cover_by_replay(&self);
    FOR_EACH(stretch, &self.replayed) {
        graph_use(&self.graph, stretch->from, stretch->to);
        if (range->collects_content && is_covered(file)) {
            carry(&self, stretch->from);
            carry(&self, stretch->to);
        }
    }
    graph_use_merged(&self.graph);
    free(mainline.at);
    free(self.replayed.at);
    replayer_free(&self.replayer);
    graph_free(&self.graph);
}
