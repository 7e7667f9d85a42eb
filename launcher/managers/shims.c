#include "launcher/managers/shims.h"

#include <ctype.h>
#include <sys/stat.h>

#include "common/alloc.h"
#include "common/cleanup.h"
#include "common/path.h"

bool is_program(const char *path)
{
    struct stat st;

    return stat(path, &st) == 0 && S_ISREG(st.st_mode) && access(path, X_OK) == 0;
}

bool is_version_name(struct span name)
{
    for (size_t i = 0; i < name.len; i++)
        if (!isalnum(name.data[i]) && !(i && span_has(SPAN_LITERAL(".+-_"), name.data[i])))
            return false;
    return name.len && name.len <= NAME_MAX;
}

bool shim_choose(const char *path, const char *target, struct choice *choice)
{
    AUTO_FREE char *directory = path_parent(target);
    const char *name = path_name(path), *real_name = path_name(target);

    if (strcmp(real_name, "mise") == 0 && strcmp(name, "mise") != 0)
        *choice = mise_choose(target, name);
    else if (strcmp(real_name, "volta-shim") == 0)
        *choice = volta_choose(name);
    else
        return str_ends(directory, "/shims") && asdf_choose(target, choice);
    return true;
}

/* Each manager has INSTALLS/TOOL/VERSION. */
static char *version_around(const char *installs, const char *program)
{
    AUTO_FREE char *top = installs ? realpath(installs, NULL) : NULL;

    if (!top || !path_within(parent_span(program), top))
        return NULL;
    const char *version = strchr(program + strlen(top) + 1, '/');
    const char *end = version ? strchr(version + 1, '/') : NULL;

    return end ? xmemdup(program, (size_t)(end - program)) : NULL;
}

char *managed_install_around(const char *program)
{
    if (!strstr(program, "/installs/") && !strstr(program, "/tools/image/"))
        return NULL;
    AUTO_FREE char *mise = mise_installs(), *asdf = asdf_installs(), *volta = volta_installs();

    return version_around(mise, program)
               ?: version_around(asdf, program) ?: version_around(volta, program);
}
