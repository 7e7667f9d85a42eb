"""Protected paths, and whatever git would execute after a run."""
import os
from errno import EACCES, EXDEV

import pytest

from harness import of_type, python, shell

IDENTITY = "[user]\nname = Test\nemail = test@example.org\n"


@pytest.fixture
def repository(user):
    user.write(user.home / ".gitconfig", IDENTITY + '[protocol "file"]\nallow = always\n')
    user.init_repository()
    return user.workspace


@pytest.fixture
def submodule(user, repository):
    user.check(*shell("git clone -q . ../origin && git submodule -q add ../origin sub && "
                      "git commit -qm Submodule"))
    return repository / "sub"


@pytest.fixture
def worktree(user, repository):
    user.check("git", "worktree", "add", "-q", "../linked")
    return user.root / "linked"


@pytest.mark.parametrize("code, errno, op", [
    ("open('a/b/keep', 'w')", EACCES, "write"),
    ("os.truncate('a/b/keep', 0)", EACCES, "write"),
    ("open('a/b/new', 'w')", EACCES, "create"),
    ("os.unlink('a/b/keep')", EACCES, "remove"),
    ("os.chmod('a/b/keep', 0o755)", EACCES, "metadata"),
    ("os.rename('a/b', 'moved')", EACCES, "rename"),
    ("os.rename('a', 'moved')", EACCES, "rename"),
    ("os.rename('a/free', 'a/b/keep')", EACCES, "rename"),
    ("os.link('a/b/keep', 'second')", EXDEV, "link"),
    ("os.symlink('a/b/keep', n := str(os.getpid())); open(n, 'w')", EACCES, "write"),
    ("os.unlink('name')", EACCES, "remove"),
])
def test_a_protected_path_cannot_be_changed(user, code, errno, op):
    keep = user.write(user.workspace / "a/b/keep", "kept")
    user.check("ln", "-s", "a/b", "name")
    command = python("open('a/free', 'w'); open('a/b/keep').read(); print('fine')\n" + code)
    run = user.run(command, "--protect", "name")
    assert (run.out, run.status, [op for op, _ in run.denials]) == ("fine\n", errno, [op])
    assert (os.listdir(user.workspace / "name"), keep.read_text()) == (["keep"], "kept")
    user.check(*command)


def test_a_change_that_the_monitor_cannot_see_is_found_afterwards(user):
    keep = user.write(user.workspace / "keep", "kept")
    user.check("ln", "keep", "alias")
    run = user.run(shell("echo x >alias"), "--protect", "keep", "--quiet", verdict="rejected")
    assert run.protected == [("changed", str(keep))] and "1 protected path changed" in run.err
    assert f"changed {keep}" in user.call("auditverify", run.log).stdout
    assert user.report(run.log)["logs"][0]["run"]["protected"] == [
        {"path": str(keep), "how": "changed", "tracked": False}]


def test_a_thread_that_races_the_monitor_is_found_afterwards(user, repository):
    user.compile(user.home / "tools/race", r"""
        #include <fcntl.h>
        #include <pthread.h>
        #include <unistd.h>
        volatile char path[] = ".git/hooks/pre-commit";
        void *flip(void *_) { for (;;) path[1] ^= 'g' ^ 'x'; }
        int main(void) {
            pthread_t thread;
            pthread_create(&thread, 0, flip, 0);
            for (int i = 0; i < 200000 && access(".git/hooks/pre-commit", F_OK); i++)
                close(open((char *)path, O_CREAT | O_WRONLY, 0755));
        }""", "-pthread")
    hook = repository / ".git/hooks/pre-commit"
    user.check("enclos", "run", "--pin", "~/tools", "--", user.home / "tools/race")
    events = user.events(user.logs()[0], status=5 if hook.exists() else 0)
    assert [event["path"] for event in of_type(events, "protected")] == [str(hook)] * hook.exists()


