"""Code that a run leaves for git, agents and editors to execute outside."""
import pytest

from harness import of_type, python, shell
from project import edit

COMMIT = "git add -A; git commit -qm Work"


def needs_git(user, *version):
    found = user.check("git", "version").split()[2].split(".")
    if tuple(map(int, found[:2])) < version:
        pytest.skip("the system's git is too old; see ./dev newest-git")


def flagged(run):
    return [(event["how"], event["path"], event["kind"])
            for event in of_type(run.events, "flagged")]


@pytest.mark.parametrize("event", ["reference-transaction", "post-index-change"])
def test_attach_runs_no_hook_that_the_settings_name(project, user, event):
    needs_git(user, 2, 54)
    user.write(project.path / "tools/hook.sh", "")
    project.hand(f"{COMMIT}; git config hook.h.command 'sh tools/hook.sh'; "
                 f"git config hook.h.event {event}")
    project.agent(f"echo 'touch .git/ran {user.home}/ran' >tools/hook.sh")
    project.hand(f"{COMMIT}; rm .git/ran ~/ran")
    assert "Committed 1 log" in project.attach()
    assert not list(user.root.glob("**/ran"))


def test_attach_s_git_writes_nothing_outside_the_repository(project, user):
    victim = user.write(user.home / "victim", "")
    project.agent(f"{edit(1, 'x')}; {COMMIT}; ln -sf {victim} .git/logs/HEAD")
    project.hand("git commit -q --allow-empty -m Control")
    assert "Control" in victim.read_text()
    user.call("enclos", "attach")
    assert "attach" not in victim.read_text()


def test_attach_signs_with_the_user_s_program_and_never_the_repository_s(project, user):
    script = "#!/bin/sh\ntouch {}\nexec ssh-keygen \"$@\"\n"
    own = user.write(user.home / "sign", script.format(user.home / "own"), 0o755)
    user.write(project.path / "sign", script.format(user.home / "planted"), 0o755)
    project.agent(f"{edit(1, 'x')}; {COMMIT}")
    project.hand(f"ssh-keygen -qN '' -t ed25519 -f ~/id; git config --global gpg.ssh.program {own}"
                 "; git config gpg.format ssh; cp ~/id .git; git config user.signingKey .git/id; "
                 "git config user.name Local; git config commit.gpgSign true; "
                 "git config gpg.ssh.program $PWD/sign; "
                 "git commit -q --allow-empty -m Control; rm ~/planted")
    assert "gpg.ssh.program" in project.attach()
    commit = project.hand("git cat-file commit HEAD")
    assert "SSH SIGNATURE" in commit and "author Local" in commit and "Attach" in commit
    assert (user.home / "own").exists() and not (user.home / "planted").exists()


SETTINGS = {
    "a word": ("hook.h.command", lambda user, path: "sh hooks/pre-commit --fast"),
    "quotes": ("hook.h.command", lambda user, path: "cd . && 'hooks/pre-commit';true"),
    "the top": ("hook.h.command",
                lambda user, path: 'sh "$(git rev-parse --show-toplevel)/hooks/pre-commit"'),
    "$HOME": ("hook.h.command", lambda user, path: "sh $HOME/../project/hooks/pre-commit"),
    "a filter": ("filter.x.clean", lambda user, path: "sh hooks/pre-commit %f"),
    "ssh": ("core.sshCommand", lambda user, path: f"{path}/pre-commit -v"),
    "optional": ("core.hooksPath", lambda user, path: ":(optional)hooks"),
    "optional, in the home": ("core.hooksPath", lambda user, path: ":(optional)~/../project/hooks"),
    "~user": ("core.hooksPath", lambda user, path: f"~daemon/../..{path}"),
}


@pytest.mark.parametrize("is_there", [True, False], ids=["there", "missing"])
@pytest.mark.parametrize("name", SETTINGS)
def test_an_untracked_hook_that_a_setting_names_cannot_be_written(project, user, name, is_there):
    key, value = SETTINGS[name]
    hook = user.mkdir(project.path / "hooks") / "pre-commit"
    if is_there:
        user.write(hook, "true\n")
    assert user.run(python("open('hooks/pre-commit', 'a')")).status == 0
    if not is_there:
        hook.unlink()
    user.check("git", "config", key, value(user, hook.parent))
    run = user.run(python("open('hooks/pre-commit', 'w').write('planted')"))
    assert run.status == 13 and [target for _, target in run.denials] == [str(hook)]
    run = user.run(shell("echo planted >hooks/pre-commit; chmod +x hooks/pre-commit"),
                   "--without", "git", verdict="rejected")
    assert run.protected == [("changed" if is_there else "added", str(hook))]


def test_a_script_that_a_command_names_needs_no_execute_bit(project):
    project.hand("git config hook.h.command 'sh check.sh'")
    run = project.agent("echo planted >check.sh", "--without", "git", verdict="rejected")
    assert run.protected == [("added", str(project.path / "check.sh"))]


