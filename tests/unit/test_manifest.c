#include "tests/unit/unit.h"

#include <stdio.h>

#include "launcher/pin/manifest.h"

#define ENTRIES ((size_t)37)

static char names[ENTRIES][8];

static void build(struct buf *bytes)
{
    struct listing listing = {0};

    for (size_t i = 0; i < ENTRIES; i++) {
        snprintf(names[i], sizeof(names[i]), "n%02zu", i);
        VEC_PUSH(&listing.entries, (struct entry){.path = span_str(names[i]),
                                                  .content = DIGEST(SPAN_OF(i)),
                                                  .kind = LEAF_FILE});
    }
    manifest_build(bytes, &listing);
    listing_free(&listing);
}

/* Returns how many entries can be found and proven, each of which must be right. */
static size_t check_entries(const struct manifest *manifest)
{
    struct merkle_proof proof;
    size_t proven = 0, index;

    for (size_t i = 0; i < ENTRIES; i++) {
        if (!manifest_find(manifest, span_str(names[i]), &index) ||
            !manifest_prove(manifest, index, &proof))
            continue;
        struct entry entry = manifest_entry(manifest, index);
        struct digest content = DIGEST(SPAN_OF(i));

        assert_true(digest_equal(&entry.content, &content));
        proven++;
    }
    return proven;
}

TEST(every_entry_is_found_and_proven)
{
    AUTO_BUF struct buf bytes = {0};
    struct manifest manifest;
    size_t index;

    build(&bytes);
    assert_true(manifest_view(&manifest, buf_span(&bytes)) && manifest_is_intact(&manifest));
    assert_int_equal(check_entries(&manifest), ENTRIES);
    assert_false(manifest_find(&manifest, SPAN_LITERAL("n0"), &index));
    for (size_t len = 0; len < bytes.len; len++)
        assert_false(manifest_view(&manifest, span_at(bytes.data, len)));
}

TEST(damage_never_proves_a_wrong_hash)
{
    for (int round = 0; round < 3000; round++) {
        AUTO_BUF struct buf bytes = {0};
        struct manifest manifest;

        build(&bytes);
        flip_random_bit(&bytes);
        if (!manifest_view(&manifest, buf_span(&bytes)))
            continue;
        assert_false(manifest_is_intact(&manifest));
        check_entries(&manifest);
    }
}

RUN_TESTS(cmocka_unit_test(every_entry_is_found_and_proven),
          cmocka_unit_test(damage_never_proves_a_wrong_hash))
