#pragma once

#include <linux/audit.h>

#define NATIVE_AUDIT_ARCH AUDIT_ARCH_X86_64
/* x32 shares the architecture's number, and marks its calls with this bit. */
#define FIRST_FOREIGN_CALL 0x40000000
/* mseal. Later calls have not been reviewed, and fail as on a kernel that lacks them. */
#define LAST_KNOWN_CALL 462

#ifndef SYS_fchmodat2
#define SYS_fchmodat2 452
#endif
