/* SSH signatures and key files. Inputs are also tried in each kind of armour. */
#include "audit/format.h"
#include "audit/sshkey.h"
#include "audit/sshsig.h"
#include "launcher/keys/keyfile.h"
#include "tests/fuzz/fuzz.h"

#define MESSAGE SPAN_LITERAL("message") /* that the seeds sign */

static void add_armoured(struct buf *out, const char *label, struct span bytes)
{
    buf_format(out, "-----BEGIN %s-----\n", label);
    buf_add_base64(out, bytes, true);
    buf_format(out, "\n-----END %s-----\n", label);
}

static bool import(struct buf *out, struct span bytes)
{
    AUTO_BUF struct buf armoured = {0};

    add_armoured(&armoured, "SSH SIGNATURE", bytes);
    return sshsig_import(out, buf_span(&armoured));
}

static bool check_signature(struct span bytes)
{
    AUTO_BUF struct buf normal = {0};
    struct span key = {0};
    enum sshsig_result result = sshsig_verify(bytes, LOG_NAMESPACE, MESSAGE, &key);
    AUTO_FREE char *flaw = result == SSHSIG_BAD ? NULL : sshkey_flaw(key);
    bool is_imported = import(&normal, bytes);

    REQUIRE((result == SSHSIG_UNSUPPORTED_KEY) == (flaw != NULL));
    if (result != SSHSIG_GOOD)
        return false;
    REQUIRE(is_imported && span_equal(buf_span(&normal), bytes));
    REQUIRE(sshsig_verify(bytes, LOG_NAMESPACE, SPAN_LITERAL("massage"), &key) == SSHSIG_BAD);
    REQUIRE(sshsig_verify(bytes, "git", MESSAGE, &key) == SSHSIG_BAD);
    return true;
}

/* A key that loads must sign for the public key that its file shows. */
static bool check_private_key(struct span text)
{
    AUTO_BUF struct buf comment = {0}, shown = {0}, signature = {0};
    uint8_t secret_key[crypto_sign_SECRETKEYBYTES];
    bool shows_key = keyfile_extract_public(text, &shown);
    struct span key;

    if (!keyfile_parse(text, secret_key, &comment))
        return false;
    sshsig_sign(&signature, secret_key, LOG_NAMESPACE, MESSAGE);
    REQUIRE(sshsig_verify(buf_span(&signature), LOG_NAMESPACE, MESSAGE, &key) == SSHSIG_GOOD);
    REQUIRE(shows_key && span_equal(key, buf_span(&shown)));
    return true;
}

static bool check_public_key(struct span text)
{
    AUTO_BUF struct buf key = {0};

    return keyfile_parse_public(text, &key) && sshkey_examine(buf_span(&key)) == SSHKEY_USABLE;
}

bool fuzz(struct span input)
{
    AUTO_BUF struct buf imported = {0}, armoured = {0};

    if (sshsig_import(&imported, input))
        return check_signature(buf_span(&imported));
    add_armoured(&armoured, "OPENSSH PRIVATE KEY", input);
    return check_signature(input) || check_private_key(buf_span(&armoured)) ||
           check_private_key(input) || check_public_key(input);
}
