#include "launcher/policy/decide.h"

#include "common/path.h"

/* As in Landlock, rules only add. */
uint64_t rights_at(const struct rules *rules, struct span path)
{
    uint64_t rights = 0;

    FOR_EACH(rule, &rules->list)
        if (path_within(path, rule->path))
            rights |= rule->rights;
    return rights;
}

bool is_pinned(const struct rules *rules, struct span path)
{
    return (rights_at(rules, path) & (FS_EXECUTE | FS_WRITE_FILE)) == FS_EXECUTE;
}

const char *refusal(const struct rules *rules, uint64_t wanted, struct span path)
{
    uint64_t granted = rights_at(rules, path), missing = wanted & ~granted;

    if (!missing)
        return NULL;
    if (!granted && belongs_to_enclos(rules->places, path))
        return "Enclos's own files are out of every run's reach";
    if ((missing & FS_EXECUTE) && (granted & RIGHT_METADATA))
        return "it is in a writable place, not a pinned one; --build would let it run";
    if (missing & FS_EXECUTE)
        return "it is not in a pinned directory; --pin its directory to allow that";
    if (!(missing & ~access_rights(ENCLOG__ACCESS__READ)))
        return "no rule lets the run read it; --read would";
    if (is_pinned(rules, path))
        return "a pinned directory is read-only";
    if (missing & ~access_rights(ENCLOG__ACCESS__WRITE))
        return "a run cannot make device files";
    return "no rule lets the run write there; --write would";
}
