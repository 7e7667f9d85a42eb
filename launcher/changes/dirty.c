#include "launcher/changes/dirty.h"

#include <stdlib.h>

enum {
    STAGE_COMMON,
    STAGE_OURS,
    STAGE_THEIRS
};

#define STAGED_SINCE(tree) \
    "diff-index", "--cached", "-z", "--raw", "--no-abbrev", "--no-renames", \
        "--ignore-submodules=none", tree, "--"

static const char *const staged_since_head[] = {STAGED_SINCE("HEAD"), NULL};

void dirty_ask_ahead(struct git *git)
{
    git_ask_ahead(git, staged_since_head);
}

const struct dirty_file *dirty_get(const struct dirty *dirty, struct span path)
{
    const size_t *number = table_get(&dirty->numbers, path);

    return number ? &dirty->files.at[*number] : NULL;
}

static void set(struct dirty *dirty, struct span path, struct dirty_file file)
{
    table_set(&dirty->numbers, path, dirty->files.len);
    VEC_PUSH(&dirty->files, file);
}

/* An edit that is only in the index would go into the run's first commit. */
static int add_staged(struct dirty *dirty, struct git *git, const struct snapshot *work_tree,
                      const char *const question[])
{
    AUTO_BUF struct buf listing = {0};
    int result = git_ask(git, question, &listing);
    struct span rest = buf_span(&listing);

    for (struct git_difference staged; git_next_difference(&rest, &staged);) {
        const struct snapshot_file *file = snapshot_find(work_tree, staged.path);
        bool is_only_staged = !file->conflict && versions_equal(&file->now, &staged.before);

        set(dirty, staged.path,
            (struct dirty_file){.start = is_only_staged ? staged.after : file->now});
    }
    return result;
}

/* People hand conflicts to agents. AUTO_MERGE has the files with the markers that git wrote. */
static void add_conflicts(struct dirty *dirty, struct git *git, const struct snapshot *work_tree,
                          const struct git_id *head)
{
    AUTO_BUF struct buf listing = {0};
    struct git_id marked;

    if (git_ask_id(git, WORDS("rev-parse", "--verify", "--quiet", "AUTO_MERGE"), &marked) ||
        git_compare(git, head, &marked, &listing))
        return;
    struct span rest = buf_span(&listing);

    for (struct git_difference left; git_next_difference(&rest, &left);) {
        const struct snapshot_file *file = snapshot_find(work_tree, left.path);
        const struct version *stages = file->conflict;

        if (stages && versions_equal(&file->now, &left.after))
            set(dirty, left.path,
                (struct dirty_file){stages[STAGE_OURS], true,
                                    .merge = {stages[STAGE_COMMON], stages[STAGE_THEIRS]}});
    }
}

/* "1 XY Scmu", five more fields, and the path: m and u are for modified and untracked files. */
static void add_submodule(struct dirty *dirty, const struct snapshot *work_tree, struct span line)
{
    struct span fields[8];

    FOR_EACH_IN_ARRAY(field, fields)
        if (!span_take_until(&line, ' ', field))
            return;
    if (span_is(fields[0], "1") && (span_has(fields[2], 'M') || span_has(fields[2], 'U')))
        set(dirty, line,
            (struct dirty_file){snapshot_find(work_tree, line)->now, .is_unknown = true});
}

/* One broken submodule stops git, and must not cost the run all its other changes. */
static void add_submodules(struct dirty *dirty, struct git *git, const struct snapshot *work_tree)
{
    static const char *const start[] = {"status",
                                        "--porcelain=v2",
                                        "-z",
                                        "--no-renames",
                                        "--ignore-submodules=none",
                                        "--untracked-files=normal",
                                        "--"};
    VEC(const char *) words = {0};
    AUTO_BUF struct buf listing = {0};

    FOR_EACH_IN_ARRAY(word, start)
        VEC_PUSH(&words, *word);
    FOR_EACH(file, &work_tree->files)
        if (file->staged.mode == GIT_SUBMODULE)
            VEC_PUSH(&words, file->path);
    VEC_PUSH(&words, NULL);
    int result = words.len > COUNT(start) + 1 ? git_ask(git, words.at, &listing) : 0;

    free(words.at);
    for (struct span rest = buf_span(&listing), line; span_take_until(&rest, '\0', &line);)
        add_submodule(dirty, work_tree, line);
    FOR_EACH(file, &work_tree->files)
        if (result && file->staged.mode == GIT_SUBMODULE)
            set(dirty, span_str(file->path), (struct dirty_file){file->now, .is_unknown = true});
}

int dirty_find(struct dirty *dirty, struct git *git, const struct snapshot *work_tree,
               struct git_id head)
{
    bool has_conflicts = false;

    *dirty = (struct dirty){0};
    FOR_EACH(file, &work_tree->files) {
        has_conflicts |= file->conflict != NULL;
        if (!versions_equal(&file->staged, &file->now))
            set(dirty, span_str(file->path), (struct dirty_file){.start = file->now});
    }
    bool is_born = head.hex[0];
    int result = is_born ? 0 : git_empty_tree(git, &head);

    if (!result)
        result = add_staged(dirty, git, work_tree,
                            is_born ? staged_since_head : WORDS(STAGED_SINCE(head.hex)));
    if (!result && has_conflicts)
        add_conflicts(dirty, git, work_tree, &head);
    add_submodules(dirty, git, work_tree);
    return result;
}
