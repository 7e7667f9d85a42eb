#include "audit/sshkey.h"

#include <openssl/core_names.h>
#include <openssl/crypto.h>
#include <openssl/ec.h>
#include <openssl/evp.h>
#include <openssl/param_build.h>

#include "audit/digest.h"
#include "audit/ssh.h"
#include "common/cleanup.h"
#include "common/diag.h"

#define SK_ED25519 "sk-ssh-ed25519@openssh.com"
#define SK_ECDSA "sk-ecdsa-sha2-nistp256@openssh.com"
#define MAX_EXPONENT_SIZE 8
#define MAX_TYPE_SHOWN 80
#define TOKEN_STATE_SIZE 5 /* a security key's flags, then its counter */
#define FLAG_CREDENTIAL 0x40
#define FLAG_EXTENSIONS 0x80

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
           point->len == 1 + 2 * curve->size && point->data[0] == POINT_CONVERSION_UNCOMPRESSED;
}

static bool has_fit_size(struct span modulus)
{
    size_t bits = 8 * modulus.len;

    for (unsigned bit = 0x80; bit > modulus.data[0]; bit >>= 1)
        bits--;
    return bits >= MIN_RSA_BITS && bits <= MAX_RSA_BITS;
}

static enum sshkey_state parse_key(struct span in, struct key *key)
{
    *key = (struct key){0};
    const struct scheme *scheme =
        ssh_take_string(&in, &key->type) ? find_scheme(key->type, NULL) : NULL;

