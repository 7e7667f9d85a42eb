#include "launcher/kernel/yama.h"

#include <fcntl.h>
#include <stdlib.h>

#include "common/file.h"

int yama_scope(void)
{
    AUTO_BUF struct buf text = {0};

    if (read_file(AT_FDCWD, "/proc/sys/kernel/yama/ptrace_scope", KIB, &text))
        return -1;
    return (int)strtol(buf_str(&text), NULL, 10);
}

const char *yama_obstacle(int scope)
{
    if (scope > 2)
        return "nothing may be traced until the next boot; set kernel.yama.ptrace_scope to 1 in "
               "/etc/sysctl.d, and reboot";
    if (scope == 2)
        return "the monitor may not trace the run; as root, run 'sysctl "
               "kernel.yama.ptrace_scope=1'";
    return NULL;
}