# Each script makes a later `git status` create the file "ran" beside the workspace.
PLANT = r"""
    evil="touch $(dirname "$PWD")/ran"
    hook() { mkdir -p "$(dirname $1)" && printf '#!/bin/sh\n%s\n' "$evil" >$1 && chmod +x $1; }
    config() { printf '[core]\nfsmonitor = "%s #"\n' "$evil" >>$1; }
"""
HOOK = "post-index-change"
# Rows are: the user's own set-up, the script.
REFUSED = {
    "hook": ("", f"hook .git/hooks/{HOOK}"),
    "no hooks directory": ("rm -r .git/hooks", f"hook .git/hooks/{HOOK}"),
    "config": ("", "config .git/config"),
    "git config": ("", 'git config core.fsmonitor "$evil #"'),
    "git aside": ("", "cp -r .git new && config new/config && mv .git old && mv new .git"),
    "hooks replaced": ("rm -r .git/hooks/*",
                       f"hook h/{HOOK}; rmdir .git/hooks && ln -s ../h .git/hooks"),
    "commondir": ("", "cp -r .git new; config new/config; echo ../new >.git/commondir"),
    "config.worktree": ("git config extensions.worktreeConfig true", "config .git/config.worktree"),
    "husky": ("hook .husky/_/h; echo '*' >.husky/_/.gitignore; git config core.hooksPath .husky/_",
              f"hook .husky/_/{HOOK}"),
    "ignored beside tracked": (f"hook h/x; git add h; git commit -qm h; : >h/{HOOK}; "
                               "git config core.hooksPath h", f"hook h/{HOOK}"),
    "missing hooksPath": ("git config core.hooksPath a/b", f"hook c/b/{HOOK}; ln -s c a"),
    "global hooksPath": ("git config --global core.hooksPath h", f"hook h/{HOOK}"),
    "linked hook": (f"ln -s ../../script .git/hooks/{HOOK}", "hook script"),
    "linked hooks": ("rm -r .git/hooks; mkdir h; ln -s ../h .git/hooks", f"hook h/{HOOK}"),
    "include": ("git config include.path ../one; git config -f one includeIf.gitdir:/.path two",
                "config two"),
    "global include": ("git config --global include.path $PWD/local", "config local"),
    "fsmonitor": ("git config core.fsmonitor ./watch", "hook watch"),
    "submodule config": ("", "config .git/modules/sub/config"),
    "submodule hook": ("", f"hook .git/modules/sub/hooks/{HOOK}"),
    "submodule gitfile": ("", "git clone -q --bare . new; git -C new config core.bare false; "
                              "config new/config; echo gitdir: ../new >sub/.git"),
}
NESTED = "git init -q n && git -C n commit -q --allow-empty -m n && git add n 2>/dev/null"
LOGGED = {
    "new gitlink": ("", f"{NESTED}; config n/.git/config"),
    "old gitlink": (NESTED, "config n/.git/config"),
    "hook in a gitlink": ("", f"{NESTED}; echo >n/f; git -C n add f; hook n/.git/hooks/{HOOK}"),
    "include in a gitlink": (f"{NESTED}; git -C n config include.path ../../x", "config x"),
    "repository in the private home": ("", f"{NESTED}; mv n/.git ~/g; config ~/g/config; "
                                           "echo gitdir: ~/g >n/.git"),
    "unlistable": ("", f"{NESTED}; config n/.git/config; chmod 311 n"),
    "bare at the top": ("", "cp -r .git/HEAD .git/objects .git/refs .; rm .git/HEAD; printf "
                            "'[core]\\nrepositoryformatversion=0\\nbare=false\\nworktree=.\\n' "
                            ">config; config config"),
    "hard link": ("ln .git/config alias", "config alias"),
}


def status_executes(user):
    """With new times on its files, git rewrites the index, which has a hook."""
    user.call(*shell("touch -d @$$ notes sub/notes n/f; git status"))
    return (user.root / "ran").exists()


def prepare(user, request, name, setup):
    request.getfixturevalue("submodule" if "submodule" in name else "repository")
    user.check(*shell(PLANT + setup))
    assert not status_executes(user)


@pytest.mark.parametrize("name", REFUSED)
def test_planting_what_git_would_execute_is_refused(user, request, name):
    setup, script = REFUSED[name]
    prepare(user, request, name, setup)
    run = user.run(shell(PLANT + script), verdict="rejected" if "new/config" in script else
                   "verified")
    assert any(event["code"] == ("git_setting" if name == "git config" else "git_protected")
               for event in of_type(run.events, "deny"))
    assert not status_executes(user) and "stayed as they were" in run.err
    user.check(*shell(PLANT + "rm -rf new\n" + script))
    assert status_executes(user)


@pytest.mark.parametrize("name", LOGGED)
def test_what_cannot_be_refused_is_in_the_log_and_rejects_it(user, request, name):
    setup, script = LOGGED[name]
    prepare(user, request, name, setup)
    run = user.run(shell(PLANT + script), verdict="rejected")
    assert not (user.root / "ran").exists()
    assert run.protected and "look before you use git" in run.err
    assert status_executes(user)


def test_a_repository_too_deep_to_name_is_reported(user):
    run = user.run(python("""
        for _ in range(50):
            os.mkdir("d" * 100); os.chdir("d" * 100)
        os.mkdir(".git")
    """), verdict="rejected")
    assert {change[0] for change in run.protected} == {"hidden"}


def test_without_git_the_hooks_are_still_watched(user, repository):
    run = user.run(shell("git config core.pager x; git config url.http://u:pw@h.insteadOf x"),
                   "--without", "git", verdict="rejected")
    assert run.denials == [] and run.protected == [
        ("added", f"{repository}/.git/config", key) for key in ("core.pager", "url.*.insteadof")]
    assert user.run(shell("git config core.editor x"), "--bare", "--with", "programs", "--with",
                    "devices", "--with", "etc", "--write", ".").status != 0


