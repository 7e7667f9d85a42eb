"""Every program that starts is in the log exactly once, as it really ran."""
import os
import re
from collections import Counter

import pytest

from harness import PROJECT, hash_of, of_type, python, shell

STORM = """
    import subprocess, threading
    def spawn(thread):
        for child in range(50):
            argv = ["/bin/true", f"{thread}.{child}"]
            if child % 3 == 0:
                os.waitpid(os.posix_spawn(argv[0], argv, {}), 0)
            else:  # vfork, or fork if there is a function to call
                subprocess.run(argv, preexec_fn=int if child % 3 == 1 else None, check=True)
    threads = [threading.Thread(target=spawn, args=(n,)) for n in range(16)]
    for step in threading.Thread.start, threading.Thread.join:
        list(map(step, threads))
"""
GIT = """
    git init -q -b main repository && cd repository && git config gc.autoDetach false
    git config maintenance.autoDetach false
    git config user.name Test && git config user.email test@example.org
    for n in 1 2 3; do echo $n >$n; git add $n; git commit -qm $n; done
    git switch -qc side HEAD~2 && echo x >x && git add x && git commit -qm x
    git rebase -q main && echo y >x && git stash -q && git stash pop -q
    git submodule status && git gc -q && git clone -q --no-local . ../clone && git fsck
"""
# Without CC, meson would use ccache, and the second build would differ.
BUILD = ("CC=gcc meson setup build --buildtype=plain >/dev/null && "
         "ninja -C build -j4 common/libcommon.a >/dev/null")


def comparable(argv):
    """Without what differs from one time to the next: temporary names, and pids and dates."""
    text = re.sub(r"\S*/(cc\w{6}\.|tmp\w{8}\b)", "TEMPORARY", "\0 ".join(argv))
    return re.sub(r"(\.tmp-|pack |--unpack-unreachable=)\d+", r"\1N", text)


def execs_by_strace(user, command):
    traces = user.mkdir(user.root / "traces")
    user.check("strace", "-ff", "--seccomp-bpf", "-xx", "-s", "1000000", "-o", traces / "t",
               "-e", "trace=execve,execveat", *command)
    for trace in traces.iterdir():
        for words in re.findall(r"^execve.*?\[(.*)\].* = 0$", trace.read_text(), re.M):
            yield [bytes.fromhex(word.replace("\\x", "")).decode()
                   for word in re.findall('"(.*?)"', words)]


def as_given(event):
    """The arguments, less those that the kernel put in front of a script's."""
    argv, script = event["argv"], event.get("script")
    head = open(script["path"], "rb").readline() if script else b""
    marked = head.startswith(b"#!") and head[2:].split()[0].decode() == argv[0]
    return argv[len(head[2:].split(maxsplit=1)):] if marked else argv


@pytest.mark.parametrize("command, least", [
    pytest.param(python(STORM), 800, id="storm", marks=pytest.mark.heavy),
    pytest.param(shell("set -e" + GIT), 30, id="git"),
    pytest.param(shell(BUILD), 100, id="build", marks=pytest.mark.heavy),
])
def test_the_log_has_the_execs_that_strace_sees(user, command, least):
    def reset():
        user.check("rm", "-rf", "build", "repository", "clone")

    def count(argvs):
        return Counter(comparable([os.path.basename(argv[0]), *argv[1:]]) for argv in argvs)
    is_build = BUILD in command
    for source in PROJECT.glob("**/*") if is_build else []:
        name = source.relative_to(PROJECT)
        if source.is_file() and name.parts[0] not in ("build", ".git"):
            user.write(user.workspace / name, source.read_bytes(), source.stat().st_mode)
    seen = count(execs_by_strace(user, command))
    reset()
    run = user.run(command, *["--build"] * is_build, "--env", f"PATH={user.env['PATH']}")
    assert run.status == 0 and sum(seen.values()) > least
    assert count(map(as_given, run.execs)) == seen
    assert {event["pid"] for event in run.execs} <= {
        event["pid"] for event in of_type(run.events, "exit")}


