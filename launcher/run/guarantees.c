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
    {ENCLOG__GUARANTEE__LISTED_HOSTS, IS_FILTERED | INHERITS_NO_CONNECTION},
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

static unsigned facts_lost_by(const struct rules *rules, int fd)
{
    return (is_guarded_file(rules, fd) ? INHERITS_NO_GUARDED_FILE : 0) |
           (is_connection(fd) ? INHERITS_NO_CONNECTION : 0);
}

static unsigned warn_of(unsigned lost, const char *what)
{
    if (lost & INHERITS_NO_GUARDED_FILE)
        note("warning: %s is a file in a pin or one of Enclos's own, so the log will not assure "
             "isolation; redirect it elsewhere, or use a pipe",
             what);
    if (lost & INHERITS_NO_CONNECTION)
        note("warning: %s is a network connection, so the log will not assure that only listed "
             "hosts were reached; use a file or a pipe",
             what);
    return lost;
}

unsigned facts_of_streams(const struct rules *rules)
{
    unsigned by_standard = 0, by_kept = 0;

    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        by_standard |= facts_lost_by(rules, fd);
    FOR_EACH(kept, &rules->descriptors)
        by_kept |= facts_lost_by(rules, kept->fd);
    unsigned lost = warn_of(by_standard, "a standard stream");

    lost |= warn_of(by_kept, "a descriptor of --fd");
    return (INHERITS_NO_GUARDED_FILE | INHERITS_NO_CONNECTION) & ~lost;
}

struct guarantee_list guarantees_from(unsigned facts)
{
    struct guarantee_list held = {0};

    FOR_EACH_IN_ARRAY(condition, conditions)
        if (!(condition->needs & ~facts))
            held.at[held.len++] = condition->guarantee;
    return held;
}
