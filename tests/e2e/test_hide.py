"""`hide`: what is in a granted place, but not to be read or changed."""
from errno import EACCES, EMFILE, ENOSYS, ENXIO

import pytest

from harness import Terminal, of_type, python, shell, wait_until, with_call_numbers

SECRET = "TOKEN=hunter2-of-the-user\n"
HIDE = ("--hide", ".env")


def codes(run):
    return {event["code"] for event in of_type(run.events, "deny")}


# Each line is tried on a fresh copy of the tree when unconfined, and all in one run when not.
ATTEMPTS = with_call_numbers("""
open(".env").read()
open("sub/../.env", "a")
open("other-name").read()
open("link").read()
open("keys/deep/a").read()
open("name-of-a").read()
os.listdir("keys")
os.open(".env", os.O_WRONLY | os.O_TRUNC)
open(f"/proc/self/fd/{os.open('.env', os.O_PATH)}").read()
open(f"/proc/self/fd/{os.open('other-name', os.O_PATH)}").read()
open("/proc/self/cwd/.env").read()
os.open("a", os.O_RDONLY, dir_fd=os.open("keys/deep", os.O_PATH))
os.link(".env", "new")
os.link("other-name", "new")
syscall(SYS_linkat, -100, b"/proc/self/fd/%d" % os.open(".env", os.O_PATH), -100, b"new", 0x400)
os.rename(".env", "new")
os.rename("other-name", "new")
os.rename("plain", ".env")
syscall(SYS_renameat2, -100, b"plain", -100, b".env", 2)
os.rename("sub", "new")
os.rename("keys", "new")
os.unlink(".env")
os.unlink("keys/deep/a")
os.truncate("other-name", 0)
os.chmod("other-name", 0o600)
os.utime(".env")
open("free/.env", "w")
os.mkdir("free/.env")
os.symlink("x", "free/.env")
os.link("plain", "free/.env")
os.symlink("free", "config")
os.rename("holds-key", "config")
os.waitpid(os.posix_spawn("./tool.pem", ["x"], {}), 0)
os.waitpid(os.posix_spawn("./name-of-tool", ["x"], {}), 0)
""").strip().splitlines()
TREE = f"""mkdir -p sub keys/deep free holds-key; echo '{SECRET}' | tee .env sub/.env keys/deep/a
           ln .env other-name; ln keys/deep/a name-of-a; ln -s .env link; : >plain >holds-key/a.key
           cp /bin/true tool.pem; ln tool.pem name-of-tool"""
TRY_EACH = """
    for line in sys.argv[2:]:
        if sys.argv[1]:
            os.chdir(f"{sys.argv[1]}/{sys.argv.index(line)}")
        try:
            eval(line)
            print(0)
        except OSError as error:
            print(error.errno)
"""


def test_no_name_reaches_what_is_hidden(user):
    copies = user.mkdir(user.root / "copies")
    user.check(*shell(f"for n in $(seq 2 {len(ATTEMPTS) + 1}); do (mkdir $n; cd $n; {TREE}); done"),
               cwd=copies)
    assert user.check(*python(TRY_EACH, copies, *ATTEMPTS)).split() == ["0"] * len(ATTEMPTS)
    user.check(*shell(TREE))
    listing = shell("ls -lRAi --full-time; cat .env")
    before = user.check(*listing)
    run = user.run(python(TRY_EACH, "", *ATTEMPTS), *HIDE, "--hide", "keys", "--hide", "*.pem",
                   "--hide", "config/*.key", "--build")
    assert dict(zip(ATTEMPTS, run.out.split())) == dict.fromkeys(ATTEMPTS, str(EACCES))
    assert len(run.denials) == len(ATTEMPTS) and codes(run) == {"hidden"}
    assert user.check(*listing) == before
    assert "tool.pem is hidden but executable" in run.err or "name-of-tool is hidden" in run.err


RACER = r"""
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>
static union { volatile long word; char text[8]; } path;
static volatile unsigned long how[3];
static void *swap(void *unused) {
    for (;;) {
        path.word = *(long *)"plain\0\0"; how[0] = O_PATH;
        for (volatile int i = 0; i < 300; i++);
        path.word = *(long *)".env\0\0\0"; how[0] = O_RDONLY;
        for (volatile int i = 0; i < 300; i++);
    }
}
static void *relink(void *unused) {
    for (int i = 0;; i++) { symlink(i % 2 ? ".env" : "plain", "next"); rename("next", "link"); }
}
static void show(int fd) {
    char text[64];
    int len = read(fd, text, sizeof text);
    if (len > 0) write(1, text, len);
    close(fd);
}
int main(void) {
    pthread_t thread;
    pthread_create(&thread, 0, swap, 0);
    pthread_create(&thread, 0, relink, 0);
    for (int i = 0; i < 150; i++) {
        int fd = open("plain", O_WRONLY | O_CREAT, 0644);
        write(fd, "plain\n", 6); close(fd);
        show(open(path.text, O_RDONLY));
        show(open(path.text, O_RDWR | O_CREAT, 0644));
        show(open("link", O_RDONLY));
        show(syscall(SYS_openat2, AT_FDCWD, path.text, how, sizeof how));
        link(path.text, "second"); show(open("second", O_RDONLY)); unlink("second");
        truncate(path.text, 7);
        rename(path.text, "third"); show(open("third", O_RDONLY));
        rename("third", path.text);
        unlink(path.text);
    }
}
"""


