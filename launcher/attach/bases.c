#include "launcher/attach/bases.h"

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/table.h"
#include "launcher/git/base_terms.h"

static struct span short_name(struct span ref)
{
    if (!span_skip(&ref, SPAN_LITERAL("refs/heads/")))
        span_skip(&ref, SPAN_LITERAL("refs/remotes/"));
    return ref;
}

/* The branch itself, or its copy on a remote. */
static bool is_same_branch(struct span ref, const char *branch)
{
    struct span remote;

    if (span_skip(&ref, SPAN_LITERAL("refs/remotes/")))
        return span_take_until(&ref, '/', &remote) && span_is(ref, branch);
    return span_is(short_name(ref), branch);
}

static bool try_base(const struct attachment *attachment, const char *ref, struct base *base)
{
    struct repository *repository = attachment->repository;
    AUTO_BUF struct buf target = {0};

    /* origin/HEAD is another name for the remote's main branch, which may be this one. */
    if (git_ask(&repository->git, WORDS("rev-parse", "--symbolic-full-name", ref, "--"), &target))
        return false;
    buf_truncate(&target, strcspn(buf_str(&target), "\n"));
    if (!repository_find_commit(repository, ref, &base->tip) ||
        !repository_merge_base(repository, &base->tip, &attachment->head, &base->merge_base) ||
        (is_same_branch(buf_span(&target), attachment->branch) &&
         git_ids_equal(&base->merge_base, &attachment->head)))
        return false;
    base->name = xstrdup((const char *)short_name(buf_span(&target)).data);
    return true;
}

bool find_main_base(const struct attachment *attachment, struct base *base)
{
    AUTO_FREE char *own = xformat("refs/heads/%s", attachment->branch);

    for (const char *const *ref = usual_bases; *ref; ref++) {
        if (try_base(attachment, *ref, base))
            return true;
        if (strcmp(*ref, own) == 0)
            return false;
    }
    return false;
}

/* Numbers the commits from the head down to the base. */
static void number_commits(const struct attachment *attachment, const struct base *main_base,
                           struct table *depths)
{
    struct repository *repository = attachment->repository;
    AUTO_BUF struct buf listing = {0};

    repository_check(repository,
                     git_ask(&repository->git,
                             WORDS("rev-list", "--first-parent", attachment->head.hex, "--not",
                                   main_base->merge_base.hex, "--"),
                             &listing),
                     "list the branch's commits");
    for (struct span rest = buf_span(&listing), hex; span_take_until(&rest, '\n', &hex);)
        table_set(depths, hex, depths->len);
}

bool find_parent_base(const struct attachment *attachment, const struct base *main_base,
                      struct base *parent)
{
    struct repository *repository = attachment->repository;
    AUTO_BUF struct buf listing = {0};
    struct table depths = {0};
    size_t nearest = SIZE_MAX;

    *parent = (struct base){0};
    number_commits(attachment, main_base, &depths);
    repository_check(repository,
                     git_ask(&repository->git,
                             WORDS("for-each-ref", "--format=%(objectname) %(refname)",
                                   "refs/heads", "refs/remotes"),
                             &listing),
                     "list the branches");
    for (struct span rest = buf_span(&listing), ref, hex; span_take_until(&rest, '\n', &ref);) {
        const size_t *depth = span_take_until(&ref, ' ', &hex) ? table_get(&depths, hex) : NULL;

        if (!depth || !*depth || *depth >= nearest || is_same_branch(ref, attachment->branch) ||
            !git_id_parse(hex, &parent->tip))
            continue;
        nearest = *depth;
        parent->merge_base = parent->tip;
        free(parent->name);
        parent->name = xmemdup(short_name(ref).data, short_name(ref).len);
    }
    table_free(&depths);
    return parent->name != NULL;
}

struct base base_named(const struct attachment *attachment, const char *name)
{
    struct repository *repository = attachment->repository;
    struct base base = {.name = xstrdup(name)};

    if (!repository_find_commit(repository, name, &base.tip))
        die("--base %s: there is no such commit here; fetch it, or correct the name", name);
    if (!repository_merge_base(repository, &base.tip, &attachment->head, &base.merge_base))
        die("--base %s has no history in common with this branch%s", name,
            repository_is_shallow(repository) ? "; run 'git fetch --unshallow'" : "");
    return base;
}

struct base base_of_first_run(const struct attachment *attachment)
{
    struct repository *repository = attachment->repository;
    struct base base = {xstrdup("HEAD"), attachment->head, attachment->head};
    struct git_id common;

    FOR_EACH(run, &attachment->candidates) {
        if (attachment_has_run(attachment, run->id) || strcmp(run->branch, attachment->branch) != 0)
            continue;
        if (!run->head.hex[0])
            repository_check(repository, git_empty_tree(&repository->git, &common), "find a base");
        else if (!repository_has(repository, &run->head) ||
                 !repository_merge_base(repository, &run->head, &attachment->head, &common))
            continue;
        free(base.name);
        return (struct base){xformat("%.12s, where the first run began", common.hex), common,
                             common};
    }
    return base;
}
