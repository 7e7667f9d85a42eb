#include "audit/sshkey.h"

#include <openssl/obj_mac.h>

#include "audit/libcrypto.h"
#include "audit/ssh.h"
#include "audit/sshcert.h"
#include "audit/sshtoken.h"

#define SK_ED25519 "sk-ssh-ed25519@openssh.com"
#define SK_ECDSA "sk-ecdsa-sha2-nistp256@openssh.com"
#define MAX_EXPONENT_SIZE 8
#define MAX_TYPE_SHOWN 80
#define UNCOMPRESSED_POINT 4

enum family {
    ED25519,
    ECDSA,
    RSA_PKCS1
};

struct curve {
    const char *name;
    int nid;
    size_t size; /* of a coordinate */
};

static const struct curve p256 = {"nistp256", NID_X9_62_prime256v1, 32},
                          p384 = {"nistp384", NID_secp384r1, 48},
                          p521 = {"nistp521", NID_secp521r1, 66};

/* A way to sign. "ssh-rsa" is no row's name, because that signature uses SHA-1. */
static const struct scheme {
    const char *name, *key_type, *hash;
    const struct curve *curve;
    enum family family;
    bool on_token, webauthn;
} schemes[] = {
    {SSH_ED25519, SSH_ED25519, .family = ED25519},
    {SK_ED25519, SK_ED25519, .family = ED25519, .on_token = true},
    {"ecdsa-sha2-nistp256", "ecdsa-sha2-nistp256", "SHA256", &p256, .family = ECDSA},
    {"ecdsa-sha2-nistp384", "ecdsa-sha2-nistp384", "SHA384", &p384, .family = ECDSA},
    {"ecdsa-sha2-nistp521", "ecdsa-sha2-nistp521", "SHA512", &p521, .family = ECDSA},
    {SK_ECDSA, SK_ECDSA, "SHA256", &p256, ECDSA, .on_token = true},
    {"webauthn-" SK_ECDSA, SK_ECDSA, "SHA256", &p256, ECDSA, .on_token = true, .webauthn = true},
    {"rsa-sha2-256", "ssh-rsa", "SHA256", .family = RSA_PKCS1},
    {"rsa-sha2-512", "ssh-rsa", "SHA512", .family = RSA_PKCS1},
};

struct key {
    struct span type, point, exponent, modulus, application;
};

struct signature {
    const struct scheme *scheme;
    struct span value, trailer; /* only a security key's has a trailer */
};

/* With a NULL name, any of the type's schemes. */
static const struct scheme *find_scheme(struct span key_type, const struct span *name)
{
    FOR_EACH_IN_ARRAY(scheme, schemes)
        if (span_is(key_type, scheme->key_type) && (!name || span_is(*name, scheme->name)))
            return scheme;
    return NULL;
}

/* Takes a positive mpint in its shortest form, and gives its bytes without the sign's. */
static bool take_number(struct span *in, struct span *number)
{
    if (!ssh_take_string(in, number))
        return false;
    bool padded = span_skip(number, SPAN_LITERAL("\0"));

    return number->len && padded == (number->data[0] >= 0x80);
}

static bool take_rsa_key(struct span *in, struct key *key)
{
    return take_number(in, &key->exponent) && take_number(in, &key->modulus) &&
           key->exponent.len <= MAX_EXPONENT_SIZE && !span_is(key->exponent, "\1") &&
           key->exponent.data[key->exponent.len - 1] % 2;
}

static bool take_point(struct span *in, const struct curve *curve, struct span *point)
{
    struct span name;

    if (!curve)
        return ssh_take_string(in, point) && point->len == crypto_sign_PUBLICKEYBYTES;
    return ssh_take_string(in, &name) && span_is(name, curve->name) && ssh_take_string(in, point) &&
           point->len == 1 + 2 * curve->size && point->data[0] == UNCOMPRESSED_POINT;
}

static bool has_fit_size(struct span modulus)
{
    size_t bits = 8 * modulus.len;

    for (unsigned bit = 0x80; bit > modulus.data[0]; bit >>= 1)
        bits--;
    return bits >= MIN_RSA_BITS && bits <= MAX_RSA_BITS;
}

static enum sshkey_state parse_plain_key(struct span in, struct key *key)
{
    *key = (struct key){0};
    const struct scheme *scheme =
        ssh_take_string(&in, &key->type) ? find_scheme(key->type, NULL) : NULL;

    if (!scheme)
        return span_ends(key->type, SPAN_LITERAL(CERT_SUFFIX)) ? SSHKEY_MALFORMED
                                                               : SSHKEY_UNKNOWN_TYPE;
    bool is_rsa = scheme->family == RSA_PKCS1;

    if (!(is_rsa ? take_rsa_key(&in, key) : take_point(&in, scheme->curve, &key->point)))
        return SSHKEY_MALFORMED;
    if (scheme->on_token &&
        (!ssh_take_string(&in, &key->application) || span_has(key->application, '\0')))
        return SSHKEY_MALFORMED;
    if (in.len)
        return SSHKEY_MALFORMED;
    return is_rsa && !has_fit_size(key->modulus) ? SSHKEY_UNFIT_SIZE : SSHKEY_USABLE;
}

