import itertools
import os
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


@pytest.fixture(scope="session")
def scratch():
    """Not pytest's own directory, which other users cannot enter."""
    os.umask(0o022)
    path = Path(tempfile.mkdtemp(prefix="enclos-test-", dir="/tmp"))
    path.chmod(0o755)
    yield path
    subprocess.run(["chmod", "-R", "u+rwx", path], check=True)
    subprocess.run(["rm", "-rf", path], check=True)


@pytest.fixture(scope="session")
def binaries(scratch):
    """The installed programs, with a sanitized verifier and landlock_only.c beside them."""
    subprocess.run(["meson", "install", "-C", PROJECT / "build/test", "--no-rebuild", "--quiet",
                    "--destdir", scratch / "installed"], check=True)
    directory = scratch / "installed/usr/local/bin"
    shutil.copy(PROJECT / "build/sanitized/verifier/auditverify", directory / "auditverify-asan")
    shutil.copy(PROJECT / "build/test/tests/e2e/landlock-only", directory)
    return directory


@pytest.fixture(scope="session")
def first_use(scratch, binaries):
    """The main job, typed into a terminal by a user with an empty home. It pins /usr for all."""
    user = User(scratch / "first", binaries)
    user.init_repository()
    assert not list(user.home.iterdir())
    terminal = Terminal(user, "sh", "-c", MAIN_JOB)
    screen = terminal.expect("status ", TIMEOUT) + terminal.expect(".")
    terminal.process.wait()
    return SimpleNamespace(user=user, screen=screen, log=user.root / "run.enclog")


@pytest.fixture(scope="session")
def new_user(scratch, binaries, first_use):
    numbers = itertools.count()

    def make():
        user = User(scratch / str(next(numbers)), binaries)
        pins = user.mkdir(user.state / "pins")
        # Manifests are replaced and never written to, so they can be shared.
        for manifest in (first_use.user.state / "pins").iterdir():
            if manifest.suffix != ".lock":
                assert manifest.stat().st_uid == UID
                os.link(manifest, pins / manifest.name)
        return user

    return make


@pytest.fixture
def user(new_user):
    user = new_user()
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
