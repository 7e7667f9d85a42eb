#include "launcher/monitor/files/pnpm.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <pthread.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/file.h"
#include "common/path.h"
#include "launcher/policy/decide.h"

#define RECORD ".modules.yaml"
#define MAX_RECORD_SIZE (16 * MIB)
#define MAX_OPEN_RECORDS 1000

struct opened {
    pid_t pid;
    char *path;
    char *store; /* that the file is to name afterwards */
};

struct pnpm_records {
    const struct toolchains *carried;
    pthread_mutex_t lock;
    VEC(struct opened) opened;
};

struct pnpm_records *pnpm_records_new(const struct toolchains *carried)
{
    struct pnpm_records *records = xcalloc(1, sizeof(*records));

    *records = (struct pnpm_records){carried, .lock = PTHREAD_MUTEX_INITIALIZER};
    return records;
}

/* pnpm 9 writes it under this name and a number, and renames that. */
bool is_pnpm_record(const char *path)
{
    AUTO_FREE char *directory =
        span_starts(span_str(path_name(path)), SPAN_LITERAL(RECORD)) ? path_parent(path) : NULL;

    return directory && str_ends(directory, "/node_modules");
}

/* The store's path without the version at its end. The file is YAML or JSON, one key to a line. */
static bool find_store(struct span text, struct span *store)
{
    for (struct span line; span_take_until(&text, '\n', &line);) {
        if (!span_skip(&line, SPAN_LITERAL("storeDir: ")) &&
            !span_skip(&line, SPAN_LITERAL("  \"storeDir\": \"")))
            continue;
        const uint8_t *last = memrchr(line.data, '/', line.len);

        *store = span_head(line, last ? (size_t)(last - line.data) : 0);
        return span_starts(*store, SPAN_LITERAL("/"));
    }
    return false;
}

static void add_replacing(struct buf *out, struct span text, struct span part, const char *with)
{
    size_t start = (size_t)(part.data - text.data), end = start + part.len;

    buf_add(out, span_head(text, start));
    buf_add_str(out, with);
    buf_add(out, span_at(text.data + end, text.len - end));
}

static void remember(struct pnpm_records *records, pid_t pid, const char *path, const char *store)
{
    bool is_known = false;

    pthread_mutex_lock(&records->lock);
    FOR_EACH(opened, &records->opened)
        is_known |= opened->pid == pid && strcmp(opened->path, path) == 0;
    if (!is_known && store && records->opened.len < MAX_OPEN_RECORDS)
        VEC_PUSH(&records->opened, (struct opened){pid, xstrdup(path), xstrdup(store)});
    pthread_mutex_unlock(&records->lock);
}

bool pnpm_open_record(struct pnpm_records *records, const struct rules *rules, pid_t pid,
                      const struct object *object, struct buf *text)
{
    const struct toolchains *carried = records->carried;
    AUTO_CLOSE int fd = text ? reopen(object->fd, O_RDONLY) : -1;
    AUTO_BUF struct buf content = {0};
    struct span store;

    if (!carried->home)
        return false;
    bool is_named = fd >= 0 && !read_all(fd, MAX_RECORD_SIZE, &content) &&
                    find_store(buf_span(&content), &store);
    AUTO_FREE char *named = is_named ? xmemdup(store.data, store.len) : NULL;
    AUTO_FREE char *own = path_join(carried->home, PNPM_STORE);
    bool is_out_of_reach = named && !is_writable(rules, named);
    AUTO_FREE char *directory = path_parent(object->path), *path = path_join(directory, RECORD);

    remember(records, pid, path, is_out_of_reach ? named : carried->pnpm_store);
    if (is_out_of_reach)
        add_replacing(text, buf_span(&content), store, own);
    return is_out_of_reach;
}

static void restore(const struct opened *opened, const struct rules *rules, const char *home)
{
    struct action action = {ENCLOG__DENY__OP__WRITE, S_IFREG, FS_WRITE_FILE, .path = opened->path};
    AUTO_CLOSE int found = open_resolving(AT_FDCWD, opened->path, O_PATH, RESOLVE_NO_SYMLINKS);
    AUTO_FREE char *own = path_join(home, PNPM_STORE);
    AUTO_BUF struct buf content = {0}, corrected = {0};
    struct span store;
    struct stat st;

    if (found < 0 || fstat(found, &st) < 0 || !S_ISREG(st.st_mode) || st.st_nlink != 1 ||
        decide(rules, &action).reason)
        return;
    AUTO_CLOSE int fd = reopen(found, O_RDWR | O_NONBLOCK);

    if (fd < 0 || read_all(fd, MAX_RECORD_SIZE, &content) ||
        !find_store(buf_span(&content), &store) || !span_is(store, own))
        return;
    add_replacing(&corrected, buf_span(&content), store, opened->store);
    if (lseek(fd, 0, SEEK_SET) < 0 || write_all(fd, buf_span(&corrected)) ||
        ftruncate(fd, (off_t)corrected.len) < 0)
        note("warning: cannot correct the store in %s; run 'pnpm install'", opened->path);
}

void pnpm_restore_records(struct pnpm_records *records, const struct rules *rules, pid_t pid)
{
    size_t kept = 0;

    pthread_mutex_lock(&records->lock);
    FOR_EACH(opened, &records->opened) {
        if (opened->pid != pid) {
            records->opened.at[kept++] = *opened;
            continue;
        }
        restore(opened, rules, records->carried->home);
        free(opened->path);
        free(opened->store);
    }
    records->opened.len = kept;
    pthread_mutex_unlock(&records->lock);
}
