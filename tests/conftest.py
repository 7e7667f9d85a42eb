import collections
import fcntl
import itertools
import os
import random
import shutil
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness import IS_ROOT, PROJECT, TIMEOUT, UID, Terminal, User
from project import Project
from world import Loopback, World

MAIN_JOB = ('echo secret >~/token; enclos run --log ../run.enclog -- sh -c '
            '"git log -1 >log.txt; grep -r TODO .; cat $HOME/token; cp /bin/true t; ./t"; '
            'echo "status $?."')

# What rests on the kernel. These run again with Landlock capped, and in "./dev kernels".
CONFINEMENT = ("code", "confinement", "debug", "denials", "differential", "execs", "hide",
               "neighbours", "names", "network", "own_entries", "shortcuts", "sockets", "udp")
# Those of Debian 12 and Ubuntu 24.04.
CAPS = os.environ.get("ENCLOS_CAPS", "2 4").split()


def pytest_generate_tests(metafunc):
    name = metafunc.module.__name__.removeprefix("test_")
    if name in CONFINEMENT and "user" in metafunc.fixturenames and CAPS:
        metafunc.parametrize("user", ["", *CAPS], indirect=True,
                             ids=lambda cap: f"abi{cap}" if cap else "uncapped")


def without_unsampled(items):
    """The commit chooses, so that each case gets its turn and a failure repeats."""
    commit = subprocess.run(["git", "rev-parse", "HEAD"], cwd=PROJECT, capture_output=True).stdout
    return [item for item in items if "sampled" not in item.keywords
            or random.Random(commit + item.nodeid.encode()).random() < 1 / 3]


def pytest_collection_modifyitems(items):
    """With $ENCLOS_SAMPLE, each test is repeated under a cap only once, in one of its cases."""
    def is_capped(item):
        return hasattr(item, "callspec") and item.callspec.params.get("user")

    if os.getenv("ENCLOS_SAMPLE"):
        items[:] = without_unsampled(items)
    repeats = collections.defaultdict(list)
    for item in items:
        if is_capped(item) and "heavy" not in item.keywords:
            repeats[item.nodeid.partition("[")[0]].append(item)
    kept = {item for name, cases in repeats.items() for item in (
        [random.Random(name).choice(cases)] if os.getenv("ENCLOS_SAMPLE") else cases)}
    items[:] = [item for item in items if not is_capped(item) or item in kept]


def pytest_configure(config):
    """Not pytest's own directory, which other users cannot enter. Workers inherit this one."""
    os.umask(0o022)
    if hasattr(config, "workerinput"):
        return
    path = os.environ["ENCLOS_SCRATCH"] = tempfile.mkdtemp(prefix="enclos-test-", dir="/tmp")
    os.chmod(path, 0o755)
    config.add_cleanup(lambda: subprocess.run(["rm", "-rf", path], check=True))
    config.add_cleanup(lambda: subprocess.run(["chmod", "-R", "u+rwx", path], check=True))


@pytest.fixture(scope="session")
def scratch():
    return Path(os.environ["ENCLOS_SCRATCH"])


def once(note, make):
    """Has one worker call make(), and gives all of them the text that it returned."""
    with open(note.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not note.exists():
            note.write_bytes(make().encode())
        return note.read_bytes().decode()


@pytest.fixture(scope="session")
def binaries(scratch):
    """The installed programs, with a sanitized verifier and those of e2e/meson.build."""
    def install():
        subprocess.run(["meson", "install", "-C", PROJECT / "build/test", "--no-rebuild", "--quiet",
                        "--destdir", scratch / "installed"], check=True)
        directory = scratch / "installed/usr/local/bin"
        shutil.copy(PROJECT / "build/sanitized/verifier/auditverify",
                    directory / "auditverify-asan")
        for name in "landlock-only", "auditverify-advised":
            shutil.copy(PROJECT / "build/test/tests/e2e" / name, directory)
        return str(directory)

    return Path(os.environ.get("ENCLOS_BINARIES") or once(scratch / "binaries.txt", install))


@pytest.fixture(scope="session")
def first_use(scratch, binaries):
    """The main job, typed into a terminal by a user with an empty home. It pins /usr for all."""
    def first_user():
        return User(scratch / "first", binaries)

    def type_main_job():
        user = first_user()
        user.init_repository()
        assert not list(user.home.iterdir())
        terminal = Terminal(user, "sh", "-c", MAIN_JOB)
        screen = terminal.expect("status ", TIMEOUT) + terminal.expect(".")
        terminal.process.wait()
        return screen

    screen = once(scratch / "screen.txt", type_main_job)
    return SimpleNamespace(user=first_user(), screen=screen, log=scratch / "first/run.enclog")


@pytest.fixture(scope="session")
def system_pins(request, binaries):
    """Where /usr is pinned. A directory in $ENCLOS_KEEP_PINS saves hashing it for each session."""
    if "ENCLOS_KEEP_PINS" not in os.environ:
        return request.getfixturevalue("first_use").user.state / "pins"
    keeper = User(Path(os.environ["ENCLOS_KEEP_PINS"]), binaries)
    keeper.check("enclos", "pin", "/usr")
    return keeper.state / "pins"


@pytest.fixture(scope="session")
def new_user(scratch, binaries, system_pins):
    numbers = itertools.count()

    def make():
        user = User(scratch / f"{os.getpid()}-{next(numbers)}", binaries)
        pins = user.mkdir(user.state / "pins")
        # Manifests are replaced and never written to, so they can be shared.
        for manifest in system_pins.iterdir():
            if manifest.suffix != ".lock":
                assert manifest.stat().st_uid == UID
                os.link(manifest, pins / manifest.name)
        return user

    return make


@pytest.fixture
def user(request, new_user):
    user = new_user()
    if getattr(request, "param", None):
        user.env["ENCLOS_MAX_ABI"] = request.param
    yield user
    user.stop_started()


@pytest.fixture
def project(user):
    return Project(user)


@pytest.fixture
def tools(user):
    """A directory of programs that the user owns."""
    directory = user.home / "tools"
    user.copy_program("/bin/echo", directory / "bin/tool")
    user.write(directory / "data", "data\n")
    user.mkdir(directory / "empty")
    return directory


def inside(kind, user):
    if not IS_ROOT:
        pytest.skip("only root can make the network namespaces")
    machine = kind(user.mkdir(user.root / "world"))
    yield machine
    machine.leave()


@pytest.fixture
def loopback(user):
    yield from inside(Loopback, user)


@pytest.fixture
def world(user):
    yield from inside(World, user)
