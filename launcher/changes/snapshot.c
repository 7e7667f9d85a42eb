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
static bool add_staged(struct snapshot *snapshot, const struct jail *jail, struct span line)
{
    (void)jail;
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
    if (stage && !file->stages)
        file->stages = arena_copy(&snapshot->memory, no_stages, sizeof(no_stages));
    if (stage)
        file->stages[stage - 1] = staged;
    return true;
}

static bool add_doubt(struct snapshot *snapshot, const struct jail *jail, struct span path)
{
    if (!is_own_file(jail, path) || look_up(snapshot, path))
        file_at(snapshot, without_last_slash(path))->in_doubt = true;
    return true;
}

static int add_listing(struct snapshot *snapshot, struct jail *jail, const char *const words[],
                       bool (*add)(struct snapshot *, const struct jail *, struct span line))
{
    AUTO_BUF struct buf listing = {0};
    int result = git_ask(&jail->git, words, &listing);

    for (struct span rest = buf_span(&listing), line;
         !result && span_take_until(&rest, '\0', &line);)
        result = add(snapshot, jail, line) ? 0 : -EBADMSG;
    return result;
}

void snapshot_ask_ahead(struct git *git)
{
    git_ask_ahead(git, modified_files);
    git_ask_ahead(git, new_files);
    git_ask_ahead(git, staged_files);
}

static int list_files(struct snapshot *snapshot, struct jail *jail)
{
    int result = add_listing(snapshot, jail, staged_files, add_staged);

    result = result ?: add_listing(snapshot, jail, new_files, add_doubt);
    return result ?: add_listing(snapshot, jail, modified_files, add_doubt);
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

void batch_add(struct batch *batch, const char *path, const struct version *staged)
{
    if (staged->mode && staged->mode != GIT_SUBMODULE)
        buf_format(&batch->entries, "%o %s\t%s%c", staged->mode, staged->id.hex, path, '\0');
    buf_format(&batch->paths, "%s%c", path, '\0');
    batch->count++;
}

static bool is_hidden(const struct jail *jail, const char *name)
{
    AUTO_FREE char *path = jail->rules->hidden ? path_join(jail->work_tree, name) : NULL;

    return path && hidden_entry(jail->rules->hidden, path);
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
        batch_add(batch, file->path, &file->staged);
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

int snapshot_hash(struct snapshot *snapshot, struct jail *jail, struct batch *batch)
{
    AUTO_FREE char *index = path_join(jail->scratch, "index");
    int result = batch->count > MAX_HASHED_FILES ? -EMLINK : 0;

    jail_use_index(jail, index);
    if (!result && batch->count)
        result = hash_batch(snapshot, &jail->git, batch);
    jail_use_index(jail, NULL);
    unlink(index);
    buf_free(&batch->paths);
    buf_free(&batch->entries);
    return result;
}

static int settle_doubts(struct snapshot *snapshot, struct jail *jail)
{
    AUTO_CLOSE int workspace = or_errno(open(jail->work_tree, O_PATH | O_DIRECTORY | O_CLOEXEC));
    struct batch batch = {0};

    if (workspace < 0)
        return workspace;
    /* Even a hash tells of a short secret, so a hidden file counts as what the index has. */
    FOR_EACH(file, &snapshot->files)
        if (file->in_doubt && batch.count <= MAX_HASHED_FILES && !is_hidden(jail, file->path))
            examine(file, workspace, jail, &batch);
    return snapshot_hash(snapshot, jail, &batch);
}

static void add_later_doubts(struct snapshot *snapshot, const struct snapshot *earlier,
                             const changed_files *changed)
{
    /* A file that has become ignored is not gone. */
    FOR_EACH(file, &earlier->files)
        if (!snapshot_match(snapshot, earlier, file)->path)
            file_at(snapshot, span_str(file->path))->in_doubt = true;
    FOR_EACH(each, changed) {
        struct snapshot_file *file = look_up(snapshot, span_str(each->name));

        if (file) {
            file->is_as_observed = each->is_as_observed;
            file->in_doubt = !each->is_as_observed;
        }
    }
}

int snapshot_take(struct snapshot *snapshot, struct jail *jail, const struct snapshot *earlier,
                  const changed_files *changed)
{
    *snapshot = (struct snapshot){0};
    int result = list_files(snapshot, jail);

    if (!result && earlier)
        add_later_doubts(snapshot, earlier, changed);
    return result ?: settle_doubts(snapshot, jail);
}

int snapshot_of_index(struct snapshot *snapshot, struct jail *jail, const char *path)
{
    *snapshot = (struct snapshot){0};
    return add_listing(snapshot, jail, WORDS("ls-files", "-z", "-v", "--stage", "--", path),
                       add_staged);
}

void snapshot_free(struct snapshot *snapshot)
{
    free(snapshot->files.at);
    table_free(&snapshot->numbers);
    arena_free(&snapshot->memory);
}
