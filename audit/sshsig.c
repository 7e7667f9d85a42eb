#include "audit/sshsig.h"

#include "audit/digest.h"
#include "audit/sshkey.h"

#define SSHSIG_MAGIC "SSHSIG"
#define SSHSIG_VERSION 1
#define SSHSIG_BEGIN "-----BEGIN SSH SIGNATURE-----"

struct sshsig {
    struct span key, namespace, reserved, hash_name, signature;
};

/* These three fields stand both in the signature and in the bytes that it signs. */
static void add_purpose(struct buf *out, const char *namespace, struct span hash_name)
{
    ssh_add_string(out, span_str(namespace));
    ssh_add_string(out, SPAN_LITERAL("")); /* reserved */
    ssh_add_string(out, hash_name);
}

static void add_signed_bytes(struct buf *out, const char *namespace, struct span hash_name,
                             struct span message)
{
    uint8_t sha512[crypto_hash_sha512_BYTES];

    buf_add_str(out, SSHSIG_MAGIC);
    add_purpose(out, namespace, hash_name);
    if (span_is(hash_name, "sha256")) {
        struct digest sha256 = DIGEST(message);

        ssh_add_string(out, SPAN_OF(sha256));
    } else {
        crypto_hash_sha512(sha512, message.data, message.len);
        ssh_add_string(out, SPAN_OF(sha512));
    }
}

void sshsig_sign(struct buf *out, const uint8_t secret_key[crypto_sign_SECRETKEYBYTES],
                 const char *namespace, struct span message)
{
    AUTO_BUF struct buf key = {0}, signed_bytes = {0}, signature = {0};
    uint8_t raw[crypto_sign_BYTES];
    struct span hash_name = SPAN_LITERAL("sha512");

    ssh_add_key_of(&key, secret_key);
    add_signed_bytes(&signed_bytes, namespace, hash_name, message);
    crypto_sign_detached(raw, NULL, signed_bytes.data, signed_bytes.len, secret_key);
    ssh_add_string(&signature, SPAN_LITERAL(SSH_ED25519));
    ssh_add_string(&signature, SPAN_OF(raw));

    buf_add_str(out, SSHSIG_MAGIC);
    buf_add_be32(out, SSHSIG_VERSION);
    ssh_add_string(out, buf_span(&key));
    add_purpose(out, namespace, hash_name);
    ssh_add_string(out, buf_span(&signature));
}

static bool parse_sshsig(struct span in, struct sshsig *out)
{
    uint32_t version;

    return span_skip(&in, SPAN_LITERAL(SSHSIG_MAGIC)) && span_take_be32(&in, &version) &&
           version == SSHSIG_VERSION && ssh_take_string(&in, &out->key) &&
           ssh_take_string(&in, &out->namespace) && ssh_take_string(&in, &out->reserved) &&
           ssh_take_string(&in, &out->hash_name) && ssh_take_string(&in, &out->signature) &&
           in.len == 0 && out->reserved.len == 0 &&
           (span_is(out->hash_name, "sha512") || span_is(out->hash_name, "sha256"));
}

bool sshsig_import(struct buf *out, struct span armoured)
{
    AUTO_BUF struct buf bytes = {0}, normal = {0};
    struct sshsig parsed;
    struct span base64;

    if (!span_skip(&armoured, SPAN_LITERAL(SSHSIG_BEGIN)) ||
        !span_take_until(&armoured, '-', &base64) || !buf_add_unbase64(&bytes, base64) ||
        !parse_sshsig(buf_span(&bytes), &parsed))
        return false;
    bool has_form = sshkey_normalise(&normal, parsed.key, parsed.signature);

    buf_add(out, span_at(bytes.data, bytes.len - sizeof(uint32_t) - parsed.signature.len));
    ssh_add_string(out, has_form ? buf_span(&normal) : parsed.signature);
    return true;
}

enum sshsig_result sshsig_verify(struct span signature, const char *namespace, struct span message,
                                 struct span *key)
{
    AUTO_BUF struct buf signed_bytes = {0};
    struct sshsig parsed;

    if (!parse_sshsig(signature, &parsed) || !span_is(parsed.namespace, namespace))
        return SSHSIG_BAD;
    enum sshkey_state state = sshkey_examine(parsed.key);

    *key = parsed.key;
    if (state != SSHKEY_USABLE)
        return state == SSHKEY_MALFORMED ? SSHSIG_BAD : SSHSIG_UNSUPPORTED_KEY;
    add_signed_bytes(&signed_bytes, namespace, parsed.hash_name, message);
    return sshkey_verify(parsed.key, parsed.signature, buf_span(&signed_bytes)) ? SSHSIG_GOOD
                                                                                : SSHSIG_BAD;
}
