#include "audit/digest.h"

/* The direct interface needs no provider start-up and no allocation per hash, unlike EVP. */
#define OPENSSL_API_COMPAT 10101

#include <errno.h>
#include <openssl/sha.h>
#include <sodium.h>
#include <unistd.h>

struct digest digest_parts(const struct span *parts, size_t count)
{
    struct digest out;
    SHA256_CTX state;

    SHA256_Init(&state);
    for (size_t i = 0; i < count; i++)
        SHA256_Update(&state, parts[i].data, parts[i].len);
    SHA256_Final(out.bytes, &state);
    return out;
}

int digest_file(int fd, struct digest *out)
{
    /* Zeroing the block for each of many small files would cost more than hashing them. */
    static _Thread_local uint8_t block[128 * KIB];
    SHA256_CTX state;
    ssize_t got;

    SHA256_Init(&state);
    for (off_t at = 0; (got = TEMP_FAILURE_RETRY(pread(fd, block, sizeof(block), at))); at += got) {
        if (got < 0)
            return -errno;
        SHA256_Update(&state, block, (size_t)got);
    }
    SHA256_Final(out->bytes, &state);
    return 0;
}

bool digest_parse(struct span bytes, struct digest *out)
{
    if (bytes.len != DIGEST_SIZE)
        return false;
    memcpy(out->bytes, bytes.data, DIGEST_SIZE);
    return true;
}

bool digest_equal(const struct digest *a, const struct digest *b)
{
    return memcmp(a->bytes, b->bytes, DIGEST_SIZE) == 0;
}

struct digest_hex digest_hex(const struct digest *digest)
{
    struct digest_hex out;

    sodium_bin2hex(out.text, sizeof(out.text), digest->bytes, DIGEST_SIZE);
    return out;
}
