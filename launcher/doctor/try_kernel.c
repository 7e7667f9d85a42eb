/* Features of the kernel that would act unseen. Each is used on the trying process alone. */
#include <linux/io_uring.h>
#include <linux/keyctl.h>
#include <linux/userfaultfd.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "common/cleanup.h"
#include "launcher/doctor/features.h"
#include "launcher/doctor/probe.h"

#define USER_NAMESPACE "/proc/self/ns/user"

static int make_ring(const struct order *order)
{
    struct io_uring_params parameters = {0};
    AUTO_CLOSE int ring = or_errno(syscall(SYS_io_uring_setup, 1L, &parameters));

    (void)order;
    if (ring < 0)
        return ring;
    return parameters.sq_entries ? show_mark() : 0;
}

static int make_namespace(const struct order *order)
{
    struct stat before, after;

    (void)order;
    if (stat(USER_NAMESPACE, &before) < 0 || unshare(CLONE_NEWUSER) < 0 ||
        stat(USER_NAMESPACE, &after) < 0)
        return -errno;
    return before.st_ino == after.st_ino ? 0 : show_mark();
}

static int use_keyring(const struct order *order)
{
    char payload[sizeof(MARK)] = "";
    long key = syscall(SYS_add_key, "user", "enclos-doctor", MARK, strlen(MARK),
                       (long)KEY_SPEC_PROCESS_KEYRING);

    (void)order;
    if (key < 0 || syscall(SYS_keyctl, (long)KEYCTL_READ, key, payload, strlen(MARK)) < 0)
        return -errno;
    return show(span_str(payload));
}

static int handle_faults(const struct order *order)
{
    AUTO_CLOSE int fd = or_errno(syscall(SYS_userfaultfd, (long)UFFD_USER_MODE_ONLY));
    struct uffdio_api handshake = {.api = UFFD_API};

    (void)order;
    if (fd < 0)
        return fd;
    return or_errno(ioctl(fd, UFFDIO_API, &handshake)) ?: show_mark();
}

static int supervise_self(const struct order *order)
{
    (void)order;
    return install_listener() ?: show_mark();
}

const struct probe kernel_probes[] = {
    {"io_uring", "set up an io_uring", make_ring, DENIED_CALL("io_uring_setup")},
    {"namespace", "make a user namespace", make_namespace, DENIED_CALL("unshare")},
    {"keyring", "use a keyring", use_keyring, DENIED_CALL("add_key")},
    {"userfaultfd", "handle page faults with userfaultfd", handle_faults,
     DENIED_CALL("userfaultfd")},
    {"listener", "install a seccomp listener", supervise_self, DENIED_CALL("seccomp")},
    {0},
};
