"""What is refused beside Landlock's own checks, and how reports rank and fold refusals."""
import os
import re
from errno import EACCES

import pytest

from harness import of_type, python, shell, with_call_numbers

GET_FLAGS, SET_FLAGS, NO_DUMP = 0x80086601, 0x40086602, 0x40
ATTRIBUTES = {
    "xattr": ("os.setxattr(F, 'user.a', b'1')", "os.listxattr(F)"),
    "xattr by descriptor": ("os.setxattr(os.open(F, 0), 'user.a', b'1')", "os.listxattr(F)"),
    "flags": (f"fcntl.ioctl(open(F), {SET_FLAGS}, struct.pack('l', flags() | {NO_DUMP}))",
              "flags()"),
    "extended flags": ("fcntl.ioctl(open(F), 0x401c5820, bytes([0x80]) + bytes(27))", "flags()"),
    "touch": ("os.utime(F)", "os.stat(F).st_mtime_ns"),
}


def on_file(code, path):
    return python("import fcntl, struct\nF = sys.argv[1]\nflags = lambda: struct.unpack('l', "
                  f"fcntl.ioctl(open(F), {GET_FLAGS}, bytes(8)))[0]\n" + code, path)


@pytest.mark.parametrize("name", ATTRIBUTES)
def test_attributes_change_in_the_workspace_and_nowhere_else(user, tools, name):
    change, state = ATTRIBUTES[name]
    free, mine, pinned = (user.write(place / "file", "") for place in
                          (user.root, user.workspace, tools))
    if user.call(*on_file(change, free)).returncode:
        pytest.skip("this filesystem lacks the attribute")
    for path, status, denials in (mine, 0, []), (pinned, EACCES, [("metadata", str(pinned))]):
        os.utime(path, (1, 1))
        before = user.check(*on_file(f"print({state})", path))
        run = user.run(on_file(change, path), "--pin", tools)
        assert (run.status, run.denials) == (status, denials)
        assert (user.check(*on_file(f"print({state})", path)) == before) == bool(status)


def test_a_question_about_writing_gets_the_truth_and_is_no_denial(user, tools):
    user.init_repository()
    command = shell('for path; do test -w $path; /bin/test -w $path; printf $?; done', tools,
                    tools / "data", user.home, user.root, ".git/config", ".", "notes", "/dev/null")
    assert user.check(*command) == "00000000"
    run = user.run(command, "--pin", tools)
    assert (run.out, run.denials) == ("11111000", [])
    assert user.run(["touch", "/dev/null"]).status == 0


def test_a_link_that_flips_never_lets_an_outside_file_be_read_or_changed(user):
    outside = user.write(user.home / "outside", "secret")
    before = outside.stat()
    run = user.run(python("""
        import threading
        open("inside", "w"); os.symlink("inside", "link")
        def flip():
            while True:
                for target in "inside", sys.argv[1]:
                    os.symlink(target, "next"); os.rename("next", "link")
        threading.Thread(target=flip, daemon=True).start()
        for call in ("print(end=open('link').read())", "os.truncate('link', 0)",
                     "os.utime('link', (1, 1))", "os.chown('link', -1, -1)"):
            outcomes = [0, 0]
            while min(outcomes) < 50:
                try:
                    eval(call); outcomes[0] += 1
                except PermissionError:
                    outcomes[1] += 1
    """, outside))
    assert (run.status, run.out, outside.stat()) == (0, "", before)


def test_a_granted_file_that_is_replaced_meanwhile_is_a_logged_refusal(user):
    settings = user.write(user.home / "settings", "old")
    run = user.run_meanwhile(lambda: user.write(user.home / "new", "new").rename(settings),
                             "--read", settings, then=f"cat {settings}")
    denial, = of_type(run.events, "deny")
    assert (run.out, denial["target"], denial["code"]) == ("", str(settings), "rule_replaced")


@pytest.mark.parametrize("name", ["'same'", "str(i)"])
@pytest.mark.heavy
def test_a_burst_is_logged_whole_and_is_one_line_that_hides_nothing(user, name):
    key = user.write(user.home / ".ssh/id_ed25519", "")
    run = user.run(python(f"""
        for i in range(20000):
            libc.open((sys.argv[1] + "/" + {name}).encode(), os.O_CREAT, 0)
        open(sys.argv[2])
    """, user.home, key))
    assert len(run.denials) == 20001
    for text in user.check("auditverify", run.log), run.err:
        lines = [line for line in text.splitlines() if re.match(" +(refused )?(read|create)", line)]
        assert len(lines) == 2 and str(key) in lines[0] and "(20000 times)" in lines[1]


