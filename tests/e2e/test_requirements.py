"""require.yml, and whose word counts in a range."""
import os
import subprocess

import pytest

from enclog import Forger, LongForger, join, split
from harness import VERDICTS, shell
from project import edit


def failed(user, text, *arguments):
    """The names of the requirements that fail."""
    path = user.write(user.root / "require.yml", text)
    report = user.report("--require", path, *arguments, program="auditverify-asan")
    names = [failure["requirement"] for part in (*report["logs"], report)
             for failure in part["failed"]]
    assert report["verdict"] == ("rejected" if names else "verified")
    for flags in [], ["--format=markdown"]:
        output = user.call("auditverify", "--require", path, *flags, *arguments).stdout
        assert all(f"equirement {name} fails" in output.replace("`", "") for name in names)
    return names


def test_build_and_debug(user):
    user.copy_program("/bin/true", user.workspace / "t")
    strict = "build: false\ndebug: no\n"
    built = user.run(["./t"], "--build", "--debug").log
    assert failed(user, strict, built) == ["build", "debug"]
    assert failed(user, "", built) == failed(user, "build: true\ndebug: true", built) == []
    assert failed(user, strict, user.run(["true"], "--build").log) == []


def test_withheld_text_and_protected_changes_fail_unless_allowed(project, user):
    hook = project.path / ".git/hooks/pre-push"
    run = user.run_meanwhile(lambda: user.write(hook, "", 0o755), verdict="rejected")
    user.check("enclos", "redact", run.log, "1", "-o", "log")
    assert failed(user, "withheld: false", "log") == ["protected_changes", "withheld"]
    assert failed(user, "withheld: true", "log") == ["protected_changes"]
    assert failed(user, "withheld: true\nprotected_changes: true", "log") == []


@pytest.mark.parametrize("granted, listed, passes", [
    ("a.test", "[A.Test., b.test]", True), ("a.test", "[]", False), ("a.test", "", False),
    ("a.test:80", "a.test", False), ("x.a.test", "'*.a.test'", True),
    ("*.a.test", "'*.a.test'", True), ("*.x.a.test", "'*.a.test'", True),
    ("*.a.test", "a.test", False), ("a.test", "'*.a.test'", False), ("*.a.test", "x.a.test", False),
])
def test_net_limits_what_the_policy_allows(user, granted, listed, passes):
    log = user.run(["true"], "--net", granted).log
    assert failed(user, "net: " + listed, log) == ([] if passes else ["net"])


def test_pins_abi_and_version(user, tools):
    log = user.run(["true"], "--pin", tools).log
    run = user.report(log)["logs"][0]["run"]
    roots = [pin["root"] for pin in run["pins"]]
    good = f"pins: {roots}\nmin_abi: {run['abi']}\nmin_version: {run['version']}"
    assert failed(user, good, log) == failed(user, "min_version: v0.0.99", log) == []
    assert failed(user, f"pins: {roots[:1]}\nmin_abi: {run['abi'] + 1}\nmin_version: 10",
                  log) == ["pins", "min_abi", "min_version"]
    assert failed(user, "pins: []", log) == ["pins"]


def test_forbid_goes_by_the_author_s_home_and_cannot_be_redacted_away(user):
    key = user.write(user.home / ".ssh/id", "")
    run = user.run(shell(f"cat {key}; curl -s http://bad.a.test/"), "--net", "b.test")
    for pattern in "~/.ssh", "~/.ssh/", "~/.s*", key, "*/id", ".ssh", "bad.a.test", "*.a.test:80":
        assert failed(user, f"forbid: ['{pattern}']", run.log) == ["forbid"], pattern
    assert not failed(user, "forbid: [~/.ss, ~/.ssh/i, /.ssh, a.test, 'bad.a.test:443']", run.log)
    assert user.call("auditverify", "--signers", user.config / "allowed_signers", "--require",
                     user.write(user.root / "r", "forbid: ~/.ssh"), run.log,
                     env={"HOME": "/elsewhere"}).returncode == 5
    user.check("enclos", "redact", run.log, f"1-{len(run.events)}", "-o", "log")
    assert failed(user, "withheld: true\nforbid: ~/.ssh", "log") == ["forbid"]


def test_forbid_sees_denials_past_the_reports_limit(user):
    forger = LongForger()
    for number in range(10100):
        forger.deny(target=b"/h/.ssh/%d" % number)
    log = user.write(user.root / "log", forger.end().encode())
    signers = user.write(user.root / "signers", forger.signers_line())
    assert failed(user, "forbid: ~/.ssh/10099", "--signers", signers, log) == ["forbid"]