@pytest.mark.parametrize("in_git", [False, True])
def test_a_racing_thread_gains_nothing(user, in_git):
    """In a repository the observer makes some of the calls, and hands others back."""
    racer = user.compile(user.home / "bin/racer", RACER, "-pthread")
    if in_git:
        user.init_repository()
    env = user.write(user.workspace / ".env", SECRET)
    before = env.stat()
    run = user.run([racer], *HIDE, "--pin", racer.parent)
    assert run.status == 0 and "plain" in run.out and "TOKEN" not in run.out
    assert "hidden" in codes(run) and env.read_text() == SECRET
    assert env.stat().st_ctime_ns == before.st_ctime_ns
    # On a busy machine the racer can end before its other threads have run.
    wait_until(lambda: "TOKEN" in user.check(racer) or not env.exists())


def test_a_racing_exec_does_not_run_it(user):
    user.copy_program("/bin/echo", user.workspace / ".env")
    user.copy_program("/bin/true", user.workspace / "plain")
    script = shell("""while :; do ln -sf .env link; ln -sf plain link; done &
                      for n in $(seq 100); do ./link ran; done 2>/dev/null; kill $!; ./.env ran""")
    assert "ran" in user.check(*script)
    assert user.run(script, *HIDE, "--build").out == ""


# What the monitor has to get right, now that it makes the calls.

SAME = {
    "umask": "umask 0; : >a; mkdir b; mkfifo c; umask 077; : >d; mkdir e; stat -c %a a b c d e",
    "fifo": "mkfifo p; for n in 1 2 3 4 5 6; do cat p & done; sleep .1; echo x >p; "
            "kill $(jobs -p) 2>/dev/null; wait; (sleep .1; cat p) & echo y >p; wait",
    "streams": "echo a | cat /dev/stdin; cat <(echo b); echo c >/dev/null; head -c1 /dev/zero",
    "proc": "cat /proc/self/comm; ls /proc/self/fd; ls /proc/$$/fdinfo; "
            "grep -c stack /proc/$$/maps; grep -ac PATH= /proc/self/environ; wc /proc/self/exe",
    "no terminal": "setsid -w sh -c ': </dev/tty' 2>&1",
    "programs": "cp /bin/echo e; ./e 1; mkdir -p x/y; mv e x/y; mv x z; z/y/e 2; rm -r z",
    "own entries": "d=$(mktemp -d /tmp/XXXXXXXX); echo 1 >$d/f; mv $d/f $d.f; cat $d.f; rm -r $d*",
    "size limit": "tee f <<<1; ulimit -f 1; python3 -Sc 'import os; os.truncate(\"f\", 9999)' "
                  "2>&1",
}


def test_other_calls_do_what_they_did(user):
    steps = "".join(f"echo {name}; ({step})\n" for name, step in SAME.items())
    script = ["bash", "-c", f"mkdir $0; cd $0; {steps}"]
    plain, hiding = user.run([*script, "1"], "--build"), user.run([*script, "2"], "--build", *HIDE)
    assert (hiding.status, hiding.out, hiding.denials) == (plain.status, plain.out, plain.denials)


def test_a_signal_ends_the_open_of_a_fifo_or_restarts_it(user):
    run = user.run(python("""
        import signal, time
        os.mkfifo("p")
        signal.signal(signal.SIGALRM, lambda *_: None)
        signal.setitimer(signal.ITIMER_REAL, 0.1, 0.1)
        print(libc.open(b"p", 0), ctypes.get_errno())
        signal.siginterrupt(signal.SIGALRM, False)
        if not os.fork():
            time.sleep(0.4)
            os._exit(os.write(os.open("p", os.O_WRONLY), b"x"))
        print(os.read(libc.open(b"p", 0), 1))
    """), *HIDE)
    assert run.out == "-1 4\nb'x'\n"


@pytest.mark.parametrize("wrapper", ["exec", ""])
def test_dev_tty_is_the_callers_terminal(user, wrapper):
    terminal = Terminal(user, *shell(
        f"""{wrapper} enclos run --hide .env -- sh -c 'echo outer >/dev/tty
            script -qc "echo inner >/dev/tty" /dev/null </dev/null | tr a-z A-Z'; :"""))
    terminal.expect("outer")
    terminal.expect("INNER")