/* The key points into the room. */
static enum sshkey_state parse_key(struct span in, struct key *key, struct buf *room)
{
    add_plain_key(room, in);
    return parse_plain_key(buf_span(room), key);
}

/* Authorities do not sign in normal form. */
static bool is_certified(const struct sshcert *cert)
{
    AUTO_BUF struct buf normal = {0};

    return parse_plain_key(cert->authority, &(struct key){0}) == SSHKEY_USABLE &&
           sshkey_normalise(&normal, cert->authority, cert->signature) &&
           sshkey_verify(cert->authority, buf_span(&normal), cert->signed_part);
}

enum sshkey_state sshkey_examine(struct span key)
{
    AUTO_BUF struct buf room = {0};
    enum sshkey_state state = parse_key(key, &(struct key){0}, &room);
    struct sshcert cert;

    return !state && sshcert_parse(key, &cert) && !is_certified(&cert) ? SSHKEY_UNCERTIFIED : state;
}

char *sshkey_flaw(struct span key)
{
    struct span type = span_head(ssh_key_type(key), MAX_TYPE_SHOWN);

    switch (sshkey_examine(key)) {
    case SSHKEY_USABLE:
        return NULL;
    case SSHKEY_MALFORMED:
        return xstrdup("a damaged key");
    case SSHKEY_UNCERTIFIED:
        return xstrdup("a certificate whose signature is wrong, uses SHA-1, or is by an unfit key");
    case SSHKEY_UNFIT_SIZE:
        return xformat("an RSA key that is not of %d to %d bits", MIN_RSA_BITS, MAX_RSA_BITS);
    default:
        return xformat("a key of type '%.*s', which this version does not support", (int)type.len,
                       (const char *)type.data);
    }
}

bool sshkey_from_words(struct buf *out, struct span type, struct span base64)
{
    AUTO_BUF struct buf key = {0};

    if (!type.len || !buf_add_unbase64(&key, base64))
        return false;
    struct span own_type = ssh_key_type(buf_span(&key));

    /* OpenSSH also takes the name of a scheme for that of its keys. */
    if (!span_equal(type, own_type) && !find_scheme(own_type, &type))
        return false;
    buf_add(out, buf_span(&key));
    return true;
}

static bool parse_signature(struct span in, const struct key *key, struct signature *out)
{
    struct span name;

    if (!ssh_take_string(&in, &name) || !ssh_take_string(&in, &out->value))
        return false;
    out->scheme = find_scheme(key->type, &name);
    out->trailer = in;
    return out->scheme && (out->scheme->on_token || in.len == 0);
}

static bool normalise_ecdsa(struct buf *out, const struct curve *curve, struct span in)
{
    struct span r, s;

    return ssh_take_string(&in, &r) && ssh_take_string(&in, &s) && !in.len &&
           ecdsa_add_lower_twin(out, curve->nid, (struct ecdsa_signature){r, s});
}

static bool normalise_value(struct buf *out, const struct key *key, const struct signature *given)
{
    if (given->scheme->family == ECDSA)
        return normalise_ecdsa(out, given->scheme->curve, given->value);
    /* Some agents leave out the leading zeros of an RSA signature. */
    for (size_t len = given->value.len; len < key->modulus.len; len++)
        buf_add_byte(out, 0);
    buf_add(out, given->value);
    return out->len == (given->scheme->family == ED25519 ? crypto_sign_BYTES : key->modulus.len);
}

bool sshkey_normalise(struct buf *out, struct span key, struct span signature)
{
    AUTO_BUF struct buf value = {0}, room = {0};
    struct signature given;
    struct key parsed;

    if (parse_key(key, &parsed, &room) != SSHKEY_USABLE ||
        !parse_signature(signature, &parsed, &given) || !normalise_value(&value, &parsed, &given))
        return false;
    ssh_add_string(out, span_str(given.scheme->name));
    ssh_add_string(out, buf_span(&value));
    buf_add(out, given.trailer);
    return true;
}

static bool verify_value(const struct key *key, const struct signature *signature,
                         struct span message)
{
    const struct scheme *scheme = signature->scheme;
    struct span value = signature->value;
    struct ecdsa_signature pair;

    switch (scheme->family) {
    case ED25519:
        return !crypto_sign_verify_detached(value.data, message.data, message.len, key->point.data);
    case ECDSA:
        return take_number(&value, &pair.r) && take_number(&value, &pair.s) &&
               ecdsa_verify(scheme->curve->nid, key->point, scheme->hash, pair, message);
    case RSA_PKCS1:
        return rsa_verify(key->modulus, key->exponent, scheme->hash, value, message);
    }
    return false;
}

bool sshkey_verify(struct span key, struct span signature, struct span message)
{
    AUTO_BUF struct buf normal = {0}, token_message = {0}, room = {0};
    struct signature given;
    struct key parsed;

    if (parse_key(key, &parsed, &room) != SSHKEY_USABLE ||
        !parse_signature(signature, &parsed, &given) ||
        !normalise_value(&normal, &parsed, &given) || !span_equal(buf_span(&normal), given.value))
        return false;
    if (!given.scheme->on_token)
        return verify_value(&parsed, &given, message);
    struct token_signature token = {parsed.application, given.trailer, given.scheme->webauthn};

    return add_token_message(&token_message, token, message) &&
           verify_value(&parsed, &given, buf_span(&token_message));
}
