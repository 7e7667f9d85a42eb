"""Policy files, their approval, and `enclos policy` and `why`."""
import re

import pytest

from harness import shell


@pytest.fixture
def files(user):
    return [user.write(user.home / name, name) for name in ("one", "two", "three", "four")]


def write_workspace_policy(user, text):
    return user.write(user.workspace / ".enclos/policy.yml", text)


def without_comments(text):
    return sorted(filter(None, (re.sub(r"\s*#.*", "", line) for line in text.splitlines())))


def test_sources_add_up_and_each_rule_has_its_origin(user, files):
    user.init_repository()
    own = user.write(user.config / "policy.yml", "read: ~/one\nenv: [A=own, B=own]\nbuild: yes\n")
    shared = write_workspace_policy(user, "# ours\nread:\n  - ../home/two\nenv: B=shared\n")
    extra = user.write(user.root / "extra.yml", "read: [~/three]\nbuild: false\n")
    user.check("enclos", "trust")
    flags = "--read", "../../home/four", "--policy", extra
    below = user.mkdir(user.workspace / "below")
    run = user.run(shell('cat "$@"; echo " $A $B"', *files), *flags, cwd=below)
    assert run.out == "onetwothreefour own shared\n"
    described = user.report(run.log)["logs"][0]["run"]
    origins = {rule["path"]: rule["origin"] for rule in described["rules"]}
    expected = [f"{own}:1", f"{shared}:3", f"{extra}:1", "command line"]
    assert [origins[str(file)] for file in files] == expected and not described["build"]
    printed = user.check("enclos", "policy", *flags, cwd=below)
    assert all(re.search(f"- {file} +# {origin}\n", printed)
               for file, origin in zip(files, expected))


def test_the_printed_policy_is_a_policy_file_that_means_the_same(user, tools):
    user.init_repository()
    root = user.check("enclos", "pin", tools).split()[0]
    odd = user.write(user.home / 'a: "b" \\ é\n\x1b[2J\x85\u202e\U000e0041\U0001f600', "odd")
    fixed = user.write(user.root / "fixed.yml", f'pin: {{path: ~/tools, root: "{root}"}}\n')
    flags = ["--policy", fixed, "--read", odd, "--protect", "notes", "--without", "sys", "--debug",
             "--env", "no", "--env", "TOKEN=hunter2", "--secret", "TOKEN"]
    printed = user.check("enclos", "policy", *flags)
    assert "\x1b" not in printed and "hunter2" not in printed and root in printed
    copy = user.write(user.root / "copy.yml", printed)
    assert without_comments(user.check("enclos", "policy", "--policy", copy)) == without_comments(
        printed)
    run = user.run(shell('cat "$1"; ls /sys; git status -s; tool ran', odd), "--policy", copy,
                   env={"PATH": f"{tools}/bin:{user.env['PATH']}"})
    assert (run.out, run.denials) == ("oddran\n", [("read", "/sys")])


def test_a_printed_name_that_is_not_text_never_reads_as_another(user):
    odd = user.write(user.home / "a\udcff", "")
    user.write(user.home / "a\xff", "")
    printed = user.call("enclos", "policy", "--read", odd)
    assert printed.returncode == 0 and "is not UTF-8" in printed.stderr
    line = printed.stdout[:printed.stdout.index(r'/a\udcff"')].count("\n") + 1
    copy = user.write(user.root / "copy.yml", printed.stdout)
    assert f"{copy}:{line}: " in user.refused_launch("--policy", copy)


