#include "audit/review/proposal.h"

#include "audit/range/cover.h"
#include "common/cleanup.h"
#include "common/diag.h"
#include "common/path.h"

#define UNSHALLOW \
    "this clone is shallow, so run 'git fetch --unshallow origin " \
    "\"+refs/heads/*:refs/remotes/origin/*\"', or have CI clone with depth 0"

static struct git_id find_commit(struct repository *repository, const char *name)
{
    struct git_id commit;

    if (repository_find_commit(repository, name, &commit))
        return commit;
    if (repository_is_shallow(repository))
        die("there is no commit '%s' here; " UNSHALLOW, name);
    die("there is no commit '%s' here; correct the name, or get it with 'git fetch origin "
        "BRANCH:refs/remotes/origin/BRANCH'",
        name);
}

void proposal_open(struct proposal *proposal, const char *range, const char *trust_ref)
{
    struct repository *repository = &proposal->repository;
    const char *dots = strstr(range, "..");
    struct git_id merge_base;

    /* An empty side is more often a variable that is not set than git's shorthand for HEAD. */
    if (!dots || dots == range || !dots[strspn(dots, ".")])
        die("--range takes BASE..HEAD, such as origin/main..HEAD, not '%s'", range);
    char *base_name = xmemdup(range, (size_t)(dots - range));
    const char *head_name = dots + (dots[2] == '.' ? 3 : 2);

    repository_open(repository);
    proposal->names = (struct range_names){base_name, .head = head_name};
    proposal->names.base_tip = find_commit(repository, base_name);
    proposal->trust = trust_ref ? find_commit(repository, trust_ref) : proposal->names.base_tip;
    proposal->trust_name = xstrdup(trust_ref ?: base_name);
    struct git_id head = find_commit(repository, head_name);

    if (!repository_merge_base(repository, &proposal->names.base_tip, &head, &merge_base))
        die("%s and %s have no commit in common%s", base_name, head_name,
            repository_is_shallow(repository) ? " here; " UNSHALLOW : "; choose another base");
    range_open(&proposal->range, repository, &merge_base, &head);
}

char *proposal_read_trusted(struct proposal *proposal, const char *path, size_t limit,
                            struct buf *content)
{
    struct repository *repository = &proposal->repository;
    AUTO_FREE char *misnamed = str_ends(path, ".yml")
                                   ? xformat("%.*saml", (int)(strlen(path) - strlen("ml")), path)
                                   : NULL;

    if (!repository_read_file(repository, &proposal->trust, path, limit, content) && misnamed &&
        repository_read_file(repository, &proposal->trust, misnamed, limit, content))
        die("%s:%s is not read; rename it to %s", proposal->trust_name, misnamed, path_name(path));
    return xformat("%s:%s", proposal->trust_name, path);
}

static void add_flag(struct proposal *proposal, struct git_difference change,
                     const struct sensitivity *sensitivity)
{
    if (sensitivity)
        VEC_PUSH(&proposal->flags, (struct flag){change, sensitivity});
}

static void add_named_ids(struct table *named, const struct range_file *file)
{
    FOR_EACH(step, &file->steps) {
        const struct change *change = &step->change;
        const struct version *versions[] = {&change->before, &change->after, &change->start,
                                            change->move ? &change->move->version : &change->after};

        FOR_EACH_IN_ARRAY(version, versions)
            table_set(named, span_str((*version)->id.hex), 0);
        for (size_t i = 0; i < change->merge_count; i++) {
            table_set(named, span_str(change->merges[i].common.id.hex), 0);
            table_set(named, span_str(change->merges[i].other.id.hex), 0);
        }
    }
}

static bool carries_content(const struct range *range)
{
    FOR_EACH(stored, &range->stored)
        if (span_starts(stored->path, SPAN_LITERAL(CARRIED_CONTENT)))
            return true;
    return false;
}

static void flag_stored(struct proposal *proposal)
{
    const struct range *range = &proposal->range;
    struct table named = {0};

    if (carries_content(range)) {
        FOR_EACH(file, &range->files)
            add_named_ids(&named, file);
        FOR_EACH(file, &range->others)
            add_named_ids(&named, file);
    }
    FOR_EACH(stored, &range->stored)
        add_flag(proposal, *stored, sensitivity_of_stored(stored, range->repository, &named));
    table_free(&named);
}

void proposal_begin(struct proposal *proposal, const struct requirements *requirements)
{
    checks_open(&proposal->checks, requirements, &proposal->range);
    omissions_open(&proposal->omissions, requirements, proposal->range.repository);
}

void proposal_add_event(struct proposal *proposal, const struct review *review,
                        const struct event *event)
{
    range_add_event(&proposal->range, event);
    checks_add_event(&proposal->checks, review->log.header, event);
}

void proposal_end_log(struct proposal *proposal, struct review *review)
{
    size_t run = proposal->range.runs.len;

    checks_end_log(&proposal->checks, review, run);
    review->is_accepted_unsealed = omissions_add_log(&proposal->omissions, review, run);
    range_end_log(&proposal->range, review->path, &review->log,
                  review->finding.verdict == VERDICT_VERIFIED);
}

void proposal_judge(struct proposal *proposal, const struct requirements *requirements,
                    failures *failed)
{
    struct range *range = &proposal->range;
    size_t strays = 0;

    range_cover(range);
    FOR_EACH(file, &range->files) {
        add_flag(proposal, (struct git_difference){file->path, file->base, file->head},
                 sensitivity_of(file->path));
        proposal->exempt += !is_covered(file) && is_exempt(requirements, file->path);
    }
    flag_stored(proposal);
    FOR_EACH(flag, &proposal->flags)
        strays += flag->sensitivity == &stray_file;
    size_t missing = range->files.len - range->covered - proposal->exempt + strays;

    if (requirements->needs_coverage && missing)
        fail_requirement(
            failed, "covered", 0, "%zu changed file%s did not come from a verified run%s", missing,
            plural(missing), range->runs.len ? "" : "; the author should run 'enclos attach'");
    checks_judge(&proposal->checks, failed);
    omissions_judge(&proposal->omissions, range, &proposal->names, failed);
}
