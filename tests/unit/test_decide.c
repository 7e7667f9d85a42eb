#include "tests/unit/unit.h"

#include "launcher/policy/decide.h"

#define MAX_DEPTH 4

/* Names of which one is a prefix of another, as in /usr and /usr2. */
static const char *const names[] = {"a", "ab", "b", "a b"};

struct place {
    size_t depth, steps[MAX_DEPTH];
    char *path;
};

static struct place random_place(size_t most_depth)
{
    struct place place = {.depth = 1 + random_below(most_depth)};
    AUTO_BUF struct buf path = {0};

    for (size_t i = 0; i < place.depth; i++) {
        place.steps[i] = random_below(COUNT(names));
        buf_format(&path, "/%s", names[place.steps[i]]);
    }
    place.path = xstrdup(buf_str(&path));
    return place;
}

static bool is_below(const struct place *inner, const struct place *outer)
{
    return inner->depth >= outer->depth &&
           memcmp(inner->steps, outer->steps, outer->depth * sizeof(size_t)) == 0;
}

static void check_random_policy(const struct places *own)
{
    static const Enclog__Access accesses[] = {ENCLOG__ACCESS__PIN, ENCLOG__ACCESS__READ,
                                              ENCLOG__ACCESS__WRITE};
    struct place target = random_place(MAX_DEPTH);
    struct rules rules = {.places = own};
    bool has[ENCLOG__ACCESS__WRITE + 1] = {false}, any = false;
    struct span path = span_str(target.path);

    for (size_t left = random_below(5); left; left--) {
        struct place place = random_place(2);
        Enclog__Access access = PICK(accesses);

        VEC_PUSH(&rules.list, (struct rule){.path = place.path, .rights = access_rights(access)});
        has[access] |= is_below(&target, &place);
        any |= is_below(&target, &place);
    }
    assert_int_equal(!refusal(&rules, FS_READ_FILE, path), any);
    assert_int_equal(!refusal(&rules, FS_EXECUTE, path), has[ENCLOG__ACCESS__PIN]);
    assert_int_equal(!refusal(&rules, FS_READ_FILE | FS_WRITE_FILE, path),
                     has[ENCLOG__ACCESS__WRITE]);
    assert_int_equal(!refusal(&rules, RIGHT_METADATA, path), has[ENCLOG__ACCESS__WRITE]);
    assert_int_not_equal(refusal(&rules, FS_MAKE_CHAR, path), NO_REASON);
    FOR_EACH(rule, &rules.list)
        free((char *)rule->path);
    free(rules.list.at);
    free(target.path);
}

TEST(rights_come_only_from_rules_at_or_above_the_path)
{
    struct places own = {.config = (char[]){"/config"}, .state = (char[]){"/state"}};

    for (int round = 0; round < 20000; round++)
        check_random_policy(&own);
}

RUN_TESTS(cmocka_unit_test(rights_come_only_from_rules_at_or_above_the_path))
