#include "launcher/run/guarantees.h"

#include <sys/socket.h>
#include <unistd.h>

#include "common/address.h"
#include "common/diag.h"

static const struct {
    Enclog__Guarantee guarantee;
    unsigned needs;
} conditions[GUARANTEE_COUNT] = {
    {ENCLOG__GUARANTEE__HASHED_CODE, IS_TRACED | IS_FILTERED},
    {ENCLOG__GUARANTEE__ISOLATION, IS_FILTERED},
    {ENCLOG__GUARANTEE__ALL_EXECS, IS_TRACED},
    {ENCLOG__GUARANTEE__ALL_DENIALS, IS_FILTERED},
    {ENCLOG__GUARANTEE__LISTED_HOSTS, IS_FILTERED | INHERITS_NO_CONNECTION | CHECKS_EACH_DATAGRAM},
};

static bool is_connection(int fd)
{
    int family = socket_option(fd, SOL_SOCKET, SO_DOMAIN);

    return family == AF_INET || family == AF_INET6;
}

static bool warn_if_connection(int fd, const char *what)
{
    if (!is_connection(fd))
        return false;
    note("warning: %s is a network connection, so the log will not assure that only listed hosts "
         "were reached; use a file or a pipe",
         what);
    return true;
}

unsigned facts_of_streams(const struct rules *rules)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (warn_if_connection(fd, "a standard stream"))
            return 0;
    FOR_EACH(kept, &rules->descriptors)
        if (warn_if_connection(kept->fd, "a descriptor of --fd"))
            return 0;
    return INHERITS_NO_CONNECTION;
}

unsigned facts_of_policy(const struct rules *rules)
{
    if (!rules->udp)
        return CHECKS_EACH_DATAGRAM;
    note("warning: with --udp a datagram can get past the monitor, so the log will not assure that "
         "only listed hosts were reached");
    return 0;
}

struct guarantee_list guarantees_from(unsigned facts)
{
    struct guarantee_list held = {0};

    FOR_EACH_IN_ARRAY(condition, conditions)
        if (!(condition->needs & ~facts))
            held.at[held.len++] = condition->guarantee;
    return held;
}
