#include "launcher/monitor/familiar.h"

#include "common/cleanup.h"
#include "launcher/policy/decide.h"

struct familiar {
    pthread_mutex_t lock;
    struct table files; /* by stamp and name, to the ways in which each is familiar */
};

struct familiar *familiar_new(void)
{
    struct familiar *familiar = xcalloc(1, sizeof(*familiar));

    pthread_mutex_init(&familiar->lock, NULL);
    return familiar;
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

bool can_be_familiar(const struct monitor *monitor, const struct object *object)
{
    return S_ISREG(object->st.st_mode) && is_pinned(monitor->rules, span_str(object->path)) &&
           !pins_must_check(monitor->pins, object->path, &object->st);
}

void familiar_add(struct monitor *monitor, const struct object *object, enum familiar_as as)
{
    if (!can_be_familiar(monitor, object))
        return;
    AUTO_BUF struct buf key = key_of(object->path, &object->st);

    pthread_mutex_lock(&monitor->familiar->lock);
    *table_add(&monitor->familiar->files, buf_span(&key), 0) |= as;
    pthread_mutex_unlock(&monitor->familiar->lock);
}

bool familiar_record_load(struct monitor *monitor, pid_t tid, const struct object *object,
                          const struct hashed_file *file)
{
    if (!record_load(monitor->recorder, tid, file))
        return false;
    familiar_add(monitor, object, FAMILIAR_LOAD);
    return true;
}

bool is_familiar(struct monitor *monitor, const char *name, const struct stat *st,
                 enum familiar_as as)
{
    AUTO_BUF struct buf key = key_of(name, st);

    pthread_mutex_lock(&monitor->familiar->lock);
    const size_t *known = table_get(&monitor->familiar->files, buf_span(&key));
    bool found = known && (*known & as);

    pthread_mutex_unlock(&monitor->familiar->lock);
    return found && rules_are_current(monitor->rules, name);
}
