"""Honest programs behave under the monitor as they do without it."""
import fcntl
import resource
import struct
import termios

import pytest

from harness import SLOWNESS, Terminal, python, shell

# The pipe or socket is drained slowly, while a child sends signals that are ignored.
TRANSFER = """
import hashlib, pty, signal, time, tty
kind, call = sys.argv[1:]
data = bytes(range(251)) * 4000
parts = [data[:1], b"", data[1:300000], data[300000:]]
pair = socket.socketpair()
source, sink = {"pipe": os.pipe, "socket": lambda: [end.fileno() for end in pair]}[kind]()
parent = os.getpid()
if not os.fork():
    os.close(sink)
    got = b""
    while chunk := os.read(source, 30000):
        got += chunk
        time.sleep(0.002); os.kill(parent, signal.SIGWINCH); os.kill(parent, signal.SIGCONT)
    os._exit(got != data)
print(eval(call), len(data))
os.close(sink); pair[0].detach(); pair[1].detach()
print(os.wait()[1])
"""

WAIT = """
import select, signal, struct, time
if sys.argv[2] == "explicitly":
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
if sys.argv[2] == "handled":
    signal.signal(signal.SIGCHLD, lambda *_: None)
poller, room = select.epoll(), ctypes.create_string_buffer(128)
near, far = socket.socketpair()
near.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("2q", 0, 400000))
if not os.fork():
    time.sleep(0.1); os._exit(0)
result = eval(sys.argv[1])
print(result, result < 0 and ctypes.get_errno())
"""


def assert_same(user, command, expected, **options):
    run = user.run(command, "--quiet", **options)
    free = user.call(*command, **options)
    assert (run.out, run.err, run.status) == (free.stdout, free.stderr, free.returncode)
    assert (run.out, run.denials) == (expected, [])


@pytest.mark.parametrize("kind, call", [
    ("pipe", "os.write(sink, data)"),
    ("pipe", "os.writev(sink, parts)"),
    ("socket", "pair[1].send(data)"),
    ("socket", "pair[1].sendmsg(parts)"),
])
def test_an_ignored_signal_does_not_cut_a_write_short(user, kind, call):
    assert_same(user, python(TRANSFER, kind, call), "1004000 1004000\n0\n")


def test_an_ignored_signal_does_not_cut_a_whole_read_short(user):
    assert_same(user, python("""
        import time
        near, far = socket.socketpair()
        if not os.fork():
            far.send(b"a"); time.sleep(0.1); os.kill(os.getppid(), 28); time.sleep(0.1)
            os._exit(far.send(b"b"))
        print(near.recv(2, socket.MSG_WAITALL))
    """), "b'ab'\n")


@pytest.mark.parametrize("ending", ["os.kill(parent, signal.SIGUSR1); time.sleep(1)", "pass"])
def test_a_handler_or_a_closed_pipe_still_ends_a_write_with_its_count(user, ending):
    assert_same(user, python(f"""
        import signal, time
        signal.signal(signal.SIGUSR1, lambda *_: None)
        (source, sink), parent = os.pipe(), os.getpid()
        if not os.fork():
            time.sleep(0.1); os.kill(parent, signal.SIGURG); time.sleep(0.1)
            {ending}; os._exit(0)
        os.close(source)
        print(os.write(sink, bytes(1000000)))
    """), "65536\n")


def test_an_ignored_signal_that_waited_for_a_handler_does_not_undo_its_interruption(user):
    program = user.compile(user.home / "pinned/t", r"""
        #include <errno.h>
        #include <signal.h>
        static void handle(int signal) { raise(SIGWINCH); }
        int main(void) {
            struct sigaction action = {.sa_handler = handle};
            int ends[2];
            char byte;
            pipe(ends), sigfillset(&action.sa_mask), sigaction(SIGALRM, &action, 0), alarm(1);
            int result = read(ends[0], &byte, 1), error = errno;
            printf("%d %d\n", result, error);
        }""")
    assert user.check(program) == user.run([program], "--pin", program.parent).out == "-1 4\n"


@pytest.mark.parametrize("call, result", [
    ("libc.epoll_wait(poller.fileno(), room, 1, 400)", "0 False"),
    ("libc.sigtimedwait(room, None, struct.pack('2q', 0, 400000000))", "-1 11"),
    ("libc.read(near.fileno(), room, 1)", "-1 11"),
])
@pytest.mark.parametrize("sigchld", ["by default", "explicitly", "handled"])
def test_only_a_handled_signal_interrupts_a_wait(user, call, result, sigchld):
    assert_same(user, python(WAIT, call, sigchld),
                "-1 4\n" if sigchld == "handled" else result + "\n")


def test_a_timer_never_interrupts_the_wait_for_the_monitor_but_a_fifo_it_does(user):
    assert_same(user, python(f"""
        import signal
        signal.signal(signal.SIGALRM, lambda *_: None)
        os.path.exists("fifo") or os.mkfifo("fifo")
        signal.setitimer(signal.ITIMER_REAL, {0.0002 * SLOWNESS}, {0.0002 * SLOWNESS})
        print(sum(libc.close(libc.open(b"/etc/passwd", 0)) for _ in range({20000 // SLOWNESS})))
        fd = os.open("/bin/true", 0)
        for _ in range({3000 // SLOWNESS}):
            syscall(SYS_munmap, syscall(SYS_mmap, 0, 4096, 5, 2, fd, 0), 4096)
        print(libc.open(b"fifo", 0), ctypes.get_errno())
        signal.setitimer(signal.ITIMER_REAL, 0)
    """), "0\n-1 4\n")


