"""Asking about a live run from inside and outside it, and allowing it a host."""
import base64
import json
import re
import shutil
import subprocess

import pytest

import second_verifier
from harness import hash_of, of_type, python, shell, wait_until
from world import GOOD, client, echo

ASK = """
    for line in sys.stdin:
        try:
            print(eval(line))
        except OSError:
            print("refused")
"""


class Live:
    """A run that evaluates each line that it is sent."""

    def __init__(self, user, *flags, **options):
        self.user = user
        self.process = user.start("enclos", "run", *flags, "--", *client(ASK),
                                  stdin=subprocess.PIPE, **options)
        assert self.ask("1") == "1"

    def ask(self, expression):
        print(expression, file=self.process.stdin, flush=True)
        return self.process.stdout.readline().strip()

    def reach(self, host, port=443):
        return self.ask(f"ping(socket.create_connection(({host!r}, {port})))")

    def end(self):
        return self.user.finish(self.process, typed="")


def second_opinion(user, run):
    key = base64.b64decode(user.check("enclos", "key").split()[-1])
    return second_verifier.verify(run.log.read_bytes(), [key])[0]


def status(user):
    return json.loads(user.check("enclos", "status", "--json"))


def test_refusals_says_what_why_and_the_way_out_and_writes_nothing(user):
    private = user.write(user.home / "notes", "text")
    run = user.run(shell("exec 2>&-; enclos refusals; cat $1; getent hosts docs.test; echo =; "
                         "enclos refusals --new; echo =; enclos refusals --new; cat $1; echo =; "
                         "enclos refusals --new; echo =; enclos refusals", private))
    before, first, second, third, everything = run.out.split("=\n")
    assert "nothing" in before and "nothing new" in second
    assert f"read {private}: no rule lets the run read it; --read would" in first
    assert "'enclos allow docs.test'" in first
    assert str(private) in third and "docs.test" not in third and "times" not in third
    assert f"read {private} (2 times)" in everything and "docs.test" in everything
    assert {target for _, target in run.denials} == {str(private), "docs.test"}
    assert "not inside a run" in user.call("enclos", "refusals").stderr


def test_hooks_have_news_of_their_own_as_json_without_secrets_or_controls(user):
    user.env["TOKEN"] = "s3cr3t-value-0123"
    run = user.run(shell("exec 2>&-; enclos status --hook Start; mkdir \"/$TOKEN$1\"; "
                         "enclos refusals --hook Post; enclos refusals --hook Post; "
                         "enclos refusals --new | grep -c 'refused create'", "\x1b\udcff"),
                   "--secret", "TOKEN", "--net", "api.test")
    start, news, none, count = map(json.loads, run.out.splitlines())
    briefing, told = (one["hookSpecificOutput"]["additionalContext"] for one in (start, news))
    assert str(user.workspace) in briefing and "api.test:443" in briefing
    assert r"\x1b\xff" in told and user.env["TOKEN"] not in run.out
    assert (news["hookSpecificOutput"]["hookEventName"], none, count) == ("Post", {}, 1)
    assert user.check("enclos", "refusals", "--hook", "Post") == "{}\n"


def test_why_inside_answers_as_outside_and_writes_nothing(user, tools):
    user.init_repository()
    flags = ["--pin", tools, "--net", "*.good.test", "--read", user.write(user.home / "ok", "")]
    flags += ["--hide", user.write(user.workspace / ".env", "").name]
    user.check("enclos", "pin", tools)
    user.write(tools / "data", "changed")
    questions = [("read", user.home / "ok"), ("write", user.home / "ok"), ("write", "new"),
                 ("write", ".git/hooks/pre-commit"), ("exec", "sh"), ("exec", "./notes"),
                 ("read", tools / "data"), ("exec", tools / "bin/tool"),
                 ("read", user.config / "key"),
                 ("connect", "a.good.test"), ("connect", "bad.test"), ("syscall", "ptrace"),
                 ("read", "/proc/1/environ"), ("write", "/tmp/free-name"), ("read", ".env")]
    outside = "".join(user.call("enclos", "why", *flags, *one).stdout for one in questions)
    run = user.run(shell("while [ $1 ]; do enclos why $1 $2; shift 2; done",
                         *(word for one in questions for word in one)), *flags)
    assert (run.out, run.denials) == (outside, []) and outside.count("denied") == 9
    own = user.run(shell("echo >/tmp/own-$$; enclos why remove /tmp/own-$$ && "
                         "enclos why read /proc/$$/environ"))
    assert own.status == 0, own.out


