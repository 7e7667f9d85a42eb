#include "launcher/keys/userkey.h"

#include "audit/sshkey.h"
#include "common/cleanup.h"
#include "common/diag.h"
#include "common/file.h"
#include "common/path.h"
#include "common/spelling.h"
#include "launcher/keys/keyfile.h"

#define PUBLIC_SUFFIX ".pub"
#define CERTIFICATE_SUFFIX "-cert.pub"

char *private_half_of(const char *path)
{
    const char *suffix = str_ends(path, CERTIFICATE_SUFFIX) ? CERTIFICATE_SUFFIX
                         : str_ends(path, PUBLIC_SUFFIX)    ? PUBLIC_SUFFIX
                                                            : "";

    return xmemdup(path, strlen(path) - strlen(suffix));
}

char *public_half_of(const char *path)
{
    return xformat("%s%s", path, str_ends(path, PUBLIC_SUFFIX) ? "" : PUBLIC_SUFFIX);
}

static void read_key_file(const char *path, const char *title, struct buf *text)
{
    int error = read_regular_file(path, MAX_USER_KEYFILE_SIZE, text);
    AUTO_FREE char *neighbour = error == -ENOENT ? guess_neighbour(path) : NULL;

    if (neighbour)
        die("%s: %s does not exist; did you mean '%s'?", title, path, neighbour);
    if (error == -EFBIG)
        die("%s: %s is larger than the %zu KiB that a key can be; name an SSH key", title, path,
            MAX_USER_KEYFILE_SIZE / KIB);
    if (error)
        die("%s: cannot read %s: %s; name an SSH key, or its " PUBLIC_SUFFIX " file", title, path,
            error == -EINVAL ? "it is not a regular file" : strerror(-error));
}

/* In ssh-keygen's order: a public key, the one beside a private key, the one inside it. */
static bool find_public_key(const char *path, const char *title, struct buf *out)
{
    AUTO_SECRET struct buf text = secret_buf();
    AUTO_FREE char *beside = public_half_of(path);
    AUTO_BUF struct buf line = {0};

    read_key_file(path, title, &text);
    if (keyfile_parse_public(buf_span(&text), out))
        return true;
    if (strcmp(beside, path) == 0)
        return false;
    return (read_regular_file(beside, MAX_USER_KEYFILE_SIZE, &line) == 0 &&
            keyfile_parse_public(buf_span(&line), out)) ||
           keyfile_extract_public(buf_span(&text), out);
}

void user_key_read(struct user_key *key, const char *path, const char *title)
{
    *key = (struct user_key){.path = path};
    if (!find_public_key(path, title, &key->public))
        die("%s: no public key is in it or beside it; for a PEM key, save the output of "
            "'ssh-keygen -y -f KEY' as KEY" PUBLIC_SUFFIX,
            title);
    AUTO_FREE char *flaw = sshkey_flaw(buf_span(&key->public));

    if (flaw)
        die("%s: it is %s; name an Ed25519, ECDSA or RSA key", title, flaw);
}
