#include "launcher/state/space.h"

#include <errno.h>
#include <string.h>

#include "common/diag.h"

const char *advice_on_space_or(int error, const char *otherwise)
{
    if (error == -ENOSPC || error == -EDQUOT)
        return "; free some space, as 'enclos prune' can";
    return error == -EFBIG ? "; raise 'ulimit -f'" : otherwise;
}

const char *advice_on_space(int error)
{
    return advice_on_space_or(error, "");
}

void fail_launch_on_write(const char *directory, int error)
{
    die("cannot write in %s: %s; nothing was run%s", directory, strerror(-error),
        advice_on_space(error));
}
