#pragma once

#include <linux/audit.h>

#define NATIVE_AUDIT_ARCH AUDIT_ARCH_X86_64
/* The C library defines O_LARGEFILE as 0 on 64-bit systems, and the kernel does not. */
#define KERNEL_O_LARGEFILE 0100000
/* The bits of an address that count, in a call such as mprotect. */
#define ADDRESS_BITS UINT64_MAX
/* Whether the kernel has settled an interrupted call before the tracer sees the signal. */
#define SETTLES_CALLS_EARLY false
