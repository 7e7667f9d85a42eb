/* The id that git gives to a file's bytes. */
#pragma once

#include <openssl/sha.h>

#include "common/git.h"

struct blob_hash {
    size_t id_length;
    union {
        SHA_CTX sha1;
        SHA256_CTX sha256;
    };
};

/* The length is SHA1_HEX or SHA256_HEX. Exactly `size` bytes must follow. */
void blob_hash_begin(struct blob_hash *hash, size_t id_length, uint64_t size);
void blob_hash_add(struct blob_hash *hash, struct span bytes);
struct git_id blob_hash_end(struct blob_hash *hash);
