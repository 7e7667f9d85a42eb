#include "audit/review/krl.h"

#include <openssl/sha.h>

#include "audit/digest.h"
#include "audit/ssh.h"
#include "audit/sshcert.h"

#define FORMAT_VERSION 1
#define NUMBERS_SIZE ((size_t)24) /* the list's version, date and flags */

enum section {
    CERTIFICATES = 1,
    KEYS = 2,
    SHA1_HASHES = 3,
    SHA256_HASHES = 5,
    EXTENSION = 255,
    /* These are parts of the first. */
    SERIALS = 0x20,
    SERIAL_RANGE = 0x21,
    SERIAL_BITMAP = 0x22,
    KEY_IDS = 0x23,
    CERTIFICATE_EXTENSION = 0x39,
};

struct question {
    struct span key, sha1, sha256;
    const struct sshcert *cert; /* or NULL */
    bool is_revoked;
};

/* The functions below return whether the bytes are understood. */

static bool read_strings(struct span in, struct span wanted, bool has_one_size, bool *is_listed)
{
    for (struct span listed; in.len; *is_listed |= span_equal(listed, wanted))
        if (!ssh_take_string(&in, &listed) || (has_one_size && listed.len != wanted.len))
            return false;
    return true;
}

static bool read_extension(struct span in)
{
    struct span name, value;

    /* A critical one must not be passed over. */
    return ssh_take_string(&in, &name) && span_skip(&in, SPAN_LITERAL("\0")) &&
           ssh_take_string(&in, &value) && !in.len;
}

/* The bits are one big number, whose lowest stands for the first serial. */
static bool read_bitmap(struct span in, uint64_t serial, bool *is_listed)
{
    struct span bits;
    uint64_t first;

    if (!ssh_take_u64(&in, &first) || !ssh_take_string(&in, &bits) || in.len)
        return false;
    uint64_t bit = serial - first;

    *is_listed |=
        serial >= first && bit / 8 < bits.len && (bits.data[bits.len - 1 - bit / 8] >> bit % 8 & 1);
    return true;
}

static bool read_serials(uint8_t type, struct span in, uint64_t serial, bool *is_listed)
{
    uint64_t first, last;

    if (type == SERIAL_BITMAP)
        return read_bitmap(in, serial, is_listed);
    while (ssh_take_u64(&in, &first)) {
        last = first;
        if (type == SERIAL_RANGE && (!ssh_take_u64(&in, &last) || in.len || last < first))
            return false;
        *is_listed |= first <= serial && serial <= last;
        if (!in.len)
            return true;
    }
    return false;
}

static bool take_section(struct span *in, uint8_t *type, struct span *content)
{
    if (!span_take(in, 1, content))
        return false;
    *type = content->data[0];
    return ssh_take_string(in, content);
}

/* An empty authority stands for any. The serial 0 is that of certificates without one. */
static bool read_certificates(struct span in, struct question *question)
{
    const struct sshcert *cert = question->cert ?: &(struct sshcert){0};
    struct span authority, content;
    bool has_serial = false, has_id = false;
    bool is_understood = ssh_take_string(&in, &authority) && ssh_take_string(&in, &content);

    for (uint8_t type; is_understood && in.len;) {
        if (!take_section(&in, &type, &content))
            return false;
        if (type >= SERIALS && type <= SERIAL_BITMAP)
            is_understood = read_serials(type, content, cert->serial, &has_serial);
        else if (type == KEY_IDS)
            is_understood = read_strings(content, cert->id, false, &has_id);
        else
            is_understood = type == CERTIFICATE_EXTENSION && read_extension(content);
    }
    if (is_understood && question->cert &&
        (!authority.len || span_equal(authority, cert->authority)))
        question->is_revoked |= has_id || (has_serial && cert->serial);
    return is_understood;
}

static bool read_section(uint8_t type, struct span content, struct question *question)
{
    switch (type) {
    case CERTIFICATES:
        return read_certificates(content, question);
    case KEYS:
        return read_strings(content, question->key, false, &question->is_revoked);
    case SHA1_HASHES:
        return read_strings(content, question->sha1, true, &question->is_revoked);
    case SHA256_HASHES:
        return read_strings(content, question->sha256, true, &question->is_revoked);
    default:
        return type == EXTENSION && read_extension(content);
    }
}

static bool read_list(struct span in, struct question *question)
{
    struct span numbers, reserved, comment, content;
    uint32_t version;

    if (!span_skip(&in, SPAN_LITERAL(KRL_MAGIC "\0")) || !span_take_be32(&in, &version) ||
        version != FORMAT_VERSION || !span_take(&in, NUMBERS_SIZE, &numbers) ||
        !ssh_take_string(&in, &reserved) || !ssh_take_string(&in, &comment))
        return false;
    for (uint8_t type; in.len;)
        if (!take_section(&in, &type, &content) || !read_section(type, content, question))
            return false;
    return true;
}

enum krl_answer krl_look_up(struct span list, struct span key)
{
    AUTO_BUF struct buf plain = {0};
    uint8_t sha1[SHA_DIGEST_LENGTH];
    struct sshcert cert;

    add_plain_key(&plain, key);
    struct digest sha256 = DIGEST(buf_span(&plain));
    struct question question = {buf_span(&plain), SPAN_OF(sha1), SPAN_OF(sha256),
                                .cert = sshcert_parse(key, &cert) ? &cert : NULL};

    if (!SHA1(plain.data, plain.len, sha1) || !read_list(list, &question))
        return KRL_NOT_UNDERSTOOD;
    return question.is_revoked ? KRL_REVOKED : KRL_NOT_LISTED;
}
