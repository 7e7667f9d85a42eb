#include "launcher/policy/trusted.h"

#include "common/cleanup.h"
#include "common/links.h"
#include "common/path.h"
#include "launcher/state/workspace.h"

struct writers {
    const struct policy *policy;
    struct sources sources;
};

bool is_granted(const struct policy *policy, enum key key, const char *canonical)
{
    FOR_EACH(setting, &policy->list) {
        AUTO_FREE char *place = setting->key == key ? realpath(setting->value, NULL) : NULL;

        if (place && path_within(span_str(canonical), place))
            return true;
    }
    return false;
}

bool runs_could_write(const struct policy *policy, struct sources sources, const char *canonical)
{
    AUTO_FREE char *earlier = earlier_workspace_around(sources.places, canonical);

    return earlier || path_within(span_str(canonical), sources.workspace) ||
           belongs_to_enclos(sources.places, span_str(canonical)) ||
           is_granted(policy, KEY_WRITE, canonical);
}

static bool runs_can_write(const void *context, const char *canonical)
{
    const struct writers *writers = context;

    return runs_could_write(writers->policy, writers->sources, canonical);
}

char *trusted_path(const struct policy *policy, struct sources sources, const char *path)
{
    struct writers writers = {policy, sources};
    AUTO_FREE char *place = path[0] == '/' ? realpath(path, NULL) : NULL;

    if (!place || runs_can_write(&writers, place) ||
        crosses_link_in(path, runs_can_write, &writers))
        return NULL;
    return xstrdup(place);
}
