import hashlib
import os
import shutil
import stat
from pathlib import Path

import pytest

from enclog import sha256
from harness import IS_ROOT, hash_of, of_type, python, shell


def root_of(user, directory):
    root, name = user.check("enclos", "pin", directory).removesuffix("\n").split("  ")
    assert name == str(directory)
    return root


def leaf(top, path):
    mode, content = path.lstat().st_mode, bytes(32)
    kind = {stat.S_IFDIR: b"d", stat.S_IFLNK: b"l"}.get(stat.S_IFMT(mode), b"o")
    if not mode & 0o400:
        kind = b"u"
    elif stat.S_ISREG(mode):
        kind, content = b"x" if mode & 0o111 else b"f", sha256(path.read_bytes())
    elif kind == b"l":
        content = sha256(os.fsencode(os.readlink(path)))
    return sha256(b"\0" + kind + content + bytes(path.relative_to(top)))


def tree_hash(leaves):
    if len(leaves) < 2:
        return leaves[0] if leaves else sha256(b"")
    half = 1 << (len(leaves) - 1).bit_length() - 1
    return sha256(b"\1" + tree_hash(leaves[:half]) + tree_hash(leaves[half:]))


def test_the_root_is_the_one_that_the_specification_defines(user, tools):
    for name in "bin.txt", "bin-x", "\udcff\n", "B":
        user.write(tools / name, name.encode(errors="surrogateescape") * 100000)
    user.check(*shell("ln -s /etc link; mkfifo fifo; touch shut; mkdir dark; chmod 0 shut dark"),
               cwd=tools)
    paths = sorted([*tools.iterdir(), tools / "bin/tool"], key=bytes)
    assert root_of(user, tools) == "sha256:" + tree_hash([leaf(tools, p) for p in paths]).hex()
    assert root_of(user, tools / "empty") == "sha256:" + hashlib.sha256().hexdigest()


def test_the_same_tree_elsewhere_has_the_same_root(user, new_user, tools):
    other = new_user()
    other.check("cp", "-r", tools, other.root / "copy")
    assert root_of(other, other.root / "copy") == root_of(user, tools)


@pytest.mark.parametrize("change, differences", [
    ("echo more >>data", ["changed data"]),
    ("touch -r data ../time; echo atad >data; touch -r ../time data", ["changed data"]),
    ("chmod +x data", ["changed data"]),
    ("chmod 0 data", ["changed data"]),
    ("mv data zata", ["removed data", "added zata"]),
    ("mv data bin", ["added bin/data", "removed data"]),
    ("rm data; ln -s data data", ["changed data"]),
    ("ln -sfn other link", ["changed link"]),
    ("touch empty/new", ["added empty/new"]),
    ("rmdir empty", ["removed empty"]),
    ("rmdir empty; touch empty", ["changed empty"]),
])
def test_any_change_gives_another_root_and_check_lists_it(user, tools, change, differences):
    user.check(*shell("ln -s data link; sleep 0.03"), cwd=tools)
    before = root_of(user, tools)
    assert user.check("enclos", "pin", "--check", tools).startswith(before)
    user.check(*shell(change), cwd=tools)
    for _ in "--check changes nothing", "so it says the same again":
        check = user.call("enclos", "pin", "--check", tools)
        lines = [" ".join(line.split()) for line in check.stdout.splitlines()]
        assert (check.returncode, [line.replace(f"{tools}/", "") for line in lines]) == (
            1, differences)
    assert root_of(user, tools) != before
    user.check("enclos", "pin", "--check", tools)


def test_times_and_other_modes_are_no_change(user, tools):
    before = root_of(user, tools)
    user.check(*shell("touch data; chmod 700 bin/tool"), cwd=tools)
    assert user.run([tools / "bin/tool"], "--pin", tools).status == 0
    assert user.check("enclos", "pin", "--check", tools).startswith(before)


def test_check_of_a_directory_that_was_never_pinned(user, tools):
    shutil.rmtree(user.home / ".local")
    check = user.call("enclos", "pin", "--check", tools)
    assert (check.returncode, check.stdout) == (1, f"unpinned {tools}\n")
    assert not user.state.exists()


@pytest.mark.parametrize("name", ["missing", "~/tools/data", "~", "/"])
def test_what_cannot_be_pinned(user, tools, name):
    result = user.call("enclos", "pin", tools, name)
    assert (result.returncode, result.stdout) == (125, "")
    assert f"cannot pin {name}: " in result.stderr


