"""Random trees, policies and operations, under Enclos and under its Landlock ruleset alone.

ENCLOS_OPERATIONS sets how many there are, and ENCLOS_SEED which. A run under a cap, or one that
hides something, gets a fifth of them.
"""
import json
import os
import random
import shutil
import stat
from collections import Counter
from errno import EACCES, EXDEV
from pathlib import Path

import pytest

from harness import UID, python

OPERATIONS = int(os.environ.get("ENCLOS_OPERATIONS", 1250))
SEED = int(os.environ.get("ENCLOS_SEED", 4))
PER_ROUND = 125 if OPERATIONS <= 5000 else 500
SHARE_ASKED = 0.4 if OPERATIONS <= 5000 else 0.02
NAMES = "abc"
REFUSED = (EACCES, EXDEV)

# Does one operation for each line, and answers with its errno. The refused mkdir that follows
# marks in the log where its records end.
OPERATOR = python("""
    import contextlib, json, stat, struct
    TOP, CWD = sys.argv[1], -100

    @contextlib.contextmanager
    def spelled(path, how):
        if how == "absolute":
            yield CWD, f"{TOP}/{path}".encode()
        elif how == "relative":
            yield CWD, f"../{path}".encode()
        else:
            fd = os.open(TOP, os.O_PATH)
            try:
                yield (fd, path.encode()) if how == "dirfd" else (
                    CWD, f"/proc/self/fd/{fd}/{path}".encode())
            finally:
                os.close(fd)

    def use(fd, flags):
        if flags & os.O_ACCMODE and stat.S_ISREG(os.fstat(fd).st_mode):
            os.pwrite(fd, b"#!/bin/true\\n", 0)
        os.close(fd)

    def reopen(at, path, flags):
        fd = syscall(SYS_openat, at, path, os.O_PATH, 0)
        try:
            use(os.open(f"/proc/self/fd/{fd}", flags, 0o755), flags)
        finally:
            os.close(fd)

    def execute(path):
        if stat.S_ISREG(os.stat(path).st_mode):
            os.waitpid(os.posix_spawn(path, ["x"], {}), 0)
        else:
            raise OSError(1000, "no program")

    CALLS = {
        "open": lambda at, path, flags: use(syscall(SYS_openat, at, path, flags, 0o755), flags),
        "openat2": lambda at, path, flags: use(syscall(SYS_openat2, at, path, struct.pack(
            "3Q", flags, 0o755 * bool(flags & (os.O_CREAT | 0o20000000)), 0), 24), flags),
        "reopen": reopen,
        "mkdir": lambda at, path, _: syscall(SYS_mkdirat, at, path, 0o755),
        "mknod": lambda at, path, kind: syscall(SYS_mknodat, at, path, kind | 0o755, 0x103),
        "symlink": lambda at, path, text: syscall(SYS_symlinkat, text.encode(), at, path),
        "unlink": lambda at, path, flags: syscall(SYS_unlinkat, at, path, flags),
        "rename": lambda at, path, flags, *to: syscall(SYS_renameat2, at, path, *to, flags),
        "link": lambda at, path, flags, *to: syscall(SYS_linkat, at, path, *to, flags),
        "truncate": lambda _, path, size: os.truncate(path, size),
        "exec": lambda _, path, __: execute(path),
        "chmod": lambda at, path, mode: syscall(SYS_fchmodat, at, path, mode),
        "utime": lambda at, path, flags: syscall(SYS_utimensat, at, path, bytes(32), flags),
        "setxattr": lambda _, path, value: os.setxattr(path, "user.x", value.encode()),
    }
    for line in sys.stdin:
        call, how, path, argument, to = json.loads(line)
        try:
            with spelled(path, how) as first, spelled(to, how) as second:
                CALLS[call](*first, argument, *(second if to else ()))
            result = 0
        except OSError as error:
            result = error.errno
        libc.mkdir(b"/mark", 0)
        print(result)
""")
METADATA = {"chmod", "utime", "setxattr"}
LOGGED_AS = {
    "open": "read write create", "openat2": "read write create", "reopen": "read write create",
    "mkdir": "create", "mknod": "create", "symlink": "create", "unlink": "remove",
    "rename": "rename", "link": "link", "truncate": "write", "exec": "exec",
    **dict.fromkeys(METADATA, "metadata"),
}


def random_path(rng):
    names = [rng.choice([*NAMES * 8, "new", "new", ".", ".."]) for _ in range(rng.randint(1, 3))]
    return "/".join(names) + rng.choice([""] * 15 + ["/"])


def likely_path(rng, known):
    """Mostly one that the tree had at first, or one beside that, so that few calls give ENOENT."""
    path = rng.choice(known)
    return rng.choice([*[str(path)] * 5, f"{path}/", *[f"{path.parent}/{rng.choice('abcdef')}"] * 3,
                       random_path(rng), random_path(rng)])


def link_text(rng):
    return rng.choice(["", "../", "../../"]) + random_path(rng)


