#include "launcher/attach/candidates.h"

#include <ctype.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "common/diag.h"
#include "common/dir.h"
#include "common/file.h"
#include "common/path.h"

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

bool candidate_holds(const struct candidate *candidate, const struct buf *bytes)
{
    AUTO_BUF struct buf content = {0};

    return !read_file(AT_FDCWD, candidate->path, bytes->len, &content) &&
           span_equal(buf_span(&content), buf_span(bytes));
}

bool candidate_is_open(const struct candidate *candidate, const strings *open_runs)
{
    FOR_EACH(name, open_runs)
        if (strcmp(*name, path_name(candidate->path)) == 0)
            return true;
    return false;
}

void candidates_add_named(candidates *list, const char *path)
{
    struct log_reader log;

    log_read_through(&log, path);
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
    AUTO_FREE char *top = repository_top(repository);
    AUTO_BUF struct buf listing = {0};

    table_set(worktrees, span_str(top), 0);
    repository_check(repository,
                     git_ask(&repository->git, WORDS("worktree", "list", "--porcelain"), &listing),
                     "list the worktrees");
    for (struct span rest = buf_span(&listing), line; span_take_until(&rest, '\n', &line);)
        if (span_skip(&line, SPAN_LITERAL("worktree ")))
            table_set(worktrees, line, 0);
}

static void add_if_head_is_here(candidates *list, struct repository *repository,
                                const candidates *doubtful)
{
    AUTO_BUF struct buf heads = {0}, answer = {0};
    struct span line;

    FOR_EACH(run, doubtful)
        buf_format(&heads, "%s\n", run->head.hex);
    repository_check(repository,
                     git_run(&repository->git, WORDS("cat-file", "--batch-check=%(objecttype)"),
                             buf_span(&heads), &answer),
                     "look for the commits that runs started from");
    struct span rest = buf_span(&answer);

    FOR_EACH(run, doubtful)
        if (span_take_until(&rest, '\n', &line) && span_is(line, "commit"))
            VEC_PUSH(list, *run);
}

/* Whether what is in that place now was already there for the run. */
static bool has_stayed(const char *gitfile, const Enclog__Header *header)
{
    struct statx st;

    return statx(AT_FDCWD, gitfile, 0, STATX_BTIME, &st) < 0 || !(st.stx_mask & STATX_BTIME) ||
           micros_of(st.stx_btime.tv_sec, st.stx_btime.tv_nsec) <= header->started;
}

/*
 * Projects share files such as a licence, and even commits, and another's log must not be
 * published. A worktree that was removed, moved or made again is known by the commit that the run
 * started from.
 */
static void sort_out(const char *path, const Enclog__Header *header, const struct table *worktrees,
                     candidates *ours, candidates *doubtful)
{
    struct span workspace = field_span(header->workspace);
    AUTO_FREE char *gitfile =
        xformat("%.*s/.git", (int)workspace.len, (const char *)workspace.data);
    bool is_listed = table_get(worktrees, workspace) != NULL;

    if (is_listed && has_stayed(gitfile, header))
        VEC_PUSH(ours, candidate_of(path, header));
    else if (header->git->has_head && (is_listed || access(gitfile, F_OK) < 0))
        VEC_PUSH(doubtful, candidate_of(path, header));
}

static int compare_ids(const void *a, const void *b)
{
    return strcmp(((const struct candidate *)a)->id, ((const struct candidate *)b)->id);
}

void candidates_add_local(candidates *list, struct repository *repository, const char *logs)
{
    AUTO_STRINGS strings paths = {0};
    struct table worktrees = {0};
    candidates doubtful = {0};
    int error = list_with_suffix(logs, LOG_SUFFIX, &paths);

    if (error && error != -ENOENT)
        die("cannot list %s: %s", logs, strerror(-error));
    list_worktrees(repository, &worktrees);
    FOR_EACH(path, &paths) {
        struct log_reader log;

        if (log_open(&log, *path) && log.header->git)
            sort_out(*path, log.header, &worktrees, list, &doubtful);
        log_close(&log);
    }
    add_if_head_is_here(list, repository, &doubtful);
    if (list->len)
        qsort(list->at, list->len, sizeof(*list->at), compare_ids);
    free(doubtful.at);
    table_free(&worktrees);
}
