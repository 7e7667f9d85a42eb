#include "launcher/keys/userkey.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "audit/format.h"
#include "audit/ssh.h"
#include "audit/sshkey.h"
#include "common/cleanup.h"
#include "common/diag.h"
#include "common/file.h"
#include "common/path.h"
#include "common/spelling.h"
#include "common/subprocess.h"
#include "launcher/keys/keyfile.h"
#include "launcher/status.h"

#define PUBLIC_SUFFIX ".pub"
#define MAX_SIGNATURE_SIZE (64 * KIB)

char *private_half_of(const char *path)
{
    return xmemdup(path,
                   strlen(path) - (str_ends(path, PUBLIC_SUFFIX) ? strlen(PUBLIC_SUFFIX) : 0));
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
        die("%s: it is %s; name a plain Ed25519, ECDSA or RSA key", title, flaw);
}

/*
 * The message is in a file, because ssh-keygen chooses how to prompt by its standard input, and
 * without a terminal would take what is there for a passphrase or a PIN.
 */
static noreturn void become_ssh_keygen(const struct signing *signing, const char *program,
                                       const sigset_t *mask)
{
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC);

    if (dup2(terminal >= 0 ? terminal : null, STDIN_FILENO) < 0 || dup2(null, STDOUT_FILENO) < 0 ||
        prctl(PR_SET_PDEATHSIG, (long)SIGTERM) < 0 || read(signing->start, &(char){0}, 1) != 1)
        _exit(EXIT_LAUNCHER_FAILED);
    sigprocmask(SIG_SETMASK, mask, NULL);
    execl(program, program, "-q", "-Y", "sign", "-n", LOG_NAMESPACE, "-f", signing->key->path,
          signing->message_path, NULL);
    note("cannot run %s: %m", program);
    _exit(EXIT_LAUNCHER_FAILED);
}

void signing_prepare(struct signing *signing, const sigset_t *mask)
{
    AUTO_FREE char *program = find_system_program("ssh-keygen");
    int ends[2];

    if (!program)
        die("signing with your own key needs /usr/bin/ssh-keygen; install OpenSSH's client");
    signing->message_path = xformat("%s/header-%08x%08x", signing->directory, randombytes_random(),
                                    randombytes_random());
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        die("cannot start %s: %m", program);
    signing->child = fork();
    if (signing->child < 0)
        die("cannot start %s: %m", program);
    bool is_child = signing->child == 0;

    signing->start = ends[is_child];
    close(ends[!is_child]);
    if (is_child)
        become_ssh_keygen(signing, program, mask);
}

static int run_ssh_keygen(struct signing *signing, struct span message, struct buf *armoured)
{
    AUTO_FREE char *signature_path = xformat("%s.sig", signing->message_path);
    AUTO_CLOSE int fd =
        or_errno(open(signing->message_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    int error = fd < 0 ? fd : write_all(fd, message);

    if (!error) {
        send(signing->start, "", 1, MSG_NOSIGNAL); /* If it has died, its status says so. */
        signing->status = signing->await(signing->context, signing->child);
    }
    if (!error && !signing->status)
        error = read_file(AT_FDCWD, signature_path, MAX_SIGNATURE_SIZE, armoured);
    close_fd(&signing->start);
    unlink(signing->message_path);
    unlink(signature_path);
    return error;
}

int signing_certify(void *context, struct span header, struct buf *out)
{
    struct signing *signing = context;
    AUTO_BUF struct buf armoured = {0};
    int error = run_ssh_keygen(signing, header, &armoured);
    struct span signer;

    if (error)
        return error;
    if (signing->status)
        signing->problem = "ssh-keygen failed, as it says above; the key needs its passphrase, its "
                           "device, or to be in ssh-agent (see 'ssh-add -l')";
    else if (!sshsig_import(out, buf_span(&armoured)) ||
             sshsig_verify(buf_span(out), LOG_NAMESPACE, header, &signer) != SSHSIG_GOOD ||
             !span_equal(signer, buf_span(&signing->key->public)))
        signing->problem = "what ssh-keygen returned is no valid signature by that key; check the "
                           "agent or the device, or use another key";
    return signing->problem ? -ECANCELED : 0;
}

void signing_fail(const struct signing *signing)
{
    int signal = WIFSIGNALED(signing->status) ? WTERMSIG(signing->status) : 0;

    if (!signal)
        die("cannot sign with %s, so nothing was run: %s", signing->key->path, signing->problem);
    note("signing was ended by SIG%s, so nothing was run", sigabbrev_np(signal) ?: "NAL");
    _exit(asks_to_end(signal) ? shell_status(signing->status) : EXIT_LAUNCHER_FAILED);
}