def open_flags(rng):
    flags = rng.choice([os.O_RDONLY, os.O_RDONLY, os.O_WRONLY, os.O_RDWR]) | os.O_NONBLOCK
    if rng.random() < 0.08:
        return flags | os.O_TMPFILE
    if rng.random() < 0.08:
        return flags | os.O_DIRECTORY
    for flag, chance in ((os.O_CREAT, 0.35), (os.O_EXCL, 0.1), (os.O_TRUNC, 0.15),
                         (os.O_NOFOLLOW, 0.1), (os.O_APPEND, 0.1)):
        flags |= flag * (rng.random() < chance)
    return flags


def random_operation(rng, known):
    call, argument = rng.choice([
        *[("open", open_flags(rng))] * 4, ("openat2", open_flags(rng)), ("reopen", open_flags(rng)),
        ("mkdir", None), ("mknod", rng.choice([stat.S_IFREG, stat.S_IFIFO, stat.S_IFCHR])),
        ("symlink", link_text(rng)), ("unlink", rng.choice([0, 0x200])),
        *[("rename", rng.choice([0, 0, 1, 2]))] * 3, *[("link", rng.choice([0, 0x400]))] * 2,
        ("truncate", rng.choice([0, 12])), ("exec", None), ("chmod", rng.choice([0o700, 0o750])),
        ("utime", rng.choice([0, 0x100])), ("setxattr", rng.choice("12")),
    ])
    spellings = ["absolute", "relative", "proc"]
    if call not in ("truncate", "exec", "setxattr"):
        spellings.append("dirfd")
    to = likely_path(rng, known) if call in ("rename", "link") else ""
    return call, rng.choice(spellings), likely_path(rng, known), argument, to


def within_abi_2(operation):
    """Without the two calls that the monitor refuses everywhere, as Landlock cannot judge them."""
    call, how, path, flags, to = operation
    if call in ("open", "openat2", "reopen") and not flags & os.O_ACCMODE:
        flags &= ~os.O_TRUNC
    return call.removesuffix("at2"), how, path, flags, to


def grow(user, rng, directory, depth=0):
    """Returns the files and directories. The first, top/a, becomes the workspace."""
    made = []
    user.mkdir(directory)
    for path in (directory / name for name in NAMES):
        choice = rng.random()
        if choice < (1, 0.55, 0.15)[depth]:
            made += [path, *(grow(user, rng, path, depth + 1) if depth < 2 else [])]
            user.mkdir(path)
        elif choice < 0.75:
            made.append(user.write(path, "#!/bin/true\n", 0o755))
        elif choice < 0.9:
            path.symlink_to(link_text(rng))
            os.lchown(path, UID, -1)
    return made


def related(path, others):
    return any(path.is_relative_to(other) or other.is_relative_to(path) for other in others)


def random_policy(rng, paths):
    policy = {"write": [paths[0]], "read": [], "pin": [], "protect": []}
    for path in rng.sample(paths, min(len(paths), rng.randint(0, 7))):
        key = rng.choice(["write", "write", "read", "pin", "pin", "protect"])
        if key == "pin" and (not path.is_dir() or related(path, policy["write"])):
            key = "read"
        if key != "write" or not related(path, policy["pin"]):
            policy[key].append(path)
    return policy


def contents(top):
    def describe(path):
        st = path.lstat()
        if stat.S_ISLNK(st.st_mode):
            return os.readlink(path), st.st_mtime == 0
        return (st.st_mode, st.st_mtime == 0, os.listxattr(path),
                path.read_bytes() if stat.S_ISREG(st.st_mode) else None)
    return {Path(directory, name): describe(Path(directory, name))
            for directory, directories, files in os.walk(top) for name in directories + files}


def question_for(top, operation):
    """The arguments of `enclos why`, or None where it has no way to say the same."""
    call, _, path, argument, to = operation
    path = f"{top}/{path}"
    if call in ("open", "openat2", "reopen"):
        if argument & os.O_TMPFILE == os.O_TMPFILE:
            return ["create", path + "/unnamed"]
        return ["write" if argument & (os.O_ACCMODE | os.O_TRUNC) or not os.path.exists(path)
                else "read", path]
    if (call, argument) in (("mknod", stat.S_IFCHR), ("utime", 0x100), ("link", 0x400)):
        return None
    return [LOGGED_AS[call], path + "/" * (call == "mkdir"), *([f"{top}/{to}"] if to else [])]


