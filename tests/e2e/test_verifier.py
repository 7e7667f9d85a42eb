"""auditverify's verdicts, its trust, and what it prints."""
import codecs
import json
import os
import re
from dataclasses import replace
from pathlib import Path

import pytest

from enclog import Forger, join, split
from harness import VERDICTS, of_type, python, wait_until


@pytest.fixture
def logs(user, new_user):
    """A log for each verdict."""
    good = user.run(["cat", user.write(user.home / "private-name", "")]).log.read_bytes()
    contents = {
        "verified": good,
        "altered": good.replace(b"private-name", b"harmless-one"),
        "unreadable": b"hello",
        "incomplete": good[:-1],
        "untrusted": new_user().run(["echo", "unvouched"]).log.read_bytes(),
        "rejected": join(replace(frame, opening=b"") for frame in split(good)),
    }
    return {name: user.write(user.root / f"logs/{name}.enclog", content)
            for name, content in contents.items()}


def test_each_verdict_has_its_exit_status_in_every_format(user, logs):
    for status, verdict in enumerate(VERDICTS):
        for flags in [], ["--format", "text"], ["--format=json"], ["--events"]:
            result = user.call("auditverify-asan", *flags, logs[verdict])
            assert result.returncode == status, result.stderr
        assert user.call("auditverify", logs[verdict]).stdout.startswith(verdict + ": ")
        entry, = user.report(logs[verdict])["logs"]
        assert entry["verdict"] == verdict
        assert (entry["signer"] is not None) == (status in (0, 3, 5))


def test_the_gravest_verdict_wins(user, logs):
    order = ["altered", "unreadable", "untrusted", "incomplete", "rejected", "verified"]
    assert user.report(user.root / "logs")["verdict"] == "altered"
    for at, verdict in enumerate(order):
        paths = [logs[name] for name in order[at:]]
        assert user.report(*paths)["verdict"] == user.report(*paths[::-1])["verdict"] == verdict
    for name, verdict in ("untrusted", "untrusted"), ("rejected", "incomplete"):
        logs[name].write_bytes(logs[name].read_bytes()[:-1])
        assert user.report(logs[name])["verdict"] == verdict


def test_text_of_a_log_that_failed_is_not_shown(user, logs):
    for name, text in ("altered", "harmless-one"), ("untrusted", "unvouched"):
        assert text.encode() in logs[name].read_bytes()
        for flags in [], ["--format=json"], ["--events"]:
            result = user.call("auditverify", *flags, logs[name])
            assert text not in result.stdout + result.stderr
    assert "record 1 " in user.call("auditverify", logs["altered"]).stdout


def test_withheld_text_is_gone_and_the_rest_remains(user, logs):
    assert b"private-name" not in logs["rejected"].read_bytes()
    started, *_, denial, _ = user.events(logs["rejected"], status=5)
    assert (started["path"], started["argv"], started["withheld"]) == ("/usr/bin/cat", None, True)
    assert (denial["op"], denial["target"]) == ("read", None)
    assert "2 records is withheld" in user.call("auditverify", logs["rejected"]).stdout


def test_equal_text_has_unrelated_commitments(user):
    run = user.run(["sh", "-c", "/bin/true; /bin/true"])
    first, second = [f.opening for f in split(run.log.read_bytes()) if f.opening][1:]
    assert first[16:] == second[16:] and first[:16] != second[:16]


def test_an_unknown_signer_gets_the_line_to_add(user, new_user):
    author = new_user()
    log = user.write(user.root / "run.enclog", author.run(["true"]).log.read_bytes())
    line = author.check("enclos", "key")
    user.write(user.workspace / ".enclos/allowed_signers", line)
    result = user.call("auditverify", log)
    assert result.returncode == 4 and line in result.stdout
    assert user.report(log)["logs"][0]["signers_line"] + "\n" == line
    signers = user.write(user.root / "signers", "colleague " + line.split(" ", 1)[1])
    assert user.report("--signers", signers, log)["logs"][0]["signer"] == "colleague"


@pytest.mark.parametrize("template, encoding, status, words", [
    ("# team\r\n\r\nme {key}\r\n", "utf-8-sig", 0, ""),
    ("me {key}\r\n", "utf-16", 0, ""),
    ('me namespaces="git,enclos-run" {key} laptop', "utf-8", 0, ""),
    ("nonsense\nme {key}", "utf-8", 0, "line 1 of"),
    ("", "utf-8", 4, "not in"),
    ("{key} me@laptop", "utf-8", 4, "bare public key"),
    ('me namespaces="git" {key}', "utf-8", 4, "namespaces"),
    ('me valid-before="20200101Z" {key}', "utf-8", 4, "expired"),
    ("me {key}\0", "utf-8", 2, "not text"),
])
def test_signers_files(user, template, encoding, status, words):
    log = user.run(["true"]).log
    key = user.check("enclos", "key").strip().split(" ", 1)[1]
    signers = user.write(user.root / "signers", template.format(key=key).encode(encoding))
    result = user.call("auditverify-asan", "--signers", signers, log)
    assert result.returncode == status and words in result.stdout + result.stderr


