"""An unprivileged user with a scratch home, who runs the installed binaries."""
import ctypes
import fcntl
import hashlib
import json
import os
import platform
import pty
import re
import select
import subprocess
import termios
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
IS_ROOT = os.geteuid() == 0
UID = 65534 if IS_ROOT else os.geteuid()
OTHER_UID = UID - 1 if IS_ROOT else UID
DROP = {"user": UID, "group": UID, "extra_groups": []} if IS_ROOT else {}
IS_X86 = platform.machine() == "x86_64"
LOADER = "/lib64/ld-linux-x86-64.so.2" if IS_X86 else "/lib/ld-linux-aarch64.so.1"
LIBRARIES = Path(f"/lib/{platform.machine()}-linux-gnu")
SECCOMP = ctypes.CDLL("libseccomp.so.2")
TIMEOUT = 300
# Under emulation, the tests that rest on timers stretch them by this much.
SLOWNESS = int(os.environ.get("ENCLOS_SLOWNESS", 1))
VERDICTS = ["verified", "altered", "unreadable", "incomplete", "untrusted", "rejected"]

# What the snippets of python() can use. A failed call ends a snippet with its errno as the status.
PRELUDE = """
import ctypes, os, sys
sys.excepthook = lambda kind, error, trace: (
    print(repr(error), file=sys.stderr), os._exit(getattr(error, "errno", None) or 255))
libc = ctypes.CDLL(None, use_errno=True)
libc.syscall.restype = ctypes.c_long
def syscall(*args):
    result = libc.syscall(*(ctypes.c_long(a) if isinstance(a, int) else a for a in args))
    if result < 0:
        raise OSError(ctypes.get_errno(), "syscall")
    return result
"""


def call_number(name):
    number = SECCOMP.seccomp_syscall_resolve_name(name.encode())
    assert number != -1, f"no processor has {name}"
    return number


KERNEL_ABI = ctypes.CDLL(None).syscall(call_number("landlock_create_ruleset"), None, 0, 1)


def with_call_numbers(code):
    """Replaces each SYS_name. A call that this processor lacks gets a negative number."""
    return re.sub(r"\bSYS_([a-z]\w+)", lambda found: str(call_number(found[1])), code)


def python(code, *args):
    """Most of a short snippet's time would go to `site` and `socket`."""
    prelude = PRELUDE + "import socket\n" * ("socket" in code)
    return ["/usr/bin/python3", "-uBS", "-c", prelude + textwrap.dedent(with_call_numbers(code)),
            *args]


def shell(script, *args):
    return ["sh", "-c", script, "sh", *args]


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not (value := condition()):
        assert time.monotonic() < deadline, "still not so after 30 seconds"
        time.sleep(0.01)
    return value


