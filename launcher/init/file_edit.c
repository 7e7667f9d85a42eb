#include "launcher/init/file_edit.h"

#include <fcntl.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/escape.h"
#include "common/file.h"
#include "common/path.h"
#include "launcher/git/layout.h"
#include "launcher/init/yaml_list.h"
#include "launcher/state/space.h"

/* The path need not exist. NULL if it has a link that leads nowhere. */
static char *resolve(const char *path)
{
    char *real = realpath(path, NULL);
    struct stat st;

    if (real || errno != ENOENT || lstat(path, &st) == 0)
        return real;
    AUTO_FREE char *parent = path_parent(path), *real_parent = resolve(parent);

    return real_parent ? path_join(real_parent, path_name(path)) : NULL;
}

struct file_edit *file_edit_open(struct init_plan *plan, const char *name)
{
    struct file_edit *edit = xcalloc(1, sizeof(*edit));
    AUTO_FREE char *typed = path_join(plan->workspace, name);

    VEC_PUSH(&plan->edits, edit);
    *edit = (struct file_edit){name, .path = resolve(typed)};
    /* A link comes with a clone, and could lead to any file of the user's. */
    if (!edit->path || !path_within(span_str(edit->path), plan->workspace) ||
        !git_can_track(edit->path + strlen(plan->workspace)))
        die("%s does not lead to a file of the project; replace the link or file in its way", name);
    int error = read_regular_file(edit->path, MAX_EDITED_SIZE, &edit->before);

    if (error == -EFBIG)
        die("%s is larger than the %zu KiB that 'enclos init' edits; set it up by hand", name,
            MAX_EDITED_SIZE / KIB);
    if (error && error != -ENOENT)
        die("cannot read %s: %s", name,
            error == -EINVAL ? "it is not a regular file" : strerror(-error));
    edit->exists = !error;
    buf_add(&edit->after, buf_span(&edit->before));
    return edit;
}

void file_edit_add_item(struct init_plan *plan, struct file_edit *edit, const char *key,
                        const char *item)
{
    if (!yaml_add_item(&edit->after, key, item))
        VEC_PUSH(
            &plan->steps,
            xformat(
                "%s has a form that 'enclos init' cannot add to; make '%s' a list there, with this entry too: %s",
                edit->name, key, item));
}

bool file_edit_changes(const struct file_edit *edit)
{
    return !span_equal(buf_span(&edit->before), buf_span(&edit->after));
}

static struct span without_return(struct span line)
{
    return span_head(line, line.len - span_ends(line, SPAN_LITERAL("\r")));
}

/* Lines are only added or made longer, so an old line is among the new ones, or starts like one. */
void file_edit_show(const struct file_edit *edit)
{
    struct span old = buf_span(&edit->before), line;

    putchar('\n');
    print_line(stdout, "%s %s:", edit->exists ? "Add to" : "Create", edit->name);
    for (struct span new = buf_span(&edit->after); span_take_until(&new, '\n', &line);) {
        struct span rest = old, former = {0}, key = {0}, tail;
        bool has_former = span_take_until(&rest, '\n', &former);

        line = without_return(line);
        tail = former = without_return(former);
        if (has_former && span_equal(former, line)) {
            old = rest;
            continue;
        }
        if (has_former && span_take_until(&tail, ':', &key) && key.len < former.len &&
            span_starts(line, span_head(former, key.len + 1)) && !span_has(key, '-')) {
            print_line(stdout, "  - %.*s", (int)former.len, (const char *)former.data);
            old = rest;
        }
        print_line(stdout, "  +%s%.*s", line.len ? " " : "", (int)line.len,
                   (const char *)line.data);
    }
}

void file_edit_check(const struct file_edit *edit)
{
    AUTO_BUF struct buf now = {0};
    AUTO_FREE char *path = resolve(edit->path);
    int error = read_regular_file(edit->path, MAX_EDITED_SIZE, &now);

    if (!path || strcmp(path, edit->path) != 0 || error != (edit->exists ? 0 : -ENOENT) ||
        !span_equal(buf_span(&now), buf_span(&edit->before)))
        die("%s has changed meanwhile, so nothing was written; run 'enclos init' again",
            edit->name);
}

/* With the modes that the umask gives, as a checkout would. */
static int make_parents(const char *path)
{
    AUTO_FREE char *parent = path_parent(path);

    return access(parent, F_OK) == 0 ? 0 : make_parents(parent) ?: or_errno(mkdir(parent, 0777));
}

void file_edit_write(const struct file_edit *edit)
{
    AUTO_FREE char *parent = path_parent(edit->path);
    const char *name = path_name(edit->path);
    unsigned how =
        edit->exists ? PUBLISH_REPLACE | PUBLISH_SAME_MODE | PUBLISH_SYNC : PUBLISH_SHARED;
    int error = make_parents(edit->path);
    AUTO_CLOSE int directory = error ?: or_errno(open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC));

    if (directory >= 0)
        error = publish_file(directory, name, buf_span(&edit->after), how);
    if (directory < 0 || error)
        die("cannot write %s: %s%s; then run 'enclos init' again", edit->name,
            strerror(error ? -error : -directory), advice_on_space(error));
}

bool project_has(const struct init_plan *plan, const char *name)
{
    AUTO_FREE char *path = path_join(plan->workspace, name);

    return access(path, F_OK) == 0;
}

void project_read(const struct init_plan *plan, const char *name, struct buf *text)
{
    AUTO_FREE char *path = path_from(plan->workspace, name);

    if (read_regular_file(path, MAX_EDITED_SIZE, text))
        buf_truncate(text, 0);
}
