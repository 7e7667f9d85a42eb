"""The quick paths, for plain reads, familiar code and leaf directories, lose no record."""
import os
import shutil
import subprocess
from errno import EACCES

import pytest

from harness import IS_ROOT, LIBRARIES, LOADER, hash_of, python, shell

LIBRARY = os.path.realpath(LIBRARIES / "libz.so.1")


@pytest.mark.parametrize("code, target", [
    ("os.open('link/', os.O_NOFOLLOW)", ""), ("os.open('link/.', os.O_NOFOLLOW)", ""),
    ("os.open('link/data', os.O_NOFOLLOW)", "data"), ("os.open('link', 0)", ""),
    ("os.open('../home/tools/data', os.O_NOFOLLOW)", "data"),
    ("os.open('data', os.O_NOFOLLOW, dir_fd=os.open('link', os.O_PATH))", "data"),
    ("os.chdir('link'); os.open('data', os.O_NOFOLLOW)", "data"),
    ("os.open('..', os.O_NOFOLLOW)", "../.."),
])
def test_a_read_that_only_looks_plain_is_logged(user, tools, code, target):
    (user.workspace / "link").symlink_to(tools)
    user.check(*python(code))
    run = user.run(python(code))
    assert (run.status, run.denials) == (EACCES, [("read", os.path.normpath(tools / target))])


@pytest.mark.parametrize("spelling", ["bin/tool", "./bin/tool", "/bin/tool", "bin//./tool"])
def test_no_spelling_reads_a_changed_file_of_a_pin(user, tools, spelling):
    command, flags = ["cat", f"{tools}/{spelling}"], ("--read", tools, "--pin", tools / "bin")
    assert user.run(command, *flags).status == 0
    user.write(tools / "bin/tool", "changed")
    run = user.run(command, *flags)
    assert (run.out, run.denials) == ("", [("read", f"{tools}/bin/tool")])


@pytest.fixture
def system(user, scratch):
    """A pin that only root can change."""
    if not IS_ROOT:
        pytest.skip("only root can make root's files")
    directory = scratch / f"system-{user.root.name}"
    directory.mkdir()
    shutil.copy("/bin/true", directory / "tool")
    shutil.copy(LIBRARY, directory / "library")
    return directory


def use(directory):
    return f"{directory}/tool; LD_PRELOAD={directory}/library /bin/true; "


def test_familiar_code_that_root_changes_in_place_is_hashed_again(user, system):
    hashes = [hash_of(system / "library")]

    def change():
        with open(system / "library", "ab") as file:
            file.write(b"more")
        hashes.append(hash_of(system / "library"))
    process = user.start("enclos", "run", "--pin", system, "--",
                         *shell(use(system) * 2 + "echo; read _; " + use(system)), stdin=-1)
    process.stdout.readline()
    change()
    run = user.finish(process)
    assert [load["sha256"] for load in run.loads if load["path"].endswith("/library")] == hashes


@pytest.mark.parametrize("second_name", ["mount --bind $1 $2", "ln $1/* $2"])
def test_familiar_code_is_refused_under_a_name_outside_the_pin(user, system, second_name):
    other = user.mkdir(user.home / "other")
    subprocess.run(["unshare", "--mount", *shell(
        f'{second_name} && exec setpriv --reuid {user.uid} --regid {user.uid} --clear-groups '
        'enclos run --pin $1 --read $2 -- sh -c "$3"',
        system, other, use(system) * 2 + use(other))],
        env=user.env, cwd=user.workspace, check=True, capture_output=True)
    denials = [(event["op"], event["target"]) for event in user.events(user.logs()[0])
               if event["type"] == "deny"]
    assert denials == [("exec", f"{other}/tool"), ("load", f"{other}/library")]


def test_a_familiar_loader_that_root_changes_in_place_is_hashed_again(user, system):
    loader = system / "loader"
    shutil.copy(LOADER, loader)
    subprocess.run(["cc", "-xc", "-", f"-Wl,--dynamic-linker={loader}", "-o", system / "tool"],
                   input=b"int main(void) {}", check=True)
    old_hash = hash_of(loader)
    process = user.start("enclos", "run", "--pin", system, "--",
                         *shell("$1; $1; echo; read _; $1", system / "tool"), stdin=-1)
    process.stdout.readline()
    with open(loader, "ab") as file:
        file.write(b"more")
    run = user.finish(process)
    loads = [load["sha256"] for load in run.loads if load["path"].endswith("/loader")]
    assert loads[-1] == hash_of(loader) != old_hash


def test_a_familiar_program_is_judged_again_once_its_pin_is_replaced(user, system):
    old = system.with_name(system.name + "-old")
    (system / "bin").mkdir()
    (system / "tool").rename(system / "bin/tool")
    process = user.start("enclos", "run", "--pin", system, "--",
                         *shell("$1; $1; echo; read _; $1", system / "bin/tool"), stdin=-1)
    process.stdout.readline()
    system.rename(old)
    system.mkdir()
    # Only the directory of the rule is new: the file and its stamp are as they were.
    (old / "bin").rename(system / "bin")
    run = user.finish(process)
    assert (run.status, run.denials) == (126, [("exec", f"{system}/bin/tool")])


def test_a_loader_that_the_run_can_swap_is_judged_each_time(user, system):
    (system / "alias").symlink_to(user.workspace)
    subprocess.run(["cc", "-xc", "-", f"-Wl,--dynamic-linker={system}/alias/ld", "-o",
                    system / "tool"], input=b"int main(void) {}", check=True)
    script = shell("ln -sf $2 ld; $1 && $1 && rm ld && cp $2 ld && $1", system / "tool",
                   LOADER)
    user.check(*script)
    run = user.run(script, "--pin", system)
    assert (run.status, run.denials) == (126, [("exec", f"{user.workspace}/ld")])


@pytest.mark.parametrize("script", [
    "echo gitdir: ~/hidden >leaf/.git",
    "echo ref: refs/heads/x >leaf/HEAD; echo ~/hidden >leaf/commondir",
])
def test_a_repository_without_subdirectories_is_found(user, script):
    user.mkdir(user.workspace / "leaf")
    run = user.run(shell("git init -q --bare ~/hidden; git -C ~/hidden config core.fsmonitor x; "
                         + script), verdict="rejected")
    assert [key for _, _, key in run.protected] == ["core.fsmonitor"]
