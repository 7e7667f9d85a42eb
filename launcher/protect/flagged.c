#include "launcher/protect/flagged.h"

#include "common/cleanup.h"
#include "common/links.h"
#include "common/path.h"
#include "launcher/git/layout.h"
#include "launcher/policy/decide.h"
#include "launcher/state/lease.h"

static bool is_enclos_s_own(const char *path)
{
    return str_ends(path, "/.enclos/logs") || is_in_temporary(span_str(path));
}

static void note_entry(struct survey *survey, const char *path, const char *kind, bool is_top,
                       strings *pending)
{
    struct fact fact = {.path = path};
    /* Plugins bring thousands of files, which would take long to read. */
    mode_t mode = examine_entry(&fact, !strstr(path, "/node_modules/"));
    char *end = S_ISLNK(mode) ? follow_links(path, NULL, NULL) : NULL;

    if (!mode)
        return;
    table_set(&survey->flagged_numbers, span_str(path), survey->flagged.len);
    VEC_PUSH(&survey->flagged,
             (struct flagged_file){arena_copy(&survey->memory, path, strlen(path)), kind,
                                   fact.state, S_ISDIR(mode)});
    if (end)
        survey_flagged(survey, end, kind);
    /* Agents keep whole worktrees below their own directories. The search meets those by itself. */
    if (S_ISDIR(mode) && (is_top || !git_is_work_tree(path)))
        survey_list(survey, path, pending);
    free(end);
}

void survey_flagged(struct survey *survey, const char *path, const char *kind)
{
    AUTO_STRINGS strings pending = {0};

    VEC_PUSH(&pending, xstrdup(path));
    for (bool is_top = true; pending.len; is_top = false) {
        AUTO_FREE char *next = pending.at[--pending.len];

        if (is_writable(survey->rules, next) && !is_enclos_s_own(next) &&
            !str_ends(next, "/.git") && !table_get(&survey->flagged_numbers, span_str(next)) &&
            survey_step(survey))
            note_entry(survey, next, kind, is_top, &pending);
    }
}

/* NULL for a directory too: only what is in it matters. */
static const struct flagged_file *find_file(const struct survey *survey, const char *path)
{
    const size_t *number = table_get(&survey->flagged_numbers, span_str(path));

    return number && !survey->flagged.at[*number].is_directory ? &survey->flagged.at[*number]
                                                               : NULL;
}

/* A new worktree or clone brings the project's files along, and so nothing new. */
static bool is_known(const struct survey *before, const struct flagged_file *file)
{
    const struct flagged_file *earlier = find_file(before, file->path);
    AUTO_FREE char *original = earlier ? NULL : survey_counterpart(before, file->path);

    earlier = original ? find_file(before, original) : earlier;
    return earlier && digest_equal(&earlier->state, &file->state);
}

static size_t depth_of(const char *path)
{
    size_t slashes = 0;

    for (; *path; path++)
        slashes += *path == '/';
    return slashes;
}

static int compare_by_depth(const void *a, const void *b)
{
    const char *left = ((const struct protected_change *)a)->path,
               *right = ((const struct protected_change *)b)->path;

    if (depth_of(left) != depth_of(right))
        return depth_of(left) < depth_of(right) ? -1 : 1;
    return strcmp(left, right);
}

void compare_flagged(const struct survey *before, const struct survey *after, change_fn *on_change,
                     void *context)
{
    VEC(struct protected_change) changes = {0};

    FOR_EACH(file, &after->flagged) {
        const struct flagged_file *earlier = find_file(before, file->path);

        if (!file->is_directory && !is_known(before, file))
            VEC_PUSH(&changes,
                     (struct protected_change){earlier ? ENCLOG__PROTECTED__HOW__CHANGED
                                                       : ENCLOG__PROTECTED__HOW__ADDED,
                                               .path = file->path, .flagged_as = file->kind});
    }
    FOR_EACH(file, &before->flagged)
        if (!file->is_directory && !find_file(after, file->path))
            VEC_PUSH(&changes,
                     (struct protected_change){ENCLOG__PROTECTED__HOW__REMOVED, .path = file->path,
                                               .flagged_as = file->kind});
    if (changes.len)
        qsort(changes.at, changes.len, sizeof(*changes.at), compare_by_depth);
    FOR_EACH(change, &changes)
        on_change(context, change);
    free(changes.at);
}
