/* Probe Landlock, build a ruleset, enter it. Functions return negative errno on failure. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/macros.h"

/* The oldest that a run can be confined with: Linux 5.19. */
#define LOWEST_ABI 2
/* The newest whose rights are known here by name, and so the highest cap. */
#define HIGHEST_CAP 11
/* Hides what later ABIs added, to try here how an older kernel would do. */
#define CAP_VARIABLE "ENCLOS_MAX_ABI"

/* The kernel's values. Distributions ship headers that are years behind their kernels. */
enum {
    FS_EXECUTE = 1 << 0,
    FS_WRITE_FILE = 1 << 1,
    FS_READ_FILE = 1 << 2,
    FS_READ_DIR = 1 << 3,
    FS_REMOVE_DIR = 1 << 4,
    FS_REMOVE_FILE = 1 << 5,
    FS_MAKE_CHAR = 1 << 6,
    FS_MAKE_DIR = 1 << 7,
    FS_MAKE_REG = 1 << 8,
    FS_MAKE_SOCK = 1 << 9,
    FS_MAKE_FIFO = 1 << 10,
    FS_MAKE_BLOCK = 1 << 11,
    FS_MAKE_SYM = 1 << 12,
    FS_REFER = 1 << 13,
    FS_TRUNCATE = 1 << 14,
    FS_IOCTL_DEV = 1 << 15,
    FS_RESOLVE_UNIX = 1 << 16,
};

#define FS_READ (FS_READ_FILE | FS_READ_DIR)

enum {
    NET_BIND_TCP = 1 << 0,
    NET_CONNECT_TCP = 1 << 1,
    NET_BIND_UDP = 1 << 2,
    NET_SEND_UDP = 1 << 3,
};

enum {
    SCOPE_ABSTRACT_SOCKET = 1 << 0,
    SCOPE_SIGNAL = 1 << 1,
};

/* What the running kernel offers. The masks include rights that have no name here. */
struct landlock {
    int abi; /* no higher than the cap */
    int cap; /* or 0 */
    uint64_t errata;
    uint64_t fs, net, scoped;
};

/* Whether a ruleset keeps a thread from binding a UDP socket, and from naming where it sends. */
static inline bool landlock_confines_udp(const struct landlock *kernel)
{
    return (kernel->net & NET_BIND_UDP) && (kernel->net & NET_SEND_UDP);
}

/* Honours the cap in the environment. */
MUST_CHECK int landlock_probe(struct landlock *kernel);

/* Why landlock_probe() failed, and how to get Landlock. */
const char *landlock_advice(int error);

/* Returns a ruleset that denies everything the kernel can deny. */
MUST_CHECK int landlock_ruleset(const struct landlock *kernel);

/* Grants at and below fd those of the rights that the kernel knows and that fit the object. */
MUST_CHECK int landlock_allow(const struct landlock *kernel, int ruleset, int fd, uint64_t rights);

/* The same by name. What cannot be opened gets no rule, and that is no error. */
MUST_CHECK int landlock_allow_path(const struct landlock *kernel, int ruleset, const char *path,
                                   uint64_t rights);

/* Lets the system's programs be read and executed. */
MUST_CHECK int landlock_allow_system(const struct landlock *kernel, int ruleset);

/* Grants TCP connections to the port, at any address, if the kernel judges them at all. */
MUST_CHECK int landlock_allow_port(const struct landlock *kernel, int ruleset, uint16_t port);

/* Sets no_new_privs and confines the calling thread, for good. */
MUST_CHECK int landlock_enter(int ruleset);
