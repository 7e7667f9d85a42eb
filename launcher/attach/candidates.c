#include "launcher/attach/candidates.h"

#include <ctype.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/dir.h"

#define MAX_ID 64

/* A named log may be anyone's, so its id could be a path. */
char *run_file_name(const Enclog__Header *header)
{
    struct span id = field_span(header->run_id);
    bool is_plain = id.len && id.len <= MAX_ID && isalnum(id.data[0]);
    struct digest hash = DIGEST(field_span(header->run_key));

    for (size_t i = 0; i < id.len; i++)
        is_plain &= isalnum(id.data[i]) || id.data[i] == '-';
    return is_plain ? xmemdup(id.data, id.len) : xformat("%.32s", digest_hex(&hash).text);
}

static struct candidate candidate_of(const char *path, const Enclog__Header *header)
{
    struct span branch = header->git ? field_span(header->git->branch) : SPAN_LITERAL("");
    struct candidate candidate = {xstrdup(path), run_file_name(header),
                                  .branch = xmemdup(branch.data, branch.len)};

    if (header->git && !id_from_field(header->git->head, &candidate.head))
        candidate.head = (struct git_id){0};
    return candidate;
}

void candidates_add_named(candidates *list, const char *path)
{
    struct log_reader log;

    if (log_open(&log, path))
        while (log_next(&log))
            continue;
    if (!log.seal)
        die("%s is %s, and would fail the review: %s", path, verdict_name(log.finding.verdict),
            log.finding.reason);
    struct candidate candidate = candidate_of(path, log.header);

    candidate.is_named = true;
    log_close(&log);
    FOR_EACH(earlier, list)
        if (strcmp(earlier->id, candidate.id) == 0)
            die("%s and %s are logs of the same run; name one of them", earlier->path, path);
    VEC_PUSH(list, candidate);
}

static void list_worktrees(struct repository *repository, struct table *worktrees)
{
    AUTO_BUF struct buf listing = {0};

    repository_check(repository,
                     git_ask(&repository->git, WORDS("rev-parse", "--show-toplevel"), &listing),
                     "find the working tree");
    table_set(worktrees, buf_span(&listing), 0);
    repository_check(repository,
                     git_ask(&repository->git, WORDS("worktree", "list", "--porcelain"), &listing),
                     "list the worktrees");
    for (struct span rest = buf_span(&listing), line; span_take_until(&rest, '\n', &line);)
        if (span_skip(&line, SPAN_LITERAL("worktree ")))
            table_set(worktrees, line, 0);
}

/* Projects share files such as a licence, and another project's log must not be published. */
static void add_if_head_is_here(candidates *list, struct repository *repository,
                                const candidates *strangers)
{
    AUTO_BUF struct buf heads = {0}, answer = {0};
    struct span line;

    FOR_EACH(stranger, strangers)
        buf_format(&heads, "%s\n", stranger->head.hex);
    repository_check(repository,
                     git_run(&repository->git, WORDS("cat-file", "--batch-check=%(objecttype)"),
                             buf_span(&heads), &answer),
                     "look for the commits that runs started from");
    struct span rest = buf_span(&answer);

    FOR_EACH(stranger, strangers)
        if (span_take_until(&rest, '\n', &line) && span_is(line, "commit"))
            VEC_PUSH(list, *stranger);
}

static int compare_ids(const void *a, const void *b)
{
    return strcmp(((const struct candidate *)a)->id, ((const struct candidate *)b)->id);
}

void candidates_add_local(candidates *list, struct repository *repository, const char *logs)
{
    AUTO_STRINGS strings paths = {0};
    struct table worktrees = {0};
    candidates strangers = {0};
    int error = list_with_suffix(logs, LOG_SUFFIX, &paths);

    if (error && error != -ENOENT)
        die("cannot list %s: %s", logs, strerror(-error));
    list_worktrees(repository, &worktrees);
    FOR_EACH(path, &paths) {
        struct log_reader log;

        if (log_open(&log, *path) && log.header->git) {
            if (table_get(&worktrees, field_span(log.header->workspace)))
                VEC_PUSH(list, candidate_of(*path, log.header));
            else if (log.header->git->has_head)
                VEC_PUSH(&strangers, candidate_of(*path, log.header));
        }
        log_close(&log);
    }
    add_if_head_is_here(list, repository, &strangers);
    if (list->len)
        qsort(list->at, list->len, sizeof(*list->at), compare_ids);
    free(strangers.at);
    table_free(&worktrees);
}