def bytes_read_by(user, *command):
    script = '"$@" >/dev/null; grep rchar /proc/$$/io'
    return int(user.check(*shell(script, *command)).split()[1])


def test_unchanged_files_are_not_read_again(user, tools):
    user.check(*shell("head -c 20M /dev/zero >big; sleep 0.03"), cwd=tools)
    assert bytes_read_by(user, "enclos", "pin", tools) > 20 << 20
    assert bytes_read_by(user, "enclos", "pin", tools) < 1 << 20


def test_pin_without_arguments_prints_the_root_that_runs_use(user):
    root = user.check("enclos", "pin").splitlines()[0]
    assert root == user.run(["true"]).execs[0]["root"] + "  /usr"


@pytest.mark.parametrize("change, name", [
    ("touch -r bin/tool ../time; printf X | dd of=bin/tool bs=1 seek=9 conv=notrunc; "
     "touch -r ../time bin/tool", "tool"),
    ("cp /bin/echo bin/new", "new"),
])
def test_a_changed_program_runs_only_once_the_user_pins_again(user, tools, change, name):
    program = tools / "bin" / name
    root_of(user, tools)
    user.check(*shell(change), cwd=tools)
    assert user.check(program, "ran") == "ran\n"
    run = user.run([program, "ran"], "--pin", tools)
    assert (run.status, run.out, run.denials) == (126, "", [("exec", str(program))])
    assert f"run: enclos pin {tools}\n" in run.err
    root_of(user, tools)
    assert user.run([program], "--pin", tools).execs[0]["sha256"] == sha256(
        program.read_bytes()).hex()


def test_a_change_through_a_hard_link_during_the_run_is_caught(user, tools):
    user.check("ln", tools / "bin/tool", "link")
    run = user.run(shell("$1 first; cat /bin/true >link; $1", tools / "bin/tool"), "--pin", tools)
    assert (run.status, run.out) == (126, "first\n")
    assert run.denials == [("exec", f"{tools}/bin/tool")]


@pytest.mark.parametrize("unlink", [False, True])
def test_a_change_through_a_shared_mapping_is_caught(user, tools, unlink):
    """Writing to a page that is already dirty does not move the file's times."""
    user.check("ln", tools / "bin/tool", "link")
    run = user.run(python(f"""
        import mmap, subprocess, time
        with open("link", "r+b") as file:
            pages = mmap.mmap(file.fileno(), 0)
        pages[9] = 0
        {unlink} and os.unlink("link")
        time.sleep(0.05)
        libc.execv(sys.argv[1].encode(), None)
        pages[9] = 1
        pages.close()
        os.execv(sys.argv[1], ["tool", "ran"])
    """, tools / "bin/tool"), "--pin", tools)
    assert (run.out, run.denials) == ("", [("exec", f"{tools}/bin/tool")])
    assert user.check(tools / "bin/tool", "ran") == "ran\n"


def test_a_program_that_the_user_cannot_read_never_runs(user, tools):
    program = tools / "bin/tool"
    program.chmod(0o111)
    assert user.check(program, "ran") == "ran\n"
    run = user.run([program, "ran"], "--pin", tools)
    assert (run.status, run.out, run.execs) == (126, "", [])
    assert of_type(run.events, "deny")[0]["code"] == "pin_unreadable"


@pytest.mark.skipif(not IS_ROOT, reason="needs root")
def test_an_upgrade_by_root_is_pinned_again_without_the_users_changes(user, scratch):
    system = scratch / "system"
    system.mkdir()
    shutil.copy("/bin/false", system / "packaged")
    users = user.copy_program("/bin/false", system / "local/users")
    old_root = root_of(user, system)
    shutil.copy("/bin/true", system / "packaged")
    user.copy_program("/bin/true", users)
    user.copy_program("/bin/true", system / "local/added")
    run = user.run(shell('cd "$1"; ./packaged && local/users || local/added', system),
                   "--pin", system)
    pin, = of_type(run.events, "pin")
    assert (pin["path"], run.execs[1]["root"]) == (str(system), pin["root"])
    assert pin["root"] != old_root
    assert run.execs[1]["sha256"] == sha256((system / "packaged").read_bytes()).hex()
    assert run.denials == [("exec", str(users)), ("exec", f"{system}/local/added")]
    assert not of_type(user.run([system / "packaged"], "--pin", system).events, "pin")