def test_forbid_knows_a_home_that_is_the_root(user):
    forger = Forger({13: b"/"}).deny(target=b"/.ssh/id").end()
    log = user.write(user.root / "log", forger.encode())
    signers = user.write(user.root / "signers", forger.signers_line())
    for pattern, names in ("~/.ssh", ["forbid"]), (".ssh", ["forbid"]), ("~/.aws", []):
        assert failed(user, f"forbid: {pattern}", "--signers", signers, log) == names


def test_covered_and_exempt(project, user):
    run = project.agent(edit(1, "x"))
    project.hand("mkdir -p docs/a; echo 1 | tee docs/a/b docs/c.lock docs2")
    project.commit()
    range = "--range", "main..HEAD"
    assert failed(user, "", *range) == [] and failed(user, "covered: true", *range) == ["covered"]
    assert "0 of 4 files covered; no logs are attached" in user.check("auditverify", *range)
    project.attach()
    assert failed(user, "covered: true\nexempt: [docs/]", *range) == ["covered"]
    assert failed(user, "covered: true\nexempt: [./docs/a, '*.lock', '**/docs2']", *range) == []
    assert failed(user, "covered: true", run.log) == ["covered"]


def test_a_rejected_log_covers_nothing(project):
    project.require("debug: false\n")
    project.agent(f"{edit(1, 'x')}; git commit -qam Work", "--debug")
    project.attach()
    report = project.review()
    assert report["verdict"] == "rejected" and not report["files"][0]["covered"]


@pytest.mark.parametrize("text, words", [
    ("coverd: true", "did you mean 'covered'"), ("covered: 'true'", "without quotes"),
    ("covered:", "true or false"), ("covered:true", "space after the colon"),
    ("net: [https://a.test]", "not a host"), ("net: false", "list"), ("pins: [/usr]", "sha256"),
    ("min_abi: four", "whole number"), ("min_version: 1.x", "version"), ("forbid: [[a]]", "list"),
    ("forbid: $HOME/.ssh", "~/"), ("exempt: ['!a']", "no path"), ("exempt: [*.lock]", "quote"),
    ("forbid: ~/.ssh, ~/.aws", "one plain"), ("forbid: [10.0.0.0/8]", "one plain"),
    ("forbid: https://a.test", "one plain"),
    ("build: true\nbuild: false", "duplicate"),
])
def test_a_mistake_in_the_requirements_stops_the_check(user, first_use, text, words):
    report = user.report("--require", user.write(user.root / "r", text), "log",
                         program="auditverify-asan")
    assert report["verdict"] == "unreadable" and words in report["reason"]
    assert f"{user.root}/r:" in report["reason"]


@pytest.fixture
def proposed(project):
    project.agent(f"{edit(1, 'x')}; git commit -qam Work")
    project.attach()
    return project


def test_the_request_cannot_choose_its_own_terms(proposed, user):
    line = user.check("enclos", "key")
    proposed.require("covered: true\n")
    proposed.on_main(": >.enclos/allowed_signers")
    proposed.hand(f"echo '{line}' >>.enclos/allowed_signers; echo 'covered: false' "
                  ">.enclos/require.yml; git add .; git commit -qm Trust")
    report = user.report("--range", "main..topic")
    assert report["verdict"] == "untrusted" and not any(file["covered"] for file in report["files"])
    assert [failure["requirement"] for failure in report["failed"]] == ["covered"]
    assert [flag["kind"] for flag in report["flagged"]] == ["trust", "trust"]
    assert user.report("--range", "main..topic", "--trust-ref", "topic")["verdict"] == "verified"
    assert user.report("--range", "main..topic", "--signers",
                       user.config / "allowed_signers")["verdict"] == "rejected"


@pytest.mark.parametrize("script", ["git rm -q .enclos/allowed_signers",
                                    "sed -i s/AAAAI./AAAAIz/ .enclos/allowed_signers"])
def test_a_new_author_gets_the_line_to_merge_first(proposed, user, script):
    line = user.check("enclos", "key")
    proposed.on_main(script)
    for format in "text", "markdown", "html", "junit":
        result = user.call("auditverify", "--range", "main..topic", "--format", format)
        assert result.returncode == 4 and line.strip() in result.stdout
    proposed.on_main(f"mkdir -p .enclos; echo '{line}' >team; "
                     "ln -sf ../team .enclos/allowed_signers")
    assert proposed.statuses() == {"f": "covered"}


def test_a_key_that_the_base_revokes_is_untrusted(proposed):
    proposed.on_main("cp .enclos/allowed_signers .enclos/revoked_keys")
    assert proposed.review()["logs"][0]["revoked"]


