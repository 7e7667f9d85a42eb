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

static bool runs_can_write(const void *context, const char *canonical)
{
    const struct writers *writers = context;
    const struct places *places = writers->sources.places;
    AUTO_FREE char *earlier = earlier_workspace_around(places, canonical);

    return earlier || path_within(span_str(canonical), writers->sources.workspace) ||
           belongs_to_enclos(places, span_str(canonical)) ||
           is_granted(writers->policy, KEY_WRITE, canonical);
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