def test_enclos_is_a_pin_of_one_file_that_no_requirement_rejects(user):
    run = user.run(["enclos", "--version"])
    program = shutil.which("enclos", path=user.env["PATH"])
    assert (run.execs[0]["origin"], run.execs[0]["sha256"]) == ("pinned", hash_of(program))
    assert second_opinion(user, run) == "verified"
    system = user.report(run.log)["logs"][0]["run"]["pins"][0]["root"]
    require = user.write(user.root / "require.yml", f"pins: ['{system}']\n")
    assert user.report("--require", require, run.log)["verdict"] == "verified"
    assert user.run([program.replace("bin/enclos", "bin/auditverify")]).status == 126
    assert "cannot be nested" in user.run(["enclos", "run", "--", "true"]).err


@pytest.mark.parametrize("flags", [[], ["--net", "first.good.test"]], ids=["no host", "a host"])
def test_a_host_is_allowed_at_once_and_recorded(user, world, flags):
    world.serve(echo), world.serve(echo, 2222)
    live = Live(user, *flags)
    assert live.reach("late.good.test", 2222) == "refused"
    listed, = status(user)
    assert (listed["workspace"], listed["command"][0]) == (str(user.workspace), "/usr/bin/python3")
    assert [one["target"] for one in listed["refusals"]] == ["late.good.test"]
    assert f"enclos allow --run {listed['id']} late.good.test" in user.check("enclos", "status")
    if flags:
        live.ask("globals().update(early=tunnel('first.good.test:443'))")
    assert "now" in user.check("enclos", "allow", "late.good.test:2222")
    assert "already" in user.check("enclos", "allow", "--run", listed["id"], "LATE.good.test:2222")
    assert live.reach("late.good.test", 2222) == "ping"
    assert live.reach("late.good.test") == live.reach("other.good.test", 2222) == "refused"
    if flags:
        assert live.ask("ping(early), ping(tunnel('late.good.test:2222'))") == "('ping', 'ping')"
    run = live.end()
    grant, = of_type(run.events, "grant")
    assert (grant["host"], grant["port"], run.log.stem) == ("late.good.test", 2222, listed["id"])
    assert grant["seq"] < [one for one in run.events if one.get("address") == GOOD][-1]["seq"]
    assert len(run.byte_counts) == len(run.connections) and status(user) == []
    assert "late.good.test:2222" in user.check("auditverify", run.log)
    assert second_opinion(user, run) == "verified"
    assert user.report(run.log)["logs"][0]["run"]["grants"] == ["late.good.test:2222"]


@pytest.mark.parametrize("terms, failed", [
    ("net: ['*.good.test']", []), ("net: []", ["net"]), ("net: [other.test]", ["net"]),
    ("forbid: [a.b.good.test]", ["forbid"]), ("forbid: [other.test]", [])])
def test_requirements_judge_a_grant(user, terms, failed):
    run = user.run_meanwhile(lambda: user.check("enclos", "allow", "*.b.good.test"))
    require = user.write(user.root / "require.yml", terms + "\nwithheld: true\n")
    grant, = of_type(run.events, "grant")
    user.check("enclos", "redact", run.log, str(grant["seq"]), "-o", user.root / "short.enclog")
    plain, withheld = (user.report("--require", require, log)["logs"][0]["failed"]
                       for log in (run.log, user.root / "short.enclog"))
    assert [one["requirement"] for one in plain] == failed and withheld