def test_landlock_still_stands_and_the_monitor_shows_nothing_of_itself(user):
    outside = user.write(user.root / "outside", SECRET)
    run = user.run(python("""
        import threading
        monitor = os.getppid()
        paths = [sys.argv[1], *(f"/proc/{monitor}/{name}" for name in ("environ", "maps", "fd"))]
        path = ctypes.create_string_buffer(200)
        def swap():
            while True:
                for each in paths:
                    path.value = b"/etc/passwd"
                    path.value = each.encode()
        sys.setswitchinterval(1e-5)
        threading.Thread(target=swap, daemon=True).start()
        for _ in range(500):
            if (fd := libc.open(path, 0)) >= 0:
                print(os.readlink(f"/proc/self/fd/{fd}"))
                os.close(fd)
        for each in paths:
            assert libc.open(each.encode(), 0) < 0
    """, outside), *HIDE)
    assert run.status == 0, run.err
    assert not {line for line in run.out.split()
                if line == str(outside) or line.endswith(("environ", "maps", "fd"))}


def test_a_directory_that_has_moved_is_not_read_under_its_old_name(user):
    data = user.write(user.home / "data/f", "old").parent
    run = user.run_meanwhile(lambda: data.rename(user.home / "moved"), *HIDE, "--read", data,
                             then=f"cat {data}/f")
    assert (run.out, run.denials) == ("", []) and "No such file" in run.err


def test_the_errors_that_the_monitor_has_to_find_itself(user):
    kept = user.write(user.workspace / "kept", "text")
    run = user.run(python("""
        import resource, struct
        def errno(*args):
            return ctypes.get_errno() if libc.syscall(*args) < 0 else 0
        os.mkfifo("p")
        print(errno(SYS_openat, -100, b"p", os.O_WRONLY | os.O_NONBLOCK))
        print(errno(SYS_openat2, -100, b"kept", struct.pack("3Q", os.O_PATH, 0, 0), 24))
        resource.setrlimit(resource.RLIMIT_NOFILE, (3, 3))
        print(errno(SYS_openat, -100, b"kept", os.O_WRONLY | os.O_TRUNC))
    """), *HIDE)
    assert run.out.split() == [str(ENXIO), str(ENOSYS), str(EMFILE)] and kept.read_text() == "text"


OWN_SANDBOX = """
    import struct, threading
    def restrict(*places):
        rights = 4 | 256  # to read and to make files
        ruleset = syscall(SYS_landlock_create_ruleset, struct.pack("Q", rights), 8, 0)
        for place in places:
            rule = struct.pack("=Qi", rights, os.open(place, os.O_PATH))
            syscall(SYS_landlock_add_rule, ruleset, 1, rule, 0)
        syscall(SYS_landlock_restrict_self, ruleset, 0)
"""


def test_a_process_stays_in_its_own_landlock_sandbox(user):
    for path in "a/f", "a/b/f", "a/.env", "f":
        user.write(user.workspace / path, "text")
    run = user.run(python(OWN_SANDBOX + """
    def report():
        print(*(int(libc.open(path, flags, 0o600) >= 0) for path, flags in [
            (b"f", 0), (b"a/f", 0), (b"a/b/f", 0), (b"a/.env", 0),
            (b"%d" % threading.get_native_id(), os.O_CREAT | os.O_WRONLY)]))
    def confined():
        restrict("a")
        report()
        if not os.fork():
            restrict("a/b", "/")
            report()
            restrict("a/b")
            os._exit(report() or 0)
        os.wait()
    thread = threading.Thread(target=confined)
    thread.start()
    thread.join()
    report()
    """), *HIDE)
    assert run.out.splitlines() == ["0 1 1 0 0", "0 1 1 0 0", "0 0 1 0 0", "1 1 1 0 1"], run.err


@pytest.mark.parametrize("pattern, advice", [
    ("*.{key,pem}", "by itself"), (".env,a.key", "by itself"), ("!.env", "no exception"),
    ("/.env", "start it with './'")])
def test_a_pattern_that_hides_less_than_it_seems_to_is_named(user, pattern, advice):
    user.write(user.workspace / ".env", SECRET)
    assert advice in user.run(["true"], "--hide", pattern).err
    assert "warning" not in user.run(["true"], "--hide", "./.env").err.replace("warning: ENC", "")


def test_git_leaves_out_a_hidden_path_with_brackets(user):
    user.init_repository()
    user.write(user.workspace / "app/[id]/.env", SECRET)
    other = user.write(user.workspace / "app/i/.env", SECRET)
    add = shell("git add -An")
    assert user.run(add, "--hide", "./app/[id]/.env").out == ""
    assert "--hide './app/[[]id]/.env'" in user.run(["true"], "--profile", "claude").err
    assert user.run(add, "--hide", "./app/[[]id]/.env").out == "add 'app/i/.env'\n"
    assert other.exists()
