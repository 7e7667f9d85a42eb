"""A small first run for faults to strike, and what must hold after any of them."""
import contextlib
import itertools
import os
import re
import shutil
import signal
from pathlib import Path

from harness import TIMEOUT, of_type, process_state, wait_until
from world import libc, must

# Otherwise the sweeps take only a sample of their cases.
THOROUGH = "ENCLOS_ALL_FAULTS" in os.environ
SEED = int(os.environ.get("ENCLOS_SEED", "1"))
PR_SET_CHILD_SUBREAPER, MS_REMOUNT, PAGE = 36, 32, 4096
STEPS = 6

# "job STEPS WIDTH" starts that many programs, so many at a time. Each says that it ran.
JOB = r"""
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
int main(int argc, char **argv)
{
    char text[4000], padding[1500] = "";
    if (!strncmp(argv[1], "step-", 5))
        return dprintf(1, "%s\n", argv[1]) < 0;
    memset(padding, 'x', sizeof(padding) - 1);
    dprintf(1, "TMPDIR %s\n", getenv("TMPDIR"));
    sprintf(text, "%s/file", getenv("TMPDIR"));
    close(creat(text, 0));
    dprintf(creat("made", 0644), "%d\n", getpid());
    for (int step = 0, running = 0; step < atoi(argv[1]); step++) {
        sprintf(text, "step-%d", step);
        pid_t pid;
        while ((pid = fork()) < 0) {
            dprintf(1, "crowded\n");
            if (wait(NULL) < 0)
                return 1;
            running--;
        }
        if (!pid)
            _exit(execl(argv[0], argv[0], text, padding, NULL));
        if (++running == atoi(argv[2]))
            running -= wait(NULL) > 0;
    }
    while (wait(NULL) > 0)
        continue;
}
"""

# Preloaded into the launcher alone. FAULT_AT counts the calls that change a file or make a process,
# across forks. That call fails, or with FAULT_SIGNAL has the front and its caller signalled.
SHIM = r"""
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))
static _Atomic long *calls, ticks;
static long at, fatal, step, front, told;
static const char *only;
static long number(const char *name) { return atol(getenv(name) ?: "0"); }
__attribute__((constructor)) static void begin(void)
{
    calls = mmap(NULL, 8, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    at = number("FAULT_AT"), fatal = number("FAULT_SIGNAL"), step = number("CLOCK_STEP");
    only = getenv("FAULT_IN");
    front = getpid(), told = fcntl(2, F_DUPFD_CLOEXEC, 500);
    unsetenv("LD_PRELOAD");
}
static int strikes(const char *name, int error)
{
    if ((only && strcmp(only, name)) || ++*calls != at)
        return 0;
    dprintf(told, "struck %s\n", name);
    if (fatal)
        kill(front, fatal), kill(getpid(), fatal);
    errno = error;
    return !fatal;
}
static int is_file(int fd)
{
    struct stat st;
    char link[32], name[8] = "";
    sprintf(link, "/proc/self/fd/%d", fd);
    readlink(link, name, 7);
    if (fstat(fd, &st) < 0)
        return errno == ENOSYS; /* the signer, which has no other file than the log */
    return fd > 2 && S_ISREG(st.st_mode) && strcmp(name, "/memfd:");
}
int close_range(unsigned first, unsigned last, int flags)
{
    return REAL(close_range)(first, flags || last < told ? last : told - 1, flags);
}
#define FAIL(name, parameters, ...) \
    int name parameters { return strikes(#name, EIO) ? -1 : REAL(name)(__VA_ARGS__); }
FAIL(fsync, (int a), a)
FAIL(fdatasync, (int a), a)
FAIL(mkdir, (const char *a, mode_t b), a, b)
FAIL(symlink, (const char *a, const char *b), a, b)
FAIL(renameat, (int a, const char *b, int c, const char *d), a, b, c, d)
FAIL(linkat, (int a, const char *b, int c, const char *d, int e), a, b, c, d, e)
pid_t fork(void) { return strikes("fork", EAGAIN) ? -1 : REAL(fork)(); }
ssize_t write(int fd, const void *data, size_t len)
{
    if (!is_file(fd) || !strikes("write", EIO))
        return REAL(write)(fd, data, len);
    REAL(write)(fd, data, len / 2);
    return errno = EIO, -1;
}
void *mmap(void *a, size_t b, int c, int d, int fd, off_t f)
{
    return only && is_file(fd) && strikes("mmap", EIO) ? MAP_FAILED : REAL(mmap)(a, b, c, d, fd, f);
}
int openat(int a, const char *b, int flags, ...)
{
    __builtin_va_list rest;
    __builtin_va_start(rest, flags);
    if ((flags & O_TMPFILE) == O_TMPFILE && getenv("NO_TMPFILE"))
        return dprintf(told, "no O_TMPFILE\n"), errno = EOPNOTSUPP, -1;
    return REAL(openat)(a, b, flags, __builtin_va_arg(rest, int));
}
int clock_gettime(clockid_t clock, struct timespec *now)
{
    int result = REAL(clock_gettime)(clock, now);
    if (clock == CLOCK_REALTIME && step)
        now->tv_sec += step * ++ticks;
    return result;
}
"""


