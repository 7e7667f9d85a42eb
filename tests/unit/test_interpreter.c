#include "tests/unit/unit.h"

#include <sys/mman.h>

#include "launcher/monitor/code/interpreter.h"

static enum interpreter interpreter_in(struct span content, char name[PATH_MAX])
{
    AUTO_CLOSE int fd = memfd_create("program", MFD_CLOEXEC);

    assert_int_equal(write_all(fd, content), 0);
    return interpreter_of(fd, name);
}

TEST(a_first_line_names_its_interpreter_as_the_kernel_reads_it)
{
    static const char *const before[] = {"", " ", "\t  "}, *const names[] = {"/bin/sh", "a", "b\r"};
    static const char *const after[] = {"", "\n", " -e\nx", "\tx y"};
    char name[PATH_MAX];

    for (int round = 0; round < 500; round++) {
        const char *wanted = PICK(names);
        AUTO_FREE char *line = xformat("#!%s%s%s", PICK(before), wanted, PICK(after));

        assert_int_equal(interpreter_in(span_str(line), name), SCRIPT_INTERPRETER);
        assert_string_equal(name, wanted);
    }
    AUTO_FREE char *longest = xformat("#!%0253d\n", 0), *cut = xformat("#!%0254d\n", 0);

    assert_int_equal(interpreter_in(span_str(longest), name), SCRIPT_INTERPRETER);
    assert_int_equal(interpreter_in(span_str(cut), name), NO_INTERPRETER);
    assert_int_equal(interpreter_in(SPAN_LITERAL("#! \n/bin/sh"), name), NO_INTERPRETER);
    assert_int_equal(interpreter_in(SPAN_LITERAL(""), name), NO_INTERPRETER);
}

TEST(a_damaged_program_has_a_loader_whose_name_ends_or_has_none)
{
    AUTO_BUF struct buf program = {0};
    char name[PATH_MAX];
    size_t without = 0;

    assert_int_equal(read_file(AT_FDCWD, "/bin/true", 64 * MIB, &program), 0);
    buf_truncate(&program, KIB);
    assert_int_equal(interpreter_in(buf_span(&program), name), ELF_LOADER);
    assert_int_equal(access(name, X_OK), 0);
    for (int round = 0; round < 5000; round++) {
        AUTO_BUF struct buf damaged = {0};

        buf_add(&damaged, buf_span(&program));
        for (int flips = 0; flips < 20; flips++)
            flip_random_bit(&damaged);
        memset(name, 'x', sizeof(name));
        if (interpreter_in(buf_span(&damaged), name) == NO_INTERPRETER)
            without++;
        else
            assert_non_null(memchr(name, '\0', sizeof(name)));
    }
    assert_in_range(without, 1, 4999);
}

RUN_TESTS(cmocka_unit_test(a_first_line_names_its_interpreter_as_the_kernel_reads_it),
          cmocka_unit_test(a_damaged_program_has_a_loader_whose_name_ends_or_has_none))
