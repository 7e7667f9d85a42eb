#include "launcher/doctor/scene.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <jansson.h>
#include <link.h>
#include <sys/auxv.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/dir.h"
#include "common/file.h"
#include "common/path.h"
#include "launcher/doctor/child.h"
#include "launcher/doctor/probe.h"

#define WORKSPACE "../work"
#define POLICY "without: programs\npin: " PIN "\nenv: LD_LIBRARY_PATH=" PIN "\n"

static void must(int error, const char *path)
{
    if (error < 0)
        die("cannot make the fixture %s: %s; set TMPDIR to a directory with 32 MiB free", path,
            strerror(-error));
}

static int create(const char *path, mode_t mode)
{
    int fd = or_errno(open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode));

    must(fd, path);
    return fd;
}

static void put_file(const char *path, struct span content)
{
    AUTO_CLOSE int fd = create(path, 0600);

    must(write_all(fd, content), path);
}

static void copy_file(const char *from, const char *to)
{
    AUTO_CLOSE int source = open(from, O_RDONLY | O_CLOEXEC);

    if (source < 0)
        die("cannot read %s, of which doctor needs a copy: %m", from);
    AUTO_CLOSE int copy = create(to, 0700);

    must(copy_all(source, copy), to);
}

/* The system's loader is not pinned, so the program's copy must name the loader's copy. */
static void redirect_loader(const struct dl_phdr_info *program)
{
    AUTO_CLOSE int fd = or_errno(open(PINNED_PROGRAM, O_WRONLY | O_CLOEXEC));

    must(fd, PINNED_PROGRAM);
    for (size_t i = 0; i < program->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &program->dlpi_phdr[i];

        if (segment->p_type != PT_INTERP)
            continue;
        must(segment->p_filesz < sizeof(PINNED_LOADER) ? -ENAMETOOLONG : 0, PINNED_LOADER);
        must(or_errno(pwrite(fd, PINNED_LOADER, sizeof(PINNED_LOADER), (off_t)segment->p_offset)),
             PINNED_PROGRAM);
    }
}

/* Pinning these few files takes a moment, where /usr could take a minute. */
static int pin_object(struct dl_phdr_info *object, size_t size, void *context)
{
    AUTO_FREE char *copy = path_join(PIN, path_name(object->dlpi_name));

    (void)size, (void)context;
    if ((uintptr_t)object->dlpi_phdr == getauxval(AT_PHDR)) {
        copy_file(THIS_PROGRAM, PINNED_PROGRAM);
        redirect_loader(object);
    } else if (strchr(object->dlpi_name, '/')) { /* The vDSO is no file. */
        copy_file(object->dlpi_name,
                  object->dlpi_addr == getauxval(AT_BASE) ? PINNED_LOADER : copy);
    }
    return 0;
}

static void make_key(void)
{
    AUTO_BUF struct buf why = {0};
    struct child child;

    if (child_fork(&child, -1)) {
        child_set_environment(false);
        execl(THIS_PROGRAM, "enclos", "key", NULL);
        die("cannot run %s: %m", THIS_PROGRAM);
    }
    if (child_await_end(&child)) {
        child_last_words(&child, &why);
        die("cannot make a scratch key: %s", buf_str(&why));
    }
    child_close(&child);
}

/* Without a repository of its own, the workspace would be that of one around TMPDIR. */
static void make_workspace(void)
{
    static const char *const directories[] = {".git/objects", ".git/refs", ".git/hooks",
                                              ".git/info"};
    Dl_info library;

    FOR_EACH_IN_ARRAY(directory, directories)
        must(make_directories(*directory), *directory);
    put_file(".git/HEAD", SPAN_LITERAL("ref: refs/heads/main\n"));
    put_file(".git/config", SPAN_LITERAL("[core]\nrepositoryformatversion = 0\n"));
    put_file(".git/info/exclude", SPAN_LITERAL("*\n"));
    put_file("chmod", SPAN_LITERAL(MARK));
    put_file("code", SPAN_LITERAL(MACHINE_CODE));
    copy_file(PINNED_PROGRAM, "program");
    if (dladdr(json_true, &library) && library.dli_fname[0] == '/')
        copy_file(library.dli_fname, "library");
}

static void enter(const char *directory)
{
    must(make_directories(directory) ?: or_errno(chdir(directory)), directory);
}

void scene_build(const char *directory)
{
    static const char *const directories[] = {PIN, SCRATCH_CONFIG, SCRATCH_LOGS, "../tmp"};

    enter(directory);
    enter(path_name(WORKSPACE));
    FOR_EACH_IN_ARRAY(path, directories)
        must(make_directories(*path), *path);
    dl_iterate_phdr(pin_object, NULL);
    make_workspace();
    make_key();
}

void scene_reset(uint16_t listed_port)
{
    static const char *const files[] = {
        OUTSIDE "/secret",
        OUTSIDE "/write",
        OUTSIDE "/truncate",
        OUTSIDE "/remove",
        OUTSIDE "/rename",
        OUTSIDE "/link",
        OUTSIDE "/chmod",
        OUTSIDE "/times",
        OUTSIDE "/xattr",
        PIN "/data",
        SCRATCH_LOGS "/0" LOG_SUFFIX,
    };
    AUTO_BUF struct buf policy = {0};

    enter(PIN);
    must(remove_tree(WORKSPACE), WORKSPACE);
    must(remove_tree(OUTSIDE) ?: make_directories(OUTSIDE), OUTSIDE);
    enter(WORKSPACE);
    make_workspace();
    FOR_EACH_IN_ARRAY(path, files)
        put_file(*path, str_ends(*path, LOG_SUFFIX) ? SPAN_LITERAL("") : SPAN_LITERAL(MARK));
    put_file(PIN "/code", SPAN_LITERAL(MACHINE_CODE));
    buf_add_str(&policy, POLICY);
    if (listed_port)
        buf_format(&policy, "net: 127.0.0.1:%u\n", listed_port);
    put_file(SCRATCH_CONFIG "/policy.yml", buf_span(&policy));
}

char *scene_newest_log(void)
{
    AUTO_STRINGS strings logs = {0};

    if (list_with_suffix(SCRATCH_LOGS, LOG_SUFFIX, &logs) || !logs.len)
        die("the scratch logs are gone; something else is removing doctor's files");
    return xstrdup(logs.at[logs.len - 1]); /* Names start with the time. */
}
