#include "audit/review/omissions.h"

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/path.h"

#define EXCUSE "a maintainer can list its id under 'excused' in require.yml"

struct inquest {
    struct omissions *omissions;
    const struct range *range;
    struct table commits;            /* of the request */
    struct table branches, mainline; /* by tag: the request's, and those where everyone starts */
    struct table settled;            /* the ids that are attached, or known to be omitted */
};

void omissions_open(struct omissions *omissions, const struct requirements *requirements,
                    struct repository *repository)
{
    *omissions = (struct omissions){.requirements = requirements};
    ledgers_read(&omissions->ledgers, repository);
}

static bool is_excused(const struct omissions *omissions, struct span id)
{
    FOR_EACH(excused, &omissions->requirements->excused)
        if (span_is(id, *excused))
            return true;
    return false;
}

static struct ledger_entry previous_of(const struct attached_run *run,
                                       const Enclog__Previous *previous, struct arena *memory)
{
    struct ledger_entry entry = {.id = arena_span(memory, field_span(previous->run_id)),
                                 previous->started,
                                 run->begin.branch};

    if (!id_from_field(previous->head, &entry.head))
        entry.head = (struct git_id){0};
    return entry;
}

bool omissions_add_log(struct omissions *omissions, const struct review *review, size_t run)
{
    const Enclog__Header *header = review->log.header;
    struct arena *memory = &omissions->memory;

    if (!review_is_authentic(review))
        return false;
    struct attached_run kept = {arena_span(memory, field_span(header->run_id)), run,
                                ledgers_witness(&omissions->ledgers, &review->log),
                                .begin.time = header->started};
    const struct ledger_line *end = ledgers_find(&omissions->ledgers, kept.id, ENTRY_END, NULL);

    if (omissions->trusts_headers && header->witness && kept.witnessing != OTHER_LOG)
        kept.witnessing = WITNESSED;
    kept.is_excused = is_excused(omissions, kept.id);
    if (header->git)
        kept.begin.branch = branch_tag_of(field_span(header->git->branch));
    if (header->git && !id_from_field(header->git->head, &kept.begin.head))
        kept.begin.head = (struct git_id){0};
    if (end)
        kept.end = end->entry.head;
    if (header->previous)
        kept.previous = previous_of(&kept, header->previous, memory);
    if (header->witness)
        kept.ledger_key = arena_span(memory, field_span(header->witness->key));
    VEC_PUSH(&omissions->attached, kept);
    return omissions->requirements->needs_all_runs && !review->log.seal && !review->failed.len &&
           kept.witnessing == WITNESSED;
}

static void add_lines(struct repository *repository, const char *const question[],
                      struct table *set,
                      struct span (*key_of)(struct span line, struct branch_tag *room))
{
    AUTO_BUF struct buf answer = {0};
    struct branch_tag room;

    repository_check(repository, git_ask(&repository->git, question, &answer),
                     "list the request's commits and branches");
    for (struct span rest = buf_span(&answer), line; span_take_until(&rest, '\n', &line);)
        table_set(set, key_of(line, &room), 0);
}

static struct span as_it_is(struct span line, struct branch_tag *room)
{
    (void)room;
    return line;
}

/* "refs/remotes/origin/a" is the branch "a". Other refs have no tag. */
static struct span as_branch(struct span ref, struct branch_tag *room)
{
    struct span remote;
    bool is_branch =
        span_skip(&ref, SPAN_LITERAL("refs/heads/")) ||
        (span_skip(&ref, SPAN_LITERAL("refs/remotes/")) && span_take_until(&ref, '/', &remote));

    *room = branch_tag_of(is_branch ? ref : SPAN_LITERAL(""));
    return span_str(room->hex);
}

/* ".enclos/logs/ID.2.enclog" is a log of the run "ID". */
static struct span as_run_id(struct span path, struct branch_tag *room)
{
    struct span name = span_name(path), id;

    (void)room;
    return span_take_until(&name, '.', &id) ? id : name;
}