RACER = """
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
char path[] = "x/?";
void *rewrite(void *unused) {
    for (unsigned n = 0;; n++) ((volatile char *)path)[2] = "abc"[n % 3];
}
int main(void) {
    pthread_t thread;
    pthread_create(&thread, 0, rewrite, 0);
    for (int ran = 0, status; ran < 4000;) {
        int child = vfork();
        if (!child)
            execl(path, "x", 0), _exit(9);
        waitpid(child, &status, 0);
        if (WEXITSTATUS(status) != 9)
            ran++, printf("%d %d\\n", child, WEXITSTATUS(status));
    }
}
"""


@pytest.mark.heavy
def test_racing_the_path_never_falsifies_a_record(user):
    """Each program tells by its status which one it is. The third is not pinned."""
    pinned, programs = user.home / "pinned", {}
    for status, name in enumerate("abc"):
        path = (user.workspace if name == "c" else pinned) / name
        user.compile(path, f"void _start(void) {{ _exit({status}); }}", "-nostartfiles", "-static")
        (user.mkdir(user.workspace / "x") / name).symlink_to(path)
        programs[status] = str(path), hash_of(path)
    run = user.run([user.compile(pinned / "racer", RACER)], "--pin", pinned)
    ran = [tuple(map(int, line.split())) for line in run.out.splitlines()]
    assert len(ran) == 4000 and {status for _, status in ran} == {0, 1}
    assert [(event["pid"], event["path"], event["sha256"]) for event in run.execs[1:]] == [
        (pid, *programs[status]) for pid, status in ran]
    assert set(run.denials) == {("exec", programs[2][0])}


@pytest.mark.parametrize("code, real, argv", [
    ("os.execv('/bin/cat', ['ls', '', '-'])", "/bin/cat", ["ls", "", "-"]),
    ("os.symlink('/bin/cat', 'alias'); os.execv('./alias', ['alias'])", "/bin/cat", ["alias"]),
    ("os.execv('/proc/self/exe', ['rg', '-V'])", "/usr/bin/python3", ["rg", "-V"]),
    ("import threading; threading.Thread(target=os.execv, args=('/bin/cat', ['t'])).start()",
     "/bin/cat", ["t"]),
    ("os.execvpe('cat', ['cat'], {'PATH': '/etc:/missing:.:' * 3 + '/bin'})", "/bin/cat", ["cat"]),
])
def test_the_record_names_the_real_file_and_the_given_arguments(user, code, real, argv):
    run = user.run(python(code))
    first, second = run.execs
    assert (second["pid"], second["path"], second["argv"], run.denials) == (
        first["pid"], os.path.realpath(real), argv, [])


def test_arguments_up_to_the_kernels_limit_are_logged_whole(user):
    run = user.run(python("""
        import resource
        resource.setrlimit(resource.RLIMIT_STACK, (64 << 20, -1))
        for count in range(50, 0, -1):
            try:
                os.execve("/bin/true", ["true"] + ["x" * 131071] * count, {})
            except OSError as error:
                assert error.errno == 7
    """))
    assert run.execs[1]["argv"] == ["true"] + ["x" * 131071] * 47 and len(run.execs) == 2


@pytest.mark.heavy
def test_a_thousand_live_processes(user):
    run = user.run(python("""
        held, holder = os.pipe()
        os.dup2(held, 0)
        pids = [os.posix_spawn("/bin/cat", ["cat"], {}) for _ in range(1000)]
        os.close(holder)
        print(*(os.waitpid(pid, 0)[0] for pid in pids))
    """))
    assert sorted(event["pid"] for event in run.execs[1:]) == sorted(map(int, run.out.split()))
    assert (len(run.execs), len(of_type(run.events, "exit"))) == (1001, 1001)