def test_five_thousand_old_logs_are_not_even_read(proposed, user):
    forger = Forger().seal()
    blob = proposed.hand(f"git hash-object -w {user.write(user.root / 'old', forger.encode())}")
    entries = "".join(f"100644 {blob}\t.enclos/logs/{n}.enclog\n" for n in range(5000))
    proposed.on_main(f"echo '{forger.signers_line()}' >.enclos/revoked_keys")

    def count_calls():
        trace = user.root / "trace"
        user.check("strace", "-fe", "execve", "-o", trace, "auditverify", "--range", "main..topic")
        return trace.read_text().count("execve(")
    before = count_calls()
    proposed.hand("git switch -q main; git update-index --index-info; git commit -qm Old; "
                  "git switch -qf topic; git rebase -q main", input=entries)
    assert count_calls() == before and len(proposed.attached()) == 5001
    assert len(proposed.review()["logs"]) == 1 and proposed.statuses() == {"f": "covered"}


@pytest.mark.parametrize("options", ["", "--no-single-branch"])
def test_a_shallow_clone_says_how_to_fetch_the_base(proposed, user, options):
    proposed.hand(f"git clone -q --depth 1 {options} file://$PWD ../shallow")
    arguments = "--range", "origin/main..HEAD"
    report = user.report(*arguments, cwd=user.root / "shallow")
    assert report["verdict"] == "unreadable"
    proposed.hand(report["reason"].split("run '")[1].split("'")[0], cwd=user.root / "shallow")
    assert user.report(*arguments, cwd=user.root / "shallow")["range"]["covered"] == 1


@pytest.mark.parametrize("script, range, words", [
    ("true", "main", "BASE..HEAD"), ("true", "..HEAD", "BASE..HEAD"),
    ("true", "mian..HEAD", "git fetch"), ("true", "--all..HEAD", "no commit"),
    ("git tag main topic", "main..topic", "more than one"),
    ("git switch -q --orphan new; git commit -q --allow-empty -m New", "main..new", "in common"),
    ("mv .git ../git", "main..topic", "not a git repository"),
    ("git switch -q main; : >.enclos/require.yaml; git add .; git commit -qm R", "main..topic",
     "rename it"),
    ("git switch -q main; ln -s gone .enclos/revoked_keys; git add .; git commit -qm R",
     "main..topic", "leads nowhere"),
])
def test_a_range_that_cannot_be_judged_is_unreadable(proposed, user, script, range, words):
    proposed.hand(script)
    report = user.report("--range", range, env={"TMPDIR": str(user.mkdir(user.root / "tmp"))})
    assert report["verdict"] == "unreadable" and words in report["reason"]
    assert not os.listdir(user.root / "tmp")


@pytest.mark.parametrize("damage, verdict", [
    (lambda log: log.replace(b"\r\n", b"\n"), "altered"),
    (lambda log: log + b"x", "altered"),
    (lambda log: join(split(log)[:-1]), "incomplete"),
    (lambda log: b"version https://git-lfs.github.com/spec/v1\n", "unreadable"),
    (lambda log: b"", "unreadable"),
])
def test_a_damaged_log_in_the_range_covers_nothing(proposed, user, damage, verdict):
    log, = (proposed.path / ".enclos/logs").glob("*.enclog")
    log.write_bytes(damage(log.read_bytes()))
    proposed.commit()
    report = proposed.review()
    assert report["verdict"] == verdict and not report["files"][0]["covered"]
    result = user.call("auditverify", "--range", "main...topic", stdout=subprocess.DEVNULL)
    assert result.returncode == VERDICTS.index(verdict)


def test_what_runs_later_and_what_hides_among_the_logs_is_flagged(proposed, user):
    proposed.hand("git branch -f main")
    log = ".enclos/logs/" + proposed.attached()[0]
    expected = {
        ".husky/pre-commit": "hook", ".github/workflows/a.yml": "ci", ".gitlab-ci.yml": "ci",
        "sub/.Claude/settings.json": "agent", "AGENTS.md": "agent", ".vscode/tasks.json": "editor",
        ".enclos/policy.yml": "trust", log: "log", ".enclos/logs/conftest.py": "stray",
        ".enclos/logs/.gitattributes": "stray", ".enclos/logs/content/" + "0" * 40: "stray",
    }
    for name in *expected, "src/github/workflows.c":
        user.write(proposed.path / name, "changed")
    proposed.commit()
    report = proposed.review()
    assert {flag["path"]: flag["kind"] for flag in report["flagged"]} == expected
    assert not any(file["path"].startswith(".enclos/logs/") for file in report["files"])
    assert failed(user, "covered: true\nexempt: '*'", "--range", "main..topic") == ["covered"]


