#include "launcher/run/guarantees.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/address.h"
#include "common/diag.h"
#include "common/file.h"
#include "common/path.h"
#include "launcher/policy/decide.h"

static const struct {
    Enclog__Guarantee guarantee;
    unsigned needs;
} conditions[GUARANTEE_COUNT] = {
    {ENCLOG__GUARANTEE__HASHED_CODE, IS_TRACED | IS_FILTERED},
    {ENCLOG__GUARANTEE__ISOLATION, IS_FILTERED | INHERITS_NO_GUARDED_FILE},
    {ENCLOG__GUARANTEE__ALL_EXECS, IS_TRACED},
    {ENCLOG__GUARANTEE__ALL_DENIALS, IS_FILTERED},
    {ENCLOG__GUARANTEE__LISTED_HOSTS, IS_FILTERED | INHERITS_NO_CONNECTION | CHECKS_EACH_DATAGRAM},
};

static bool is_guarded_file(const struct rules *rules, int fd)
{
    char path[PATH_MAX];

    if (fd_name(fd, path))
        return false;
    return (belongs_to_enclos(rules->places, span_str(path)) && !is_writable(rules, path)) ||
           (is_pinned(rules, span_str(path)) && (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY);
}

static bool is_connection(int fd)
{
    int family = socket_option(fd, SOL_SOCKET, SO_DOMAIN);

    return family == AF_INET || family == AF_INET6;
}

unsigned facts_of_streams(const struct rules *rules)
{
    unsigned facts = INHERITS_NO_GUARDED_FILE | INHERITS_NO_CONNECTION;

    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (is_guarded_file(rules, fd))
            facts &= ~(unsigned)INHERITS_NO_GUARDED_FILE;
        if (is_connection(fd))
            facts &= ~(unsigned)INHERITS_NO_CONNECTION;
    }
    if (!(facts & INHERITS_NO_GUARDED_FILE))
        note("warning: a standard stream is a file in a pin or one of Enclos's own, so the log "
             "will not assure isolation; redirect it elsewhere, or use a pipe");
    if (!(facts & INHERITS_NO_CONNECTION))
        note("warning: a standard stream is a network connection, so the log will not assure that "
             "only listed hosts were reached; use a file or a pipe");
    return facts;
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