def test_a_workspace_policy_counts_only_as_it_was_approved(user, files):
    policy = write_workspace_policy(user, "read: ~/one\n")
    assert "enclos trust" in user.refused_launch()
    assert user.call("enclos", "why", "read", files[0]).returncode == 125
    assert str(files[0]) in user.check("enclos", "trust")
    assert user.run(shell("cat $1; echo 'write: ~' >>$2", files[0], policy)).out == "one"
    assert re.search("changed since.*enclos trust", user.refused_launch())
    policy.write_text("read: ~/two\n")
    user.check("enclos", "trust")
    policy.write_text("read: ~/one\n")
    assert "enclos trust" in user.refused_launch()
    other = user.mkdir(user.root / "other")
    user.write(other / ".enclos/policy.yml", "read: ~/two\n")
    assert "not approved" in user.refused_launch(cwd=other)
    policy.unlink()
    assert user.run(["cat", files[1]]).status == 1


def test_approval_does_not_lift_the_ban_on_overlaps(user):
    write_workspace_policy(user, "write: ~\n")
    assert "enclos trust" in user.refused_launch()
    user.check("enclos", "trust")
    assert re.search(r"policy.yml:1: write ~ .*home directory", user.refused_launch())


def test_a_run_cannot_shed_its_limits_by_removing_or_editing_a_policy(user):
    policy = write_workspace_policy(user, "without: etc\n")
    user.check("enclos", "trust")
    assert user.run(["rm", policy]).status == 0
    assert "restricted runs" in user.refused_launch()
    user.check("enclos", "trust")
    assert "no " in user.call("enclos", "trust").stderr
    own, extra = (user.write(user.workspace / name, "") for name in ("own.yml", "extra.yml"))
    user.check("ln", "-s", own, user.config / "policy.yml")
    run = user.run(shell("echo x >own.yml; echo x >extra.yml"), "--policy", "extra.yml")
    assert run.denials == [("write", str(own)), ("write", str(extra))]


@pytest.mark.parametrize("part, script", [
    ("etc", "cat /etc/passwd"), ("proc", "cat /proc/uptime"), ("sys", "ls /sys"),
    ("devices", "echo >/dev/zero"), ("devices", "echo >/dev/shm/enclos-test-part"),
    ("workspace", "ls"), ("home", "test $HOME"), ("tmpdir", "test $TMPDIR"),
    ("tmp", "rm $(mktemp -p /tmp)"),
    ("variables", "test $TERM"), ("programs", "true"),
])
def test_each_part_of_the_defaults_can_go_and_come_back(user, part, script):
    assert user.run(shell(script), "--without", part).status != 0
    assert user.run(shell(script), "--bare", "--with", "programs", "--with", part).status == 0


def test_bare_starts_from_nothing(user):
    assert user.run(["true"], "--bare").status == 126
    run = user.run(shell("env; cat notes; echo >notes"), "--bare", "--pin", "/usr", "--read",
                   user.write(user.workspace / "notes", "text\n"))
    assert [line.split("=")[0] for line in sorted(run.out.split())] == ["PATH", "PWD", "text"]
    assert ("write", f"{user.workspace}/notes") in run.denials
    assert [rule["access"] for rule in user.report(run.log)["logs"][0]["run"]["rules"]][:2] == [
        "pin", "read"]