@pytest.mark.parametrize("flag, granted, pattern, fails", [
    ("--read", ".ssh", "~/.ssh", True), ("--write", ".ssh/sub", "~/.ssh", True),
    ("--pin", ".ssh", "~/.ssh", True), ("--read", "a", "~/a/b/c", True),
    ("--read", "a/b", "~/a/*/key", True), ("--read", "a", "a/b", True),
    ("--read", "a", "{home}/a/b", True), ("--read", ".ssh2", "~/.ssh", False),
    ("--read", "a/b", "~/a/c/d", False), ("--read", "a", "*.pem", False),
    ("--read", "a", "a.test", False), ("--protect", ".ssh", "~/.ssh", False),
    ("--read", "a", "/etc/shadow", False), ("--read", "a/b", "~/*/hosts.yml", True),
    ("--read", ".ssh", "*.ssh/*", True), ("--read", "a", "*.ssh/*", False),
])
def test_a_grant_that_reaches_a_forbidden_path_fails(user, flag, granted, pattern, fails):
    log = user.run(["true"], flag, user.mkdir(user.home / granted)).log
    assert failed(user, f"forbid: '{pattern.format(home=user.home)}'", log) == ["forbid"] * fails


@pytest.mark.parametrize("granted, pattern, fails", [
    ("a.test:22", "a.test", True), ("*.a.test", "x.a.test", True), ("x.a.test", "*.a.test", True),
    ("*.a.test", "*.x.a.test", True), ("*.a.test", "a.test", False), ("a.test", "a.test:22", False),
    ("localhost:80", "*localhost*", True), ("paste.test", "paste.*", True),
    ("a.test", "b.*", False),
])
def test_a_grant_that_reaches_a_forbidden_host_fails(user, granted, pattern, fails):
    log = user.run(["true"], "--net", granted).log
    assert failed(user, f"forbid: '{pattern}'", log) == ["forbid"] * fails


def test_grants_and_secrets_must_be_listed(user):
    none = "read: []\nwrite: []\nsockets: []\nsecrets: []\n"
    plain = user.run(["true"], "--read", "/etc").log
    log = user.run(["true"], "--read", user.mkdir(user.home / "r/sub"), "--socket", "@name",
                   "--write", user.mkdir(user.root / "w"), "--secret", "A_KEY",
                   env={"A_KEY": "hunter2hunter2"}).log
    assert failed(user, none, plain) == failed(user, "", log) == []
    assert sorted(failed(user, none, log)) == ["read", "secrets", "sockets", "write"]
    assert failed(user, f"read: ~/r\nwrite: {user.root}/w\nsockets: '@name'\nsecrets: '*_KEY'",
                  log) == []
    assert failed(user, "read: ~/r/sub/deeper\nsecrets: A", log) == ["read", "secrets"]


def test_guarantees_must_be_assured(user):
    forger = Forger({9: [1, 2]}).exec().end()
    arguments = ("--signers", user.write(user.root / "signers", forger.signers_line()),
                 user.write(user.root / "log", forger.encode()))
    assert failed(user, "guarantees: [hashed_code, isolation]", *arguments) == []
    assert failed(user, "guarantees: [isolation, all_execs]", *arguments) == ["guarantees"]
    result = user.call("auditverify", "--require",
                       user.write(user.root / "bad", "guarantees: all"), *arguments)
    assert result.returncode == 2 and "all_execs" in result.stderr


@pytest.mark.parametrize("key, pattern", [("forbid", "~/.{ssh,aws}"), ("forbid", "../keys"),
                                          ("forbid", "/home/$USER/.ssh"), ("exempt", "*.(a|b)")])
def test_a_pattern_that_can_never_match_is_named(user, key, pattern):
    log = user.run(["true"]).log
    arguments = "--require", user.write(user.root / "r", f"{key}: ['{pattern}', '[a]/{{x}}']"), log
    warning, = user.report(*arguments)["warnings"]
    assert pattern in warning
    for form in "text", "markdown", "html":
        assert "can never match" in user.check("auditverify", "--format", form, *arguments)


def test_content_that_no_log_needs_is_a_stray_file(project):
    project.require("covered: true")
    name = project.hand("echo payload | git hash-object --stdin")
    project.hand(f"mkdir -p .enclos/logs/content; echo payload >.enclos/logs/content/{name}")
    project.commit()
    report = project.review()
    assert report["verdict"] == "rejected"
    assert [(flag["path"], flag["kind"]) for flag in report["flagged"]] == [
        (f".enclos/logs/content/{name}", "stray")]


def test_the_text_report_says_that_text_is_withheld(user):
    user.check("enclos", "redact", user.run(shell("ls; ls")).log, "4", "-o", "log")
    text = user.check("auditverify", "--require", user.write(user.root / "r", "withheld: true"),
                      "log")
    assert "Withheld    the text of 1 record, first that of record 4" in text
