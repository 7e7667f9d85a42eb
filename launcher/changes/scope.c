#include "launcher/changes/scope.h"

#include <pthread.h>
#include <sys/stat.h>

#include "common/cleanup.h"
#include "common/path.h"
#include "common/table.h"
#include "launcher/git/layout.h"
#include "launcher/state/lease.h"

#define MAX_CACHED_DIRECTORIES 100000

/* What holds for the files in one directory. */
struct area {
    const struct tree *tree;
    bool is_ignored;
};

struct scope {
    pthread_mutex_t lock;
    const char *workspace, *repository;
    VEC(const struct tree *) trees;
    VEC(struct area) areas;
    struct table area_numbers; /* a cache, by directory */
    struct table ignored;
};

struct scope *scope_new(const char *workspace, const char *repository)
{
    struct scope *scope = xcalloc(1, sizeof(*scope));

    *scope = (struct scope){PTHREAD_MUTEX_INITIALIZER, workspace, .repository = repository};
    return scope;
}

static void forget_areas(struct scope *scope)
{
    table_free(&scope->area_numbers);
    scope->areas.len = 0;
}

static const struct tree *keep_tree(struct scope *scope, struct tree tree)
{
    FOR_EACH(known, &scope->trees)
        if ((*known)->kind == tree.kind && strcmp((*known)->path, tree.path) == 0 &&
            strcmp((*known)->git_directory, tree.git_directory) == 0)
            return *known;
    tree.path = xstrdup(tree.path);
    tree.git_directory = xstrdup(tree.git_directory);
    struct tree *kept = xmemdup(&tree, sizeof(tree));

    kept->outer = tree.outer ?: kept;
    VEC_PUSH(&scope->trees, kept);
    return kept;
}

/* For a directory that has a ".git". Agents keep their worktrees in ignored places too. */
static const struct tree *tree_at(struct scope *scope, const char *top, struct area around)
{
    AUTO_FREE char *own = git_own_directory(top), *common = git_common_directory(top);

    if (!own || !common)
        return NULL;
    if (strcmp(top, scope->workspace) == 0)
        return keep_tree(scope, (struct tree){TREE_WORKSPACE, top, own, NULL});
    if (strcmp(common, scope->repository) == 0)
        return keep_tree(scope, (struct tree){TREE_WORKTREE, top, own, NULL});
    if (around.tree && !around.is_ignored)
        return keep_tree(scope, (struct tree){TREE_SUBMODULE, top, own, around.tree->outer});
    return NULL;
}

static struct area examine(struct scope *scope, struct span directory, struct area around)
{
    AUTO_FREE char *path = xmemdup(directory.data, directory.len);
    AUTO_FREE char *dot_git = path_join(path, ".git");
    struct stat st;

    around.is_ignored |= table_get(&scope->ignored, directory) != NULL;
    if (strcmp(path_name(path), ".git") == 0)
        return (struct area){0};
    if (lstat(dot_git, &st) == 0)
        return (struct area){tree_at(scope, path, around), false};
    if (is_in_temporary(span_str(dot_git)) && !is_in_temporary(directory))
        return (struct area){0};
    return around;
}

static struct area area_of(struct scope *scope, struct span directory)
{
    const size_t *number = table_get(&scope->area_numbers, directory);

    if (number)
        return scope->areas.at[*number];
    const uint8_t *slash = memrchr(directory.data, '/', directory.len);
    struct span parent = span_head(directory, slash ? (size_t)(slash - directory.data) : 0);
    struct area area =
        examine(scope, directory, parent.len ? area_of(scope, parent) : (struct area){0});

    table_set(&scope->area_numbers, directory, scope->areas.len);
    VEC_PUSH(&scope->areas, area);
    return area;
}

const struct tree *scope_tree_of(struct scope *scope, const char *path, bool *is_ignored)
{
    *is_ignored = false;
    if (strcmp(path_name(path), ".git") == 0)
        return NULL;
    pthread_mutex_lock(&scope->lock);
    if (scope->areas.len > MAX_CACHED_DIRECTORIES)
        forget_areas(scope);
    struct area area = area_of(scope, parent_span(path));

    *is_ignored = area.is_ignored || table_get(&scope->ignored, span_str(path));
    pthread_mutex_unlock(&scope->lock);
    return area.tree;
}

void scope_ignore(struct scope *scope, const char *path)
{
    pthread_mutex_lock(&scope->lock);
    table_set(&scope->ignored, span_str(path), 0);
    forget_areas(scope);
    pthread_mutex_unlock(&scope->lock);
}

void scope_forget(struct scope *scope)
{
    pthread_mutex_lock(&scope->lock);
    forget_areas(scope);
    pthread_mutex_unlock(&scope->lock);
}

void scope_notice(struct scope *scope, const char *path)
{
    bool changes_trees = strcmp(path_name(path), ".git") == 0, is_ignored;
    bool changes_ignores = strcmp(path_name(path), ".gitignore") == 0 &&
                           scope_tree_of(scope, path, &is_ignored) && !is_ignored;

    if (!changes_trees && !changes_ignores)
        return;
    pthread_mutex_lock(&scope->lock);
    if (changes_ignores)
        table_free(&scope->ignored);
    forget_areas(scope);
    pthread_mutex_unlock(&scope->lock);
}