/* CI names commits, so the branches at a commit stand in if its name is no branch's. */
static void add_branches(struct repository *repository, const char *name,
                         const struct git_id *commit, struct table *tags)
{
    AUTO_BUF struct buf ref = {0};
    struct branch_tag room;

    if (git_ask(&repository->git, WORDS("rev-parse", "--symbolic-full-name", name), &ref) == 0 &&
        as_branch(buf_span(&ref), &room).len)
        table_set(tags, span_str(room.hex), 0);
    else
        add_lines(repository,
                  WORDS("for-each-ref", "--format=%(refname)", "--points-at", commit->hex), tags,
                  as_branch);
}

/* A run that made one of the request's commits tells on which branch that was. */
static void add_branch_of_end(struct inquest *self, const struct ledger_line *end)
{
    const struct ledgers *ledgers = &self->omissions->ledgers;

    if (end->entry.kind != ENTRY_END || !table_get(&self->commits, span_str(end->entry.head.hex)))
        return;
    const struct ledger_line *begin = ledgers_find(ledgers, end->entry.id, ENTRY_BEGIN, end);

    if (begin && !git_ids_equal(&begin->entry.head, &end->entry.head) &&
        line_is_signed(ledgers, end))
        table_set(&self->branches, span_str(end->entry.branch.hex), 0);
}

static void describe_request(struct inquest *self, const struct range_names *names)
{
    const struct range *range = self->range;

    add_lines(range->repository,
              WORDS("rev-list", range->head.hex, "--not", names->base_tip.hex, "--"),
              &self->commits, as_it_is);
    add_branches(range->repository, names->base, &names->base_tip, &self->mainline);
    add_lines(range->repository, WORDS("for-each-ref", "--format=%(symref)", "refs/remotes/*/HEAD"),
              &self->mainline, as_branch);
    table_set(&self->mainline, span_str(branch_tag_of(SPAN_LITERAL("main")).hex), 0);
    table_set(&self->mainline, span_str(branch_tag_of(SPAN_LITERAL("master")).hex), 0);
    add_branches(range->repository, names->head, &range->head, &self->branches);
    FOR_EACH(run, &self->omissions->attached) {
        table_set(&self->branches, span_str(run->begin.branch.hex), 0);
        table_set(&self->settled, run->id, 0);
    }
    FOR_EACH(line, &self->omissions->ledgers.lines)
        add_branch_of_end(self, line);
}

static bool has_tag(const struct table *tags, const struct ledger_entry *entry)
{
    return entry->branch.hex[0] && table_get(tags, span_str(entry->branch.hex));
}

/* The mainline and a detached HEAD serve many requests. */
static bool is_shared(const struct inquest *self, const struct ledger_entry *entry)
{
    return !entry->branch.hex[0] || has_tag(&self->mainline, entry);
}

/* A stacked branch begins at one of the request's commits too, so its name decides. */
static bool is_on_request(const struct inquest *self, const struct ledger_entry *entry)
{
    return is_shared(self, entry) ? table_get(&self->commits, span_str(entry->head.hex)) != NULL
                                  : has_tag(&self->branches, entry);
}

/* The commits of attached runs count too, since a rebase or an amend replaces the request's. */
static bool is_beside_attached(const struct inquest *self, const struct ledger_entry *entry,
                               const struct ledger *ledger)
{
    bool has_earlier = false, has_later = false;

    FOR_EACH(run, &self->omissions->attached) {
        if (strcmp(run->begin.branch.hex, entry->branch.hex) != 0 ||
            (ledger && !ledger->is_local && !span_equal(run->ledger_key, SPAN_OF(ledger->key))))
            continue;
        if (git_ids_equal(&entry->head, &self->range->merge_base) ||
            git_ids_equal(&entry->head, &run->begin.head) ||
            (run->end.hex[0] && git_ids_equal(&entry->head, &run->end)))
            return true;
        has_earlier |= run->begin.time < entry->time;
        has_later |= run->begin.time > entry->time;
    }
    return has_earlier && has_later;
}

static bool ended_elsewhere(const struct inquest *self, const struct ledger_line *end)
{
    return end && end->entry.branch.hex[0] && !has_tag(&self->branches, &end->entry);
}

