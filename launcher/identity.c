#include "launcher/identity.h"

#include <fcntl.h>
#include <pwd.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "audit/format.h"
#include "audit/ssh.h"
#include "common/cleanup.h"
#include "common/diag.h"
#include "common/file.h"
#include "launcher/keyfile.h"

#define KEY_FILE "key"

static void add_principal(struct buf *out, const char *email)
{
    struct utsname host = {0};

    if (email && ssh_principal_is_plain(span_str(email))) {
        buf_add_str(out, email);
        return;
    }
    const struct passwd *account = getpwuid(geteuid());

    uname(&host);
    if (account)
        buf_format(out, "%.64s@%s", account->pw_name, host.nodename);
    else
        buf_format(out, "uid%u@%s", geteuid(), host.nodename);
}

void identity_add_signer_line(struct buf *out, const struct identity *identity)
{
    AUTO_BUF struct buf key = {0};

    ssh_add_key_of(&key, identity->secret_key);
    ssh_add_signer_line(out, buf_span(&identity->principal), buf_span(&key));
}

static int trust_own_key(int config, const struct identity *identity)
{
    AUTO_CLOSE int fd = openat(config, SIGNERS_FILE, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    AUTO_BUF struct buf line = {0};
    char last;

    if (fd < 0)
        return -errno;
    if (lseek(fd, -1, SEEK_END) >= 0 && read(fd, &last, 1) == 1 && last != '\n')
        buf_add_byte(&line, '\n');
    identity_add_signer_line(&line, identity);
    buf_add_byte(&line, '\n');
    return write_all(fd, buf_span(&line));
}

/* The key appears last, so that a crash never leaves one which its owner does not trust. */
static int generate(struct identity *identity, int config, const char *email)
{
    AUTO_SECRET struct buf text = secret_buf();
    uint8_t public_key[crypto_sign_PUBLICKEYBYTES];

    crypto_sign_keypair(public_key, identity->secret_key);
    add_principal(&identity->principal, email);
    keyfile_format(&text, identity->secret_key, buf_str(&identity->principal));
    int error = trust_own_key(config, identity);

    return error ?: publish_file(config, KEY_FILE, buf_span(&text), PUBLISH_KEEP | PUBLISH_SYNC);
}

static void read_key(struct identity *identity, int fd, const char *config)
{
    AUTO_SECRET struct buf text = secret_buf();
    struct stat st;

    if (fstat(fd, &st) < 0 || st.st_uid != geteuid() || (st.st_mode & 077))
        die("others can reach %s/" KEY_FILE "; make it yours alone with 'chmod 600', or delete "
            "it to get a new key",
            config);
    if (read_all(fd, MAX_KEYFILE_SIZE, &text) ||
        !keyfile_parse(buf_span(&text), identity->secret_key, &identity->principal))
        die("%s/" KEY_FILE " is damaged, or not an Ed25519 key without a passphrase; restore it, "
            "or move it away to get a new key",
            config);
}

/* A link could lead to a place that a run may read. */
static int open_key(int config)
{
    return or_errno(openat(config, KEY_FILE, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
}

void identity_load(struct identity *identity, const char *config, const char *email)
{
    AUTO_CLOSE int directory = open(config, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (directory < 0 || prctl(PR_SET_DUMPABLE, 0L) < 0)
        die("cannot open %s: %m", config);
    *identity = (struct identity){.secret_key = xguarded(crypto_sign_SECRETKEYBYTES)};
    AUTO_CLOSE int fd = open_key(directory);

    /* First runs that start together must end up with one key. */
    if (fd == -ENOENT && flock(directory, LOCK_EX) == 0)
        fd = open_key(directory);
    int error = fd == -ENOENT ? generate(identity, directory, email) : 0;

    if (error)
        die("cannot create a key in %s: %s", config, strerror(-error));
    if (fd == -ELOOP)
        die("%s/" KEY_FILE " is a symbolic link; put the key itself there", config);
    if (fd < 0 && fd != -ENOENT)
        die("cannot open %s/" KEY_FILE ": %s", config, strerror(-fd));
    if (fd >= 0)
        read_key(identity, fd, config);
}

int identity_certify(void *context, struct span header, struct buf *out)
{
    const struct identity *identity = context;

    sshsig_sign(out, identity->secret_key, LOG_NAMESPACE, header);
    return 0;
}

void identity_wipe(struct identity *identity)
{
    sodium_free(identity->secret_key);
    sodium_stackzero(16 * KIB);
    buf_free(&identity->principal);
    identity->secret_key = NULL;
}
