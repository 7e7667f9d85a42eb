/* arch_x86_64.h says what each of these means. */
#pragma once

#include <linux/audit.h>

#define NATIVE_AUDIT_ARCH AUDIT_ARCH_AARCH64
#define KERNEL_O_LARGEFILE 0400000
#define ADDRESS_BITS (UINT64_MAX >> 8) /* the top byte is a tag */
#define SETTLES_CALLS_EARLY true
