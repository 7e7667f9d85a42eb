#include "verifier/confine.h"

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/path.h"
#include "landlock/landlock.h"

struct confinement {
    struct landlock kernel;
    int ruleset;
};

static bool begin(struct confinement *confinement)
{
    if (landlock_probe(&confinement->kernel))
        return false;
    confinement->ruleset = landlock_ruleset(&confinement->kernel);
    return true;
}

/* A pipe takes no rule and needs none; any other failure is reported when the file is opened. */
static bool allow(const struct confinement *confinement, const char *path, uint64_t rights)
{
    return landlock_allow_path(&confinement->kernel, confinement->ruleset, path, rights) == 0;
}

static void enter(struct confinement *confinement)
{
    int error =
        confinement->ruleset < 0 ? confinement->ruleset : landlock_enter(confinement->ruleset);

    close_fd(&confinement->ruleset);
    if (error)
        note("running unconfined: Landlock failed: %s", strerror(-error));
}

void confine_to(const strings *paths)
{
    struct confinement confinement;

    if (!begin(&confinement))
        return;
    FOR_EACH(path, paths)
        allow(&confinement, *path, FS_READ);
#ifdef __SANITIZE_ADDRESS__
    allow(&confinement, "/proc", FS_READ); /* The leak checker lists threads there. */
#endif
    enter(&confinement);
}

void confine_with_git(const char *scratch)
{
    AUTO_FREE char *parent = scratch ? path_parent(scratch) : NULL;
    struct confinement confinement;

    if (!begin(&confinement))
        return;
    allow(&confinement, "/", FS_READ);
    allow(&confinement, "/dev/null", FS_WRITE_FILE);
    if (confinement.ruleset >= 0 && landlock_allow_system(&confinement.kernel, confinement.ruleset))
        die("cannot let git run under Landlock");
    if (scratch) {
        allow(&confinement, scratch, FS_WRITE_FILE | FS_MAKE_REG | FS_REMOVE_FILE);
        allow(&confinement, parent, FS_REMOVE_DIR);
    }
    enter(&confinement);
}
