#include "common/links.h"

#include "common/alloc.h"
#include "common/cleanup.h"
#include "common/path.h"

struct walk {
    char *at; /* canonical */
    link_fn *on_link;
    void *context;
    int links;
};

static bool walk_along(struct walk *walk, const char *path);

static bool enter(struct walk *walk, const char *name)
{
    AUTO_FREE char *next = path_join(walk->at, name), *target = xcalloc(PATH_MAX, 1);

    if (readlink(next, target, PATH_MAX - 1) < 0) {
        free(walk->at);
        walk->at = xstrdup(next);
        return strlen(next) < PATH_MAX;
    }
    if (walk->on_link)
        walk->on_link(walk->context, next);
    return ++walk->links <= MAX_LINKS && walk_along(walk, target);
}

static bool walk_along(struct walk *walk, const char *path)
{
    AUTO_FREE char *names = xstrdup(path);
    char *rest = names;

    if (path[0] == '/')
        walk->at[1] = '\0';
    for (const char *name; (name = strsep(&rest, "/"));) {
        if (strcmp(name, "..") == 0)
            path_climb(walk->at);
        else if (*name && strcmp(name, ".") != 0 && !enter(walk, name))
            return false;
    }
    return true;
}

char *follow_links(const char *path, link_fn *on_link, void *context)
{
    struct walk walk = {path[0] == '/' ? xstrdup("/") : getcwd(NULL, 0), on_link, context, 0};

    if (walk.at && strlen(path) < PATH_MAX && walk_along(&walk, path))
        return walk.at;
    free(walk.at);
    return NULL;
}

struct link_search {
    directory_test *test;
    const void *context;
    bool found;
};

static void test_link(void *context, const char *link)
{
    AUTO_FREE char *directory = path_parent(link);
    struct link_search *search = context;

    search->found |= search->test(search->context, directory);
}

char *follow_links_outside(const char *path, directory_test *test, const void *context)
{
    struct link_search search = {test, context, false};
    char *end = follow_links(path, test_link, &search);

    if (!search.found)
        return end;
    free(end);
    return NULL;
}

bool crosses_link_in(const char *path, directory_test *test, const void *context)
{
    AUTO_FREE char *end = follow_links_outside(path, test, context);

    return !end;
}
