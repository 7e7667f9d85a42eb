"""A pinned interpreter runs any text, so the log says which file it was given."""
import os

import pytest

from harness import hash_of, python, shell

SOURCES = {"s.sh": "echo ran", "s.py": "print('ran')", "s.js": "console.log('ran')",
           "s.pl": 'print "ran\\n"', "s.rb": "puts 'ran'", "first.js": "",
           "__main__.py": "print('ran')"}


def script_of(event, key="script"):
    script = event.get(key)
    return script and (script["path"], script["sha256"], script["origin"])


@pytest.mark.parametrize("command, name", [
    ("sh s.sh s.py", "s.sh"),
    ("bash --norc -eo pipefail +O extglob -- s.sh", "s.sh"),
    ("bash -norc -rcfile s.py -posix s.sh s.pl", "s.sh"),
    ("python3 .", "__main__.py"),
    ("node --v8-pool-size 2 s.js", "s.js"),
    ("sh -c 'echo ran' s.sh", None),
    ("bash -s s.py <s.sh", None),
    ("sh /dev/stdin <s.sh", "s.sh"),
    ("cat s.sh | sh /dev/stdin", None),
    ("python3 -BW ignore -Xutf8 s.py", "s.py"),
    ("python3 -Bm s s.sh", None),
    ("python3 - s.sh <s.py", None),
    ("node --require ./first.js --stack-size=900 s.js", "s.js"),
    ("node s", "s.js"),
    ("node -p '\"ran\"' s.js", None),
    ("perl -Mstrict -wI . s.pl", "s.pl"),
    ("perl -le 'print \"ran\"' s.pl", None),
    ("ruby -W0 -r set --disable gems s.rb", "s.rb"),
    ("ruby -e 'puts :ran' s.rb", None),
    ("cut -c 6- s.sh", None),
])
def test_the_operand_of_an_interpreter_is_hashed(user, command, name):
    for file, source in SOURCES.items():
        user.write(user.workspace / file, source + "\n")
    run = user.run(shell(command))
    path = user.workspace / (name or "")
    assert run.out == "ran\n"
    assert [script for script in map(script_of, run.execs) if script] == (
        [(str(path), hash_of(path), "unpinned")] if name else [])


def test_a_pinned_script_is_logged_with_env_and_its_interpreter(user, tools):
    script = user.write(tools / "hello", "#!/usr/bin/env python3\nprint('ran')\n", 0o755)
    run = user.run([script, "x"], "--pin", tools)
    assert [event["path"] for event in run.execs] == [
        "/usr/bin/env", os.path.realpath("/usr/bin/python3")]
    assert list(map(script_of, run.execs)) == [(str(script), hash_of(script), "pinned")] * 2
    assert (run.out, run.denials) == ("ran\n", []) and "second_script" not in run.execs[1]


@pytest.mark.parametrize("code", [
    "os.execv('./s', ['other'])",
    "os.dup2(os.open('s', 0), 9); os.execve(9, ['s'], {})",
])
def test_a_workspace_script_is_executed_only_with_build(user, code):
    script = user.write(user.workspace / "s", "#!/bin/cat\n", 0o755)
    assert user.run(python(code)).denials == [("exec", str(script))]
    run = user.run(python(code), "--build")
    assert (run.out, run.execs[1]["origin"]) == ("#!/bin/cat\n", "pinned")
    assert script_of(run.execs[1]) == (str(script), hash_of(script), "unpinned")


def test_a_script_whose_interpreter_is_a_script_has_both_hashes(user):
    inner = user.write(user.workspace / "inner", "#!/bin/sh\necho ran\n", 0o755)
    outer = user.write(user.workspace / "outer", f"#!{inner}\n", 0o755)
    event, = user.run(["./outer"], "--build").execs
    assert (script_of(event)[:2], script_of(event, "second_script")[:2]) == (
        (str(outer), hash_of(outer)), (str(inner), hash_of(inner)))


def test_a_program_that_is_given_its_own_name_is_no_script(user):
    assert script_of(user.run(["/bin/echo", "/bin/echo"]).execs[0]) is None


def test_the_log_has_no_hash_of_a_file_that_the_run_cannot_read(user):
    secret = user.write(user.home / "secret", "echo ran\n")
    run = user.run(["sh", secret])
    assert (script_of(run.execs[0]), run.denials) == (None, [("read", str(secret))])
    assert user.run(["sh", secret], "--read", secret).execs[0]["script"]["path"] == str(secret)


def test_the_report_lists_workspace_scripts_apart_with_each_content(user, tools):
    user.write(tools / "pinned.sh", "")
    run = user.run(shell("for n in 1 2; do echo exit $n >s; sh s; done; sh $1/pinned.sh", tools),
                   "--pin", tools)
    listed = user.check("auditverify", run.log).split("Scripts: ")[1].split("\n\n")[0].splitlines()
    assert listed[0] == "3 different, 1 of them pinned" and "workspace" in listed[1]
    assert [line.split()[1:] for line in listed[2:]] == [
        [event["script"]["sha256"][:12], f"{user.workspace}/s"] for event in run.execs[1:3]]
    assert len(user.report(run.log)["logs"][0]["run"]["scripts"]) == 3
