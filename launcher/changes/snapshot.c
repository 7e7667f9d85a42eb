#include "launcher/changes/snapshot.h"

#include <fcntl.h>
#include <linux/openat2.h>

#include "common/cleanup.h"
#include "common/file.h"
#include "common/path.h"

#define CONFLICT_STAGES 3

/* One call could list all three, but these run side by side. */
static const char *const staged_files[] = {"ls-files", "-z", "-v", "--stage", NULL};
static const char *const modified_files[] = {"ls-files", "-z", "--modified", NULL};
static const char *const new_files[] = {"ls-files", "-z", "--others", "--exclude-standard", NULL};

/* What git is to hash, and what the index says of it: modes and line ends depend on that. */
struct batch {
    struct buf paths, entries;
    size_t count;
};

static int compare_with_file(const void *path, const void *file)
{
    return span_compare(*(const struct span *)path,
                        span_str(((const struct snapshot_file *)file)->path));
}

static struct snapshot_file *look_up(const struct snapshot *snapshot, struct span path)
{
    const size_t *number = table_get(&snapshot->numbers, path);

    if (number || !snapshot->sorted)
        return number ? &snapshot->files.at[*number] : NULL;
    return bsearch(&path, snapshot->files.at, snapshot->sorted, sizeof(struct snapshot_file),
                   compare_with_file);
}

const struct snapshot_file *snapshot_find(const struct snapshot *snapshot, struct span path)
{
    static const struct snapshot_file nowhere;

    return look_up(snapshot, path) ?: &nowhere;
}

const struct snapshot_file *snapshot_match(const struct snapshot *snapshot,
                                           const struct snapshot *other,
                                           const struct snapshot_file *file)
{
    size_t number = (size_t)(file - other->files.at);

    if (number < snapshot->files.len && strcmp(snapshot->files.at[number].path, file->path) == 0)
        return &snapshot->files.at[number];
    return snapshot_find(snapshot, span_str(file->path));
}

/* A run can write an index in any order. */
static struct snapshot_file *file_at(struct snapshot *snapshot, struct span path)
{
    size_t count = snapshot->files.len;
    bool is_next = snapshot->sorted == count &&
                   (!count || compare_with_file(&path, &snapshot->files.at[count - 1]) > 0);
    struct snapshot_file *file = is_next ? NULL : look_up(snapshot, path);

    if (file)
        return file;
    if (is_next)
        snapshot->sorted++;
    else
        table_set(&snapshot->numbers, path, count);
    VEC_PUSH(&snapshot->files,
             (struct snapshot_file){.path = arena_copy(&snapshot->memory, path.data, path.len)});
    return &snapshot->files.at[count];
}

/* Takes "MODE ID STAGE<TAB>", and leaves the path. */
static bool take_version(struct span *line, struct version *version, uint64_t *stage)
{
    struct span mode, id, number;

    return span_take_until(line, ' ', &mode) && span_take_until(line, ' ', &id) &&
           span_take_until(line, '\t', &number) && span_number(number, 10, stage) &&
           *stage <= CONFLICT_STAGES && version_parse(mode, id, version);
}

/* Git lists a nested repository with one, and an index that a run wrote can hold any name. */
static struct span without_last_slash(struct span path)
{
    path.len -= span_ends(path, SPAN_LITERAL("/"));
    return path;
}

/* The tag is H for a file that git checks for changes, and that is merged. */
static bool add_staged(struct snapshot *snapshot, struct span line)
{
    static const struct version no_stages[CONFLICT_STAGES];
    struct version staged;
    uint64_t stage;
    struct span tag;

    if (!span_take_until(&line, ' ', &tag) || !take_version(&line, &staged, &stage))
        return false;
    struct snapshot_file *file = file_at(snapshot, without_last_slash(line));

    file->now = file->staged = staged;
    file->in_doubt |= !span_is(tag, "H");
    file->is_sparse |= span_is_nocase(tag, "s");
    if (stage && !file->conflict)
        file->conflict = arena_copy(&snapshot->memory, no_stages, sizeof(no_stages));
    if (stage)
        file->conflict[stage - 1] = staged;
    return true;
}

static bool add_doubt(struct snapshot *snapshot, struct span path)
{
    file_at(snapshot, without_last_slash(path))->in_doubt = true;
    return true;
}

static int add_listing(struct snapshot *snapshot, struct git *git, const char *const words[],
                       bool (*add)(struct snapshot *snapshot, struct span line))
{
    AUTO_BUF struct buf listing = {0};
    int result = git_ask(git, words, &listing);

    for (struct span rest = buf_span(&listing), line;
         !result && span_take_until(&rest, '\0', &line);)
        result = add(snapshot, line) ? 0 : -EBADMSG;
    return result;
}

void snapshot_ask_ahead(struct git *git)
{
    git_ask_ahead(git, modified_files);
    git_ask_ahead(git, new_files);
    git_ask_ahead(git, staged_files);
}

static int list_files(struct snapshot *snapshot, struct git *git)
{
    int result = add_listing(snapshot, git, staged_files, add_staged);

    result = result ?: add_listing(snapshot, git, new_files, add_doubt);
    return result ?: add_listing(snapshot, git, modified_files, add_doubt);
}

