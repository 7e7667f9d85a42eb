#include "tests/unit/unit.h"

#include "launcher/monitor/code/operand.h"

/* Words are separated by spaces. Each option is complete, and each ending excludes a script. */
static const struct interpreter {
    const char *program, *options[5], *endings[3];
} interpreters[] = {
    {"/bin/dash", {"-e", "-o x", "+o x", "-xo x", "-oo x y"}, {"-c", "-ec", "-s"}},
    {"/bin/bash", {"--norc", "--rcfile x", "-O x", "+e", "-oe x"}, {"-lc", "-s", "--help"}},
    {"/bin/python3.13t", {"-u", "-W x", "-Wc", "-BX x", "-Xm"}, {"-m", "-Bcx", "-"}},
    {"/bin/node",
     {"-r x", "--import x", "--import=x", "--env_file x", "--x"},
     {"-e", "--eval=x", "-"}},
    {"/bin/perl5.36.0", {"-w", "-I x", "-d:Devel", "-Mlib=e", "-l012"}, {"-de1", "-E", "-S"}},
    {"/bin/ruby3.1", {"-w", "-r x", "-rset", "-W:no-e", "--enable x"}, {"-e", "-C", "-"}},
};

static void add_words(struct buf *argv, const char *words)
{
    for (const char *c = words; *c; c++)
        buf_add_byte(argv, *c == ' ' ? '\0' : (uint8_t)*c);
    buf_add_byte(argv, '\0');
}

TEST(the_script_is_found_after_any_options_unless_one_excludes_it)
{
    for (int round = 0; round < 20000; round++) {
        const struct interpreter *interpreter = &PICK(interpreters);
        AUTO_BUF struct buf argv = {0};
        size_t form = random_below(3);

        add_words(&argv, "-name");
        for (size_t left = random_below(4); left; left--)
            add_words(&argv, PICK(interpreter->options));
        if (form)
            add_words(&argv, form == 1 ? "--" : PICK(interpreter->endings));
        add_words(&argv, "script -c other");
        const char *name = script_operand(interpreter->program, buf_span(&argv)).name;

        assert_string_equal(name ?: "none", form == 2 ? "none" : "script");
    }
}

TEST(other_programs_have_no_script)
{
    static const char *const programs[] = {"/bin/shred", "/bin/s",      "/bin/sha1sum",
                                           "/sh/7z",     "/bin/sh ash", "/bin/perlbug"};

    FOR_EACH_IN_ARRAY(program, programs)
        assert_null(script_operand(*program, SPAN_LITERAL("sh\0script\0")).name);
}

TEST(any_command_line_yields_one_of_its_words_or_nothing)
{
    static const char bytes[] = "--+\0\0 =_ceoIWr";

    for (int round = 0; round < 50000; round++) {
        size_t len = 1 + random_below(16);
        AUTO_FREE char *argv = xcalloc(len, 1);

        for (size_t i = 0; i + 1 < len; i++)
            argv[i] = PICK(bytes);
        const char *name = script_operand(PICK(interpreters).program, span_at(argv, len)).name;

        assert_true(!name || (name > argv && name < argv + len && !name[-1]));
    }
}

RUN_TESTS(cmocka_unit_test(the_script_is_found_after_any_options_unless_one_excludes_it),
          cmocka_unit_test(other_programs_have_no_script),
          cmocka_unit_test(any_command_line_yields_one_of_its_words_or_nothing))
