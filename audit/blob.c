/* The direct interface needs no provider start-up and no allocation per hash, unlike EVP. */
#define OPENSSL_API_COMPAT 10101

#include "audit/blob.h"

#include <inttypes.h>
#include <sodium.h>
#include <stdio.h>

void blob_hash_begin(struct blob_hash *hash, size_t id_length, uint64_t size)
{
    char heading[32];
    int len = snprintf(heading, sizeof(heading), "blob %" PRIu64, size);

    hash->id_length = id_length;
    if (id_length == SHA1_HEX)
        SHA1_Init(&hash->sha1);
    else
        SHA256_Init(&hash->sha256);
    blob_hash_add(hash, span_at(heading, (size_t)len + 1));
}

void blob_hash_add(struct blob_hash *hash, struct span bytes)
{
    if (hash->id_length == SHA1_HEX)
        SHA1_Update(&hash->sha1, bytes.data, bytes.len);
    else
        SHA256_Update(&hash->sha256, bytes.data, bytes.len);
}

struct git_id blob_hash_end(struct blob_hash *hash)
{
    uint8_t bytes[SHA256_DIGEST_LENGTH];
    struct git_id id = {0};

    if (hash->id_length == SHA1_HEX)
        SHA1_Final(bytes, &hash->sha1);
    else
        SHA256_Final(bytes, &hash->sha256);
    sodium_bin2hex(id.hex, sizeof(id.hex), bytes, hash->id_length / 2);
    return id;
}
