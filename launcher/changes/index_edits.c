#include "launcher/changes/index_edits.h"

#include "common/cleanup.h"
#include "common/path.h"
#include "launcher/git/roles.h"

static struct content staged(struct version version)
{
    return (struct content){version, .is_known = true, .is_final = true};
}

static void add_step(struct observations *self, const struct edit *edit, const struct tree *tree,
                     const char *name, struct version before, struct version after)
{
    AUTO_FREE char *path = path_join(tree->path, name);
    struct file *file = history_file(&self->history, tree, path);

    /* Without --cached, the removal of the file is a step already. */
    if (!file || history_ends_in(file, &(struct content){after, .is_known = true}))
        return;
    struct file_step step = begin_step(self, file, staged(before), edit->editor.writer, false);

    step.after = staged(after);
    step.is_in_index = true;
    history_add(&self->history, file, step);
}

static void add_removals(struct observations *self, const struct edit *edit,
                         const struct tree *tree, const struct snapshot *old,
                         const struct snapshot *new)
{
    FOR_EACH(file, &old->files)
        if (!file->stages && !snapshot_match(new, old, file)->path)
            add_step(self, edit, tree, file->path, file->staged, (struct version){0});
}

static void add_modes(struct observations *self, const struct edit *edit, const struct tree *tree,
                      const struct snapshot *old, const struct snapshot *new)
{
    FOR_EACH(file, &new->files) {
        struct version before = {snapshot_match(old, new, file)->staged.mode ?: GIT_REGULAR,
                                 file->staged.id};

        if (version_is_regular(&before) && version_is_regular(&file->staged) &&
            before.mode != file->staged.mode)
            add_step(self, edit, tree, file->path, before, file->staged);
    }
}

void note_index_edits(struct observations *self, const struct edit *edit)
{
    AUTO_SNAPSHOT struct snapshot old = {0}, new = {0};
    AUTO_FREE char *any_file = path_join(edit->to, "file");
    const struct tree *tree = scope_tree_of(self->scope, any_file, &(bool){false});

    if (!tree || !span_is(parent_span(edit->path), tree->git_directory))
        return;
    jail_use_work_tree(self->jail, tree->path);
    int result = snapshot_of_index(&old, self->jail, NULL);

    jail_use_index(self->jail, edit->path);
    result = result ?: snapshot_of_index(&new, self->jail, NULL);
    jail_use_index(self->jail, NULL);
    if (!result && (edit->editor.role & ROLE_UNTRACKS))
        add_removals(self, edit, tree, &old, &new);
    if (!result && (edit->editor.role & ROLE_STAGES_MODES))
        add_modes(self, edit, tree, &old, &new);
}