@pytest.mark.parametrize("make, status, words", [
    (lambda log: b"", 2, "empty"),
    (lambda log: codecs.BOM_UTF8 + b"\n<!DOCTYPE html><title>Sign in</title>", 2, "HTML"),
    (lambda log: b"version https://git-lfs.github.com/spec/v1\n", 2, "LFS"),
    (lambda log: b"PK\3\4" + log, 2, "zip"),
    (lambda log: log[:11] + b"\3" + log[12:], 2, "format 3"),
    (lambda log: log.replace(b"\r\n", b"\n"), 1, "line ends"),
    (lambda log: log.replace(b"\n", b"\r\n"), 1, "line ends"),
    (lambda log: re.sub(b"\r?\n", b"\r\n", log), 1, "line ends"),
])
def test_what_is_not_a_log_is_named(user, first_use, make, status, words):
    result = user.call("auditverify", user.write(user.root / "x", make(first_use.log.read_bytes())))
    assert result.returncode == status and words in result.stdout


@pytest.mark.parametrize("arguments, words", [
    ([], "name a log"),
    (["missing"], "No such file"),
    (["."], "holds no logs"),
    (["--signers", "missing", "x"], "signers file"),
    (["--signers", "/dev/zero", "x"], "16 MiB"),
    (["--format", "pdf", "x"], "unknown format"),
    (["--events", "a", "b"], "one log"),
    (["--signers"], "needs a value"),
    (["-x"], "unknown option -x"),
])
def test_bad_usage_is_unreadable(user, arguments, words):
    result = user.call("auditverify-asan", *arguments)
    assert result.returncode == 2 and words in result.stdout + result.stderr


def test_json_stays_json_when_there_is_nothing_to_read(user):
    assert user.report(".")["logs"] == []
    os.mkfifo(user.workspace / "waits.enclog")
    assert "not a regular file" in user.report(".")["reason"]


def test_a_report_that_cannot_be_written_is_no_success(user):
    with open("/dev/full", "w") as full:
        assert user.call("auditverify", user.run(["true"]).log, stdout=full).returncode == 2


def test_it_reads_a_pipe_and_is_confined_meanwhile(user):
    log = user.run(["true"]).log
    cat = user.start("sh", "-c", '(read go; cat "$0") | auditverify /dev/stdin', log, stdin=-1)

    def statuses():
        pids = Path(f"/proc/{cat.pid}/task/{cat.pid}/children").read_text().split()
        return "".join(Path(f"/proc/{pid}/status").read_text() for pid in pids)
    wait_until(lambda: "NoNewPrivs:\t1" in statuses())
    assert cat.communicate("\n")[0].startswith("verified")


def unescape(text):
    return re.sub(rb"\\x(5c|[89a-f][0-9a-f])", lambda match: bytes([int(match[1], 16)]),
                  text.encode())


def assert_inert(text):
    assert all(character == "\n" or character.isprintable() for character in text)


def test_hostile_names_are_exact_in_events_and_inert_everywhere(user):
    names = [b"a\nverified: x", b"\x1b[2J\r", b"\xff\xfe", b"\\xff\\xfe", b"back\\slash",
             "\u202e\x9b\u00e9".encode(), b"`id`<b>"]
    paths = [bytes(user.write(user.home / os.fsdecode(name), "")) for name in names]
    run = user.run(python("[libc.open(os.fsencode(a), 0) for a in sys.argv[1:]]", *paths))
    assert [unescape(event["target"]) for event in of_type(run.events, "deny")] == paths
    assert list(map(unescape, run.execs[0]["argv"][4:])) == paths
    assert run.denials[0][1] == paths[0].decode() and run.denials[4][1] == paths[4].decode()
    outputs = [user.check("auditverify-asan", *flags, run.log)
               for flags in ([], ["--events"], ["--format=json"])]
    for text in run.err, user.check("enclos", "logs"), *outputs:
        assert_inert(text)
        assert "\nverified" not in text


def test_a_hostile_header_is_inert_too(user):
    evil = b"x\x1b[2J\n* ssh-ed25519"
    forger = Forger({field: evil for field in (3, 5, 6, 10, 12, 13)}).deny({2: evil}).end()
    log = user.write(user.root / "log", forger.encode())
    assert user.report(log)["logs"][0]["signers_line"].startswith("unnamed ssh-ed25519 AAAA")
    signers = user.write(user.root / "signers", forger.signers_line())
    assert_inert(user.check("auditverify-asan", "--signers", signers, log))


def test_many_denials_fold_in_reports_but_not_in_events(user):
    paths = [user.write(user.home / f"d{number}" / "file", "") for number in range(60)]
    run = user.run(python("[libc.open(a.encode(), 0) for a in sys.argv[1:] * 50]", *paths))
    report = user.check("auditverify", run.log)
    assert len(run.denials) == 3000 and "and 2750 more" in run.err
    assert report.count("(50 times)") == 50 and "and 500 more" in report
    assert len(json.dumps(user.report(run.log))) < 30000
