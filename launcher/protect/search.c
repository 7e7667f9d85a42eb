#include "launcher/protect/search.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "audit/review/sensitive.h"
#include "common/cleanup.h"
#include "common/path.h"
#include "launcher/git/layout.h"
#include "launcher/protect/flagged.h"

#define MAX_SEARCHED_PATH (4 * (size_t)PATH_MAX)

enum {
    HAS_DOT_GIT = 1 << 0,
    HAS_HEAD = 1 << 1,
    HAS_OBJECTS = 1 << 2,
    HAS_REFS = 1 << 3,
    HAS_COMMONDIR = 1 << 4,
};

/* The names are in the order of the bits. Some filesystems ignore case. */
static unsigned mark_of(const char *name)
{
    static const char *const names[] = {".git", "HEAD", "objects", "refs", "commondir"};

    for (unsigned i = 0; i < COUNT(names); i++)
        if (strcasecmp(name, names[i]) == 0)
            return 1U << i;
    return 0;
}

/* git steps from submodule to submodule, so it reaches paths that are too long for one call. */
static int open_long(int base, const char *path)
{
    if (strlen(path) < PATH_MAX)
        return or_errno(openat(base, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    const char *cut = memrchr(path, '/', PATH_MAX);
    AUTO_FREE char *head = xmemdup(path, (size_t)(cut - path));
    AUTO_CLOSE int fd = or_errno(openat(base, head, O_PATH | O_CLOEXEC));

    return fd < 0 ? fd : open_long(fd, cut + 1);
}

static bool is_directory(DIR *dir, const struct dirent *entry)
{
    struct stat st;

    if (entry->d_type != DT_UNKNOWN)
        return entry->d_type == DT_DIR;
    return fstatat(dirfd(dir), entry->d_name, &st, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(st.st_mode);
}

static void note_if_flagged(struct survey *survey, const char *directory, const char *name)
{
    const struct sensitivity *sensitivity = sensitivity_of_entry(path_name(directory), name);

    if (!sensitivity || !sensitivity->acts_locally || !git_can_track(directory))
        return;
    AUTO_FREE char *path = path_join(directory, name);

    survey_flagged(survey, path, sensitivity->name);
}

/* Appends the subdirectories. Returns 0 or negative errno. */
static int scan(struct survey *survey, const char *path, strings *pending, unsigned *marks)
{
    AUTO_CLOSE int fd =
        strlen(path) > MAX_SEARCHED_PATH ? -ENAMETOOLONG : open_long(AT_FDCWD, path);

    DIR *dir = fd < 0 ? NULL : fdopendir(fd);
    bool in_dot_git = str_ends(path, "/.git");

    if (!dir)
        return fd < 0 ? fd : -errno;
    take_fd(&fd);
    for (struct dirent *entry; errno = 0, (entry = readdir(dir));) {
        unsigned mark = mark_of(entry->d_name);

        *marks |= mark;
        note_if_flagged(survey, path, entry->d_name);
        if (!name_is_dots(entry->d_name) && !(in_dot_git && (mark & (HAS_OBJECTS | HAS_REFS))) &&
            is_directory(dir, entry))
            VEC_PUSH(pending, path_join(path, entry->d_name));
    }
    int error = -errno;

    closedir(dir);
    return error;
}

void search_repositories(struct survey *survey, const char *top, sighting_fn *on_sighting,
                         void *context)
{
    AUTO_STRINGS strings pending = {0};
    AUTO_FREE char *parent = path_parent(top);

    if (strcmp(top, survey->workspace) != 0)
        note_if_flagged(survey, parent, path_name(top));
    VEC_PUSH(&pending, xstrdup(top));
    while (pending.len && survey_step(survey)) {
        AUTO_FREE char *path = pending.at[--pending.len];
        unsigned marks = 0;
        int error = scan(survey, path, &pending, &marks);

        if (error)
            survey_add_unlisted(survey, path, error);
        if (marks & HAS_DOT_GIT)
            on_sighting(context, path, A_WORK_TREE);
        if ((marks & HAS_HEAD) &&
            ((marks & HAS_COMMONDIR) || ((marks & HAS_OBJECTS) && (marks & HAS_REFS))))
            on_sighting(context, path, A_GIT_DIRECTORY);
    }
}