@pytest.mark.parametrize("text, line, words", [
    ("raed: ~/one", 1, "did you mean 'read'"),
    ("build: true\nSecret: A", 2, "did you mean 'secrets'"),
    ("allow_everything: true", 1, "the keys are profiles, agents, tools, pin"),
    ("read: ~/one\n\nread: ~/two", 3, "duplicate key 'read'.*line 1"),
    ("build: maybe", 1, "true or false"), ("build:", 1, "true or false"),
    ('debug: "false"', 1, "true or false"), ("bare: [true]", 1, "true or false"),
    ("read: true", 1, "takes one PATH"), ("read:\n  - [a]", 2, "takes one PATH"),
    ("write: {path: x}", 1, "takes one PATH"), ("read:\n  - ~/one\n  -", 3, "empty"),
    ('write: ""', 1, "empty"), ("env:\n  A: b", 2, "NAME=VALUE"),
    ("secrets: A=hunter2", 1, "only a variable's NAME"), ("without: ect", 1, "did you mean 'etc'"),
    ("read:\n  - ~/one\n  - ~/thre", 3, "does not exist; did you mean 'three'"),
    ("protect: nothing-here", 1, "does not exist"), ("read: $HOME/one", 1, "not expanded"),
    ("pin: ~/one", 1, "not a directory"), ("pin: {path: /usr, rot: x}", 1, "'path' and 'root'"),
    ("pin: {path: /usr, root: }", 1, "64 hex digits"), ("pin: {}", 1, "lacks its path"),
    ("read:~/one", 1, "space after the colon"), ("- read", 1, "keys with values"),
    ("read:\n\t- ~/one", 2, "spaces, not tabs"), ("build: no\nread: 'x\n\n", 2, "not YAML"),
    ("```yaml\nbuild: no", 1, "fence"), ("build: no\nread:\xa0x\nbare: no", 2, "no-break"),
    ("read: *.txt", 1, "quotes"), ("read: !!binary eA==", 1, "tag"),
    ('read: "/etc\\0/x"', 1, "NUL"), ("build: no\n---\nbuild: yes", 2, "second document"),
    (b"build: no\n# caf\xe9\n", 2, "UTF-8"), (b"\x7fELF\x02\0\0\0\0", 1, "not text"),
    ("read: " + "[" * 100000, 1, "deeper than 8"),
    ("env: [&a A" + ", *a" * 101 + "]", 1, "100 aliases"),
    ("env:\n" + "- A\n" * 2001, 2002, "2000 entries"),
], ids=lambda value: str(value)[:24])
def test_a_bad_policy_is_an_error_with_file_line_and_way_out(user, files, text, line, words):
    path = user.write(user.root / "bad.yml", text)
    message = user.refused_launch("--policy", path)
    assert re.search(f"{path}:{line}: .*{words}", message) and "hunter2" not in message


def test_a_policy_that_cannot_be_read_is_never_skipped(user):
    assert "No such file" in user.refused_launch("--policy", "missing.yml")
    assert "1024 KiB" in user.refused_launch("--policy", "/dev/zero")
    user.check("mkfifo", user.mkdir(user.workspace / ".enclos") / "policy.yml")
    assert "not a regular file" in user.refused_launch()
    user.check("mv", ".enclos/policy.yml", ".enclos/policy.yaml")
    assert "rename it" in user.refused_launch()
    user.check("mv", ".enclos/policy.yaml", "gone")
    user.write(user.config / "policy.yml", "", 0)
    assert "Permission denied" in user.refused_launch()


CLEAN = "read:\n  - ~/one\nenv:\n  - A=é\nbuild: true\n"


@pytest.mark.parametrize("saved", [
    CLEAN.encode("utf-8-sig"), CLEAN.replace("\n", "\r\n").encode(), CLEAN.rstrip().encode(),
    CLEAN.replace("\n", "\r\n").encode("utf-16"), CLEAN.encode("utf-16-be"),
    CLEAN.replace("\n", "  # why\n\n").encode(), f"---\n{CLEAN}write:\npin: []\n...\n".encode(),
    "read: ~/one\nenv: A=é\nbuild: Yes".encode(),
    '{"read": ["~/one"], "env": "A=\\u00e9", "build": true}'.encode(),
], ids=range(9))
def test_a_policy_as_people_save_it_reads_like_a_clean_one(user, files, saved):
    def read(content):
        return without_comments(
            user.check("enclos", "policy", "--policy", user.write(user.root / "p.yml", content)))
    assert read(saved) == read(CLEAN)
    assert {f"  - {files[0]}", '  - "A=é"', "build: true"} < set(read(saved))


def test_a_fixed_root_accepts_no_other_content(user, tools):
    root = user.check("enclos", "pin", tools).split()[0]
    user.write(user.config / "policy.yml", f"pin:\n  - path: ~/tools\n    root: {root}\n")
    assert user.run([tools / "bin/tool"]).status == 0
    user.copy_program("/bin/true", tools / "bin/tool")
    run = user.run([tools / "bin/tool"])
    assert run.status == 126 and "root that the policy fixes" in run.err
    user.check("enclos", "pin", tools)
    assert f"fixes {tools} as {root}" in user.refused_launch()


