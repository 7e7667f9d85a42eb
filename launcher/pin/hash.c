#include <fcntl.h>
#include <linux/openat2.h>
#include <pthread.h>
#include <stdatomic.h>

#include "common/cleanup.h"
#include "common/file.h"
#include "common/progress.h"
#include "common/thread.h"
#include "launcher/pin/listing.h"

/* These go first, or one of them could be left to a single processor at the end. */
#define LARGE_FILE (16 * MIB)

struct work {
    struct listing *listing;
    int top;
    pthread_t painter;
    struct progress progress;
    VEC(struct entry *) jobs;
    atomic_size_t next;
    atomic_uint_least64_t bytes_done;
    atomic_int error;
};

static int hash_entry(int top, struct entry *entry)
{
    /* Non-blocking, in case a FIFO has taken the file's place since the scan. */
    AUTO_CLOSE int fd = open_resolving(top, (const char *)entry->path.data,
                                       O_RDONLY | O_NONBLOCK | O_NOCTTY, RESOLVE_NO_SYMLINKS);
    struct stat st;

    entry->unhashed = false;
    if (fd == -EACCES || fd == -EPERM || fd == -ENOENT) {
        entry->kind = LEAF_UNREADABLE;
        entry->stamp = (struct stamp){0};
        return 0;
    }
    if (fd < 0 || fstat(fd, &st) < 0)
        return fd < 0 ? fd : -errno;
    return S_ISREG(st.st_mode) ? hash_and_stamp(fd, &entry->content, &entry->stamp) : -EAGAIN;
}

static void *hash_entries(void *argument)
{
    struct work *work = argument;
    size_t count = work->jobs.len;

    for (size_t i; !work->error && (i = work->next++) < count;) {
        struct entry *entry = work->jobs.at[i];
        uint64_t size = entry->stamp.size;

        if (pthread_equal(pthread_self(), work->painter))
            progress_show(&work->progress, work->bytes_done);
        int error = hash_entry(work->top, entry);

        if (error && !atomic_exchange(&work->error, error))
            work->listing->failed_at = (const char *)entry->path.data;
        work->bytes_done += size;
    }
    return NULL;
}

static void add_jobs(struct work *work, bool large)
{
    FOR_EACH(entry, &work->listing->entries) {
        if (entry->unhashed && (entry->stamp.size >= LARGE_FILE) == large) {
            VEC_PUSH(&work->jobs, entry);
            work->progress.total += entry->stamp.size;
        }
    }
}

int listing_hash(struct listing *listing, bool show_progress)
{
    AUTO_CLOSE int top = open(listing->directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct work work = {listing, top, pthread_self(), .progress.enabled = show_progress};

    if (top < 0)
        return -errno;
    add_jobs(&work, true);
    add_jobs(&work, false);
    run_on_all_cpus(hash_entries, &work);
    progress_end(&work.progress, work.bytes_done);
    free(work.jobs.at);
    return work.error;
}
