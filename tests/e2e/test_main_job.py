"""What a new user sees, with no set-up step."""
import re
import subprocess
from datetime import datetime

from harness import PROJECT, of_type


def test_first_use_pins_with_a_progress_bar_and_ends_with_a_summary(first_use):
    user, screen = first_use.user, first_use.screen
    assert re.search(r"pinning /usr.*\r  \[#+\] 100% of \d+ MiB", screen, re.S)
    assert "TODO: everything" in screen and "secret" not in screen
    assert "First" in (user.workspace / "log.txt").read_text()
    assert "5 programs started (5 different), 2 denials" in screen
    assert f"refused read {user.home}/token" in screen
    assert f"log: {user.logs()[0]}" in screen
    assert screen.endswith("status 126.")
    assert first_use.log.read_bytes() == user.logs()[0].read_bytes()


def test_the_report_says_who_signed_what_ran_and_what_was_refused(first_use):
    user = first_use.user
    report = user.check("auditverify", "../run.enclog")
    fingerprint = user.check("ssh-keygen", "-lf", user.config / "key").split()[1]
    root = user.report("../run.enclog")["logs"][0]["run"]["pins"][0]["root"]
    assert report.startswith("verified: ../run.enclog\n")
    assert f"{user.check('enclos', 'key').split()[0]} ({fingerprint})" in report
    assert re.search(f"from /usr, {root}\n.* /usr/bin/cat\n.* /usr/bin/cp\n", report)
    assert re.search(f"read {user.home}/token\n +by /usr/bin/cat: ", report)
    assert f"exec {user.workspace}/t\n" in report
    assert re.search("Assured +all code was hashed", report) and "Ran with" not in report


def test_every_hash_is_that_of_the_file(first_use):
    user = first_use.user
    execs = of_type(user.events(first_use.log), "exec")
    assert [event["argv"][0] for event in execs] == ["sh", "git", "grep", "cat", "cp"]
    for event in execs:
        assert event["sha256"] == user.check("sha256sum", event["path"]).split()[0]
        assert (event["origin"], event["confirmed"]) == ("pinned", True)
        assert event["cwd"] == str(user.workspace)


def test_events_are_numbered_timed_and_tied_to_their_processes(first_use):
    events = first_use.user.events(first_use.log)
    times = [datetime.strptime(event["time"], "%Y-%m-%dT%H:%M:%S.%fZ") for event in events]
    shell, *children = of_type(events, "exec")
    statuses = {event["pid"]: event["status"] for event in of_type(events, "exit")}
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert times == sorted(times)
    assert {child["ppid"] for child in children} == {shell["pid"]}
    assert [statuses[event["pid"]] for event in (shell, *children)] == [126, 0, 0, 1, 0]
    assert of_type(events, "deny")[0]["pid"] == children[2]["pid"]


def test_logs_lists_only_this_workspace(user):
    assert user.check("enclos", "logs") == ""
    first, second = user.run(["true"]), user.run(["cat", user.write(user.home / "x", "")])
    user.run(["true"], cwd=user.mkdir(user.root / "elsewhere"))
    user.write(user.state / "logs/junk.enclog", "junk")
    listing = user.call("enclos", "logs")
    _, *rows = listing.stdout.splitlines()
    assert [row.split()[1:6] for row in rows] == [
        ["exit", "0", "0", str(first.log), "true"], ["exit", "1", "1", str(second.log), "cat"]]
    assert "junk.enclog is left out" in listing.stderr


def test_the_verifier_links_nothing_of_the_launcher():
    inputs = subprocess.run(["ninja", "-C", PROJECT / "build/test", "-t", "commands",
                             "verifier/auditverify"], check=True, capture_output=True, text=True)
    sources = [path.read_text() for path in PROJECT.glob("verifier/**/*.[ch]")]
    assert "audit/reader.c" in inputs.stdout and "launcher/" not in inputs.stdout
    assert sources and not any("launcher/" in text for text in sources)


def test_the_binaries_are_hardened(binaries):
    for name in "enclos", "auditverify":
        elf = subprocess.run(["readelf", "-Wdls", binaries / name], check=True,
                             capture_output=True, text=True).stdout
        for mark in "GNU_RELRO", "NOW PIE", "__stack_chk_fail", "printf_chk":
            assert mark in elf
        assert re.search("GNU_STACK.* RW ", elf)
