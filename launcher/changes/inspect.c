#include "launcher/changes/inspect.h"

#include <fcntl.h>
#include <linux/openat2.h>

#include "audit/digest.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/path.h"
#include "launcher/changes/head.h"

#define BYTES_PER_MICROSECOND 20 /* at which one file is read in the long run */
#define MAX_HEAD_SIZE (4 * KIB)
/* What HEAD names where refs are not kept in files. */
#define REFTABLE_BRANCH ".invalid"

const struct snapshot_file *at_launch(const struct observations *self, const struct file *file)
{
    return snapshot_find(self->launch,
                         span_str(file->tree->kind == TREE_SUBMODULE ? "" : file->name));
}

const struct tree *watching_tree(const struct observations *self, const char *path)
{
    bool is_ignored;
    const struct tree *tree = scope_tree_of(self->scope, path, &is_ignored);

    if (!tree || !is_ignored)
        return tree;
    return snapshot_find(self->launch, span_str(path + strlen(tree->path) + 1))->path ? tree : NULL;
}

struct file *watched_file(struct observations *self, const char *path)
{
    const struct tree *tree = watching_tree(self, path);

    return tree ? history_file(&self->history, tree, path) : NULL;
}

/* "./" keeps a name from being read as a pattern. If git fails midway, its answer so far holds. */
void find_ignored(struct jail *jail, struct span names, struct table *ignored)
{
    AUTO_BUF struct buf question = {0}, answer = {0};

    for (struct span name; span_take_until(&names, '\0', &name);)
        buf_format(&question, "./%.*s%c", (int)name.len, (const char *)name.data, '\0');
    if (!question.len ||
        git_run(&jail->git,
                WORDS("--no-literal-pathspecs", "check-ignore", "--no-index", "-z", "--stdin"),
                buf_span(&question), &answer) < 0)
        return;
    for (struct span rest = buf_span(&answer), name; span_take_until(&rest, '\0', &name);)
        if (span_skip(&name, SPAN_LITERAL("./")))
            table_set(ignored, name, 0);
}

static void add_with_directories(struct buf *names, struct table *listed, const char *name)
{
    for (const char *end = name; *end;) {
        end = strchrnul(end + 1, '/');
        struct span part = span_at(name, (size_t)(end - name));

        if (table_get(listed, part))
            continue;
        table_set(listed, part, 0);
        buf_add(names, part);
        buf_add_byte(names, '\0');
    }
}

/* Asks about one tree's files, and leaves the others in the list. */
static void ask_about_ignores(struct observations *self, const struct tree *tree)
{
    struct table listed = {0}, ignored = {0};
    AUTO_BUF struct buf names = {0};
    size_t left = 0;

    FOR_EACH(file, &self->untracked) {
        if ((*file)->tree == tree)
            add_with_directories(&names, &listed, (*file)->name);
        else
            self->untracked.at[left++] = *file;
    }
    self->untracked.len = left;
    jail_use_work_tree(self->jail, tree->path);
    find_ignored(self->jail, buf_span(&names), &ignored);
    for (struct span rest = buf_span(&names), name; span_take_until(&rest, '\0', &name);) {
        AUTO_FREE char *path = path_join(tree->path, (const char *)name.data);

        if (table_get(&ignored, name))
            scope_ignore(self->scope, path);
    }
    table_free(&listed);
    table_free(&ignored);
}

static bool is_worth_reading(struct observations *self, struct file *file, uint64_t size)
{
    if (at_launch(self, file)->staged.mode)
        return true;
    VEC_PUSH(&self->untracked, file);
    self->untracked_bytes += size;
    if (self->untracked.len >= UNTRACKED_FILES_PER_QUESTION ||
        self->untracked_bytes >= UNTRACKED_BYTES_PER_QUESTION) {
        while (self->untracked.len)
            ask_about_ignores(self, self->untracked.at[0]->tree);
        self->untracked_bytes = 0;
    }
    return size <= MAX_UNTRACKED_MIB * MIB && watching_tree(self, file->path);
}

/* Not the change time, which a rename moves too. */
static uint64_t stamp_from(const struct stat *st)
{
    struct digest digest = DIGEST(SPAN_OF(st->st_ino), SPAN_OF(st->st_size), SPAN_OF(st->st_mtim),
                                  SPAN_OF(st->st_mode));
    uint64_t stamp;

    memcpy(&stamp, digest.bytes, sizeof(stamp));
    return stamp;
}

struct content inspect_open(struct observations *self, struct file *file, int fd)
{
    uint64_t now = clock_micros(CLOCK_MONOTONIC);
    struct stat st;

    if (fstat(fd, &st) < 0 || !S_ISREG(st.st_mode) ||
        !is_worth_reading(self, file, (uint64_t)st.st_size))
        return UNKNOWN_CONTENT;
    file->stamp = stamp_from(&st);
    file->busy_until = (file->busy_until > now ? file->busy_until : now) +
                       (uint64_t)st.st_size / BYTES_PER_MICROSECOND;
    return content_of_file(&self->store, fd, &st, &at_launch(self, file)->now.id);
}

