/* The monitor's lookup against the kernel's, on random trees of directories and links. */
#include "tests/unit/unit.h"

#include <linux/openat2.h>

#include "common/dir.h"
#include "common/links.h"
#include "launcher/monitor/task/resolve.h"

static char *random_path(const char *top)
{
    static const char *const steps[] = {"a", "b", "c", "a", "b", ".", "", ".."};
    struct buf path = {0};

    buf_add_str(&path, !random_below(4) ? top : steps[random_below(3)]);
    for (size_t left = random_below(4); left; left--)
        buf_format(&path, "/%s", PICK(steps));
    return (char *)path.data;
}

/* Nothing may be made through a link, which could lead out of the tree. */
static void grow_tree(int dir, const char *top, int depth)
{
    for (char name[] = "a"; name[0] <= 'c'; name[0]++) {
        AUTO_FREE char *target = random_path(top);
        size_t choice = random_below(6);

        if (choice < 3 && depth && mkdirat(dir, name, 0700) == 0) {
            AUTO_CLOSE int child = openat(dir, name, O_PATH);

            grow_tree(child, top, depth - 1);
        } else if (choice == 3) {
            assert_int_equal(mknodat(dir, name, S_IFREG | 0600, 0), 0);
        } else if (choice == 4 || random_below(2)) {
            assert_int_equal(symlinkat(target, dir, name), 0);
        }
    }
}

/* Returns whether the path exists. */
static bool compare_lookup(int dir, const char *top)
{
    static const uint64_t restrictions[] = {
        0, 0, 0, RESOLVE_IN_ROOT, RESOLVE_BENEATH, RESOLVE_NO_SYMLINKS};
    AUTO_FREE char *path = random_path(top);
    AUTO_OBJECT struct object object = NO_OBJECT;
    struct lookup lookup = {getpid(), dir, path, random_below(2) ? FIND_NO_FOLLOW : 0,
                            .restrictions = PICK(restrictions)};
    AUTO_CLOSE int fd =
        open_resolving(dir, path, O_PATH | (lookup.how ? O_NOFOLLOW : 0), lookup.restrictions);
    int error = resolve(&lookup, &object);
    char name[PATH_MAX] = "";

    if (fd == -EAGAIN) /* some rename on this machine raced with ".." */
        return false;
    if (error != (fd < 0 ? fd : fd_name(fd, name)) || (!error && strcmp(name, object.path) != 0))
        fail_msg("%s: the kernel says %d '%s', the monitor %d '%s'", path, fd, name, error,
                 object.path);
    if (fd >= 0 && !lookup.how && !lookup.restrictions) {
        AUTO_FREE char *whole = path_from(top, path), *by_name = follow_links(whole, NULL, NULL);

        assert_string_equal(by_name, name);
    }
    return fd >= 0;
}

TEST(agrees_with_the_kernel)
{
    size_t found = 0;

    for (int round = 0; round < 100; round++) {
        AUTO_FREE char *top = scratch_directory();
        AUTO_CLOSE int dir = open(top, O_PATH);

        grow_tree(dir, top, 3);
        for (int i = 0; i < 300; i++)
            found += compare_lookup(dir, top);
        assert_int_equal(remove_tree(top), 0);
    }
    assert_true(found > 3000);
}

TEST(a_dangling_link_names_the_file_that_would_be_made)
{
    AUTO_FREE char *top = scratch_directory(), *expected = path_join(top, "new");
    AUTO_CLOSE int dir = open(top, O_PATH);
    AUTO_OBJECT struct object object = NO_OBJECT;

    assert_int_equal(symlinkat("./new", dir, "link"), 0);
    assert_int_equal(
        resolve(&(struct lookup){getpid(), dir, "link", FIND_MAY_BE_MISSING, .restrictions = 0},
                &object),
        0);
    assert_int_equal(object.fd, -1);
    assert_string_equal(object.path, expected);
    assert_span_is(parent_span(object.path), top);
    assert_int_equal(
        resolve(&(struct lookup){getpid(), dir, "link/x", FIND_MAY_BE_MISSING, .restrictions = 0},
                &object),
        -ENOENT);
    assert_int_equal(remove_tree(top), 0);
}

RUN_TESTS(cmocka_unit_test(agrees_with_the_kernel),
          cmocka_unit_test(a_dangling_link_names_the_file_that_would_be_made))
