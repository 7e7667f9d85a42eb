#include "verifier/inputs.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "audit/format.h"
#include "audit/trust.h"
#include "common/cleanup.h"
#include "common/diag.h"
#include "common/dir.h"
#include "common/document.h"
#include "common/file.h"
#include "common/path.h"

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

/* NULL if there is no home directory. */
static char *own_file(const char *name)
{
    AUTO_FREE char *config = xdg_directory("XDG_CONFIG_HOME", ".config");

    return config ? xformat("%s/enclos/%s", config, name) : NULL;
}

static int read_key_list(const char *path, struct buf *content)
{
    int error = read_file(AT_FDCWD, path, MAX_TRUST_FILE_SIZE, content);

    if (error == -EFBIG)
        die("%s is larger than the %zu MiB that a list of keys can be", path,
            MAX_TRUST_FILE_SIZE / MIB);
    return error;
}

void load_signers_from(struct signers *signers, const char *name, struct span content)
{
    *signers = (struct signers){0};
    signers->path = arena_copy(&signers->memory, name, strlen(name));
    if (!signers_parse(signers, content))
        die("%s is not text; a signers file has lines as 'enclos key' prints them", name);
    name_flawed_lines(signers);
}

void load_signers(struct signers *signers, const char *path)
{
    AUTO_FREE char *name = path ? xstrdup(path) : own_file("allowed_signers");
    AUTO_BUF struct buf content = {0};

    if (!name)
        die("there is no home directory to find signers in; set HOME or pass --signers");
    int error = read_key_list(name, &content);

    if (error && (path || error != -ENOENT))
        die("cannot read the signers file %s: %s", name, strerror(-error));
    load_signers_from(signers, name, buf_span(&content));
}

void load_revoked_from(struct revoked *revoked, const char *name, struct span content)
{
    AUTO_FREE char *problem = revoked_parse(revoked, name, content);

    if (problem)
        die("cannot tell which keys are revoked: %s", problem);
}

/* A link that leads nowhere is a list that got lost, not the lack of one. */
static bool is_absent(const char *path)
{
    struct stat st;

    return lstat(path, &st) < 0 && (errno == ENOENT || errno == ENOTDIR);
}

void load_revoked(struct revoked *revoked, const char *path)
{
    AUTO_FREE char *name = path ? xstrdup(path) : own_file("revoked_keys");
    AUTO_BUF struct buf content = {0};

    if (!name || (!path && is_absent(name)))
        return;
    int error = read_key_list(name, &content);

    if (error)
        die("cannot read the revoked keys in %s: %s; name a readable list with --revoked, or "
            "/dev/null for none",
            name, strerror(-error));
    load_revoked_from(revoked, name, buf_span(&content));
}

void load_requirements_from(struct requirements *requirements, const char *name,
                            struct span content)
{
    AUTO_FREE char *problem = requirements_parse(requirements, name, content);

    if (problem)
        die("%s", problem);
}

void load_requirements(struct requirements *requirements, const char *path)
{
    AUTO_BUF struct buf content = {0};
    int error = read_file(AT_FDCWD, path, MAX_DOCUMENT_SIZE, &content);

    if (error == -EFBIG)
        die("%s is larger than the %zu KiB that requirements can be", path,
            MAX_DOCUMENT_SIZE / KIB);
    if (error)
        die("cannot read the requirements in %s: %s", path, strerror(-error));
    load_requirements_from(requirements, path, buf_span(&content));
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
