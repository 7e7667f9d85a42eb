#include "launcher/held/authority.h"

#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <sodium.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "launcher/policy/network.h"

#define DAY (24L * 60 * 60)

struct extension {
    int id;
    const char *value;
};

EVP_PKEY *new_server_key(void)
{
    EVP_PKEY *key = EVP_EC_gen("P-256");

    if (!key)
        die("libcrypto cannot make a P-256 key; check OPENSSL_CONF and openssl.cnf");
    return key;
}

static bool describe(X509 *certificate, EVP_PKEY *key, const char *role)
{
    uint64_t serial;

    randombytes_buf(&serial, sizeof(serial));
    AUTO_FREE char *name = xformat("Enclos %s %016jx", role, (uintmax_t)serial);

    return X509_set_version(certificate, X509_VERSION_3) &&
           ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial | 1) &&
           X509_gmtime_adj(X509_getm_notBefore(certificate), -DAY) &&
           X509_gmtime_adj(X509_getm_notAfter(certificate), 365 * DAY) &&
           X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
                                      (const uint8_t *)name, -1, -1, 0) &&
           X509_set_pubkey(certificate, key);
}

static bool extend(X509 *certificate, X509 *issuer, struct extension wanted)
{
    X509V3_CTX context;

    X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);
    X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, &context, wanted.id, wanted.value);
    bool added = extension && X509_add_ext(certificate, extension, -1);

    X509_EXTENSION_free(extension);
    return added;
}

/* Python 3.13 wants both key identifiers. An issuer without a certificate signs its own. */
static X509 *issue(const struct authority *issuer, EVP_PKEY *key,
                   const struct extension *extensions)
{
    X509 *certificate = X509_new(), *above = issuer->certificate ?: certificate;
    bool good = certificate && describe(certificate, key, issuer->certificate ? "proxy" : "run") &&
                X509_set_issuer_name(certificate, X509_get_subject_name(above)) &&
                extend(certificate, above, (struct extension){NID_subject_key_identifier, "hash"});

    for (; good && extensions->value; extensions++)
        good = extend(certificate, above, *extensions);
    if (good && X509_sign(certificate, issuer->key, EVP_sha256()))
        return certificate;
    X509_free(certificate);
    return NULL;
}

void authority_make(struct buf *pem)
{
    static const struct extension extensions[] = {
        {NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
        {NID_key_usage, "critical,keyCertSign,cRLSign"},
        {0}};
    EVP_PKEY *key = new_server_key();
    X509 *certificate = issue(&(struct authority){.key = key}, key, extensions);
    BIO *memory = BIO_new(BIO_s_secmem());
    char *text;

    if (!certificate || !memory || !PEM_write_bio_X509(memory, certificate) ||
        !PEM_write_bio_PrivateKey(memory, key, NULL, NULL, 0, NULL, NULL))
        die("libcrypto cannot make the run's certificate; check OPENSSL_CONF and openssl.cnf");
    long len = BIO_get_mem_data(memory, &text);

    buf_add(pem, span_at(text, (size_t)len));
    BIO_free(memory);
    X509_free(certificate);
    EVP_PKEY_free(key);
}

struct authority authority_load(struct span pem)
{
    BIO *memory = BIO_new_mem_buf(pem.data, (int)pem.len);
    struct authority authority = {.certificate = PEM_read_bio_X509(memory, NULL, NULL, NULL)};

    authority.key = PEM_read_bio_PrivateKey(memory, NULL, NULL, NULL);
    BIO_free(memory);
    if (!authority.certificate || !authority.key)
        die("the proxy cannot read the run's certificate");
    return authority;
}

X509 *authority_issue(const struct authority *authority, EVP_PKEY *key, const struct host *host)
{
    AUTO_FREE char *name = xformat("%s:%s", host->is_address ? "IP" : "DNS", host->text);
    const struct extension extensions[] = {
        {NID_basic_constraints, "critical,CA:FALSE"},
        {NID_key_usage, "critical,digitalSignature"},
        {NID_ext_key_usage, "serverAuth"},
        {NID_authority_key_identifier, "keyid:always"},
        {NID_subject_alt_name, is_localhost(host) ? "DNS:localhost,IP:127.0.0.1,IP:::1" : name},
        {0}};

    return issue(authority, key, extensions);
}
