#include "launcher/pin/store.h"

#include <fcntl.h>
#include <sys/file.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/file.h"
#include "common/path.h"
#include "launcher/state/places.h"
#include "launcher/state/space.h"

static char *manifest_path(const char *store, const char *directory)
{
    AUTO_FREE char *name = state_name(directory);

    return path_join(store, name);
}

bool pin_exists(const char *store, const char *directory)
{
    AUTO_FREE char *path = manifest_path(store, directory);

    return access(path, F_OK) == 0;
}

int pin_load(const struct pin_job *job, struct manifest *manifest)
{
    AUTO_FREE char *path = manifest_path(job->store, job->directory);

    return manifest_map(manifest, path);
}

int pin_load_intact(const struct pin_job *job, struct manifest *manifest)
{
    int error = pin_load(job, manifest);

    if (error || manifest_is_intact(manifest))
        return error;
    manifest_unmap(manifest);
    return -EBADMSG;
}

/* Listings and manifests are sorted alike, so one pass over each finds all pairs. */
static bool advance_to(const struct manifest *known, struct span path, size_t *cursor)
{
    for (; *cursor < known->count; ++*cursor) {
        int order = span_compare(manifest_entry(known, *cursor).path, path);

        if (order >= 0)
            return order == 0;
    }
    return false;
}

/* Takes over what the manifest knows of the entry. Returns whether the entry belongs in the pin. */
static bool inherit(struct entry *entry, const struct manifest *known, size_t *cursor,
                    enum pin_scope scope)
{
    bool frozen = scope == PIN_ROOT_CHANGES && !entry->root_only;

    if (!advance_to(known, entry->path, cursor))
        return !frozen;
    struct entry old = manifest_entry(known, *cursor);

    if (frozen || (entry->unhashed && stamp_equal(&entry->stamp, &old.stamp))) {
        old.path = entry->path;
        *entry = old;
    }
    return true;
}

static void explain(const struct listing *listing, int error)
{
    if (error == -E2BIG)
        note("cannot pin %s: it has more than %zu entries; pin only the parts that hold programs",
             listing->directory, MAX_PIN_ENTRIES);
    else if (error == -ENAMETOOLONG)
        note("cannot pin %s: a path in %.200s is too long, at over %d bytes; pin only the parts "
             "that hold programs",
             listing->directory, listing->failed_at, PATH_MAX - 1);
    else
        note("cannot pin %s: %s/%.200s: %s", listing->directory, listing->directory,
             listing->failed_at,
             error == -EAGAIN ? "it keeps changing; stop what writes to it" : strerror(-error));
}

int pin_survey(const struct pin_job *job, const struct manifest *known, struct listing *listing)
{
    int error = listing_scan(listing, job->directory);
    size_t kept = 0, cursor = 0;

    if (!error) {
        FOR_EACH(entry, &listing->entries)
            if (inherit(entry, known, &cursor, job->scope))
                listing->entries.at[kept++] = *entry;
        listing->entries.len = kept;
        error = listing_hash(listing, job->show_progress);
    }
    if (error)
        explain(listing, error);
    return error;
}

static int save(const struct pin_job *job, const struct manifest *known,
                const struct listing *listing)
{
    AUTO_CLOSE int store = open(job->store, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_FREE char *name = state_name(job->directory);
    AUTO_BUF struct buf bytes = {0};

    if (store < 0)
        return -errno;
    if (manifest_matches(known, listing))
        return 0;
    manifest_build(&bytes, listing);
    return publish_file(store, name, buf_span(&bytes), PUBLISH_REPLACE | PUBLISH_SYNC);
}

/* Whoever comes second waits, and then finds the hashing done. */
static int lock_directory(const struct pin_job *job)
{
    AUTO_FREE char *name = state_name(job->directory);
    AUTO_FREE char *path = xformat("%s/%s" LOCK_SUFFIX, job->store, name);
    AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

    return fd < 0 || TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) < 0 ? -errno : take_fd(&fd);
}

static int store_failed(const struct pin_job *job, int error)
{
    if (error)
        note("cannot keep the pin of %s in %s: %s%s", job->directory, job->store, strerror(-error),
             advice_on_space(error));
    return error;
}

int pin_update(const struct pin_job *job, struct manifest *manifest)
{
    AUTO_CLOSE int lock = lock_directory(job);
    struct manifest known;
    struct listing listing;
    int error = lock < 0 ? lock : pin_load_intact(job, &known);

    if (lock < 0 || (error && error != -ENOENT && error != -EBADMSG))
        return store_failed(job, error);
    error = pin_survey(job, &known, &listing);
    if (!error)
        error = store_failed(job, save(job, &known, &listing) ?: pin_load(job, manifest));
    listing_free(&listing);
    manifest_unmap(&known);
    return error;
}

int pin_accept(const struct pin_job *job, const struct listing *listing, struct manifest *manifest)
{
    AUTO_CLOSE int lock = lock_directory(job);
    int error = lock < 0 ? lock : save(job, &(struct manifest){0}, listing);

    return store_failed(job, error ?: pin_load(job, manifest));
}

/* Walks the two sorted lists side by side. */
pin_differences pin_compare(const struct manifest *manifest, const struct listing *listing)
{
    pin_differences differences = {0};

    for (size_t old_at = 0, new_at = 0;
         old_at < manifest->count || new_at < listing->entries.len;) {
        struct entry old =
            old_at < manifest->count ? manifest_entry(manifest, old_at) : (struct entry){0};
        struct entry new =
            new_at < listing->entries.len ? listing->entries.at[new_at] : (struct entry){0};
        int order = old.kind && new.kind ? span_compare(old.path, new.path) : (old.kind ? -1 : 1);

        old_at += order <= 0;
        new_at += order >= 0;
        if (order < 0)
            VEC_PUSH(&differences, (struct pin_difference){"removed", old.path});
        else if (order || old.kind != new.kind || !digest_equal(&old.content, &new.content))
            VEC_PUSH(&differences, (struct pin_difference){order ? "added" : "changed", new.path});
    }
    return differences;
}
