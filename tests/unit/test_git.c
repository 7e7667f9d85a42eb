#include "tests/unit/unit.h"

#include "audit/change.h"

static struct version random_version(void)
{
    static const uint32_t modes[] = {0, GIT_REGULAR, GIT_EXECUTABLE, GIT_SYMLINK, GIT_SUBMODULE};
    struct version version = {.mode = PICK(modes)};
    size_t len = random_below(2) ? SHA1_HEX : SHA256_HEX;

    for (size_t i = 0; version.mode && i < len; i++)
        version.id.hex[i] = "0123456789abcdef"[random_below(16)];
    return version;
}

static const char *hex_of(const struct version *version)
{
    return version->mode ? version->id.hex : "0000000000000000000000000000000000000000";
}

TEST(a_listing_reads_back_and_damage_is_left_in_it)
{
    for (int round = 0; round < 5000; round++) {
        struct version before = random_version(), after = random_version();
        AUTO_BUF struct buf listing = {0};
        struct git_difference read;

        buf_format(&listing, ":%06o %06o %s %s M%c: a\tb%c", before.mode, after.mode,
                   hex_of(&before), hex_of(&after), '\0', '\0');
        struct span rest = buf_span(&listing);

        assert_true(git_next_difference(&rest, &read) && !rest.len);
        assert_memory_equal(&read.before, &before, sizeof(before));
        assert_memory_equal(&read.after, &after, sizeof(after));
        assert_span_is(read.path, ": a\tb");
        flip_random_bit(&listing);
        rest = buf_span(&listing);
        if (!git_next_difference(&rest, &read))
            assert_int_equal(rest.len, listing.len);
    }
}

TEST(a_change_survives_its_record)
{
    for (int round = 0; round < 2000; round++) {
        struct merge merges[] = {{random_version(), random_version()},
                                 {random_version(), random_version()}};
        struct move move = {SPAN_LITERAL("source"), random_version()};
        struct change change = {.move = random_below(2) ? &move : NULL,
                                .before = random_version(),
                                .after = random_version(),
                                .start = random_version(),
                                .merges = merges,
                                .merge_count = random_below(3)};
        Enclog__Change body = ENCLOG__CHANGE__INIT;
        AUTO_BUF struct buf bytes = {0};
        struct arena memory = {0};
        Enclog__Text text = change_to_text(&change, &memory);

        message_encode(&bytes, &text.base);
        const Enclog__Text *decoded =
            message_decode(&enclog__text__descriptor, buf_span(&bytes), &memory);
        const struct change *read = change_from_record(&body, decoded, LOG_FORMAT, &memory);

        assert_int_equal(!change_from_record(&body, decoded, 1, &memory), change.move != NULL);
        assert_int_equal(!read->move, !change.move);
        assert_true(!read->move || (span_is(read->move->source, "source") &&
                                    versions_equal(&read->move->version, &move.version)));
        assert_true(versions_equal(&read->before, &change.before) &&
                    versions_equal(&read->after, &change.after) &&
                    versions_equal(&read->start, &change.start));
        assert_int_equal(read->merge_count, change.merge_count);
        assert_memory_equal(read->merges, merges, change.merge_count * sizeof(*merges));
        arena_free(&memory);
    }
}

RUN_TESTS(cmocka_unit_test(a_listing_reads_back_and_damage_is_left_in_it),
          cmocka_unit_test(a_change_survives_its_record))
