#include "launcher/monitor/code/code_cache.h"

#include "common/cleanup.h"
#include "launcher/policy/decide.h"

struct code_cache {
    pthread_mutex_t lock;
    struct table files; /* by stamp and name, to the ways in which each is cached */
};

struct code_cache *code_cache_new(void)
{
    struct code_cache *code_cache = xcalloc(1, sizeof(*code_cache));

    pthread_mutex_init(&code_cache->lock, NULL);
    return code_cache;
}

/* Through a hard link or another mount, the same file could have a name outside the pin. */
static struct buf key_of(const char *name, const struct stat *st)
{
    struct stamp stamp = stamp_of(st);
    struct buf key = {0};

    buf_add(&key, SPAN_OF(stamp));
    buf_add_str(&key, name);
    return key;
}

bool code_cache_accepts(const struct monitor *monitor, const struct object *object)
{
    return S_ISREG(object->st.st_mode) && is_pinned(monitor->rules, span_str(object->path)) &&
           !pins_must_check(monitor->pins, object->path, &object->st);
}

void code_cache_add(struct monitor *monitor, const struct object *object, enum cached_as as)
{
    if (!code_cache_accepts(monitor, object))
        return;
    AUTO_BUF struct buf key = key_of(object->path, &object->st);

    pthread_mutex_lock(&monitor->code_cache->lock);
    *table_add(&monitor->code_cache->files, buf_span(&key), 0) |= as;
    pthread_mutex_unlock(&monitor->code_cache->lock);
}

bool code_cache_record_load(struct monitor *monitor, pid_t tid, const struct object *object,
                            const struct hashed_file *file)
{
    if (!record_load(monitor->recorder, tid, file))
        return false;
    code_cache_add(monitor, object, CACHED_LOAD);
    return true;
}

bool code_cache_has(struct monitor *monitor, const char *name, const struct stat *st,
                    enum cached_as as)
{
    AUTO_BUF struct buf key = key_of(name, st);

    pthread_mutex_lock(&monitor->code_cache->lock);
    const size_t *known = table_get(&monitor->code_cache->files, buf_span(&key));
    bool found = known && (*known & as);

    pthread_mutex_unlock(&monitor->code_cache->lock);
    return found && rules_are_current(monitor->rules, name);
}