def test_pin_without_a_directory_takes_those_of_the_policy(user, tools):
    user.write(user.config / "policy.yml", "pin: ~/tools\nwithout: programs")
    assert user.check("enclos", "pin").split()[1:] == [str(tools)]


@pytest.mark.parametrize("question, status, words", [
    ("read /etc/passwd", 0, r"read /etc \(default\)"), ("read ~/one", 1, "--read would"),
    ("--read ~/one read ~/one", 0, "command line"), ("read ~/.ssh/missing", 1, "credential"),
    ("read shortcut", 1, "home/one"), ("remove shortcut", 0, "write .*project"),
    ("write a/b/new", 0, "project"), ("write /usr/bin/ls", 1, "read-only"),
    ("write .git/hooks/pre-commit", 1, "protect .*hooks"), ("rename .git", 1, "git would"),
    ("--protect notes metadata notes", 1, "command line"), ("rename notes ~/x", 1, "--write"),
    ("link /etc/passwd x", 1, "copy it"), ("exec ls", 0, "pin /usr"), ("exec ./t", 1, "--build"),
    ("exec ./t --build", 0, "with build"), ("load ~/one", 1, "--pin"),
    ("--build exec ./script", 1, "needs .*tools/bin/tool"),
    ("--pin ~/tools exec ~/tools/bin/tool", 0, "pin"),
    ("--pin ~/tools read ~/tools/data", 1, "enclos pin"),
    ("read /proc/self/environ", 0, "/proc"), ("read /proc/1/environ", 1, "outside the run"),
    ("write /dev/null", 0, "/dev/null"), ("write /dev/ptmx", 0, "of its own"),
    ("create /dev/shm/enclos-missing", 0, "free names"), ("connect example.org", 1, "--net"),
    ("--net *.example.org connect A.Example.org.", 0, r"net \*.example.org:443 \(command line"),
    ("--net example.org connect example.org:80", 1, "--net example.org:80 would"),
    ("--net localhost:81 connect 127.0.0.1:81", 0, "localhost:81"), ("connect a@b", 125, "HOST"),
    ("connect /run/docker.sock", 1, "--socket"), ("--socket @bus connect @bus", 0, "socket @bus"),
    ("bind 0.0.0.0:0", 0, "only this machine"), ("bind 192.0.2.1:80", 1, "loopback"),
    ("signal 1", 1, "outside"), ("syscall mount", 1, "mount"), ("syscall ptrace", 1, "--debug"),
    ("--debug syscall ptrace", 0, "allowed"), ("syscall getpid", 0, "no rule"),
    ("wirte x", 125, "did you mean 'write'"), ("read", 125, "target"),
    ("read a b", 125, "too many"), ("syscall nonsense", 125, "no system call"),
])
def test_why_names_the_rule_or_the_way_out(user, files, tools, question, status, words):
    user.init_repository()
    user.copy_program("/bin/true", user.workspace / "t")
    user.write(user.workspace / "script", f"#!{tools}/bin/tool\n", 0o755)
    user.check(*shell("ln -s ~/one shortcut; enclos pin ~/tools; echo >~/tools/data"))
    result = user.call("enclos", "why", *question.split())
    assert result.returncode == status and re.search(words, result.stdout + result.stderr)
    assert user.logs() == []


def test_why_looks_for_a_program_in_the_path_that_the_policy_sets(user):
    program = user.copy_program("/bin/true", user.workspace / "bin/true")
    flags = "--env", f"PATH={program.parent}:/usr/bin"
    assert user.run(["true"], *flags).denials == [("exec", str(program))]
    answer = user.call("enclos", "why", *flags, "exec", "true")
    assert answer.stdout.startswith(f"denied: exec {program}\n")