/* A submodule that is not checked out is an empty directory. */
static void examine_directory(struct snapshot_file *file, int directory, struct jail *jail)
{
    AUTO_FREE char *option = xformat("--git-dir=./%s/.git", file->path);

    if (faccessat(directory, ".git", F_OK, AT_SYMLINK_NOFOLLOW) < 0) {
        if (file->staged.mode == GIT_SUBMODULE)
            file->now = file->staged;
    } else if (git_ask_id(&jail->git, WORDS(option, "rev-parse", "--verify", "HEAD"),
                          &file->now.id) == 0) {
        file->now.mode = GIT_SUBMODULE;
    } else {
        file->skipped = "it is a nested repository without a commit";
    }
}

static void add_to_batch(struct batch *batch, const struct snapshot_file *file)
{
    if (file->staged.mode && file->staged.mode != GIT_SUBMODULE)
        buf_format(&batch->entries, "%o %s\t%s%c", file->staged.mode, file->staged.id.hex,
                   file->path, '\0');
    buf_format(&batch->paths, "%s%c", file->path, '\0');
    batch->count++;
}

/* git would give up on all files because of one that is odd. */
static void examine(struct snapshot_file *file, int workspace, struct jail *jail,
                    struct batch *batch)
{
    AUTO_CLOSE int fd =
        open_resolving(workspace, file->path, O_PATH | O_NOFOLLOW, RESOLVE_NO_SYMLINKS);
    bool is_missing = fd == -ENOENT || fd == -ENOTDIR || fd == -ELOOP;
    struct stat st;

    file->now = is_missing && file->is_sparse ? file->staged : (struct version){0};
    if (is_missing)
        return;
    if (fd < 0 || fstat(fd, &st) < 0 || (S_ISREG(st.st_mode) && access(fd_link(fd).path, R_OK) < 0))
        file->skipped = "it cannot be read";
    else if (S_ISDIR(st.st_mode))
        examine_directory(file, fd, jail);
    else if (!file->staged.mode && (size_t)st.st_size > MAX_UNTRACKED_MIB * MIB)
        file->skipped = "it is untracked, and larger than " TEXT_OF(MAX_UNTRACKED_MIB) " MiB";
    else if (S_ISREG(st.st_mode) || S_ISLNK(st.st_mode))
        add_to_batch(batch, file);
}

static int hash_batch(struct snapshot *snapshot, struct git *git, const struct batch *batch)
{
    AUTO_BUF struct buf listing = {0};
    struct version version;
    uint64_t stage;
    int result = batch->entries.len ? git_run(git, WORDS("update-index", "-z", "--index-info"),
                                              buf_span(&batch->entries), &listing)
                                    : 0;

    if (!result)
        result = git_run(git, WORDS("update-index", "--add", "--info-only", "-z", "--stdin"),
                         buf_span(&batch->paths), &listing);
    result = result ?: git_ask(git, WORDS("ls-files", "-z", "--stage"), &listing);
    for (struct span rest = buf_span(&listing), line;
         !result && span_take_until(&rest, '\0', &line);) {
        if (!take_version(&line, &version, &stage))
            return -EBADMSG;
        file_at(snapshot, line)->now = version;
    }
    return result;
}

static int settle_doubts(struct snapshot *snapshot, struct jail *jail,
                         const struct written *written)
{
    AUTO_CLOSE int workspace = or_errno(open(jail->work_tree, O_PATH | O_DIRECTORY | O_CLOEXEC));
    struct batch batch = {0};
    int result = workspace < 0 ? workspace : 0;
    bool wrote = written && written_has_file(written, jail->work_tree, SPAN_LITERAL("."));

    FOR_EACH(file, &snapshot->files) {
        if (!result && (file->in_doubt || (wrote && written_has_file(written, jail->work_tree,
                                                                     span_str(file->path)))))
            examine(file, workspace, jail, &batch);
        if (batch.count > MAX_HASHED_FILES)
            result = -EMLINK;
    }
    jail_use_own_index(jail, true);
    if (!result && batch.count)
        result = hash_batch(snapshot, &jail->git, &batch);
    jail_use_own_index(jail, false);
    buf_free(&batch.paths);
    buf_free(&batch.entries);
    return result;
}

int snapshot_take(struct snapshot *snapshot, struct jail *jail, const struct snapshot *earlier,
                  const struct written *written)
{
    *snapshot = (struct snapshot){0};
    int result = list_files(snapshot, &jail->git);

    /* A file that has become ignored is not gone. */
    if (earlier)
        FOR_EACH(file, &earlier->files)
            if (!snapshot_match(snapshot, earlier, file)->path)
                file_at(snapshot, span_str(file->path))->in_doubt = true;
    return result ?: settle_doubts(snapshot, jail, written);
}

int snapshot_of_commit(struct snapshot *snapshot, struct git *git, const struct git_id *commit)
{
    AUTO_BUF struct buf listing = {0};
    int result = git_compare(git, &(struct git_id){0}, commit, &listing);
    struct span rest = buf_span(&listing);

    *snapshot = (struct snapshot){0};
    for (struct git_difference added; git_next_difference(&rest, &added);)
        file_at(snapshot, added.path)->now = added.after;
    return result;
}
