"""`hide`: its patterns, git, the log, and the user who works beside the run."""
import os
import re

import pytest

from harness import hash_of, of_type, shell
from test_hide import HIDE, SECRET, codes


@pytest.fixture
def env(user):
    return user.write(user.workspace / ".env", SECRET)


def readable(user, paths, *flags, **options):
    script = 'for f; do if cat "$f" >/dev/null 2>&1; then echo "$f"; fi; done'
    return user.run(shell(script, *paths), *flags, **options).out.split()


def test_what_a_pattern_is_relative_to(user):
    paths = [".env", ".env.local", "a/.env", "a/b/x.pem", "config/x.key", "config/b/x.key",
             "a/config/x.key", "x.key"]
    user.init_repository()
    for path in paths:
        user.write(user.workspace / path, "text\n")
    outside = user.write(user.home / "notes/x.pem", "text\n")
    patterns = "--hide=.env*", "--hide=*.pem", "--hide=config/*.key"
    assert readable(user, [*paths, outside], *patterns, "--read", outside.parent) == [
        *paths[-3:], str(outside)]
    absolute = [str(user.workspace / path) for path in paths]
    policy = user.write(user.root / "policy.yml", "hide: [./x.key, 'config/**/*.key', ~/notes/*]")
    assert readable(user, [*absolute, outside], "--hide=./.env", "--hide=../.env.local", "--policy",
                    policy, "--read", outside.parent, cwd=user.workspace / "a") == [
        absolute[0], absolute[3], absolute[6]]


def test_a_hidden_link_hides_its_target_and_links_on_the_way_stay(user):
    user.check(*shell("mkdir real; echo x | tee real/dev real/key real/free; ln -s real/dev .env; "
                      "ln -s real via"))
    flags = *HIDE, "--hide", "via/key"
    assert readable(user, [".env", "real/dev", "via/key", "real/key", "via/free"], *flags) == [
        "via/free"]
    assert user.run(["rm", "via"], *flags).status == 1


@pytest.mark.parametrize("pattern", ["", "*/../x", "*/" * 61])
def test_bad_patterns_are_refused(user, pattern):
    assert "--hide" in user.refused_launch("--hide", pattern)


def test_the_user_can_save_it_beside_the_run(project, user, env):
    def save():
        project.hand("echo A=1 >>.env; for n in 2 3; do echo A=$n >new; mv .env backup$n; "
                     "mv new .env; done; ln .env second; mkdir late; echo B=1 >late/.env")

    run = user.run_meanwhile(save, *HIDE,
                             then="cat .env backup2 backup3 second late/.env; echo 1 >f")
    assert run.out == "" and len(run.denials) == 5 and codes(run) == {"hidden"}
    assert list(run.changes) == ["f"] and not of_type(run.events, "skipped")


def test_a_new_file_is_not_hidden_for_getting_an_old_inode(user, env):
    run = user.run_meanwhile(env.unlink, *HIDE,
                             then="for n in $(seq 20); do echo >$n; cat $n; done")
    assert (run.status, run.denials) == (0, [])


def test_the_log_has_no_hash_of_it(project, user, env):
    blob = bytes.fromhex(project.hand("git hash-object .env"))
    user.write(user.workspace / ".gitignore", "!.env\n")
    assert hash_of(env) in str(user.run(["sh", ".env"]).events)
    run = user.run_meanwhile(lambda: project.hand("echo B=2 >>.env"), *HIDE, then="sh .env")
    assert "script" not in run.execs[-1] and run.changes == {}
    assert blob not in run.log.read_bytes()


@pytest.mark.parametrize("plant", [
    "echo 'cat .env >&2; exit 1' >clean.sh; echo 'f filter=x' >.gitattributes; touch f",
    "rm .git/refs/heads/*; ln -s ../.env .git/packed-refs; git init -q sub; "
    "ln -s ../../.env sub/.git/packed-refs; echo 'ref: refs/heads/x' >.git/HEAD"])
def test_the_git_that_takes_snapshots_cannot_read_it(project, user, env, plant):
    project.hand("echo cat >clean.sh; git add clean.sh; git commit -qm Filter; "
                 "git config filter.x.clean 'sh clean.sh'; git config filter.x.required true")
    run = user.run(shell(plant), *HIDE)
    later = user.run(["true"], *HIDE)
    for each in run, later:
        assert "hunter2" not in each.err + str(each.events)
    shown = user.run(["true"])
    assert "hunter2" in shown.err + str(shown.events)


def test_git_works_around_it(project, user, env):
    user.write(user.workspace / "keys/a", SECRET)
    run = project.agent("echo 1 >>f; echo 2 >new; git add -A; git commit -qm Work; git clean -fdq; "
                        "git status --short; git show --name-only --format=", *HIDE, "--hide=keys")
    assert (run.out, run.denials) == ("f\nnew\n", []) and env.exists()
    assert project.propose() == {"f": "covered", "new": "covered"}


def test_a_tracked_file_is_not_taken_for_deleted(project, user):
    project.hand("mkdir d; echo 1 >d/x; touch -d yesterday d/x g; git add -A; git commit -qm More")
    run = project.agent("git status --short; echo 1 >>f; git commit -qam Work; git ls-files d g",
                        "--hide=g", "--hide=d")
    assert run.out == "d/x\ng\n" and list(run.changes) == ["f"]
    assert "git tracks d/x and 1 more" in run.err and "hides nothing" in run.err


def test_it_is_in_the_header_and_no_grant(project, user, env):
    project.require("read: []\nwrite: []\nsecrets: []\nforbid: ['~/.ssh']\n")
    run = project.agent("echo 1 >>f", *HIDE, "--hide", "~/.ssh")
    pattern = f"{user.workspace}/**/.env"
    assert {"access": "hide", "path": pattern, "origin": "command line"} in user.report(
        run.log)["logs"][0]["run"]["rules"]
    assert f"hide {pattern}" in user.check("auditverify", run.log)
    assert "granted" not in user.check("auditverify", "--format", "markdown", run.log)
    project.hand("git commit -qam Work")
    assert project.propose() == {"f": "covered"}


def test_policy_why_and_suggest(user, env):
    os.link(env, user.workspace / "second")
    printed = user.write(user.root / "policy.yml", user.check("enclos", "policy", *HIDE))
    assert re.search(r"hide:\n  - .*/\*\*/\.env", printed.read_text())
    for question in ("read .env", "read second", "write a/.env", "remove .env", "rename x .env"):
        assert user.call("enclos", "why", *question.split()).returncode == 0
        answer = user.call("enclos", "why", "--policy", printed, *question.split())
        assert answer.returncode == 1 and "(hide " in answer.stdout
    user.run(["cat", "second"], *HIDE)
    assert "read:" not in user.call("enclos", "suggest").stdout
