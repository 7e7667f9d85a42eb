#include "tests/unit/unit.h"

#include "launcher/git/roles.h"

static void add_words(struct buf *argv, const char *words)
{
    for (struct span rest = span_str(words), word; span_take_until(&rest, ' ', &word);) {
        buf_add(argv, word);
        buf_add_byte(argv, '\0');
    }
}

TEST(git_s_own_options_never_pass_for_its_command)
{
    static const char *const options[] = {
        "-C rm",      "-c apply", "--git-dir mv", "--git-dir=rm", "--work-tree apply",
        "--no-pager", "-P"};
    static const struct {
        const char *words;
        unsigned role;
    } commands[] = {
        {"apply x", ROLE_WRITES | ROLE_APPLIES},
        {"rm --cached x", ROLE_WRITES | ROLE_UNTRACKS},
        {"checkout apply", 0},
        {"checkout --ours x", ROLE_RESOLVES},
        {"stash apply", 0},
        {"add x", 0},
        {"add --chmod=+x x", ROLE_STAGES_MODES},
        {"mvx", 0},
    };

    for (int round = 0; round < 2000; round++) {
        AUTO_BUF struct buf argv = {0};
        size_t command = random_below(COUNT(commands));

        add_words(&argv, "git");
        for (size_t left = random_below(4); left; left--)
            add_words(&argv, PICK(options));
        add_words(&argv, commands[command].words);
        assert_int_equal(role_of("/usr/bin/git", buf_span(&argv), ROLE_WRITES),
                         ROLE_IS_GIT | commands[command].role);
        assert_int_equal(role_of("/usr/bin/git-cliff", buf_span(&argv), ROLE_IS_GIT), ROLE_WRITES);
    }
}

TEST(what_git_applies_for_itself_is_no_edit)
{
    const char *program = "/usr/lib/git-core/git-apply";

    assert_int_equal(role_of(program, SPAN_LITERAL("git-apply\0"), 0),
                     ROLE_IS_GIT | ROLE_WRITES | ROLE_APPLIES);
    assert_int_equal(role_of(program, SPAN_LITERAL("git\0apply\0"), ROLE_IS_GIT), ROLE_IS_GIT);
}

RUN_TESTS(cmocka_unit_test(git_s_own_options_never_pass_for_its_command),
          cmocka_unit_test(what_git_applies_for_itself_is_no_edit))