struct content inspect_path(struct observations *self, struct file *file, const char *path)
{
    char target[PATH_MAX];
    struct stat st;

    if (lstat(path, &st) < 0)
        return errno == ENOENT ? NO_FILE : UNKNOWN_CONTENT;
    if (S_ISLNK(st.st_mode))
        return read_link(path, target) ? UNKNOWN_CONTENT : content_of_link(&self->store, target);
    if (!S_ISREG(st.st_mode))
        return NO_FILE;
    AUTO_CLOSE int fd =
        open_resolving(AT_FDCWD, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, RESOLVE_NO_SYMLINKS);

    return fd < 0 ? UNKNOWN_CONTENT : inspect_open(self, file, fd);
}

struct content inspect_moved(struct observations *self, struct file *file, const char *path)
{
    struct stat st;

    if (file->last && file->last->after.version.mode && file->last->stamp &&
        lstat(path, &st) == 0 && stamp_from(&st) == file->last->stamp) {
        file->stamp = file->last->stamp;
        return file->last->after;
    }
    return inspect_path(self, file, path);
}

bool is_as_observed(const struct file *file)
{
    const struct file_step *last = file->last;
    AUTO_CLOSE int fd = open_resolving(AT_FDCWD, file->path, O_PATH, RESOLVE_NO_SYMLINKS);
    struct stat st;

    return last->after.version.mode && fstat(fd, &st) == 0 && stamp_from(&st) == last->stamp &&
           micros_of(st.st_ctim.tv_sec, st.st_ctim.tv_nsec) <= last->time;
}

/* It only helps `attach` to choose among runs, so it is not worth a call of git. */
static const char *read_branch(const char *head, struct arena *memory)
{
    AUTO_BUF struct buf text = {0};
    int error = read_regular_file(head, MAX_HEAD_SIZE, &text);
    struct span rest = buf_span(&text), name;

    if (error || !span_take_until(&rest, '\n', &name) ||
        !span_skip(&name, SPAN_LITERAL("ref: " BRANCHES)) || span_is(name, REFTABLE_BRANCH))
        return NULL;
    return arena_copy(memory, name.data, name.len);
}

static uint64_t stamp_at(const char *path)
{
    struct stat st;

    return stat(path, &st) < 0 ? 0 : stamp_from(&st);
}

static const struct checkout *look_at_checkout(struct observations *self, const struct tree *tree)
{
    struct checkout *last = &self->checkout;

    if (last->tree == tree && last->is_fresh)
        return last;
    AUTO_FREE char *index = path_join(tree->git_directory, "index");
    AUTO_FREE char *head = path_join(tree->git_directory, "HEAD");
    struct checkout now = {tree, true, stamp_at(index), stamp_at(head), last->branch};

    if (last->tree != tree || last->head_stamp != now.head_stamp)
        now.branch = read_branch(head, &self->history.memory);
    *last = now;
    return last;
}

uint64_t index_stamp(struct observations *self, const struct tree *tree)
{
    return look_at_checkout(self, tree)->index_stamp;
}

/* AUTO_MERGE is a tree of the files as git's last merge wrote them. */
static bool find_marked(struct jail *jail, const char *name, struct version *marked)
{
    AUTO_BUF struct buf listing = {0};
    int result = git_ask(&jail->git, WORDS("ls-tree", "-z", "AUTO_MERGE", "--", name), &listing);
    struct span line = buf_span(&listing), mode, type, id;

    return !result && span_take_until(&line, ' ', &mode) && span_take_until(&line, ' ', &type) &&
           span_take_until(&line, '\t', &id) && version_parse(mode, id, marked);
}

static const struct conflict *find_conflict(struct observations *self, const struct file *file)
{
    AUTO_SNAPSHOT struct snapshot index = {0};
    struct version marked;

    jail_use_work_tree(self->jail, file->tree->path);
    if (snapshot_of_index(&index, self->jail, file->name))
        return NULL;
    const struct version *stages = snapshot_find(&index, span_str(file->name))->stages;

    if (!stages || !find_marked(self->jail, file->name, &marked))
        return NULL;
    struct conflict conflict = {marked, stages[1], {stages[0], stages[2]}};

    return arena_copy(&self->history.memory, &conflict, sizeof(conflict));
}

struct file_step begin_step(struct observations *self, const struct file *file,
                            struct content before, struct writer writer, bool needs_conflict)
{
    struct file_step step = {.before = before,
                             .writers = {{writer}, 1},
                             .branch = look_at_checkout(self, file->tree)->branch,
                             .index_stamp = index_stamp(self, file->tree),
                             .needs_conflict = needs_conflict};
    bool goes_on = history_ends_in(file, &before) && file->last->index_stamp == step.index_stamp;

    if (before.version.mode && !goes_on && (before.has_conflict_marker || needs_conflict))
        step.conflict = find_conflict(self, file);
    return step;
}
