#include "audit/libcrypto.h"

#include <openssl/core_names.h>
#include <openssl/crypto.h>
#include <openssl/ec.h>
#include <openssl/evp.h>
#include <openssl/param_build.h>

#include "common/diag.h"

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

bool ecdsa_add_lower_twin(struct buf *out, int curve, struct ecdsa_signature signature)
{
    EC_GROUP *group = allocated(EC_GROUP_new_by_curve_name(curve));
    BIGNUM *r = big_number(signature.r), *s = big_number(signature.s), *twin = allocated(BN_new());
    bool good = BN_sub(twin, EC_GROUP_get0_order(group), s) && !BN_is_negative(twin);

    add_number(out, r);
    add_number(out, BN_cmp(twin, s) < 0 ? twin : s);
    BN_free(twin);
    BN_free(s);
    BN_free(r);
    EC_GROUP_free(group);
    return good;
}

static bool verify(const char *algorithm, OSSL_PARAM *key_parts, const char *hash,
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

bool rsa_verify(struct span modulus, struct span exponent, const char *hash, struct span signature,
                struct span message)
{
    BIGNUM *n = big_number(modulus), *e = big_number(exponent);
    OSSL_PARAM_BLD *builder = allocated(OSSL_PARAM_BLD_new());
    bool built = OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_N, n) &&
                 OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_E, e);
    OSSL_PARAM *parts = allocated(built ? OSSL_PARAM_BLD_to_param(builder) : NULL);
    bool good = verify("RSA", parts, hash, signature, message);

    OSSL_PARAM_free(parts);
    OSSL_PARAM_BLD_free(builder);
    BN_free(e);
    BN_free(n);
    return good;
}

/* Importing the key checks that its point is on the curve. */
bool ecdsa_verify(int curve, struct span point, const char *hash, struct ecdsa_signature signature,
                  struct span message)
{
    OSSL_PARAM parts[] = {
        OSSL_PARAM_construct_utf8_string(OSSL_PKEY_PARAM_GROUP_NAME, (char *)OBJ_nid2sn(curve), 0),
        OSSL_PARAM_construct_octet_string(OSSL_PKEY_PARAM_PUB_KEY, (void *)point.data, point.len),
        OSSL_PARAM_END,
    };
    ECDSA_SIG *pair = allocated(ECDSA_SIG_new());
    uint8_t *der = NULL;
    bool is_set = ECDSA_SIG_set0(pair, big_number(signature.r), big_number(signature.s));
    int len = is_set ? i2d_ECDSA_SIG(pair, &der) : 0;
    bool good = len > 0 && verify("EC", parts, hash, span_at(der, (size_t)len), message);

    OPENSSL_free(der);
    ECDSA_SIG_free(pair);
    return good;
}
