#include "launcher/suggest/veto.h"

#include <fnmatch.h>

#include "audit/summary/concern.h"
#include "common/escape.h"
#include "common/path.h"
#include "launcher/suggest/services.h"
#include "launcher/suggest/suggestion.h"

#define MAX_SPELLED_SIZE KIB /* keeps the output far below the size limit of a policy file */

#define FOR(key) (1U << KEY_##key)
#define FOR_FILES (FOR(PIN) | FOR(READ) | FOR(WRITE))
#define FOR_ALL (FOR_FILES | FOR(SOCKETS))

static const char too_wide[] = "it would take a directory that much else shares; make or name a "
                               "directory of its own for it";
static const char unconfined[] = "what is there is later run, or obeyed, outside the sandbox";

/* The first that applies is the one to be told. */
static const struct {
    unsigned keys;
    size_t zones;
    const char *reason;
} zone_vetoes[] = {
    {FOR_FILES, AROUND(HOME), "it would take your whole home directory"},
    {FOR_FILES, AROUND(BROAD), too_wide},
    {FOR_ALL, OVERLAPS(ENCLOS), "it would expose Enclos's own files or the signing key"},
    {FOR_ALL, INSIDE(CREDENTIAL), CREDENTIAL_REASON},
    {FOR_FILES, AROUND(CREDENTIAL), HOLDS_CREDENTIAL_REASON},
    {FOR(WRITE), OVERLAPS(PIN), "it would make a pin writable"},
    {FOR(WRITE), INSIDE(PROTECTED), "it is protected; change it outside the run"},
    {FOR(WRITE), OVERLAPS(UNCONFINED), unconfined},
    {FOR(PIN), OVERLAPS(WRITABLE) | OVERLAPS(CHANGING), "a pin cannot overlap a writable place"},
    {FOR(READ) | FOR(WRITE), INSIDE(WRITABLE), "the policy allows it by now"},
    {FOR(SOCKETS), INSIDE(SESSION), SESSION_REASON},
    {FOR_FILES, OVERLAPS(SESSION), "it belongs to your login session"},
};

/* clang-format off */
static const char *const shared_directories[] = {
    "/*", "/home/*", "/media/*", "/media/*/*", "/mnt/*", "/run/*", "/run/media/*", "/usr/local",
    "/var/*", "/var/home/*",
};
/* clang-format on */

/* A policy file takes only UTF-8, and a line with invisible characters is hard to check. */
static bool is_spellable(const char *path)
{
    AUTO_BUF struct buf escaped = {0};

    escape_for_terminal(&escaped, span_str(path));
    for (const char *c = buf_str(&escaped); *c; c++)
        if (*c == '\\' && *++c == 'x' && c[1] > '7')
            return false;
    return escaped.len <= MAX_SPELLED_SIZE && path_depth(path) <= MAX_DEPTH;
}

static const char *zone_objection(const struct zones *zones, enum key key, const char *path)
{
    size_t found = zones_at(zones, path);

    FOR_EACH_IN_ARRAY(row, zone_vetoes)
        if ((row->keys & 1U << key) && (row->zones & found))
            return row->reason;
    return NULL;
}

static const char *place_objection(enum key key, const char *path)
{
    struct span name = span_str(path);

    FOR_EACH_IN_ARRAY(pattern, shared_directories)
        if (fnmatch(*pattern, path, FNM_PATHNAME) == 0 && is_now(path, S_IFDIR))
            return too_wide;
    if (path_within(name, "/dev") || path_within(name, "/proc") ||
        (key == KEY_WRITE && path_within(name, "/sys")))
        return "it belongs to the kernel, a device or another program";
    if (fnmatch("/tmp/enclos-??????", path, FNM_PATHNAME | FNM_LEADING_DIR) == 0)
        return "it is in another run's TMPDIR";
    if (key == KEY_WRITE && (strstr(path, "/.git/") || str_ends(path, "/.git")))
        return unconfined;
    return key == KEY_PIN && !is_now(path, S_IFDIR) ? GONE_REASON : NULL;
}

static const char *name_objection(const struct zones *zones, enum key key, const char *path)
{
    if (!is_spellable(path))
        return UNSPELLABLE_REASON;
    if (is_credential(path))
        return CREDENTIAL_REASON;
    if (key != KEY_SOCKETS)
        return place_objection(key, path) ?: zone_objection(zones, key, path);
    const char *reason = socket_objection(path);

    if (reason || is_abstract(path))
        return reason;
    return zone_objection(zones, key, path) ?: (is_now(path, S_IFSOCK) ? NULL : GONE_REASON);
}

struct objection veto(struct vetoes *vetoes, enum key key, const char *path)
{
    const char *reason = name_objection(&vetoes->zones, key, path);

    if (reason || key == KEY_SOCKETS)
        return (struct objection){.reason = reason};
    return inspect(&vetoes->inspector, path, key == KEY_WRITE);
}

void vetoes_free(struct vetoes *vetoes)
{
    table_free(&vetoes->zones.marks);
    inspector_free(&vetoes->inspector);
}