def test_pipelines_in_a_loop_under_a_fast_timer(user):
    assert_same(user, python(f"""
        import signal, subprocess
        signal.signal(signal.SIGALRM, lambda *_: None)
        signal.setitimer(signal.ITIMER_REAL, {0.001 * SLOWNESS}, {0.001 * SLOWNESS})
        loop = "for n in $(seq 40); do seq 9 | tee f | sort -r | tr 9 x | head -1; done | wc -l"
        child = subprocess.Popen(["bash", "-c", "trap : ALRM; echo; " + loop], stdout=-1)
        child.stdout.readline()
        signal.signal(signal.SIGALRM, lambda *_: child.send_signal(signal.SIGWINCH))
        print(child.communicate()[0].decode(), end="")
        signal.setitimer(signal.ITIMER_REAL, 0)
    """), "40\n")


def test_statuses_and_failures_to_spawn_are_exact(user):
    user.write(user.workspace / "plain", "")
    assert_same(user, python("""
        import subprocess
        for script in "exit 255", "kill -SEGV $$", "kill -KILL $$", "kill -TRAP $$":
            print(subprocess.run(["sh", "-c", "ulimit -c 0; " + script]).returncode, end=" ")
        for path in "/missing", "./plain", "/usr", "/etc/passwd/x":
            try:
                os.posix_spawn(path, ["x"], {})
            except OSError as error:
                print(error.errno, end=" ")
        child = subprocess.Popen(["sh", "-c", "kill -STOP $$; read x"], stdin=-1)
        print(os.WSTOPSIG(os.waitpid(child.pid, os.WUNTRACED)[1]), end=" ")
        os.kill(child.pid, 18)
        print(os.WIFCONTINUED(os.waitpid(child.pid, os.WCONTINUED)[1]), child.communicate(b"")[0])
    """), "255 -11 -9 -5 2 13 13 20 19 True None\n")


def test_few_descriptors_and_a_closed_pipe(user):
    assert_same(user, shell("for n in $(seq 100); do yes | head -1; done | wc -l"), "100\n",
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)))
    piped = shell('("$@" yes; echo $? >&2) | head -1', "enclos", "run", "--quiet", "--")
    assert user.call(*piped).stderr == user.call(*piped[:4]).stderr == "141\n"


@pytest.fixture
def terminal(user):
    terminal = Terminal(user, "env", "PS1=prompt>", "bash", "--norc", "-i")
    resize(terminal, 24, 80)
    terminal.expect("prompt>")
    return terminal


def resize(terminal, rows, columns):
    fcntl.ioctl(terminal.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))


def converse(terminal, *turns):
    for typed, expected in turns:
        terminal.type(typed)
        terminal.expect(expected)


def test_job_control(user, terminal):
    converse(terminal, ("enclos run -- tr a-z A-Z\none\n", "ONE"), ("\x1a", "Stopped"),
             ("echo status=$?; fg\n", "status=148"), ("two\n", "TWO"), ("\x03", "prompt>"),
             ("echo status=$?\n", "status=130"))
    assert user.report(user.logs()[0])["verdict"] == "verified"


def test_a_shell_in_the_run_has_job_control_of_its_own(user, terminal):
    converse(terminal, ("enclos run --env 'PS1=in''ner>' -- bash --norc -i\n", "inner>"),
             ("tr a-z A-Z\none\n", "ONE"), ("\x1a", "Stopped"), ("fg\ntwo\n", "TWO"),
             ("\x03", "inner>"), ("suspend\n", "prompt>"), ("fg\n", "inner>"),
             ("exit 7\n", "prompt>"), ("echo status=$?\n", "status=7"))


def test_a_full_screen_program_follows_a_resize_and_survives_ctrl_z(user, terminal):
    user.write(user.workspace / "lines", "".join(f"line {n}.\n" for n in range(1, 200)))
    terminal.type("enclos run -- less lines\n")
    assert "line 24." not in terminal.expect("line 23.") + terminal.expect("lines")
    terminal.settle()
    resize(terminal, 50, 80)
    terminal.expect("line 49.")
    terminal.settle()
    converse(terminal, ("\x1a", "prompt>"), ("fg\n", "line 49."), ("G", "line 199."),
             ("q", "0 denials"))


def test_a_run_cannot_type_into_the_terminal(user, terminal):
    user.write(user.workspace / "type.py", "import fcntl, termios\nfor c in 'touch typed\\n':\n"
               "    fcntl.ioctl(0, termios.TIOCSTI, c)\n")
    converse(terminal, ("enclos run -- python3 type.py\n", "refused syscall ioctl"),
             ("echo done=$?\n", "done=1"))
    assert not (user.workspace / "typed").exists()
