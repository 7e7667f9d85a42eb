#include "tests/unit/unit.h"

#include "audit/review/requirements.h"

static const struct {
    const char *pattern, *path;
    bool matches;
} cases[] = {
    {"docs", "docs", true},           {"docs", "docs/a/b", true},
    {"docs", "docs2", false},         {"docs", "src/docs", false},
    {"*.lock", "a/b.lock", true},     {"*.lock", "a.lock.c", false},
    {"**/gen", "gen/a", true},        {"**/gen", "a/gen/b", true},
    {"**/gen", "regen", false},       {"app/[id]", "app/[id]/a", true},
    {"docs/*.md", "docs/a.c", false},
};

TEST(patterns_name_paths_and_what_is_below_them)
{
    FOR_EACH_IN_ARRAY(row, cases)
        if (path_matches(row->pattern, row->path) != row->matches)
            fail_msg("%s and %s", row->pattern, row->path);
}

/* Only a "#" can take a demand away without an error. */
TEST(damage_never_drops_a_demand_in_silence)
{
    for (int round = 0; round < 20000; round++) {
        AUTO_BUF struct buf text = {0};
        struct requirements read;

        buf_add_str(&text, "covered: true\nbuild: false\ndebug: false\nnet: []\npins: []\n");
        flip_random_bit(&text);
        AUTO_FREE char *problem = requirements_parse(&read, "FILE", buf_span(&text));

        if (problem)
            assert_true(span_starts(span_str(problem), SPAN_LITERAL("FILE")));
        else if (!(read.needs_coverage && read.refuses_build && read.refuses_debug &&
                   read.limits_hosts && read.limits_pins) &&
                 !span_has(buf_span(&text), '#'))
            fail_msg("%s", buf_str(&text));
        requirements_free(&read);
    }
}

RUN_TESTS(cmocka_unit_test(patterns_name_paths_and_what_is_below_them),
          cmocka_unit_test(damage_never_drops_a_demand_in_silence))
