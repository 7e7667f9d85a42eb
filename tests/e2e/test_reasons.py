"""Denial codes. This is the one place that checks the wording of reasons."""
import re

import pytest

from enclog import Forger
from harness import PROJECT, of_type


def table_of_reasons():
    source = (PROJECT / "launcher/reasons.def").read_text()
    rows = re.findall(r'^REASON\((\w+), \w+,((?:\s*"[^"]*")+)\)', source, re.M)
    assert len(rows) == source.count("\nREASON(")
    return {name.lower(): "".join(re.findall(r'"([^"]*)"', text)) for name, text in rows}


def test_the_manual_has_every_code_with_its_reason():
    page = (PROJECT / "docs/reference/denials.md").read_text()
    assert dict(re.findall(r"^\| `([a-z_]+)` \| (.*?) \|", page, re.M)) == table_of_reasons()


@pytest.mark.parametrize("script, code", [
    ('cat "$1"', "no_read_rule"),
    ('echo >>"$1"', "no_write_rule"),
    ("cp /bin/true . && ./true", "needs_build"),
    ("kill -0 $PPID", "outside_process"),
])
def test_a_denial_has_its_code_in_events_and_in_the_report(user, script, code):
    private = user.write(user.home / "private", "text")
    run = user.run(["sh", "-c", script, "sh", private])
    for denials in of_type(run.events, "deny"), user.report(run.log)["logs"][0]["run"]["denials"]:
        assert {denial["code"]: denial["reason"] for denial in denials}[code] == \
            table_of_reasons()[code]


@pytest.mark.parametrize("op, reason, line", [
    (1, "no rule lets the run read it; --read would", "read:"),
    (2, "no rule lets the run write there; --write would", "write:"),
    (8, "it is in a writable place, not a pinned one; --build would let it run", "build: true"),
    (13, "a run cannot trace or alter processes; --debug would allow it", "debug: true"),
])
def test_suggest_reads_sentences_only_in_format_1(user, op, reason, line):
    target = bytes(user.write(user.home / "notes" / "file", "text"))
    for format in 1, 2:
        forger = Forger(format=format).deny({1: op, 2: reason.encode()}, target).end()
        log = user.write(user.root / f"{format}.enclog", forger.encode())
        assert (line in user.check("enclos", "suggest", log)) == (format == 1)