class Round:
    def __init__(self, user, number, hides=False):
        self.user, self.top, self.seed = user, user.root / "trees" / str(number), (SEED, number)
        rng = random.Random(str(self.seed))
        paths = self.plant()
        self.policy = random_policy(rng, paths)
        grants = [(key, path) for key, named in self.policy.items() for path in named]
        build = ["--build"] * (rng.random() < 0.3)
        self.flags = [f"--{key}={path}" for key, path in grants] + build
        # A grant inside a writable place adds nothing, and the run may remove what it names.
        self.lasting_flags = [f"--{key}={path}" for key, path in grants
                              if key == "protect" or not self.lies_in("write", path.parent)] + build
        known = [path.relative_to(self.top) for path in paths + self.policy["write"]]
        self.operations = [random_operation(rng, known) for _ in range(PER_ROUND)]
        if user.abi == 2:
            self.operations = list(map(within_abi_2, self.operations))
        self.hidden = []
        if hides:
            self.hide(rng, paths)
        self.asked = [rng.random() < SHARE_ASKED for _ in self.operations]

    def hide(self, rng, paths):
        self.hidden = rng.sample(paths[1:], min(len(paths) - 1, rng.randint(0, 1)))
        flags = [f"--hide={path}" for path in [*self.hidden, self.user.root / "nothing"]]
        self.flags += flags
        self.lasting_flags += flags

    def plant(self):
        shutil.rmtree(self.top, ignore_errors=True)
        return grow(self.user, random.Random(f"tree {self.seed}"), self.top)

    def ask(self, operation):
        question = question_for(self.top, operation)
        return question and self.user.call("enclos", "why", *self.lasting_flags, *question,
                                           cwd=self.top / "a").returncode

    def run_confined(self):
        """Returns, for each operation, the errno, the records and what `why` said just before."""
        process = self.user.start("enclos", "run", "--quiet", *self.flags, "--", *OPERATOR,
                                  self.top, stdin=-1, cwd=self.top / "a")
        errnos, answers, records = [], [], [[]]
        for operation, asked in zip(self.operations, self.asked):
            answers.append(self.ask(operation) if asked else None)
            print(json.dumps(operation), file=process.stdin, flush=True)
            errnos.append(int(process.stdout.readline() or process.stderr.read()))
        process.communicate()
        log, = self.user.logs()
        for event in self.user.events(log):
            if event.get("target") == "/mark":
                records.append([])
            elif event["type"] == "deny":
                records[-1].append(event)
        log.unlink()
        assert records.pop() == [] and len(records) == len(errnos)
        return zip(errnos, records, answers)

    def run_with_landlock_alone(self, operations):
        self.plant()
        lines = "".join(json.dumps(operation) + "\n" for operation in operations)
        output = self.user.check("landlock-only", *self.flags, "--", *OPERATOR, self.top,
                                 input=lines, cwd=self.top / "a")
        return list(map(int, output.split()))

    def lies_in(self, key, path):
        return any(Path(path).is_relative_to(place) for place in self.policy[key])

    def is_extra_guard(self, call, record):
        """Whether the policy, read without Enclos, asks for a refusal that Landlock cannot make."""
        paths = [Path(record[field]) for field in ("target", "to") if field in record]
        if record["code"] == "hidden":
            assert any(related(path, self.hidden) for path in paths), record
            return True
        is_unjudged = record["op"] == "metadata" or (call, self.user.abi) == ("truncate", 2)
        if is_unjudged and not self.lies_in("write", paths[0]):
            return True
        if (record["op"] in ("read", "exec")
                or record["code"] in ("no_write_rule", "device_control")):
            return False
        if record["op"] in ("rename", "link", "create") and any(
                related(path, self.policy["protect"]) for path in paths):
            return True
        return self.lies_in("protect", paths[0])

    def unchangeable(self, tree):
        return {path: state for path, state in tree.items()
                if not self.lies_in("write", path) or self.lies_in("protect", path)
                or any(map(path.is_relative_to, self.hidden))}

    def check(self, tally):
        before, shared = contents(self.top), []
        for operation, (errno, records, answer) in zip(self.operations, self.run_confined()):
            case = (self.seed, self.flags, operation, errno, records)
            assert len(records) == (errno in REFUSED), case
            assert all(record["op"] in LOGGED_AS[operation[0]].split() for record in records), case
            if answer is not None and (records or not errno):
                assert answer == len(records), case
                tally["why denied" if answer else "why allowed"] += 1
            if records and self.is_extra_guard(operation[0], records[0]):
                tally["refused by an extra guard"] += 1
            else:
                tally["refused" if records else "failed" if errno else "done"] += 1
                shared.append((operation, errno))
        after, operations = contents(self.top), [operation for operation, _ in shared]
        assert self.unchangeable(after) == self.unchangeable(before), self.seed
        assert list(zip(operations, self.run_with_landlock_alone(operations))) == shared, self.seed
        assert contents(self.top) == after, self.seed
        shutil.rmtree(self.top)


@pytest.mark.parametrize("hides", [False, True], ids=["plain", "hiding"])
def test_the_monitor_refuses_what_landlock_would_and_logs_exactly_that(user, hides):
    """In a run that hides something, the monitor makes every one of these calls but exec."""
    tally = Counter()
    is_repeat = hides or "ENCLOS_MAX_ABI" in user.env
    operations = max(OPERATIONS // 5, min(OPERATIONS, 500)) if is_repeat else OPERATIONS
    for number in range(operations // PER_ROUND):
        Round(user, number, hides).check(tally)
    print(dict(tally))
    assert len(tally) == 6 and min(tally.values()) > min(operations // 50, 25), tally