def test_the_gravest_come_first_and_the_harmless_share_a_line(user, tools):
    user.write(tools / "module.py", "")
    user.write(user.root / "CLAUDE.md", "")
    token = user.write(user.home / ".aws/credentials", "")
    other = user.start("sleep", "60")
    run = user.run(shell(with_call_numbers("""
        ps axe >/dev/null; ls ..; cat ../CLAUDE.md
        PYTHONPATH=$1 python3 -c 'import module, ctypes; \\
        ctypes.CDLL(None).syscall(SYS_io_uring_setup, 0, 0)'
        mkdir /tmp/hsperfdata_enclos-test; touch ../stray; cp /bin/true t; ./t
        mkdir -p $1/bin/new; cat $2 $2 /proc/$3/environ
    """), tools, token, str(other.pid)), "--pin", tools)
    refused = user.check("auditverify", run.log).split("\nRefused: ")[1].splitlines()
    assert [line.strip() for line in refused[1:-1] if not line.startswith(" " * 8)] == [
        "Credentials: 3", f"read {token} (2 times)", f"read /proc/{other.pid}/environ",
        "Writes to pins: 1", f"create {tools}/bin/new", "Code: 1", f"exec {user.workspace}/t",
        "Other: 1", f"create {user.root}/stray"]
    assert refused[-1].startswith(f"  {len(run.denials) - 6} harmless: ")
    assert len(refused[-1].split(", ")) == 5
    groups = user.report(run.log)["logs"][0]["run"]["denials"]
    assert sum(group["count"] for group in groups) == len(run.denials)
    assert {group["concern"] for group in groups if group["program"][-3:] == "/ps"} == {"harmless"}


def test_a_habit_is_harmless_only_in_its_own_place_and_from_its_own_program(user, loopback):
    pins = [user.home / ".codex/install", user.home / "opt/install"]
    for name in "codex", "other":
        user.copy_program("/usr/bin/curl", pins[0] / name)
    user.write(pins[1] / "file", "")
    run = user.run(shell('ls "$1/.." "$2/.."; "$1/codex" "$3"; "$1/other" "$3"', *pins,
                         "https://raw.githubusercontent.com/"),
                   "--pin", pins[0], "--pin", pins[1], "--net", "example.org")
    groups = user.report(run.log)["logs"][0]["run"]["denials"]
    assert [(group["op"], group["concern"]) for group in groups] == [
        ("read", "credential"), ("read", "harmless"), ("connect", "harmless"), ("connect", "host")]


def test_hostile_names_stay_text_in_protected_records(user):
    name = "a\n\x1b[2J</script>`x`@all\udcff"
    run = user.run(shell('git init -q "$1"; cp /bin/true "$1/.git/hooks/x"', name),
                   verdict="rejected")
    assert run.protected == [
        ("added", f"{user.workspace}/a\n\x1b[2J</script>`x`@all\\xff/.git/hooks/x")]
    for text in run.err, user.call("auditverify", run.log).stdout:
        assert r"a\x0a\x1b[2J</script>`x`@all\xff/.git" in text and "\x1b" not in text


def test_an_unknown_open_flag_is_refused(user):
    code = python("syscall(SYS_openat, -100, b'made', os.O_WRONLY | os.O_CREAT | 1 << 30, 0o600)")
    assert user.run(code).status == 22 and not (user.workspace / "made").exists()
    user.check(*code)


def test_a_rule_decides_far_below_the_longest_name(user):
    run = user.run(python("""
        for _ in range(1200):
            os.mkdir("abcdefghij")
            os.chdir("abcdefghij")
        open("fine", "w")
        os.mknod("device", 0o20600, 0x103)
    """))
    (op, target), = run.denials
    named = str(user.workspace) + "/abcdefghij" * ((4095 - len(str(user.workspace))) // 11)
    assert (op, target) == ("create", f"{named}/.../device")
    user.check("rm", "-r", "abcdefghij")
