/* The pin cache. A launch maps it without checking the checksum, so neither does this. */
#include "launcher/pin/manifest.h"
#include "tests/fuzz/fuzz.h"

/* What is proven must be in the tree that the root stands for, and nothing else may be. */
static bool check_entry(const struct manifest *manifest, size_t index)
{
    struct entry entry = manifest_entry(manifest, index);
    struct merkle_proof proof;
    size_t found;

    if (manifest_find(manifest, entry.path, &found))
        REQUIRE(found < manifest->count &&
                span_equal(manifest_entry(manifest, found).path, entry.path));
    if (!manifest_prove(manifest, index, &proof))
        return false;
    entry.content.bytes[0] ^= 1;
    struct digest forged = merkle_leaf(entry.kind, &entry.content, entry.path);

    REQUIRE(!merkle_verify(&manifest->root, manifest->count, index, &forged,
                           merkle_proof_bytes(&proof)));
    return true;
}

/* An update carries entries over into a new manifest. If all were proven, the root stays. */
static void check_rebuilt(const struct manifest *manifest, bool all_proven)
{
    AUTO_BUF struct buf bytes = {0};
    struct listing listing = {0};
    struct manifest rebuilt;

    for (size_t i = 0; i < manifest->count; i++)
        VEC_PUSH(&listing.entries, manifest_entry(manifest, i));
    manifest_build(&bytes, &listing);
    listing_free(&listing);
    REQUIRE(manifest_view(&rebuilt, buf_span(&bytes)) && manifest_is_intact(&rebuilt));
    REQUIRE(digest_equal(&rebuilt.root, &manifest->root) || !all_proven);
}

bool fuzz(struct span input)
{
    struct manifest manifest;
    bool all_proven = true;

    if (!manifest_view(&manifest, input))
        return false;
    for (size_t i = 0; i < manifest.count; i++)
        all_proven &= check_entry(&manifest, i);
    check_rebuilt(&manifest, all_proven);
    return manifest_is_intact(&manifest) && all_proven;
}
