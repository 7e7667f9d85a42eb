#include "tests/unit/unit.h"

#include "launcher/changes/history.h"

#define TURNS 12

static struct content content_of(size_t number)
{
    return (struct content){{GIT_REGULAR, {{(char)('a' + number)}}}, .is_known = true};
}

static size_t number_of(const struct content *content)
{
    return (size_t)(content->version.id.hex[0] - 'a');
}

/* Turn N leads from version N to the next. */
struct turn {
    bool by_run;
    uint64_t index_stamp;
};

static void take_turns(struct history *history, struct file *file, struct turn turns[TURNS])
{
    uint64_t index_stamp = 0;

    for (uint32_t i = 0; i < TURNS; i++) {
        index_stamp += !random_below(4);
        turns[i] = (struct turn){random_below(4), index_stamp};
        if (turns[i].by_run)
            history_add(history, file,
                        (struct file_step){.before = content_of(i),
                                           .after = content_of(i + 1),
                                           .writers = {{{i, NO_SCRIPT}}, 1},
                                           .index_stamp = index_stamp});
    }
}

static bool must_fold(const struct turn turns[TURNS], size_t i)
{
    return i && i < TURNS && turns[i - 1].by_run && turns[i].by_run &&
           turns[i - 1].index_stamp == turns[i].index_stamp;
}

/* Returns how many turns the step stands for. */
static size_t check_step(const struct file_step *step, const struct turn turns[TURNS])
{
    size_t from = number_of(&step->before), to = number_of(&step->after);

    assert_false(must_fold(turns, from) || must_fold(turns, to));
    assert_int_equal(step->writers.len, to - from);
    for (size_t i = from; i < to; i++) {
        assert_true(turns[i].by_run && (i == from || must_fold(turns, i)));
        assert_int_equal(step->writers.at[i - from].program, i);
    }
    return to - from;
}

TEST(steps_fold_exactly_where_nobody_came_between_and_the_index_stayed)
{
    for (int round = 0; round < 3000; round++) {
        struct history history = {0};
        struct file file = {0};
        struct turn turns[TURNS];
        size_t credited = 0, made = 0;

        take_turns(&history, &file, turns);
        FOR_EACH_IN_ARRAY(turn, turns)
            made += turn->by_run;
        for (struct file_step *step = file.first, *next; step; step = next) {
            credited += check_step(step, turns);
            next = step->next;
            free(step);
        }
        assert_int_equal(credited, made);
    }
}

RUN_TESTS(cmocka_unit_test(steps_fold_exactly_where_nobody_came_between_and_the_index_stayed))
