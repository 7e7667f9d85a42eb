#include "verifier/inputs.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "audit/format.h"
#include "common/cleanup.h"
#include "common/diag.h"
#include "common/dir.h"
#include "common/file.h"
#include "common/path.h"
#include "landlock/landlock.h"

#define MAX_FLAWS_SHOWN 20

static void name_flawed_lines(const struct signers *signers)
{
    size_t flawed = 0;

    FOR_EACH(signer, &signers->lines)
        if (signer->flaw && flawed++ < MAX_FLAWS_SHOWN)
            note("line %zu of %s is not used: it %s", signer->line, signers->path, signer->flaw);
    if (flawed > MAX_FLAWS_SHOWN)
        note("nor are %zu more lines of %s", flawed - MAX_FLAWS_SHOWN, signers->path);
}

static const char *own_signers_path(struct arena *memory)
{
    AUTO_FREE char *config = xdg_directory("XDG_CONFIG_HOME", ".config");

    if (!config)
        die("there is no home directory to find signers in; set HOME or pass --signers");
    AUTO_FREE char *path = path_join(config, "enclos/allowed_signers");

    return arena_copy(memory, path, strlen(path));
}

void load_signers(struct signers *signers, const char *path)
{
    AUTO_BUF struct buf content = {0};

    *signers = (struct signers){0};
    signers->path = path ? path : own_signers_path(&signers->memory);
    int error = read_file(AT_FDCWD, signers->path, MAX_SIGNERS_SIZE, &content);

    if (error == -EFBIG)
        die("%s is larger than the %zu MiB that a signers file can be", signers->path,
            MAX_SIGNERS_SIZE / MIB);
    if (error && (path || error != -ENOENT))
        die("cannot read the signers file %s: %s", signers->path, strerror(-error));
    if (!signers_parse(signers, buf_span(&content)))
        die("%s is not text; a signers file has lines as 'enclos key' prints them", signers->path);
    name_flawed_lines(signers);
}

static bool is_directory(const char *path)
{
    struct stat st;

    return stat(path, &st) == 0 && S_ISDIR(st.st_mode);
}

/* A merge request can hold a link to a pipe or a terminal, and reading that would never end. */
static void refuse_irregular(const char *path)
{
    struct stat st;

    if (stat(path, &st) == 0 && !S_ISREG(st.st_mode))
        die("%s is not a regular file, so not a log; remove it", path);
}

static void add_logs_in(strings *paths, const char *directory)
{
    size_t before = paths->len;
    int error = list_with_suffix(directory, LOG_SUFFIX, paths);

    if (error)
        die("cannot list %s: %s", directory, strerror(-error));
    if (paths->len == before)
        die("%s holds no logs: no name in it ends in " LOG_SUFFIX, directory);
    for (size_t i = before; i < paths->len; i++)
        refuse_irregular(paths->at[i]);
}

void add_log_paths(strings *paths, const char *path)
{
    if (is_directory(path))
        add_logs_in(paths, path);
    else
        VEC_PUSH(paths, xstrdup(path));
    if (paths->len > MAX_LOGS)
        die("more than %d logs; check them in several calls", MAX_LOGS);
}

/* A pipe takes no rule and needs none; any other failure is reported when the file is opened. */
static bool allow_reading(const struct landlock *kernel, int ruleset, const char *path)
{
    AUTO_CLOSE int fd = open(path, O_PATH | O_CLOEXEC);

    return fd >= 0 && landlock_allow(kernel, ruleset, fd, FS_READ_FILE | FS_READ_DIR) == 0;
}

void confine_to(const strings *paths)
{
    struct landlock kernel;

    if (landlock_probe(&kernel))
        return;
    AUTO_CLOSE int ruleset = landlock_ruleset(&kernel);

    FOR_EACH(path, paths)
        allow_reading(&kernel, ruleset, *path);
#ifdef __SANITIZE_ADDRESS__
    allow_reading(&kernel, ruleset, "/proc"); /* The leak checker lists threads there. */
#endif
    int error = ruleset < 0 ? ruleset : landlock_enter(ruleset);

    if (error)
        note("running unconfined: Landlock failed: %s", strerror(-error));
}
