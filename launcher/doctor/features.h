/* Trying what the monitor needs of the kernel. Functions return 0 or negative errno. */
#pragma once

#include "common/macros.h"

enum feature {
    FEATURE_LANDLOCK,
    FEATURE_SECCOMP,
    FEATURE_PTRACE,
    FEATURE_PIDFD_GETFD,
    FEATURE_TCP_DIAG,
    FEATURE_UDP_DIAG,
};

/* In a child, so this process stays as it is. */
MUST_CHECK int try_feature(enum feature feature);

/* Gives this process a seccomp listener, on a filter that allows everything. */
MUST_CHECK int install_listener(void);
