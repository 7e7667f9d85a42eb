#include "tests/unit/unit.h"

#include <sys/mman.h>

#include "common/dir.h"
#include "launcher/monitor/task/maps.h"
#include "launcher/monitor/task/resolve.h"

#define PAGE ((size_t)4096)

static void check_mapping(const char *path, char *page, bool executable)
{
    AUTO_OBJECT struct object object = NO_OBJECT, other = NO_OBJECT;
    AUTO_MAPS struct maps maps = maps_open(getpid(), (uintptr_t)page - 1, (uintptr_t)page + 1);
    struct mapping mapping;

    assert_true(maps_next(&maps, &mapping));
    assert_string_equal(mapping.path, path);
    assert_int_equal(mapping.executable, executable);
    assert_int_equal(resolve_name(getpid(), path, &object), 0);
    assert_true(mapping_is_of(&mapping, &object, true));

    /* Another file that has taken the name. */
    assert_int_equal(resolve_name(getpid(), "/bin/true", &other), 0);
    memcpy(other.path, object.path, sizeof(other.path));
    assert_false(mapping_is_of(&mapping, &other, true));
    assert_false(maps_next(&maps, &mapping));
    assert_int_equal(maps.error, 0);
}

TEST(a_range_yields_its_files_by_their_exact_names_and_no_plain_memory)
{
    static const char *const parts[] = {"a", " ", "\n", "\\012", "\\", " (deleted)", "\xff", "-"};
    AUTO_FREE char *directory = scratch_directory();
    char *pages = mmap(NULL, 3 * PAGE, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    for (int round = 0; round < 300; round++) {
        AUTO_FREE char *path =
            xformat("%s/%s%s%s", directory, PICK(parts), PICK(parts), PICK(parts));
        AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
        int protection = random_below(2) ? PROT_READ : PROT_READ | PROT_EXEC;

        assert_ptr_equal(mmap(pages + PAGE, PAGE, protection, MAP_PRIVATE | MAP_FIXED, fd, 0),
                         pages + PAGE);
        check_mapping(path, pages + PAGE, protection & PROT_EXEC);
    }
    assert_int_equal(remove_tree(directory), 0);
}

RUN_TESTS(cmocka_unit_test(a_range_yields_its_files_by_their_exact_names_and_no_plain_memory))
