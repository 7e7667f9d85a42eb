#include "launcher/suggest/inspect.h"

#include <dirent.h>

#include "audit/summary/concern.h"
#include "common/cleanup.h"
#include "common/file.h"
#include "common/path.h"
#include "launcher/suggest/suggestion.h"
#include "launcher/suggest/zones.h"

#define MAX_KEY_SIZE (32 * KIB)

static const char unsearchable[] = "its directory is too large to search for credentials, or "
                                   "has a part that you cannot read";

struct credential_search {
    struct inspector *inspector;
    bool to_write;
    size_t last_entry;
};

bool is_now(const char *path, mode_t type)
{
    struct stat st;

    return lstat(path, &st) == 0 && (st.st_mode & S_IFMT) == type;
}

bool is_private_key(const char *path)
{
    AUTO_BUF struct buf text = {0};

    return is_now(path, S_IFREG) && read_regular_file(path, MAX_KEY_SIZE, &text) == 0 &&
           span_starts(buf_span(&text), SPAN_LITERAL("-----BEGIN ")) &&
           span_contains(buf_span(&text), SPAN_LITERAL("PRIVATE KEY"));
}

static const char *file_objection(const char *path, const struct stat *st, bool to_write)
{
    if (is_device(st->st_mode))
        return "it would expose a device";
    if (to_write && (S_ISSOCK(st->st_mode) || S_ISFIFO(st->st_mode)))
        return "the run could take over another program's socket or pipe";
    if (to_write && str_ends(path, ".pub"))
        return "the run could replace a public key";
    return NULL;
}

static struct objection search_directory(struct credential_search *search, const char *path);

static struct objection search_entry(struct credential_search *search, const char *path)
{
    struct inspector *inspector = search->inspector;
    const char *reason;
    struct stat st;

    if (++inspector->entries > search->last_entry)
        return (struct objection){.reason = unsearchable};
    if (lstat(path, &st) < 0)
        reason = errno == ENOENT ? NULL : unsearchable;
    /* Only private files are opened: ssh refuses other keys, and there are far fewer of them. */
    else if (is_credential(path) ||
             (S_ISREG(st.st_mode) && !(st.st_mode & S_IROTH) && is_private_key(path)))
        reason = HOLDS_CREDENTIAL_REASON;
    else if (search->to_write && strcmp(path_name(path), ".git") == 0)
        reason = "it would make another repository writable, which you use outside the sandbox";
    else if (S_ISDIR(st.st_mode))
        return search_directory(search, path);
    else
        reason = file_objection(path, &st, search->to_write);
    return (struct objection){reason,
                              reason ? arena_copy(&inspector->memory, path, strlen(path)) : NULL};
}

static struct objection search_directory(struct credential_search *search, const char *path)
{
    const struct inspector *inspector = search->inspector;
    const size_t *number = table_get(&inspector->numbers[search->to_write], span_str(path));
    struct objection objection = {0};

    if (number)
        return inspector->known.at[*number];
    DIR *directory = path_depth(path) > MAX_DEPTH ? NULL : opendir(path);

    if (!directory)
        return (struct objection){.reason = unsearchable};
    for (struct dirent *entry; !objection.reason && (errno = 0, entry = readdir(directory));) {
        AUTO_FREE char *child = path_join(path, entry->d_name);

        if (!name_is_dots(entry->d_name))
            objection = search_entry(search, child);
    }
    if (!objection.reason && errno)
        objection.reason = unsearchable;
    closedir(directory);
    return objection;
}

struct objection inspect(struct inspector *inspector, const char *path, bool to_write)
{
    size_t last = inspector->entries + MAX_ENTRIES_EACH;
    struct credential_search search = {inspector, to_write,
                                       last < MAX_ENTRIES_IN_ALL ? last : MAX_ENTRIES_IN_ALL};
    struct stat st;

    if (lstat(path, &st) < 0)
        return (struct objection){.reason = GONE_REASON};
    if (!S_ISDIR(st.st_mode))
        return (struct objection){.reason = file_objection(path, &st, to_write)};
    struct objection objection = search_directory(&search, path);

    table_set(&inspector->numbers[to_write], span_str(path), inspector->known.len);
    VEC_PUSH(&inspector->known, objection);
    return objection;
}

void inspector_free(struct inspector *inspector)
{
    free(inspector->known.at);
    FOR_EACH_IN_ARRAY(table, inspector->numbers)
        table_free(table);
    arena_free(&inspector->memory);
}
