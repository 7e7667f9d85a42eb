/*
 * mise has too many ways to name a version to imitate, so it is asked. A project's file can make it
 * run commands, so it may only read: it can start no process, write no file and reach no socket.
 */
#include <fcntl.h>
#include <glob.h>
#include <jansson.h>
#include <sched.h>
#include <sys/socket.h>

#include "common/cleanup.h"
#include "common/path.h"
#include "common/subprocess.h"
#include "landlock/landlock.h"
#include "launcher/kernel/seccomp.h"
#include "launcher/managers/config.h"
#include "launcher/managers/shims.h"

#define MISE_SECONDS 10
#define SYSTEM_INSTALLS "/usr/local/share/mise/installs"

static const char allowed_calls[] =
    "access arch_prctl brk clock_getres clock_gettime clock_nanosleep close dup dup2 dup3 "
    "epoll_create1 epoll_ctl epoll_pwait epoll_wait eventfd2 execve exit exit_group faccessat "
    "faccessat2 fstat futex getcwd getdents64 getegid geteuid getgid getpid getppid getrandom "
    "gettid gettimeofday getuid lseek lstat madvise membarrier mmap mprotect mremap munmap "
    "nanosleep newfstatat pipe2 poll ppoll pread64 read readlink readlinkat readv recvfrom "
    "restart_syscall rseq rt_sigaction rt_sigprocmask rt_sigreturn sched_getaffinity sched_yield "
    "set_robust_list set_tid_address sigaltstack stat statx sysinfo uname write writev";

static const struct limited_call limited_calls[] = {
    {"open", 1, O_TRUNC, 0}, /* ABI 2 would let it empty a file that is opened for reading */
    {"openat", 2, O_TRUNC, 0},
    {"fcntl", 1, ~UINT64_C(3), 0}, /* up to F_GETFL */
    {"fcntl", 1, UINT64_MAX, F_SETFL},
    {"fcntl", 1, UINT64_MAX, F_DUPFD_CLOEXEC},
    {"clone", 0, CLONE_THREAD, CLONE_THREAD},
    {"prlimit64", 0, UINT64_MAX, 0},
    {"socketpair", 1, 0xf, SOCK_STREAM},
};

static struct buf filter_program;

/* It is asked once for all tools. */
struct reply {
    bool is_known;
    int status;
    struct buf text, complaint;
};

static int compile_filter(void)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
    int error = filter ? filter_add_named(filter, SCMP_ACT_ALLOW, allowed_calls) : -ENOMEM;

    FOR_EACH_IN_ARRAY(call, limited_calls)
        error = error ?: filter_allow_limited(filter, call);
    error = error ?: filter_export(filter, &filter_program);
    seccomp_release(filter);
    return error;
}

static int enter(int ruleset)
{
    return landlock_enter(ruleset) ?: filter_enter_helper(buf_span(&filter_program));
}

static int read_only_ruleset(void)
{
    struct landlock kernel;
    AUTO_CLOSE int ruleset = landlock_probe(&kernel) ?: landlock_ruleset(&kernel);
    int error =
        ruleset < 0 ? ruleset : landlock_allow_path(&kernel, ruleset, "/", FS_READ | FS_EXECUTE);

    return error ?: take_fd(&ruleset);
}

static int run_confined(const char *const argv[], struct reply *reply)
{
    static const char *const settings[] = {"MISE_OFFLINE=1", "MISE_NO_ENV=1", "MISE_NO_HOOKS=1",
                                           "MISE_COLOR=0"};
    AUTO_CLOSE int ruleset = (filter_program.len ? 0 : compile_filter()) ?: read_only_ruleset();
    AUTO_STRINGS strings environment = {0};
    struct capture capture;

    if (ruleset < 0)
        return ruleset;
    for (char **entry = environ; *entry; entry++)
        VEC_PUSH(&environment, xstrdup(*entry));
    FOR_EACH_IN_ARRAY(setting, settings)
        VEC_PUSH(&environment, xstrdup(*setting));
    VEC_PUSH(&environment, NULL);
    struct subprocess program = {(char *const *)argv,
                                 environment.at,
                                 .prepare = enter,
                                 .argument = ruleset,
                                 .timeout_ms = 1000 * MISE_SECONDS,
                                 .limit = MAX_TOOL_CONFIG_SIZE,
                                 .complaint = &reply->complaint};

    return capture_start(&capture, &program) ?: capture_finish(capture, &program, &reply->text);
}

