#include "launcher/git/unsigned.h"

#include "common/cleanup.h"
#include "common/table.h"
#include "launcher/git/command.h"

#define MAX_CHANGED_BRANCHES 100
#define BRANCH_PREFIX "refs/heads/"
#define TAG_PREFIX "refs/tags/"

void git_tips_read(struct git_tips *tips, const char *work_tree)
{
    AUTO_BUF struct buf head = {0};

    *tips = (struct git_tips){.time = time(NULL)};
    tips->is_known =
        !git_capture(WORDS("-C", work_tree, "for-each-ref", "--format=%(objectname) %(refname)",
                           BRANCH_PREFIX, TAG_PREFIX),
                     SPAN_LITERAL(""), &tips->refs);
    /* HEAD's name is "HEAD" only if it is detached. */
    if (!git_capture(WORDS("-C", work_tree, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD"),
                     SPAN_LITERAL(""), &head) &&
        span_ends(buf_span(&head), SPAN_LITERAL("\nHEAD\n")))
        buf_format(&tips->refs, "%.*s HEAD\n", (int)strcspn(buf_str(&head), "\n"), buf_str(&head));
}

static bool take_ref(struct span *refs, struct span *id, struct span *name)
{
    return span_take_until(refs, '\n', name) && span_take_until(name, ' ', id);
}

/* The ids of the branches and HEAD, or the names of the tags. */
static struct table table_of(const struct git_tips *tips, bool of_tags)
{
    struct table ids = {0};

    for (struct span rest = buf_span(&tips->refs), id, name; take_ref(&rest, &id, &name);)
        if (span_starts(name, SPAN_LITERAL(TAG_PREFIX)) == of_tags)
            table_set(&ids, of_tags ? name : id, 0);
    return ids;
}

struct search {
    const char *work_tree, *committer;
    const struct git_tips *launch;
    struct table unpushed, rewritten; /* by id */
};

/* Parents come first. The run may have removed a commit that was a tip at launch. */
static int list_new(const struct search *search, struct span tip, const char *option,
                    struct buf *out)
{
    AUTO_BUF struct buf input = {0};

    buf_format(&input, "%.*s\n", (int)tip.len, (const char *)tip.data);
    for (struct span rest = buf_span(&search->launch->refs), id, name; take_ref(&rest, &id, &name);)
        buf_format(&input, "^%.*s\n", (int)id.len, (const char *)id.data);
    return git_capture(WORDS("-C", search->work_tree, "rev-list", "--topo-order", "--reverse",
                             "--ignore-missing", "--stdin", "--not", option),
                       buf_span(&input), out);
}

/* "committer NAME <EMAIL> SECONDS ZONE" */
static bool is_users_since_launch(const struct search *search, struct span line)
{
    struct span name, email, seconds;
    uint64_t time;

    return search->committer && span_take_until(&line, '<', &name) &&
           span_take_until(&line, '>', &email) && span_is_nocase(email, search->committer) &&
           span_take_word(&line, &seconds) && span_number(seconds, 10, &time) &&
           time >= (uint64_t)search->launch->time;
}

static void add_bases(struct search *search, struct span header, struct unsigned_branch *branch)
{
    size_t parents = 0;

    for (struct span line; span_take_until(&header, '\n', &line) && line.len;) {
        if (!span_skip(&line, SPAN_LITERAL("parent ")))
            continue;
        branch->has_merge |= ++parents > 1;
        if (!table_get(&search->rewritten, line))
            VEC_PUSH(&branch->bases, xmemdup(line.data, line.len));
    }
}

/* Signing a commit rewrites all that follow it. */
static void add_commit(struct search *search, struct span commit, struct unsigned_branch *branch)
{
    struct span id;

    if (!span_take_until(&commit, '\n', &id))
        return;
    bool is_pushed = !table_get(&search->unpushed, id);
    bool is_ours = !is_pushed, is_signed = false, follows = false;

    for (struct span rest = commit, line; span_take_until(&rest, '\n', &line) && line.len;) {
        is_signed |= span_starts(line, SPAN_LITERAL("gpgsig"));
        if (span_skip(&line, SPAN_LITERAL("parent ")))
            follows |= table_get(&search->rewritten, line) != NULL;
        else if (span_skip(&line, SPAN_LITERAL("committer ")))
            is_ours |= is_users_since_launch(search, line);
    }
    branch->count += is_ours && !is_signed;
    if (!follows && (!is_ours || is_signed))
        return;
    branch->is_pushed |= is_pushed;
    add_bases(search, commit, branch);
    table_set(&search->rewritten, id, 0);
}

static int examine_branch(struct search search, struct span tip, struct unsigned_branch *branch)
{
    AUTO_BUF struct buf unpushed = {0}, commits = {0};
    int result = list_new(&search, tip, "--remotes", &unpushed)
                     ?: list_new(&search, tip, "--header", &commits);

    for (struct span rest = buf_span(&unpushed), id; span_take_until(&rest, '\n', &id);)
        table_set(&search.unpushed, id, 0);
    for (struct span rest = buf_span(&commits), commit;
         !result && span_take_until(&rest, '\0', &commit);)
        add_commit(&search, commit, branch);
    table_free(&search.unpushed);
    table_free(&search.rewritten);
    return result;
}

bool git_find_unsigned_commits(const struct git_tips *launch, const char *work_tree,
                               const char *committer, unsigned_branch_fn *report, void *context)
{
    struct table seen = table_of(launch, false);
    struct git_tips now;
    size_t examined = 0;

    git_tips_read(&now, work_tree);
    bool is_complete = now.is_known;

    for (struct span rest = buf_span(&now.refs), id, name;
         is_complete && take_ref(&rest, &id, &name);) {
        if (span_starts(name, SPAN_LITERAL(TAG_PREFIX)) || table_get(&seen, id))
            continue;
        span_skip(&name, SPAN_LITERAL(BRANCH_PREFIX));
        struct unsigned_branch branch = {.name = xmemdup(name.data, name.len)};

        is_complete =
            examined++ < MAX_CHANGED_BRANCHES &&
            !examine_branch((struct search){work_tree, committer, .launch = launch}, id, &branch);
        if (branch.count)
            report(context, &branch);
        strings_free(&branch.bases);
        free(branch.name);
    }
    table_free(&seen);
    buf_free(&now.refs);
    return is_complete;
}

/* A tag that was fetched is older than the run. A lightweight one does not tell its age. */
void git_find_unsigned_tags(const struct git_tips *launch, const char *work_tree, strings *names)
{
    static const char format[] = "--format=%(if)%(taggerdate)%(then)%(if)%(contents:signature)"
                                 "%(then)0%(else)%(taggerdate:unix)%(end)%(else)-%(end) %(refname)";
    struct table known = table_of(launch, true);
    AUTO_BUF struct buf tags = {0};
    uint64_t time;

    if (git_capture(WORDS("-C", work_tree, "for-each-ref", format, TAG_PREFIX), SPAN_LITERAL(""),
                    &tags))
        buf_truncate(&tags, 0);
    for (struct span rest = buf_span(&tags), age, name; take_ref(&rest, &age, &name);)
        if (!table_get(&known, name) && span_skip(&name, SPAN_LITERAL(TAG_PREFIX)) &&
            (!span_number(age, 10, &time) || time >= (uint64_t)launch->time))
            VEC_PUSH(names, xmemdup(name.data, name.len));
    table_free(&known);
}