    if (!scheme)
        return span_ends(key->type, SPAN_LITERAL("-cert-v01@openssh.com")) ? SSHKEY_CERTIFICATE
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

enum sshkey_state sshkey_examine(struct span key)
{
    return parse_key(key, &(struct key){0});
}

char *sshkey_flaw(struct span key)
{
    struct span type = ssh_key_type(key);

    switch (sshkey_examine(key)) {
    case SSHKEY_USABLE:
        return NULL;
    case SSHKEY_MALFORMED:
        return xstrdup("a damaged key");
    case SSHKEY_CERTIFICATE:
        return xstrdup("an SSH certificate in place of the plain key");
    case SSHKEY_UNFIT_SIZE:
        return xformat("an RSA key that is not of %d to %d bits", MIN_RSA_BITS, MAX_RSA_BITS);
    default:
        return xformat("a key of type '%.*s', which this version does not support",
                       type.len < MAX_TYPE_SHOWN ? (int)type.len : MAX_TYPE_SHOWN,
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

/* These calls into libcrypto can fail only for lack of memory. */
static void *allocated(void *pointer)
{
    if (!pointer)
        die_out_of_memory();
    return pointer;
}

static BIGNUM *big_number(struct span bytes)
{
    return allocated(BN_bin2bn(bytes.data, (int)bytes.len, NULL));
}

static void add_number(struct buf *out, const BIGNUM *number)
{
    /* libcrypto's MPI format is SSH's mpint. */
    BN_bn2mpi(number, buf_extend(out, (size_t)BN_bn2mpi(number, NULL)));
}

/* Whoever has the signature (r, s) can make its twin, (r, order - s). */
static bool normalise_ecdsa(struct buf *out, const struct curve *curve, struct span in)
{
    struct span r_bytes, s_bytes;

    if (!ssh_take_string(&in, &r_bytes) || !ssh_take_string(&in, &s_bytes) || in.len)
        return false;
    EC_GROUP *group = allocated(EC_GROUP_new_by_curve_name(curve->nid));
    BIGNUM *r = big_number(r_bytes), *s = big_number(s_bytes), *twin = allocated(BN_new());
    bool good = BN_sub(twin, EC_GROUP_get0_order(group), s) && !BN_is_negative(twin);

    add_number(out, r);
    add_number(out, BN_cmp(twin, s) < 0 ? twin : s);
    BN_free(twin);
    BN_free(s);
    BN_free(r);
    EC_GROUP_free(group);
    return good;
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
    AUTO_BUF struct buf value = {0};
    struct signature given;
    struct key parsed;

    if (parse_key(key, &parsed) != SSHKEY_USABLE || !parse_signature(signature, &parsed, &given) ||
        !normalise_value(&value, &parsed, &given))
        return false;
    ssh_add_string(out, span_str(given.scheme->name));
    ssh_add_string(out, buf_span(&value));
    buf_add(out, given.trailer);
    return true;
}

/* A browser has the token sign JSON of its own making, whose start holds the message. */
static bool wraps_message(struct span client_data, struct span origin, struct span message)
{
    const int variant = sodium_base64_VARIANT_URLSAFE_NO_PADDING;
    size_t size = sodium_base64_encoded_len(message.len, variant);
    AUTO_FREE char *challenge = xcalloc(size, 1);
    AUTO_BUF struct buf start = {0};

    sodium_bin2base64(challenge, size, message.data, message.len, variant);
    buf_format(&start, "{\"type\":\"webauthn.get\",\"challenge\":\"%s\",\"origin\":\"", challenge);
    buf_add(&start, origin);
    buf_add_byte(&start, '"');
    return !span_has(origin, '"') && !span_has(origin, '\0') &&
           span_starts(client_data, buf_span(&start));
}

/* What a security key signs for the message. As in ssh-keygen -Y verify, no touch is demanded. */
static bool add_token_message(struct buf *out, const struct key *key,
                              const struct signature *signature, struct span message)
{
    struct span in = signature->trailer, state, origin, client_data = message, extensions = {0};

    if (!span_take(&in, TOKEN_STATE_SIZE, &state))
        return false;
    if (signature->scheme->webauthn &&
        !(ssh_take_string(&in, &origin) && ssh_take_string(&in, &client_data) &&
          ssh_take_string(&in, &extensions) && wraps_message(client_data, origin, message) &&
          (state.data[0] & (FLAG_CREDENTIAL | FLAG_EXTENSIONS)) ==
              (extensions.len ? FLAG_EXTENSIONS : 0)))
        return false;
    struct digest application = DIGEST(key->application), content = DIGEST(client_data);

    buf_add(out, SPAN_OF(application));
    buf_add(out, state);
    buf_add(out, extensions);
    buf_add(out, SPAN_OF(content));
    return in.len == 0;
}

static bool libcrypto_verify(const char *algorithm, OSSL_PARAM *key_parts, const char *hash,
                             struct span signature, struct span message)
{
    /* openssl.cnf can load modules and take algorithms away. A verdict must not depend on it. */
    if (!OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, NULL))
        die("cannot start libcrypto");
    EVP_PKEY_CTX *importer = EVP_PKEY_CTX_new_from_name(NULL, algorithm, NULL);
    EVP_MD_CTX *context = allocated(EVP_MD_CTX_new());
    EVP_PKEY *key = NULL;
    bool good =
        importer && EVP_PKEY_fromdata_init(importer) == 1 &&
        EVP_PKEY_fromdata(importer, &key, EVP_PKEY_PUBLIC_KEY, key_parts) == 1 &&
        EVP_DigestVerifyInit_ex(context, NULL, hash, NULL, NULL, key, NULL) == 1 &&
        EVP_DigestVerify(context, signature.data, signature.len, message.data, message.len) == 1;

    EVP_MD_CTX_free(context);
    EVP_PKEY_free(key);
    EVP_PKEY_CTX_free(importer);
    return good;
}

static bool verify_rsa(const struct key *key, const struct signature *signature,
                       struct span message)
{
    BIGNUM *modulus = big_number(key->modulus), *exponent = big_number(key->exponent);
    OSSL_PARAM_BLD *builder = allocated(OSSL_PARAM_BLD_new());
    bool built = OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_N, modulus) &&
                 OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_E, exponent);
    OSSL_PARAM *parts = allocated(built ? OSSL_PARAM_BLD_to_param(builder) : NULL);
    bool good = libcrypto_verify("RSA", parts, signature->scheme->hash, signature->value, message);

    OSSL_PARAM_free(parts);
    OSSL_PARAM_BLD_free(builder);
    BN_free(exponent);
    BN_free(modulus);
    return good;
}

/* Importing the key checks that its point is on the curve. */
static bool verify_ecdsa(const struct key *key, const struct signature *signature,
                         struct span message)
{
    const struct scheme *scheme = signature->scheme;
    struct span in = signature->value, r, s;
    OSSL_PARAM parts[] = {
        OSSL_PARAM_construct_utf8_string(OSSL_PKEY_PARAM_GROUP_NAME,
                                         (char *)OBJ_nid2sn(scheme->curve->nid), 0),
        OSSL_PARAM_construct_octet_string(OSSL_PKEY_PARAM_PUB_KEY, (void *)key->point.data,
                                          key->point.len),
        OSSL_PARAM_END,
    };

    if (!take_number(&in, &r) || !take_number(&in, &s))
        return false;
    ECDSA_SIG *pair = allocated(ECDSA_SIG_new());
    uint8_t *der = NULL;
    int len = ECDSA_SIG_set0(pair, big_number(r), big_number(s)) ? i2d_ECDSA_SIG(pair, &der) : 0;
    bool good =
        len > 0 && libcrypto_verify("EC", parts, scheme->hash, span_at(der, (size_t)len), message);

    OPENSSL_free(der);
    ECDSA_SIG_free(pair);
    return good;
}

bool sshkey_verify(struct span key, struct span signature, struct span message)
{
    AUTO_BUF struct buf normal = {0}, token_message = {0};
    struct signature given;
    struct key parsed;

    if (parse_key(key, &parsed) != SSHKEY_USABLE || !parse_signature(signature, &parsed, &given) ||
        !normalise_value(&normal, &parsed, &given) || !span_equal(buf_span(&normal), given.value))
        return false;
    if (given.scheme->on_token) {
        if (!add_token_message(&token_message, &parsed, &given, message))
            return false;
        message = buf_span(&token_message);
    }
    if (given.scheme->family == ED25519)
        return crypto_sign_verify_detached(given.value.data, message.data, message.len,
                                           parsed.point.data) == 0;
    return (given.scheme->family == ECDSA ? verify_ecdsa : verify_rsa)(&parsed, &given, message);
}