def test_no_run_can_allow_a_host_to_itself_or_another(user):
    live = Live(user)
    control, = user.state.glob("runs/*/control")
    knock = python("""
        os.chdir(os.path.dirname(sys.argv[1]))
        peer = socket.socket(socket.AF_UNIX)
        peer.connect("control"), peer.send(sys.argv[2].encode()), peer.shutdown(1), peer.recv(9)
    """, control)
    user.check(*knock, "outside.test")
    assert user.run([*knock, "inside.test"]).denials == [("connect", str(control))]
    assert "ask your user" in user.run(["enclos", "allow", "--save", "inside.test"]).err
    assert "allow hosts" in user.refused_launch("--socket", control)
    assert status(user)[0]["grants"] == ["outside.test:443"]
    assert not list(user.config.glob("workspaces/*"))
    live.process.communicate("")


def test_allow_needs_one_run_and_save_keeps_it_for_the_workspace(user):
    assert "--save" in user.call("enclos", "allow", "a.test").stderr
    both = Live(user), Live(user)
    assert "--run" in user.call("enclos", "allow", "a.test").stderr
    assert user.call("enclos", "allow", "--run", "none", "a.test").returncode == 125
    user.check("enclos", "allow", "--save", "--run", status(user)[1]["id"], "a.test", cwd="/")
    assert [run["grants"] for run in status(user)] == [[], ["a.test:443"]]
    for live in both:
        live.process.communicate("")
    for host in "*.b.test:22", "[::1]:80", "a.test":
        user.check("enclos", "allow", "--save", host)
    for host in "a.test", "x.b.test:22", "[::1]:80":
        user.check("enclos", "why", "connect", host)
    other = user.mkdir(user.root / "other")
    assert user.call("enclos", "why", "connect", "a.test", cwd=other).returncode == 1


def test_a_refused_host_is_sent_to_the_desktop_once_and_20_at_most(user, loopback):
    shown = user.root / "shown"
    loopback.replace(shutil.which("notify-send"), f'#!/bin/sh\necho "$@" >>{shown}\n')
    (loopback.directory / "notify-send").chmod(0o755)
    live = Live(user, env={"DBUS_SESSION_BUS_ADDRESS": f"unix:path={user.root}/bus"})
    for host, lines in ("one.test", 1), ("one.test", 1), ("two.test", 2):
        live.reach(host)
        wait_until(lambda: shown.exists() and shown.read_text().count("\n") >= lines)
    first, second = shown.read_text().splitlines()
    assert first.endswith(f"enclos allow --run {status(user)[0]['id']} one.test")
    assert "two.test" in second
    for number in range(25):
        live.reach(f"more-{number}.test")
    wait_until(lambda: shown.read_text().count("\n") >= 20)
    live.end()
    assert shown.read_text().count("\n") == 20


def test_no_number_of_one_kind_hides_another(project):
    user = project.user
    crowd = [user.start("sleep", "600") for _ in range(300)]
    planted = user.write(user.home / "diary", "text")
    for number in range(120):
        user.write(user.home / f".cache/d{number}/file", "")
    run = user.run(python("""
        import glob
        caches = [f"{sys.argv[1]}/.cache/d{number}/" for number in range(120)]
        for path in glob.glob("/proc/[0-9]*/") + caches:
            for name in b"exe", b"cwd", b"environ", b"file":
                libc.close(libc.open(path.encode() + name, 0))
        libc.open(f"{sys.argv[1]}/diary".encode(), 0)
        open("made", "w").write("text"), os.system("enclos refusals")
    """, user.home))
    assert len(run.denials) > 3 * len(crowd)
    project.commit()
    for text in (run.out, run.err, user.check("auditverify", run.log),
                 user.check("enclos", "attach", "--base", "main"),
                 user.call("auditverify", "--range", "main..topic").stdout):
        assert str(planted) in text and len(re.findall(r"/proc/\d|/file", text)) <= 3, text


def test_folded_hosts_count_as_allowed_only_if_all_are(user, loopback):
    live = Live(user)
    for number in range(14):
        live.reach(f"h{number}.cdn.test")
    user.check("enclos", "allow", "h0.cdn.test")
    assert "h1.cdn.test and others like it (14 times); to allow" in user.check("enclos", "status")
    user.check("enclos", "allow", "*.cdn.test")
    assert "(14 times): allowed since" in user.check("enclos", "status")
