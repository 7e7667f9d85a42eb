#include "tests/unit/unit.h"

#include <sys/stat.h>

#include "common/dir.h"

TEST(removal_copes_with_depth_and_follows_no_link)
{
    AUTO_FREE char *top = scratch_directory(), *outside = scratch_directory();
    AUTO_FREE char *kept = path_join(outside, "kept");
    AUTO_CLOSE int dir = open(top, O_PATH);

    assert_int_equal(make_directories(kept), 0);
    for (int depth = 0; depth < 3000; depth++) {
        AUTO_CLOSE int parent = dir;

        /* Numbers are also what subdirectories are renamed to. */
        assert_int_equal(mkdirat(parent, "0", 0700) | mkdirat(parent, "1", 0), 0);
        assert_int_equal(symlinkat(outside, parent, "2"), 0);
        dir = openat(parent, "0", O_PATH);
    }
    assert_int_equal(remove_tree(top), 0);
    assert_int_equal(access(top, F_OK), -1);
    assert_int_equal(access(kept, F_OK), 0);
    assert_int_equal(remove_tree(outside), 0);
}

RUN_TESTS(cmocka_unit_test(removal_copes_with_depth_and_follows_no_link))
