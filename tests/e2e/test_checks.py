"""A check passes only if the real program exited 0 on exactly the head's content."""
import json

import pytest

from harness import shell
from project import edit

CHECK = "grep -q good f"
GOOD = edit(1, "good")


@pytest.fixture
def checked(project):
    project.require(f"checks: ['{CHECK}']")
    return project


def status(project, *logs):
    project.hand("git add -A; git commit -qm Work --allow-empty")
    project.attach(*logs)
    report = project.review()
    [check] = report["checks"]
    assert (report["verdict"] == "verified") == (check["status"] == "passed")
    return check["status"]


@pytest.mark.parametrize("script, expected", [
    (f"{GOOD}; {CHECK}; git commit -qam Work", "passed"),
    (f"{CHECK} || {GOOD}; /bin/{CHECK}", "passed"),
    (f"{GOOD}; rm g; echo >new; {CHECK}; echo >scratch; rm scratch", "passed"),
    (f"{GOOD}; echo out >.gitignore; {CHECK}; mkdir out; echo >out/a; mv out/a out/b", "passed"),
    (f"{GOOD}; echo out/ >.gitignore; {CHECK}; mkdir -p new/a; mv new out; mv out/a out/b",
     "passed"),
    (f"{GOOD}; mkdir d; echo >d/a; {CHECK}; mv d e; mv e d", "stale"),
    (f"{GOOD}; echo out/ >.gitignore; mkdir out; echo >out/a; mv out d; {CHECK}; mv d out",
     "stale"),
    (f"{edit(1, 'bad')}; {CHECK} || git commit -qam Work", "failed"),
    (f"{GOOD}; {CHECK}; {edit(2, 'x', 'g')}", "stale"),
    (f"{GOOD}; {CHECK}; rm g", "stale"),
    (f"{GOOD}; {CHECK}; chmod +x g", "stale"),
    (f"{GOOD}; {CHECK}; git checkout f; echo >>g", "stale"),
    (f"{GOOD}; echo >extra; {CHECK}; rm extra", "stale"),
    (f"{GOOD}; mkdir d; echo >d/a; {CHECK}; mv d e", "stale"),
    (f"{GOOD}; git commit -qam A; git checkout -q main; {CHECK} || git checkout -q -", "stale"),
    (GOOD, "missing"),
    (f"{GOOD}; {CHECK} g", "missing"),
    (f"{GOOD}; mkdir d; cp f d; cd d; {CHECK}", "missing"),
    (f"{GOOD}; ln -s /bin/true $TMPDIR/grep; PATH=$TMPDIR {CHECK}", "missing"),
    (f"{GOOD}; cp /bin/true $TMPDIR/grep; PATH=$TMPDIR {CHECK}", "missing"),
    (f"{GOOD}; ln -s /bin/true $TMPDIR/grep; /proc/self/fd/5/{CHECK} 5<$TMPDIR", "missing"),
    (f"{GOOD}; bash -c 'exec -a grep /bin/true -q good f'", "missing"),
])
def test_what_the_run_does(checked, script, expected):
    assert status(checked, checked.agent(script, "--build").log) == expected


@pytest.mark.parametrize("action", ["echo >>g", "cp g ../g; echo >>g; cp ../g g", "rm g"])
def test_an_edit_from_outside_during_the_run_makes_it_stale(checked, user, action):
    process = user.start("enclos", "run", "--", *shell(f"{GOOD}; {CHECK}; echo; read _"), stdin=-1)
    process.stdout.readline()
    checked.hand("sleep 0.02; " + action)
    user.finish(process)
    assert status(checked) == "stale"


def test_the_report_s_command_renews_a_stale_check(checked, user):
    checked.agent(f"{GOOD}; {CHECK}")
    assert status(checked) == "passed"
    user.write(checked.path / "tests/a", "")
    assert status(checked) == "stale"
    report = checked.review()
    assert report["changed_tests"] == ["f", "tests/a"]
    text = user.call("auditverify", "--range", "main..topic").stdout
    assert "0 of 1 checks passed" in text.splitlines()[0] and "tests/a" in text.split("Checks")[1]
    checked.hand(text.split("To renew it: ")[1].splitlines()[0])
    assert checked.review()["checks"][0]["status"] == "passed"


def test_a_file_that_was_never_committed_makes_it_stale(checked):
    checked.agent(f"{GOOD}; echo >forgotten; {CHECK}; git commit -qam Work")
    checked.attach()
    [check] = checked.review()["checks"]
    assert check["status"] == "stale" and "does not track" in check["reason"]


def test_only_a_verified_run_counts(checked, user):
    checked.agent(f"{GOOD}; {CHECK}")
    assert status(checked) == "passed"
    assert checked.review("--signers", "/dev/null")["checks"][0]["status"] == "missing"


@pytest.mark.parametrize("before, expected", [
    ("", "failed"), ("ln -s /bin/true $TMPDIR/node; PATH=$TMPDIR:$PATH", "missing")])
def test_npm_test_needs_the_real_interpreter(project, user, before, expected):
    project.require("checks: [npm test]")
    user.write(project.path / "package.json", '{"scripts": {"test": "exit 3"}}')
    run = project.agent(f"{before} npm test || :", "--profile", "node")
    assert status(project, run.log) == expected


def test_a_script_of_the_project_is_named_by_its_path(project, user):
    project.require("checks: [\"./check 'a b'\"]")
    user.write(project.path / "check", "#!/bin/sh\n", 0o755)
    project.commit()
    project.hand(project.review()["checks"][0]["renew"])
    assert project.review()["checks"][0]["status"] == "passed"


def test_a_check_that_calls_itself_has_the_outer_status(project, user):
    project.require("checks: [./check]")
    user.write(project.path / "check", '#!/bin/sh\n[ "$IN" ] && exit; IN=1 ./check; exit 3', 0o755)
    project.commit()
    assert status(project, project.agent("./check || :", "--build").log) == "failed"


def test_attach_says_why_a_local_run_does_not_renew_a_check(checked):
    checked.hand(f"{GOOD}; git commit -qam Work; echo >untracked")
    checked.agent(CHECK)
    assert "files that git does not track" in checked.attach()


@pytest.mark.parametrize("check", ["a && b", "A=1 b", "cd a", "a | b", "a $B", "a 'b", "a *", ""])
def test_a_check_that_needs_a_shell_is_refused(user, check):
    path = user.write(user.root / "require.yml", f'checks: ["{check}"]')
    assert "not one program" in user.report("--require", path, "log")["reason"]


@pytest.mark.parametrize("script, properties", [
    (f"{GOOD}; {CHECK}", ["ENCLOS_VERIFIED", "ENCLOS_HAS_RUNS", "ENCLOS_CHECKS_PASSED"]),
    (GOOD, [])])
def test_the_statement_claims_only_what_holds(checked, user, script, properties):
    checked.agent(script + "; git commit -qam Work")
    checked.attach()
    result = user.call("auditverify-asan", "--range", "main..topic", "--format", "intoto")
    statement = json.loads(result.stdout)
    assert statement["subject"][0]["digest"] == {"gitCommit": checked.hand("git rev-parse topic")}
    assert statement["predicate"]["properties"] == properties
    assert result.returncode == (0 if properties else 5)