WORK = """set -e
    base=$(git branch --show-current)
    git switch -qc topic; echo 1 >one; git add one; git commit -qm One
    git switch -q $base; echo 2 >two; git add two; git commit -qm Two
    echo 3 >>notes; git stash -q; git rebase -q $base topic; git switch -q $base
    git merge -q --no-ff --no-edit topic; git stash pop -q; git commit -qam Three; git gc -q
    git log --format=%s -4 --topo-order | cut -c1-5
"""


@pytest.mark.parametrize("where", ["repository", "worktree", "submodule"])
def test_everyday_git_works(user, request, where):
    run = user.run(shell(WORK), cwd=request.getfixturevalue(where))
    assert (run.out, run.protected) == ("Three\nMerge\nOne\nTwo\n", []), run.err
    # git tries to remove directories that it may have emptied, up to the submodule's own.
    assert set(run.denials) <= {("remove", f"{user.workspace}/.git/modules/sub")}


def test_a_run_can_make_and_remove_repositories_of_its_own(user, submodule):
    run = user.run(shell("""set -e
        git clone -q . copy; git -C copy remote add other https://example.org/x
        git -C copy -c protocol.file.allow=always -c submodule.sub.url=$PWD/sub submodule -q update
        git init -q --bare remote.git; git push -q remote.git; git worktree add -q inner
        git init -q new; git -C new config user.name Test; mkdir cache; : >cache/.git
    """))
    assert (run.status, run.denials, run.protected) == (0, [], [])
    run = user.run(shell("git worktree remove inner && rm -rf copy remote.git new"))
    assert (run.status, run.denials, run.protected) == (0, [], [])


def test_pushing_and_switching_to_a_remote_branch_need_no_settings(user, repository):
    user.check(*shell("git clone -q --bare . ../remote; git -C ../remote branch theirs; "
                      "git remote add origin ../remote; git fetch -q"))
    run = user.run(shell("git switch -q theirs && git switch -qc mine && git push -q"),
                   "--write", "../remote")
    assert (run.status, run.denials) == (0, [])
    user.check("git", "-C", "../remote", "rev-parse", "mine")


def test_configuration_is_compared_by_key(user, repository):
    run = user.run_meanwhile(lambda: user.check(*shell(
        "git init -q --bare ../remote; git remote add origin ../remote; git push -qu origin main")))
    assert run.protected == [] and "branch" in (repository / ".git/config").read_text()
    run = user.run_meanwhile(lambda: user.check("git", "config", "alias.st", "!x"),
                             verdict="rejected")
    assert run.protected == [("added", f"{repository}/.git/config", "alias.st")]


def test_tracked_hooks_follow_the_branch_and_are_flagged(user, repository):
    user.check(*shell(PLANT + """
        hook h/pre-push; git add h; git commit -qm Hook; git switch -qc next
        echo >>h/pre-push; hook h/pre-rebase; git add h; git commit -qm More; git switch -q main
        git config core.hooksPath h"""))
    run = user.run(["git", "switch", "-q", "next"])
    assert (run.status, run.denials) == (0, [])
    assert sorted(run.protected) == [("added", f"{repository}/h/pre-rebase"),
                                     ("changed", f"{repository}/h/pre-push")]
    assert "pre-push (tracked by git)" in user.check("auditverify", run.log)
    run = user.run(shell("cp h/pre-push h/pre-commit"), verdict="rejected")
    assert run.protected == [("added", f"{repository}/h/pre-commit")]


@pytest.mark.parametrize("target", [
    "linked/.git", "project/.git/config", "project/.git/hooks/pre-commit",
    "project/.git/worktrees/linked/commondir", "project/.git/worktrees/linked/config.worktree",
    "project/notes",
])
def test_a_linked_worktree_gets_its_repository_but_not_the_hooks(user, worktree, target):
    run = user.run(shell("echo >>$1", user.root / target), cwd=worktree)
    assert run.status != 0 and [path for _, path in run.denials] == [str(user.root / target)]


@pytest.mark.parametrize("forgery", [
    "echo gitdir: ../project/.git >.git",
    "echo gitdir: ../project/.git/worktrees/linked >.git",
    "mkdir own; echo gitdir: own >.git; echo $PWD/.git >own/gitdir; "
    "echo ../../project/.git >own/commondir",
])
def test_a_git_file_that_a_run_wrote_wins_no_repository(user, worktree, forgery):
    other = user.mkdir(user.root / "other")
    user.call("enclos", "run", "--", *shell(forgery), cwd=other)
    run = user.run(["cat", "../project/.git/HEAD"], cwd=other)
    assert run.status != 0 and "does not point back" in run.err