def sample(cases, every):
    return cases if THOROUGH else itertools.islice(cases, SEED % every, None, every)


def children(pid):
    found = []
    for task in Path(f"/proc/{pid}").glob("task/*/children"):
        with contextlib.suppress(OSError):
            found += map(int, task.read_text().split())
    return found


def named(top, name):
    """The descendants with that name."""
    found = []
    for pid in children(top):
        with contextlib.suppress(OSError):
            found += [pid] * (Path(f"/proc/{pid}/comm").read_text() == name + "\n")
            found += named(pid, name)
    return found


def without_key_warning(text):
    """Scene.reset() leaves a log and no key, which is what a lost key looks like."""
    return re.sub("enclos: warning: there was no key in .*\n", "", text)


class Scene:
    """The home, TMPDIR and --log copy are on `disk`. This process adopts whatever is orphaned."""

    def __init__(self, user, disk, parts):
        self.user, self.disk, self.shim = user, disk, parts / "shim.so"
        self.job, self.home, self.temporary = parts / "bin/job", disk / "home", disk / "t"
        self.copy = disk / "copy.enclog"
        user.home, user.config = self.home, self.home / ".config/enclos"
        user.state = self.home / ".local/state/enclos"
        user.env.update(HOME=str(self.home), TMPDIR=str(user.mkdir(self.temporary)))
        user.mkdir(self.home)
        user.init_repository()
        self.flags = ["--bare", "--with", "workspace", "--with", "home", "--with", "tmpdir",
                      "--pin", self.job.parent, "--log", self.copy]
        user.check(*self.command())
        self.earlier = {log: log.read_bytes() for log in user.logs()}
        self.bystanders = set(children(os.getpid()))
        must(libc.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))

    def close(self):
        must(libc.prctl(PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0))
        for orphan in self.orphans():
            os.kill(orphan, signal.SIGKILL)
            os.waitpid(orphan, 0)

    def command(self, *flags, steps=STEPS, width=1):
        return ["enclos", "run", *self.flags, *flags, "--", self.job, str(steps), str(width)]

    def shimmed(self, **variables):
        return {"LD_PRELOAD": str(self.shim), **{k: str(v) for k, v in variables.items()}}

    def reset(self):
        """No key, pin or private home; only the earlier log and its copy."""
        shutil.rmtree(self.home)
        for killed_before_its_rename in self.disk.glob(".new-*"):
            killed_before_its_rename.unlink()
        for log, content in self.earlier.items():
            self.user.write(log, content, 0o600)
            self.user.write(self.copy, content)

    def attempt(self, *flags, meanwhile=lambda front: None, steps=STEPS, width=1, **options):
        self.before = set(self.user.logs())
        self.old_copy = self.copy.read_bytes()
        front = self.user.start(*self.command(*flags, steps=steps, width=width), **options)
        meanwhile(front)
        front.out, front.err = front.communicate(timeout=TIMEOUT)
        front.err = without_key_warning(front.err)
        return front

    def orphans(self):
        return set(children(os.getpid())) - self.bystanders

    def await_orphans(self):
        def all_ended():
            orphans = self.orphans()
            for orphan in orphans:
                if not process_state(orphan):
                    os.waitpid(orphan, os.WNOHANG)
            return not orphans
        wait_until(all_ended)

    def leftovers(self, front):
        said = [Path(path) for path in re.findall("^TMPDIR (.*)", front.out, re.M)]
        return [*self.temporary.iterdir(), *self.user.state.glob("runs/*"),
                *filter(Path.exists, said)]

    def check_log(self, front, log):
        report = self.user.report(log)
        verdict, content = report["verdict"], log.read_bytes()
        ran = set(re.findall(r"^step-\d+$", front.out, re.M))
        assert verdict == "verified" or (verdict == "incomplete" and front.returncode), front.err
        assert ran <= {step.decode() for step in re.findall(rb"\0(step-\d+)\0", content)}
        if verdict == "verified":
            events = self.user.events(log)
            assert ran <= {event["argv"][1] for event in of_type(events, "exec")}
            assert "incomplete" not in front.err
            ending = report["logs"][0]["run"]
            status = 128 + ending["signal"] if ending.get("signal") else ending["status"]
            assert front.returncode in (status, 125) or front.returncode < 0
            # A change is recorded, or the log says that it is not.
            assert not ran or of_type(events, "change") or of_type(events, "skipped"), front.err
        elif front.returncode > 0:
            assert "incomplete" in front.err
        assert self.copy.read_bytes() in (content, front.returncode and self.old_copy)
        return verdict

    def check(self, front, cause=""):
        """Asserts all that holds after any fault. Returns the verdict, or None without a log."""
        if front.returncode >= 0:
            assert not named(os.getpid(), "job") + named(os.getpid(), "enclos-proxy"), front.err
        self.await_orphans()
        assert {log: log.read_bytes() for log in self.earlier} == self.earlier
        new = set(self.user.logs()) - self.before
        verdict = self.check_log(front, *new) if new else None
        if not new:
            assert front.returncode and not front.out and "incomplete" not in front.err, front.err
            assert self.copy.read_bytes() == self.old_copy
        is_commands = verdict == "verified" and front.returncode != 125
        if front.returncode > 0 and not is_commands:
            assert front.returncode == 125, front.err
            assert re.search(f"^enclos: .*({cause})", front.err, re.M), front.err
        if front.returncode >= 0:
            assert not self.leftovers(front) + list(self.disk.rglob(".new-*")), front.err
        return verdict

    def check_recovery(self, front):
        """The next run needs no repair, and sweeps what was left."""
        result = self.user.call(*self.command("--quiet", steps=0))
        assert (result.returncode, without_key_warning(result.stderr)) == (0, ""), front.err
        report = self.user.call("auditverify", self.copy)
        assert (report.returncode, report.stderr) == (0, ""), front.err
        assert not self.leftovers(front)

    def mount(self, flags=0, options="size=64m,nr_inodes=9999"):
        must(libc.mount(b"tmpfs", bytes(self.disk), b"tmpfs", flags, options.encode()))

    @contextlib.contextmanager
    def room_for(self, unit, count):
        usage = os.statvfs(self.disk)
        limit = {"size": (usage.f_blocks - usage.f_bfree + count) * PAGE,
                 "nr_inodes": usage.f_files - usage.f_ffree + count}[unit]
        self.mount(MS_REMOUNT, f"{unit}={limit}")
        yield
        self.mount(MS_REMOUNT)