static bool ask(struct reply *reply, const char *const argv[])
{
    if (!reply->is_known)
        reply->status = run_confined(argv, reply);
    reply->is_known = true;
    return reply->status == 0;
}

static struct choice failure(const struct reply *reply)
{
    struct span rest = buf_span(&reply->complaint), line;
    AUTO_BUF struct buf words = {0};

    while (words.len < 200 && span_take_until(&rest, '\n', &line))
        if (span_skip(&line, SPAN_LITERAL("mise ERROR")))
            buf_add(&words, line);
    if (!words.len)
        buf_format(&words, " %s", reply->status < 0 ? strerror(-reply->status) : "it failed");
    return (struct choice){
        .problem = xformat("mise, which may only read here, names no version (%s); see that 'mise "
                           "bin-paths' works, or start Enclos with 'mise exec --'",
                           buf_str(&words) + 1)};
}

char *mise_installs(void)
{
    const char *installs = getenv("MISE_INSTALLS_DIR"), *data = getenv("MISE_DATA_DIR");
    AUTO_FREE char *shared = xdg_directory("XDG_DATA_HOME", ".local/share");

    if (installs || data)
        return installs ? xstrdup(installs) : path_join(data, "installs");
    return shared ? path_join(shared, "mise/installs") : NULL;
}

static bool is_installed_by_mise(const char *path)
{
    AUTO_FREE char *installs = mise_installs();

    return !strstr(path, "/../") && ((installs && path_within(span_str(path), installs)) ||
                                     path_within(span_str(path), SYSTEM_INSTALLS));
}

/* By the tool's name, or by what another version of it has. */
static bool provides(const char *tool, const char *install, const char *name)
{
    AUTO_FREE char *versions = path_parent(install);
    AUTO_FREE char *pattern = xformat("%s/*/{,bin/,*/,*/bin/}%s", versions, name);
    glob_t found = {0};
    bool does = strcmp(tool, name) == 0 ||
                (is_installed_by_mise(install) && glob(pattern, GLOB_BRACE, NULL, &found) == 0);

    globfree(&found);
    return does;
}

/* mise passes a name on to PATH if no version is set. One that is set must not go unnoticed. */
static struct choice explain_absence(const char *mise, const char *name, bool has_complained)
{
    static struct reply current;
    struct choice choice = {0};
    const char *tool;
    json_t *versions;

    if (!ask(&current, (const char *[]){mise, "ls", "--current", "--json", NULL}))
        return failure(&current);
    json_t *tools = json_loads(buf_str(&current.text), 0, NULL);

    if (!tools)
        return failure(&current);
    json_object_foreach(tools, tool, versions) {
        const char *version, *install;
        int is_installed;

        if (!choice.problem &&
            json_unpack(versions, "[{s:s,s:s,s:b}]", "version", &version, "install_path", &install,
                        "installed", &is_installed) == 0 &&
            (!is_installed || has_complained) && strcmp(version, "system") != 0 &&
            provides(tool, install, name))
            choice.problem = xformat("mise asks for %.80s %.80s here, and does not find it; run "
                                     "'mise install'",
                                     tool, version);
    }
    json_decref(tools);
    return choice;
}

struct choice mise_choose(const char *mise, const char *name)
{
    static struct reply paths;

    if (!ask(&paths, (const char *[]){mise, "bin-paths", NULL}))
        return failure(&paths);
    for (struct span rest = buf_span(&paths.text), line; span_take_until(&rest, '\n', &line);) {
        AUTO_FREE char *directory = xmemdup(line.data, line.len);
        AUTO_FREE char *path = path_join(directory, name);

        if (!is_program(path))
            continue;
        if (is_installed_by_mise(path))
            return (struct choice){.path = xstrdup(path)};
        return (struct choice){
            .problem = xformat("mise is told to use %.200s, which is not among its installs; if "
                               "you trust that directory, put it first in your PATH",
                               directory)};
    }
    return explain_absence(mise, name, paths.complaint.len);
}
