#include "launcher/keys/keyfile.h"

#include "audit/ssh.h"
#include "audit/sshkey.h"

#define BEGIN "-----BEGIN OPENSSH PRIVATE KEY-----"
#define END "-----END OPENSSH PRIVATE KEY-----"
#define MAGIC "openssh-key-v1\0"
#define LINE_WIDTH ((size_t)70)
#define BLOCK_SIZE 8

/* The magic; "none" for cipher and for key derivation; no options; one key. */
#define PLAIN_START \
    SPAN_LITERAL(MAGIC "\0\0\0\4none" \
                       "\0\0\0\4none" \
                       "\0\0\0\0" \
                       "\0\0\0\1")

struct buf secret_buf(void)
{
    struct buf buf = {0};

    buf_extend(&buf, 4 * MAX_USER_KEYFILE_SIZE);
    buf_truncate(&buf, 0);
    return buf;
}

void secret_buf_free(struct buf *buf)
{
    sodium_memzero(buf->data, buf->capacity);
    buf_free(buf);
}

static void add_armoured(struct buf *out, struct span bytes)
{
    AUTO_SECRET struct buf encoded = secret_buf();

    buf_add_base64(&encoded, bytes, true);
    buf_add_str(out, BEGIN "\n");
    for (size_t at = 0; at < encoded.len; at += LINE_WIDTH) {
        size_t left = encoded.len - at;

        buf_add(out, span_at(encoded.data + at, left < LINE_WIDTH ? left : LINE_WIDTH));
        buf_add_byte(out, '\n');
    }
    buf_add_str(out, END "\n");
}

void keyfile_format(struct buf *out, const uint8_t secret_key[crypto_sign_SECRETKEYBYTES],
                    const char *comment)
{
    AUTO_SECRET struct buf private = secret_buf(), whole = secret_buf();
    AUTO_BUF struct buf public = {0};
    uint32_t check = randombytes_random();

    ssh_add_key_of(&public, secret_key);

    buf_add_be32(&private, check);
    buf_add_be32(&private, check);
    buf_add(&private, buf_span(&public));
    ssh_add_string(&private, span_at(secret_key, crypto_sign_SECRETKEYBYTES));
    ssh_add_string(&private, span_str(comment));
    for (uint8_t padding = 1; private.len % BLOCK_SIZE; padding++)
        buf_add_byte(&private, padding);

    buf_add(&whole, PLAIN_START);
    ssh_add_string(&whole, buf_span(&public));
    ssh_add_string(&whole, buf_span(&private));
    add_armoured(out, buf_span(&whole));
}

static bool parse_armoured(struct span text, struct buf *out)
{
    struct span encoded;

    return text.len <= MAX_USER_KEYFILE_SIZE && span_skip(&text, SPAN_LITERAL(BEGIN)) &&
           span_take_until(&text, '-', &encoded) && buf_add_unbase64(out, encoded);
}

/* Deriving the pair from its seed again exposes a damaged key before it signs anything. */
static bool restore_key(struct span stored, uint8_t secret_key[crypto_sign_SECRETKEYBYTES])
{
    uint8_t public_key[crypto_sign_PUBLICKEYBYTES];

    return stored.len == crypto_sign_SECRETKEYBYTES &&
           crypto_sign_seed_keypair(public_key, secret_key, stored.data) == 0 &&
           sodium_memcmp(secret_key, stored.data, stored.len) == 0;
}

bool keyfile_parse(struct span text, uint8_t secret_key[crypto_sign_SECRETKEYBYTES],
                   struct buf *comment)
{
    AUTO_SECRET struct buf whole = secret_buf();
    struct span public, private, checks, secret, name;

    if (text.len > MAX_KEYFILE_SIZE || !parse_armoured(text, &whole))
        return false;
    struct span in = buf_span(&whole);

    if (!span_skip(&in, PLAIN_START) || !ssh_take_string(&in, &public) ||
        !span_is(ssh_key_type(public), SSH_ED25519) || !ssh_take_string(&in, &private) ||
        !span_take(&private, 2 * sizeof(uint32_t), &checks) || !span_skip(&private, public) ||
        !ssh_take_string(&private, &secret) || !ssh_take_string(&private, &name))
        return false;
    buf_add(comment, name);
    return restore_key(secret, secret_key);
}

bool keyfile_parse_public(struct span text, struct buf *key)
{
    for (struct span line; span_take_until(&text, '\n', &line);) {
        struct span type, encoded;

        line.len -= span_ends(line, SPAN_LITERAL("\r"));
        if (span_take_word(&line, &type) && type.data[0] != '#')
            return span_take_word(&line, &encoded) && sshkey_from_words(key, type, encoded);
    }
    return false;
}

bool keyfile_extract_public(struct span text, struct buf *key)
{
    AUTO_SECRET struct buf whole = secret_buf();
    struct span cipher, derivation, options, public;
    uint32_t count;

    if (!parse_armoured(text, &whole))
        return false;
    struct span in = buf_span(&whole);

    if (!span_skip(&in, SPAN_LITERAL(MAGIC)) || !ssh_take_string(&in, &cipher) ||
        !ssh_take_string(&in, &derivation) || !ssh_take_string(&in, &options) ||
        !span_take_be32(&in, &count) || count != 1 || !ssh_take_string(&in, &public))
        return false;
    buf_add(key, public);
    return true;
}