def children_of(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def monitor_of(front):
    """The front's other child is the signer."""
    return children_of(front)[0]


def process_state(pid):
    """The state's letter, or None if the process has ended."""
    try:
        state = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return None
    return None if state in "ZX" else state


def hash_of(path):
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def of_type(events, kind):
    return [event for event in events if event["type"] == kind]


@dataclass
class Run:
    status: int
    out: str
    err: str
    log: Path
    events: list

    @property
    def execs(self):
        return of_type(self.events, "exec")

    @property
    def loads(self):
        return of_type(self.events, "load")

    @property
    def denials(self):
        return [(event["op"], event["target"]) for event in of_type(self.events, "deny")]

    @property
    def connections(self):
        return [(event["host"], event["port"]) for event in of_type(self.events, "connect")]

    @property
    def byte_counts(self):
        return [(event["sent"], event["received"]) for event in of_type(self.events, "disconnect")]

    @property
    def changes(self):
        return {event["path"]: event for event in of_type(self.events, "change")}

    @property
    def protected(self):
        return [(event["how"], event["path"], *filter(None, [event.get("key")]))
                for event in of_type(self.events, "protected")]


class User:
    def __init__(self, root, binaries, uid=UID):
        self.root = root
        self.uid = uid
        self.drop = {**DROP, "user": uid, "group": uid} if DROP else {}
        self.home = root / "home"
        self.workspace = root / "project"
        self.config = self.home / ".config/enclos"
        self.state = self.home / ".local/state/enclos"
        self.env = {"HOME": str(self.home), "PATH": f"{binaries}:/usr/bin:/bin", "TERM": "xterm"}
        self.started = []
        for directory in root, self.home, self.workspace:
            self.mkdir(directory)

    @property
    def abi(self):
        return min(KERNEL_ABI, int(self.env.get("ENCLOS_MAX_ABI", KERNEL_ABI)))

    def mkdir(self, path):
        if not path.exists():
            self.mkdir(path.parent)
            path.mkdir()
            os.chown(path, self.uid, -1)
        return path

    def write(self, path, content, mode=0o644):
        self.mkdir(path.parent)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        path.chmod(mode)
        os.chown(path, self.uid, -1)
        return path

    def copy_program(self, source, path):
        return self.write(path, Path(source).read_bytes(), 0o755)

    def compile(self, path, source, *flags):
        self.mkdir(path.parent)
        self.check("gcc", "-w", "-D_GNU_SOURCE", "-xc", "-", "-o", path, *flags, input=source)
        return path

    def _options(self, env=None, **options):
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        return {"cwd": self.workspace, "env": {**self.env, **(env or {})}, **self.drop,
                "stdout": subprocess.PIPE, "stderr": subprocess.PIPE,
                "errors": "surrogateescape", **options}

    def call(self, *argv, **options):
        """Runs a command unconfined."""
        return subprocess.run(argv, timeout=TIMEOUT, **self._options(**options))

    def check(self, *argv, **options):
        result = self.call(*argv, **options)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def start(self, *argv, **options):
        self.started.append(subprocess.Popen(argv, **self._options(**options)))
        return self.started[-1]

    def logs(self):
        return sorted(self.state.glob("logs/*.enclog"))

    def events(self, *arguments, status=0):
        result = self.call("auditverify", "--events", *arguments)
        assert result.returncode == status, result.stderr
        return [json.loads(line) for line in result.stdout.splitlines()]

    def report(self, *arguments, program="auditverify", **options):
        result = self.call(program, "--format", "json", *arguments, **options)
        report = json.loads(result.stdout)
        assert report["verdict"] == VERDICTS[result.returncode], result.stderr
        return report

    def run(self, command, *flags, verdict="verified", **options):
        """Runs a command confined. Its log must get the verdict."""
        before = set(self.logs())
        result = self.call("enclos", "run", *flags, "--", *command, **options)
        new = set(self.logs()) - before
        assert len(new) == 1, result.stderr
        log = new.pop()
        events = self.events(log, status=VERDICTS.index(verdict))
        return Run(result.returncode, result.stdout, result.stderr, log, events)

    def run_meanwhile(self, action, *flags, then="true", verdict="verified"):
        """Calls the action while a run waits, and returns that run once it has done `then`."""
        process = self.start("enclos", "run", *flags, "--", *shell(f"echo; read _; {then}"),
                             stdin=subprocess.PIPE)
        assert process.stdout.readline() == "\n"
        action()
        return self.finish(process, verdict)

    def finish(self, process, verdict="verified", typed="\n"):
        """Gives a started run a line of input, and returns it once it has ended."""
        out, err = process.communicate(typed, TIMEOUT)
        log = self.logs()[-1]
        return Run(process.returncode, out, err, log,
                   self.events(log, status=VERDICTS.index(verdict)))

    def refused_launch(self, *flags, wrapper=(), **options):
        """Returns the message of a launch that must fail without running or logging anything."""
        before = self.logs()
        result = self.call(*wrapper, "enclos", "run", *flags, "--", "echo", "ran", **options)
        assert (result.returncode, result.stdout or "", self.logs()) == (125, "", before)
        return result.stderr

    def init_repository(self):
        self.write(self.workspace / "notes", "TODO: everything\n")
        self.check(*shell("git init -q -b main && git add . && "
                          "git -c user.name=Test -c user.email=test@example.org commit -qm First"))

    def stop_started(self):
        for process in self.started:
            process.kill()
            process.wait()


class Terminal:
    """A command that leads a new session on a pseudo-terminal."""

    def __init__(self, user, *argv):
        self.master, slave = pty.openpty()
        os.fchown(slave, UID, -1)
        self.process = user.start(*argv, stdin=slave, stdout=slave, stderr=slave,
                                  start_new_session=True,
                                  preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
        os.close(slave)
        self.unread = b""

    def type(self, text):
        os.write(self.master, text.encode())

    def settle(self):
        """Waits for silence. Programs such as less miss a signal that comes while they draw."""
        while select.select([self.master], [], [], 0.3)[0]:
            self.unread += os.read(self.master, 65536)

    def expect(self, text, timeout=30):
        """Returns the output up to and including the text."""
        while text.encode() not in self.unread:
            assert select.select([self.master], [], [], timeout)[0], self.unread
            self.unread += os.read(self.master, 65536)
        before, found, self.unread = self.unread.partition(text.encode())
        return (before + found).decode()
