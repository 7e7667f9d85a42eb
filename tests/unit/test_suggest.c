#include "tests/unit/unit.h"

#include "common/dir.h"
#include "launcher/suggest/merge.h"
#include "launcher/suggest/veto.h"

static bool holds_no_secret(__attribute__((unused)) void *context, const char *directory)
{
    return !path_within(span_str("/h/a/a/secret"), directory);
}

static void merge_in(needs *lines, struct arena *memory)
{
    merge_paths(lines, &(struct merger){holds_no_secret, .memory = memory});
}

static void assert_merges_to(const char *paths, const char *expected)
{
    AUTO_BUF struct buf result = {0};
    struct arena memory = {0};
    needs lines = {0};

    for (struct span rest = span_str(paths), path; span_take_until(&rest, ' ', &path);)
        VEC_PUSH(&lines, (struct need){arena_copy(&memory, path.data, path.len), "", 1});
    merge_in(&lines, &memory);
    FOR_EACH(line, &lines)
        buf_format(&result, "%s%s", result.len ? " " : "", line->value);
    assert_string_equal(buf_str(&result), expected);
    free(lines.at);
    arena_free(&memory);
}

TEST(siblings_merge_and_cousins_only_in_a_crowd)
{
    assert_merges_to("/x/y/1", "/x/y/1");
    assert_merges_to("/x/y/1 /x/y/1", "/x/y/1");
    assert_merges_to("/x/y/2 /x/y/1", "/x/y");
    assert_merges_to("/x/y/1 /x/z/1", "/x/y/1 /x/z/1");
    assert_merges_to("/x/y/1 /x/y/2 /x/z", "/x");
    assert_merges_to("/x/y/1/f /x/y/2/f /x/y/3/f /x/y/4/f /x/y/5/f /x/y/6/f", "/x/y");
    assert_merges_to("/x /y", "/x /y");
    assert_merges_to("/h/a/b /h/a/b.c /h/a/b/c", "/h/a/b /h/a/b.c");
}

static const char *random_path(struct arena *memory)
{
    static const char *const names[] = {"a", "a-", "a.b", "b", "\xff"};
    AUTO_BUF struct buf path = {0};

    do {
        buf_truncate(&path, 0);
        buf_add_str(&path, "/h");
        for (size_t depth = 1 + random_below(4); depth; depth--)
            buf_format(&path, "/%s", PICK(names));
    } while (!holds_no_secret(NULL, buf_str(&path)));
    return arena_copy(memory, path.data, path.len);
}

static void assert_is_least(const struct need *line, const needs *lines, const needs *asked)
{
    AUTO_FREE char *parent = path_parent(line->value);
    uint64_t count = 0;

    assert_true(holds_no_secret(NULL, line->value));
    FOR_EACH(need, asked)
        count += path_within(span_str(need->value), line->value) ? need->count : 0;
    assert_int_equal(line->count, count);
    FOR_EACH(other, lines) {
        assert_true(other == line || !path_within(span_str(other->value), line->value));
        assert_true(other == line || !span_is(parent_span(other->value), parent) ||
                    !holds_no_secret(NULL, parent));
    }
}

TEST(random_paths_are_each_covered_once_by_permitted_lines)
{
    for (int round = 0; round < 2000; round++) {
        struct arena memory = {0};
        needs asked = {0}, lines = {0};
        uint64_t total = 0;

        for (size_t count = random_below(30); count; count--) {
            struct need need = {random_path(&memory), "", 1 + random_below(9)};

            VEC_PUSH(&asked, need);
            VEC_PUSH(&lines, need);
            total += need.count;
        }
        merge_in(&lines, &memory);
        FOR_EACH(line, &lines) {
            assert_is_least(line, &lines, &asked);
            total -= line->count;
        }
        assert_int_equal(total, 0);
        free(asked.at);
        free(lines.at);
        arena_free(&memory);
    }
}

TEST(a_zone_is_known_through_links_of_both_kinds)
{
    AUTO_FREE char *top = scratch_directory(), *key = path_join(top, "key");
    AUTO_FREE char *soft = path_join(top, "soft"), *hard = path_join(top, "hard");
    AUTO_FREE char *beside = path_join(top, "key2");
    AUTO_CLOSE int fd = creat(key, 0600);
    struct vetoes vetoes = {0};

    assert_true(fd >= 0 && symlink("key", soft) == 0 && link(key, hard) == 0);
    zones_mark(&vetoes.zones, ZONE_ENCLOS, soft);
    assert_int_equal(zones_at(&vetoes.zones, key), OVERLAPS(ENCLOS));
    assert_int_equal(zones_at(&vetoes.zones, hard), OVERLAPS(ENCLOS));
    assert_int_equal(zones_at(&vetoes.zones, top), AROUND(ENCLOS));
    assert_int_equal(zones_at(&vetoes.zones, beside), 0);
    vetoes_free(&vetoes);
    assert_int_equal(remove_tree(top), 0);
}

TEST(a_search_that_runs_out_fails_closed)
{
    AUTO_FREE char *top = scratch_directory(), *inner = path_join(top, "a/b/c");
    struct inspector enough = {.entries = MAX_ENTRIES_IN_ALL - 3};
    struct inspector too_few = {.entries = MAX_ENTRIES_IN_ALL - 2};

    assert_int_equal(make_directories(inner), 0);
    assert_null(inspect(&enough, top, false).reason);
    assert_non_null(inspect(&too_few, top, false).reason);
    inspector_free(&enough);
    inspector_free(&too_few);
    assert_int_equal(remove_tree(top), 0);
}

RUN_TESTS(cmocka_unit_test(siblings_merge_and_cousins_only_in_a_crowd),
          cmocka_unit_test(random_paths_are_each_covered_once_by_permitted_lines),
          cmocka_unit_test(a_zone_is_known_through_links_of_both_kinds),
          cmocka_unit_test(a_search_that_runs_out_fails_closed))
