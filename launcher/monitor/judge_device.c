/* ioctls on a device that the run may only read. */
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <sys/ioctl.h>

#include "common/file.h"
#include "launcher/monitor/judges.h"
#include "launcher/monitor/serve.h"

#define GET_FILESYSTEM_UUID _IOR(0x15, 0, char[17])
#define GET_FILESYSTEM_SYSFS_PATH _IOR(0x15, 1, char[129])

/* These never reach the driver, so Landlock lets them through. */
static bool is_generic(uint32_t command)
{
    static const uint32_t generic[] = {
        FIOCLEX,
        FIONCLEX,
        FIONBIO,
        FIOASYNC,
        FIOQSIZE,
        FIFREEZE,
        FITHAW,
        FIGETBSZ,
        FICLONE,
        FICLONERANGE,
        FIDEDUPERANGE,
        FS_IOC_FIEMAP,
        GET_FILESYSTEM_UUID,
        GET_FILESYSTEM_SYSFS_PATH,
    };

    FOR_EACH_IN_ARRAY(known, generic)
        if (command == *known)
            return true;
    return false;
}

outcome judge_device_control(const struct request *request)
{
    AUTO_OBJECT struct object object = NO_OBJECT;
    struct search search = {.op = ENCLOG__DENY__OP__WRITE, .operand = request->call->first};

    if (is_generic((uint32_t)request_arg(request, 2)) ||
        find_object(request, search, &object) != UNDECIDED || !is_device(object.st.st_mode) ||
        !object.st.st_nlink || is_served(request, &object))
        return CONTINUE;
    return require(request, action_on(search.op, &object, FS_IOCTL_DEV));
}

bool device_control_may_block(const struct request *request)
{
    uint32_t command = (uint32_t)request_arg(request, 2);

    return !is_generic(command) && command != TCGETS && command != TIOCGWINSZ &&
           command != TIOCGPGRP && command != FIONREAD;
}
