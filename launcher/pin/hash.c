#include <fcntl.h>
#include <linux/openat2.h>
#include <pthread.h>
#include <stdatomic.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "common/cpus.h"
#include "common/file.h"
#include "common/progress.h"
#include "launcher/pin/listing.h"

#define MAX_THREADS 16
#define REDRAW_MICROS 100000

struct work {
    struct listing *listing;
    int top;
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

    for (size_t i; !work->error && (i = work->next++) < work->listing->entries.len;) {
        struct entry *entry = &work->listing->entries.at[i];
        uint64_t size = entry->stamp.size;

        if (!entry->unhashed)
            continue;
        int error = hash_entry(work->top, entry);

        if (error && !atomic_exchange(&work->error, error))
            work->listing->failed_at = (const char *)entry->path.data;
        work->bytes_done += size;
    }
    return NULL;
}

static uint64_t unhashed_bytes(const struct listing *listing)
{
    uint64_t total = 0;

    FOR_EACH(entry, &listing->entries)
        total += entry->unhashed ? entry->stamp.size : 0;
    return total;
}

static bool joined_soon(pthread_t thread)
{
    uint64_t until = clock_micros(CLOCK_REALTIME) + REDRAW_MICROS;
    struct timespec deadline = {(time_t)(until / MICROS_PER_SECOND),
                                (long)(until % MICROS_PER_SECOND * 1000)};

    return pthread_timedjoin_np(thread, NULL, &deadline) != ETIMEDOUT;
}

int listing_hash(struct listing *listing, bool show_progress)
{
    AUTO_CLOSE int top = open(listing->directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct work work = {.listing = listing, .top = top};
    struct progress progress = {.enabled = show_progress, .total = unhashed_bytes(listing)};
    size_t wanted = count_cpus(1, MAX_THREADS), started = 0;
    pthread_t threads[MAX_THREADS];

    if (top < 0)
        return -errno;
    while (started < wanted && pthread_create(&threads[started], NULL, hash_entries, &work) == 0)
        started++;
    if (!started)
        hash_entries(&work);
    for (size_t i = 0; i < started; i++)
        while (!joined_soon(threads[i]))
            progress_show(&progress, work.bytes_done);
    progress_end(&progress, work.bytes_done);
    return work.error;
}
