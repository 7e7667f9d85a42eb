#include "launcher/state/leftovers.h"

#include <fcntl.h>
#include <time.h>

#include "common/cleanup.h"
#include "common/dir.h"
#include "common/file.h"
#include "common/path.h"

/* Nothing says whether such a file's writer lives, and a log's may wait at a prompt. */
#define ABANDONED_SECONDS ((time_t)24 * 60 * 60)

static void sweep_directory(const char *directory, remove_fn *remove, void *context)
{
    AUTO_STRINGS strings names = {0};
    struct stat st;

    if (list_directory(AT_FDCWD, directory, &names))
        return;
    FOR_EACH(name, &names) {
        if (!span_starts(span_str(*name), SPAN_LITERAL(NEW_FILE_PREFIX)) ||
            !is_generated_name(*name + strlen(NEW_FILE_PREFIX)))
            continue;
        AUTO_FREE char *path = path_join(directory, *name);

        if (lstat(path, &st) == 0 && S_ISREG(st.st_mode) &&
            st.st_mtime < time(NULL) - ABANDONED_SECONDS)
            remove(context, path);
    }
}

static void sweep_half_written(const struct places *places, remove_fn *remove, void *context)
{
    const char *const directories[] = {places->config, places->logs, places->pins,
                                       places->approvals};

    FOR_EACH_IN_ARRAY(directory, directories)
        sweep_directory(*directory, remove, context);
}

void leftovers_sweep(const struct places *places, remove_fn *remove, void *context)
{
    leases_sweep(places, remove, context);
    sweep_half_written(places, remove, context);
}

void leftovers_sweep_at_launch(const struct places *places)
{
    if (leases_sweep(places, remove_quietly, NULL))
        sweep_half_written(places, remove_quietly, NULL);
}