static void omit(struct inquest *self, const struct ledger_entry *begin)
{
    table_set(&self->settled, begin->id, 0);
    VEC_PUSH(&self->omissions->omitted,
             (struct omitted_run){begin->id, begin->time, is_excused(self->omissions, begin->id)});
}

static void examine_line(struct inquest *self, const struct ledger_line *line)
{
    const struct ledgers *ledgers = &self->omissions->ledgers;
    struct span id = line->entry.id;
    bool is_direct = is_on_request(self, &line->entry);

    if (!is_direct && (line->entry.kind != ENTRY_BEGIN ||
                       !is_beside_attached(self, &line->entry, &ledgers->list.at[line->ledger])))
        return;
    if (table_get(&self->settled, id) || !line_is_signed(ledgers, line) ||
        ledgers_find(ledgers, id, ENTRY_VOID, line) ||
        (!is_direct && ended_elsewhere(self, ledgers_find(ledgers, id, ENTRY_END, line))))
        return;
    const struct ledger_line *begin = ledgers_find(ledgers, id, ENTRY_BEGIN, line);

    if (begin)
        omit(self, &begin->entry);
}

static void examine_previous(struct inquest *self, const struct ledger_entry *previous)
{
    const struct ledgers *ledgers = &self->omissions->ledgers;

    if (!previous->id.len || table_get(&self->settled, previous->id) ||
        ledgers_find(ledgers, previous->id, ENTRY_VOID, NULL))
        return;
    if (is_on_request(self, previous) ||
        (is_beside_attached(self, previous, NULL) &&
         !ended_elsewhere(self, ledgers_find(ledgers, previous->id, ENTRY_END, NULL))))
        omit(self, previous);
}

static int compare_starts(const void *a, const void *b)
{
    const struct omitted_run *left = a, *right = b;

    return left->started != right->started ? (left->started < right->started ? -1 : 1)
                                           : span_compare(left->id, right->id);
}

/* Those were reviewed with an earlier request, even if their logs have been removed since. */
static void drop_merged(struct omissions *omissions, struct repository *repository,
                        const struct git_id *base)
{
    struct table merged = {0};
    size_t kept = 0;

    add_lines(repository,
              WORDS("log", "--format=", "--name-only", "--no-renames", "--no-show-signature",
                    "--no-follow", "--root", "--full-history", base->hex, "--", ATTACHED_LOGS),
              &merged, as_run_id);
    FOR_EACH(run, &omissions->omitted)
        if (!table_get(&merged, run->id))
            omissions->omitted.at[kept++] = *run;
    omissions->omitted.len = kept;
    qsort(omissions->omitted.at, kept, sizeof(struct omitted_run), compare_starts);
    table_free(&merged);
}

static void require_all(const struct omissions *omissions, failures *failed)
{
    FOR_EACH(run, &omissions->omitted)
        if (!run->is_excused)
            fail_requirement(failed, "complete", 0,
                             "run %.*s is not attached; its author should run 'enclos attach' "
                             "where it ran, or if the log is lost, " EXCUSE,
                             (int)span_head(run->id, MAX_RUN_ID).len, (const char *)run->id.data);
    FOR_EACH(run, &omissions->attached)
        if (run->witnessing != WITNESSED && !run->is_excused)
            fail_requirement(failed, "complete", 0, "run %.*s is not witnessed: %s; " EXCUSE,
                             (int)span_head(run->id, MAX_RUN_ID).len, (const char *)run->id.data,
                             witnessing_text(run->witnessing));
}

void omissions_judge(struct omissions *omissions, const struct range *range,
                     const struct range_names *names, failures *failed)
{
    struct inquest self = {omissions, .range = range};

    if (omissions->attached.len || omissions->ledgers.lines.len)
        describe_request(&self, names);
    FOR_EACH(line, &omissions->ledgers.lines)
        examine_line(&self, line);
    FOR_EACH(run, &omissions->attached)
        examine_previous(&self, &run->previous);
    if (omissions->omitted.len)
        drop_merged(omissions, range->repository, &names->base_tip);
    if (omissions->requirements->needs_all_runs)
        require_all(omissions, failed);
    table_free(&self.commits);
    table_free(&self.branches);
    table_free(&self.mainline);
    table_free(&self.settled);
}
