#include "launcher/policy/tree_walk.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/openat2.h>

#include "common/cleanup.h"
#include "common/file.h"
#include "common/path.h"

static mode_t type_of(DIR *dir, const struct dirent *entry)
{
    struct stat st;

    if (entry->d_type != DT_UNKNOWN)
        return DTTOIF((mode_t)entry->d_type);
    return fstatat(dirfd(dir), entry->d_name, &st, AT_SYMLINK_NOFOLLOW) ? 0 : st.st_mode & S_IFMT;
}

static bool goes_on(const struct tree_walk *walk)
{
    return !walk->was_stopped && !walk->ran_out;
}

static void visit_entries(struct tree_walk *walk, DIR *dir, const char *directory, strings *queue)
{
    for (struct dirent *entry; goes_on(walk) && (entry = readdir(dir));) {
        if (name_is_dots(entry->d_name))
            continue;
        walk->ran_out = !walk->entries_left;
        if (walk->ran_out)
            return;
        AUTO_FREE char *path = path_join(directory, entry->d_name);
        struct tree_entry found = {path, type_of(dir, entry), entry->d_ino};
        enum visit next = walk->visit(walk->context, &found);

        walk->entries_left--;
        walk->was_stopped = next == VISIT_NO_MORE;
        if (next == VISIT_BELOW && S_ISDIR(found.type))
            VEC_PUSH(queue, xstrdup(path));
    }
}

void walk_tree(struct tree_walk *walk, const char *top)
{
    AUTO_STRINGS strings queue = {0};

    VEC_PUSH(&queue, xstrdup(top));
    for (size_t i = 0; i < queue.len && goes_on(walk); i++) {
        AUTO_CLOSE int fd =
            open_resolving(AT_FDCWD, queue.at[i], O_RDONLY | O_DIRECTORY, RESOLVE_NO_SYMLINKS);
        DIR *dir = fd < 0 ? NULL : fdopendir(fd);

        walk->missed_directory |= !dir && fd != -ENOENT && fd != -ENOTDIR && fd != -ELOOP;
        if (!dir)
            continue;
        take_fd(&fd);
        visit_entries(walk, dir, queue.at[i], &queue);
        closedir(dir);
    }
}