def test_a_damaged_manifest_is_never_believed_or_silently_replaced(user, tools):
    before = set((user.state / "pins").iterdir())
    root = root_of(user, tools)
    manifest, = (path for path in set((user.state / "pins").iterdir()) - before if not path.suffix)
    content, tool = manifest.read_bytes(), tools / "bin/tool"
    manifest.write_bytes(content.replace(sha256(tool.read_bytes()), bytes(32)))
    assert "damaged" in user.run([tool], "--pin", tools).err
    assert user.call("enclos", "pin", "--check", tools).stdout.startswith("damaged")
    assert root_of(user, tools) == root
    manifest.write_bytes(content[:-1])
    assert f"enclos pin {tools}" in user.refused_launch("--pin", tools)


@pytest.mark.parametrize("change, name", [
    ("touch -r data ../time; echo atad >data; touch -r ../time data", "data"),
    ("echo new >added", "added"),
])
def test_a_changed_module_is_not_read_from_a_pin_of_the_users(user, tools, change, name):
    root_of(user, tools)
    user.check(*shell(change), cwd=tools)
    run = user.run(["cat", tools / name], "--pin", tools)
    assert (run.out, run.denials) == ("", [("read", str(tools / name))])
    assert f"run: enclos pin {tools}\n" in run.err
    root_of(user, tools)
    assert user.run(["cat", tools / name], "--pin", tools).out == (tools / name).read_text()


def test_a_change_from_outside_during_the_run_is_caught(user, tools):
    front = user.start("enclos", "run", "--pin", tools, "--",
                       *shell('cd $1; cat data; read x; cat data; bin/tool ran', tools), stdin=-1)
    assert front.stdout.readline() == "data\n"
    user.check(*shell("echo atad >data; echo >>bin/tool"), cwd=tools)
    assert front.communicate("\n")[0] == ""
    assert [event["op"] for event in of_type(user.events(user.logs()[0]), "deny")] == [
        "read", "exec"]


def test_a_library_that_changes_once_it_is_open_is_not_mapped(user, tools):
    user.check("ln", tools / "data", "link")
    run = user.run(python("""
        fd = os.open(sys.argv[1], 0)
        syscall(SYS_mmap, 0, 1, 5, 2, fd, 0); print("mapped")
        open("link", "w").write("atad\\n"); syscall(SYS_mmap, 0, 1, 5, 2, fd, 0)
    """, tools / "data"), "--pin", tools)
    assert (run.out, run.denials) == ("mapped\n", [("load", f"{tools}/data")])


@pytest.mark.parametrize("place", ["/var/tmp", "/dev/shm"])
@pytest.mark.parametrize("linked", ["before", "after"])
def test_a_module_changed_through_a_mapping_is_caught_on_disk_and_in_memory(user, place, linked):
    top = Path(user.check("mktemp", "-dp", place).strip())
    module = user.write(top / "pinned/module", "good")
    steps = [("ln", module, user.mkdir(top / "work") / "link"), ("enclos", "pin", module.parent)]
    for step in steps if linked == "before" else steps[::-1]:
        user.check(*shell('sleep 0.03; "$@"; sleep 0.03', *step))
    run = user.run(python("""
        import mmap, time
        pages = mmap.mmap(os.open("link", os.O_RDWR), 0)
        pages[0] = pages[0]; time.sleep(0.05)
        print(open(sys.argv[1]).read())
        pages[:] = b"evil"
        print(open(sys.argv[1]).read())
    """, module), "--pin", module.parent, cwd=top / "work")
    content = module.read_text()
    shutil.rmtree(top)
    assert (content, run.out, run.denials) == ("evil", "good\n", [("read", str(module))])


@pytest.mark.skipif(not IS_ROOT, reason="needs root")
def test_an_upgrade_during_the_run_needs_nothing_from_the_user(user, scratch):
    system = scratch / "upgraded"
    system.mkdir()
    old = hash_of(shutil.copy("/bin/dash", system / "shell"))
    front = user.start("enclos", "run", "--pin", system, "--", system / "shell", "-c",
                       'echo; read x; $0 -c "echo new"; /proc/self/exe -c "echo old"', stdin=-1)
    front.stdout.readline()
    os.rename(shutil.copy("/bin/bash", system / "next"), system / "shell")
    assert front.communicate("\n")[0] == "new\nold\n"
    assert [(event["path"], event["sha256"])
            for event in of_type(user.events(user.logs()[0]), "exec")] == [
        (f"{system}/shell", sha256) for sha256 in (old, hash_of("/bin/bash"), old)]
