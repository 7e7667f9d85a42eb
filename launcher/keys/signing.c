#include "launcher/keys/signing.h"

#include <fcntl.h>
#include <sodium.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "audit/format.h"
#include "audit/sshsig.h"
#include "common/cleanup.h"
#include "common/diag.h"
#include "common/file.h"
#include "common/subprocess.h"
#include "launcher/status.h"

#define MAX_SIGNATURE_SIZE (64 * KIB)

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
