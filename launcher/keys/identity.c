#include "launcher/keys/identity.h"

#include <fcntl.h>
#include <pwd.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "audit/format.h"
#include "audit/sshsig.h"
#include "audit/trust.h"
#include "common/cleanup.h"
#include "common/diag.h"
#include "common/dir.h"
#include "common/file.h"
#include "common/text.h"
#include "launcher/keys/keyfile.h"
#include "launcher/state/space.h"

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
    ssh_add_signer_line(out, buf_span(&identity->principal), buf_span(&identity->public_key));
}

static int trust_own_key(int config, const struct identity *identity)
{
    AUTO_CLOSE int fd = openat(config, SIGNERS_FILE, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    AUTO_BUF struct buf line = {0};
    char last;

    if (fd < 0)
        return -errno;
    off_t size = lseek(fd, 0, SEEK_END);

    if (size > 0 && pread(fd, &last, 1, size - 1) == 1 && last != '\n')
        buf_add_byte(&line, '\n');
    identity_add_signer_line(&line, identity);
    buf_add_byte(&line, '\n');
    int error = write_all(fd, buf_span(&line)) ?: or_errno(fsync(fd));

    /* Half a line would spoil the file. */
    return error && size >= 0 && ftruncate(fd, size) < 0 ? -errno : error;
}

/* The key appears last, so that a crash never leaves one which its owner does not trust. */
static int generate(struct identity *identity, int config, const char *email)
{
    AUTO_SECRET struct buf text = secret_buf();
    uint8_t public_key[crypto_sign_PUBLICKEYBYTES];

    crypto_sign_keypair(public_key, identity->secret_key);
    ssh_add_key_of(&identity->public_key, identity->secret_key);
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
    if ((size_t)st.st_size > MAX_KEYFILE_SIZE)
        die("%s/" KEY_FILE " is damaged: it is larger than the %zu KiB that a key can be; restore "
            "it, or move it away to get a new key",
            config, MAX_KEYFILE_SIZE / KIB);
    if (read_all(fd, MAX_KEYFILE_SIZE, &text) ||
        !keyfile_parse(buf_span(&text), identity->secret_key, &identity->principal))
        die("%s/" KEY_FILE " is damaged, or not an Ed25519 key without a passphrase; restore it, "
            "or move it away to get a new key",
            config);
    ssh_add_key_of(&identity->public_key, identity->secret_key);
}

/* A link could lead to a place that a run may read. */
static int open_key(int config)
{
    return or_errno(openat(config, KEY_FILE, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
}

/* Either sign may be all that is left, and either may be of another key. */
static bool has_signed_before(const struct places *places, int config)
{
    AUTO_STRINGS strings logs = {0};
    struct stat signers;

    return (fstatat(config, SIGNERS_FILE, &signers, 0) == 0 && signers.st_size) ||
           (!list_with_suffix(places->logs, LOG_SUFFIX, &logs) && logs.len);
}

static void load_generated(struct identity *identity, const struct places *places,
                           const char *email)
{
    const char *config = places->config;
    AUTO_CLOSE int directory = open(config, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (directory < 0)
        die("cannot open %s: %m", config);
    identity->secret_key = xguarded(crypto_sign_SECRETKEYBYTES);
    AUTO_CLOSE int fd = open_key(directory);

    /* First runs that start together must end up with one key. */
    if (fd == -ENOENT && flock(directory, LOCK_EX) == 0)
        fd = open_key(directory);
    bool may_be_lost = fd == -ENOENT && has_signed_before(places, directory);
    int error = fd == -ENOENT ? generate(identity, directory, email) : 0;

    if (error)
        die("cannot create a key in %s: %s%s", config, strerror(-error), advice_on_space(error));
    if (may_be_lost)
        note(
            "warning: there was no key in %s, so a new one was made, which no project trusts yet; restore the old one if it was lost, or have the line of 'enclos key' merged",
            config);
    if (fd == -ELOOP)
        die("%s/" KEY_FILE " is a symbolic link; put the key itself there", config);
    if (fd < 0 && fd != -ENOENT)
        die("cannot open %s/" KEY_FILE ": %s", config, strerror(-fd));
    if (fd >= 0)
        read_key(identity, fd, config);
}

void identity_load(struct identity *identity, const struct user_key *key,
                   const struct places *places, const char *email)
{
    *identity = (struct identity){0};
    if (prctl(PR_SET_DUMPABLE, 0L) < 0)
        die("cannot keep this process's memory private: %m");
    if (!key->path) {
        load_generated(identity, places, email);
        return;
    }
    buf_add(&identity->public_key, buf_span(&key->public));
    add_principal(&identity->principal, email);
}

bool identity_is_mentioned(const struct identity *identity, struct span signers)
{
    AUTO_BUF struct buf text = {0}, key = {0};

    buf_add_base64(&key, buf_span(&identity->public_key), true);
    return text_normalise(signers, &text) && span_contains(buf_span(&text), buf_span(&key));
}

/* A line that the user has limited or commented out stays the last word on its key. */
static int trust_unless_mentioned(int config, const struct identity *identity)
{
    AUTO_BUF struct buf content = {0};
    int error = read_file(config, SIGNERS_FILE, MAX_TRUST_FILE_SIZE, &content);

    if (error && error != -ENOENT)
        return error;
    if (identity_is_mentioned(identity, buf_span(&content)))
        return 0;
    /* A line of ASCII would spoil a file in UTF-16. */
    return span_has(buf_span(&content), '\0') ? -EILSEQ : trust_own_key(config, identity);
}

void identity_trust(const struct identity *identity, const char *config)
{
    AUTO_CLOSE int directory = or_errno(open(config, O_RDONLY | O_DIRECTORY | O_CLOEXEC));

    /* Where there are no locks, runs that start together add the line twice, and no more harm. */
    flock(directory, LOCK_EX);
    int error = directory < 0 ? directory : trust_unless_mentioned(directory, identity);

    if (error)
        note("warning: cannot add your key to %s/" SIGNERS_FILE ": %s; add the line that 'enclos "
             "key' prints for it",
             config, error == -EILSEQ ? "it is not UTF-8" : strerror(-error));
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
    buf_free(&identity->public_key);
    identity->secret_key = NULL;
}