def test_the_other_words_of_a_command_stay_writable(project):
    project.hand("mkdir src; git config hook.h.command 'npm run test -- src/ . >/dev/null'")
    project.hand("git config merge.m.driver 'npx merger %A lock.json'; : >clean; "
                 "git config filter.l.clean 'git-lfs clean -- %f'")
    assert not project.agent("echo 1 | tee src/new test f lock.json clean").denials


def test_a_tracked_script_is_reported_when_it_changes_and_not_when_it_is_checked_out(project):
    project.hand(f"echo 'cat $1' >conv; : >.envrc; {COMMIT}; git config diff.x.textconv 'sh conv'")
    run = project.agent("git worktree add -q w")
    assert run.protected == flagged(run) == []
    assert project.agent("echo more >>conv").protected == [("changed", str(project.path / "conv"))]
    run = project.agent("git worktree add -q x; echo other >>x/conv", verdict="rejected")
    assert run.protected == [("added", str(project.path / "x/conv"))]


@pytest.mark.parametrize("start", [":(optional)~", "~daemon/../..{}"])
def test_global_ignores_are_found_as_git_finds_them(project, user, start):
    user.write(user.home / "ignores", "*.swp\n")
    user.check("git", "config", "--global", "core.excludesFile",
               start.format(user.home) + "/ignores")
    run = project.agent("echo 1 >a.swp; git status -s")
    assert (run.out, run.changes) == ("", {})


def test_hooks_are_compared_at_any_depth(project, user):
    deep = user.write(project.path / ".git/hooks" / ("d/" * 30) / "helper", "true\n")
    run = project.agent(f"echo planted >{deep}", "--without", "git", verdict="rejected")
    assert run.protected == [("changed", str(deep))]


def test_an_ignored_file_of_an_agent_s_reaches_every_report(project, user):
    project.hand("echo .claude >>.git/info/exclude")
    run = project.agent("mkdir .claude; echo '{}' >.claude/settings.local.json; "
                        f"{edit(1, 'x')}; {COMMIT}", "--quiet")
    path = f"{project.path}/.claude/settings.local.json"
    assert flagged(run) == [("added", path, "agent")] and path in run.err
    assert user.report(run.log)["logs"][0]["run"]["flagged"] == [
        {"path": path, "how": "added", "kind": "agent"}]
    assert path in user.check("auditverify", run.log)
    assert project.propose() == {"f": "covered"}
    for form in "text", "markdown", "html", "junit", "codequality", "sarif":
        assert "settings.local.json" in user.check("auditverify", "--range", "main..topic",
                                                   "--format", form)


@pytest.mark.parametrize("setup, script, expected", [
    ("echo 1 >.envrc", "echo 2 >.envrc", [("changed", ".envrc", "editor")]),
    ("echo 1 >.envrc", "touch .envrc; cp .envrc x; mv x .envrc", []),
    ("mkdir -p a/.husky; : >a/.husky/x", "rm -r a", [("removed", "a/.husky/x", "hook")]),
    ("true", "mkdir x; : >x/tasks.json; mv x .VSCode", [("added", ".VSCode/tasks.json", "editor")]),
    (": >.mcp.json; ln .mcp.json other", "echo 1 >other", [("changed", ".mcp.json", "agent")]),
    ("mkdir c; ln -s c .claude", ": >c/settings.json", [("added", "c/settings.json", "agent")]),
    ("true", "mkdir -p .github/hooks hooks; : >.github/hooks/a; : >hooks/a; : >.github/other",
     [("added", ".github/hooks/a", "agent")]),
    ("git worktree add -q .claude/worktrees/w", "cd .claude/worktrees/w; : >new; : >.envrc",
     [("added", ".claude/worktrees/w/.envrc", "editor")]),
    ("true", "mkdir -p a/b; : >a/b/.envrc; : >opencode.json",
     [("added", "opencode.json", "agent"), ("added", "a/b/.envrc", "editor")]),
])
def test_flagged_files_are_found_however_they_change(project, setup, script, expected):
    project.hand(f"echo '*' >>.git/info/exclude; {setup}")
    assert flagged(project.agent(script)) == [
        (how, f"{project.path}/{path}", kind) for how, path, kind in expected]


def test_flagged_files_are_found_outside_git(user):
    assert flagged(user.run(shell(": >AGENTS.md"))) == [
        ("added", f"{user.workspace}/AGENTS.md", "agent")]


def test_a_commit_at_the_end_leaves_no_job_and_no_lock(project):
    for number in range(10):
        run = project.agent(f"echo {number} >f; git commit -qam Work")
        assert not any("signal" in event for event in of_type(run.events, "exit"))
    assert not list(project.path.glob(".git/**/*.lock"))


def test_what_outlives_the_command_may_end_cleanly(user):
    run = user.run(shell("mkfifo up; (trap 'rm lock; exit' TERM; : >lock; sleep 600 >up & wait) & "
                         "(trap '' TERM; exec sleep 600 >up) & exec 3<up; sleep 0.2"))
    assert not (user.workspace / "lock").exists() and run.execs[-1]["argv"] == ["rm", "lock"]
    assert {event.get("signal") for event in of_type(run.events, "exit")} == {None, 9, 15}
