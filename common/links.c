#include "common/links.h"

#include "common/alloc.h"
#include "common/cleanup.h"
#include "common/path.h"

struct search {
    directory_test *test;
    const void *context;
    int links;
};

static bool crosses(struct search *search, const char *path)
{
    AUTO_FREE char *parent = path_parent(path), *target = xcalloc(PATH_MAX, 1);

    if (strcmp(parent, path) == 0)
        return false;
    if (crosses(search, parent))
        return true;
    if (readlink(path, target, PATH_MAX - 1) < 0)
        return false;
    AUTO_FREE char *directory = realpath(parent, NULL);

    if (!directory || ++search->links > MAX_LINKS || search->test(search->context, directory))
        return true;
    AUTO_FREE char *next = target[0] == '/' ? xstrdup(target) : path_join(directory, target);

    return crosses(search, next);
}

bool crosses_link_in(const char *path, directory_test *test, const void *context)
{
    return crosses(&(struct search){test, context, 0}, path);
}
