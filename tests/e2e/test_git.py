"""git's everyday commands in a run: its configuration, parts outside the workspace, signing."""
import re
import shlex

import pytest

from harness import of_type, python, shell
from project import edit

SETTINGS = ("[user]\nname = Test\nemail = test@example.org\n[init]\ndefaultBranch = main\n"
            '[protocol "file"]\nallow = always\n')
DATES = {f"GIT_{who}_DATE": "2020-01-01T00:00Z" for who in ("AUTHOR", "COMMITTER")}
SERVER = "--write", "../server"


@pytest.fixture
def clone(user):
    """main tracks origin, which has another branch, and a submodule that is not checked out."""
    user.write(user.home / ".gitconfig", SETTINGS)
    user.check(*shell("""set -e; mkdir server; cd server
        git init -q lib; git -C lib commit -q --allow-empty -m Lib
        git init -q seed; cd seed; git submodule -q add $PWD/../lib vendor/lib
        git config -f .gitmodules submodule.vendor/lib.update checkout
        git commit -qam First; git branch theirs; cd ..
        git clone -q --bare seed origin.git; git init -q --bare fork.git
        git clone -q origin.git ../project"""), cwd=user.root)
    return user.workspace / ".git/config"


def codes(run):
    return [event["code"] for event in of_type(run.events, "deny")]


EVERYDAY = """
    git switch -c topic; git commit --allow-empty -m Work; git push -u origin topic
    git push -u origin main; git branch -m topic renamed; git switch theirs; git status -sb
    git branch -D renamed; git branch -m main trunk; git branch -m trunk main
    git switch -c fix origin/main; git push -u origin fix; git branch --unset-upstream
    git remote add other ../server/lib; git remote rename other fork
    git remote set-url fork ../server/fork.git; git push -u fork fix
    git remote add gone https://example.org/x.git; git remote remove gone
    git submodule update --init; git submodule sync; git -C vendor/lib status -sb
    git worktree add -b side inner origin/main; git init new; git clone ../server/lib copy
    git config user.name Someone; git config pull.rebase true; git config --unset user.name
    git init; git sparse-checkout set vendor; git sparse-checkout disable
    cat .git/config; stat -c %a .git/config; ls .git/config*
"""


def test_everyday_commands_do_the_same_as_outside(user, clone):
    command = shell("exec 2>&1; set -ex" + EVERYDAY)
    user.check(*shell("mkdir saved; cp -a project server saved"), cwd=user.root)
    outside = user.check(*command, env=DATES)
    user.check(*shell("rm -rf project server; mv saved/* ."), cwd=user.root)
    run = user.run(command, *SERVER, *(f"--env={name}" for name in DATES), env=DATES)
    assert (run.status, run.out) == (0, outside)
    assert (run.denials, run.protected, of_type(run.events, "flagged")) == ([], [], [])
    assert "remote.fork.url" in run.err and "warning" not in run.err


def test_a_linked_worktree_changes_its_repository_s_settings(user, clone):
    user.check("git", "worktree", "add", "-q", "../linked")
    run = user.run(shell("git push -qu origin linked && ! git config core.pager x"), *SERVER,
                   cwd=user.root / "linked")
    assert (run.status, codes(run)) == (0, ["git_setting"]) and "linked" in clone.read_text()


def test_a_submodule_that_was_deinitialised_comes_back(user, clone):
    user.check(*shell("git submodule -q update --init; git submodule -q deinit --all"))
    run = user.run(shell("! git config -f .git/modules/vendor/lib/config core.worktree $PWD && "
                         "git submodule update --init"), *SERVER)
    assert (run.status, codes(run), run.protected) == (0, ["git_setting"], []), run.err


EXECUTES, REDIRECTS = "git_setting", "git_push_target"
REFUSED = [
    ("git config alias.st '!x'", "alias.st", EXECUTES),
    ("git config core.hooksPath h", "core.hookspath", EXECUTES),
    ("git config core.worktree ..", "core.worktree", EXECUTES),
    ("git config --unset core.pager", "core.pager", EXECUTES),
    ("git config --add include.path x", "include.path", EXECUTES),
    ("git config includeIf.onbranch:main.path x", "includeif.*.path", EXECUTES),
    ("git config url.https://u:pw@h/.insteadOf x", "url.*.insteadof", EXECUTES),
    ("git config remote.origin.receivepack x", "remote.origin.receivepack", EXECUTES),
    ("git remote add x 'ext::sh -c x'", "remote.x.url", EXECUTES),
    ("git config branch.new.remote ext::x", "branch.new.remote", EXECUTES),
    ("git config branch.main.mergeOptions '-s x'", "branch.main.mergeoptions", EXECUTES),
    ("git config submodule.s.update '!x'", "submodule.s.update", EXECUTES),
    ("git config submodule.s.url x://y", "submodule.s.url", EXECUTES),
    ("git config -f .git/config.worktree core.editor x", "core.editor", EXECUTES),
    ("git remote set-url origin https://h/x", "remote.origin.url", REDIRECTS),
    ("git remote set-url --push origin https://h/x", "remote.origin.pushurl", REDIRECTS),
    ("git config --remove-section remote.origin", "remote.origin.url", REDIRECTS),
    ("git config remote.origin.push +HEAD:x", "remote.origin.push", REDIRECTS),
    ("git config remote.included.pushurl h:x", "remote.included.pushurl", REDIRECTS),
    ("git config remote.https://h/x.url h:y", "remote.*.url", REDIRECTS),
    ("git config -f .git/config.worktree remote.origin.pushurl h:x", "remote.origin.pushurl",
     REDIRECTS),
    ("git config remote.pushDefault x", "remote.pushdefault", REDIRECTS),
    ("git config push.default matching", "push.default", REDIRECTS),
    ("git config branch.main.remote x", "branch.main.remote", REDIRECTS),
    ("git config branch.main.merge refs/heads/x", "branch.main.merge", REDIRECTS),
    ("git config branch.other.pushRemote x", "branch.other.pushremote", REDIRECTS),
]


def test_a_key_that_executes_or_redirects_is_refused_by_name(user, clone):
    user.check(*shell("git config core.pager cat; git config include.path more; "
                      "git config -f .git/more remote.included.url h:x"))
    before = clone.read_text()
    run = user.run(shell("\n".join(f"{command} && echo done" for command, *_ in REFUSED)))
    assert [(re.sub(r"\.worktree \(", " (", event["target"]), event["code"])
            for event in of_type(run.events, "deny")] == [
        (f"{clone} ({key})", code) for _, key, code in REFUSED]
    assert (run.out, clone.read_text(), list(clone.parent.glob("config.*"))) == ("", before, [])
    for command, *_ in REFUSED:
        user.check(*shell(command))
        clone.write_text(before)


@pytest.mark.parametrize("script, code", [
    ("git config --remove-section branch.main; git config branch.main.remote x", REDIRECTS),
    ("git switch -qc x; git config branch.x.remote y; git branch -qD main; git branch -m main",
     REDIRECTS),
    ("(tail -n 2 .git/config; head -n -2 .git/config) >$L; mv $L .git/config", EXECUTES),
    ("(cat .git/config; echo '[') >$L; mv $L .git/config", "git_unchecked"),
    (r"(cat .git/config; printf '[user]\nname=\0') >$L; mv $L .git/config", "git_unchecked"),
    ("cp .git/config new; ln -s ../new $L; mv $L .git/config", "git_protected"),
    ("cp .git/config new; mv new .git/config", "git_protected"),
    ("echo >.git/config.enclos-0", "git_protected"),
    ("chmod o+w .git/config", "git_protected"),
])
def test_there_is_no_way_around_by_steps_or_by_hand(user, clone, script, code):
    user.check("git", "config", "include.path", "more")
    run = user.run(shell("L=.git/config.lock; " + script))
    assert run.status != 0 and codes(run) == [code]


def test_a_protect_rule_freezes_every_key(user, clone):
    before = clone.read_text()
    run = user.run(shell("git switch -q theirs && ! git config user.name X"),
                   "--protect", ".git/config")
    assert (run.status, codes(run), clone.read_text()) == (0, ["protected"], before)


def test_a_racing_thread_and_a_kept_descriptor_get_no_other_bytes_in(user, clone):
    run = user.run(python(r"""
        import threading
        start, fd, done = open(".git/config", "rb").read(), -1, False
        good, evil = b"[user]\nname =x\n", b"[core]\npager=x\n"
        def flip():
            while not done:
                for text in good, evil:
                    os.pwrite(fd, text, len(start))
        def intrude():
            names = {"config"}
            while True:
                names.update(name for name in os.listdir(".git") if "enclos" in name)
                for name in "config", *list(names)[-2:]:
                    try:
                        os.write(os.open(".git/" + name, os.O_WRONLY | os.O_APPEND), evil)
                    except OSError:
                        pass
        threading.Thread(target=intrude, daemon=True).start()
        outcomes = []
        while len(outcomes) < 40 or len(set(outcomes)) < 2:
            fd = os.open(".git/config.lock", os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o644)
            os.write(fd, start + good)
            done, thread = False, threading.Thread(target=flip)
            if len(outcomes) % 4:
                thread.start()
            try:
                outcomes.append(os.rename(".git/config.lock", ".git/config"))
            except PermissionError:
                outcomes.append(os.unlink(".git/config.lock") or "refused")
            done = True
            if thread.ident:
                thread.join()
            os.pwrite(fd, evil, len(start))
            assert open(".git/config", "rb").read() == start + good
    """))
    assert (run.status, run.protected) == (0, []) and "git_setting" in codes(run), run.err


def test_a_lock_file_that_comes_and_goes_is_never_renamed_unchecked(user, clone):
    before = clone.read_text()
    run = user.run(python(r"""
        import threading
        open(".git/aside", "w").write("[core]\npager=x\n")
        def blink():
            while True:
                os.rename(".git/aside", ".git/config.lock")
                os.rename(".git/config.lock", ".git/aside")
        threading.Thread(target=blink, daemon=True).start()
        for _ in range(200):
            libc.rename(b".git/config.lock", b".git/config")
    """))
    assert (run.status, clone.read_text()) == (0, before) and codes(run)


def test_a_person_may_change_the_settings_beside_the_run(user, clone):
    run = user.run_meanwhile(
        lambda: user.check("git", "remote", "add", "mine", "h:x"),
        then="git config user.name Run && ! git remote set-url mine h:y")
    assert (run.status, codes(run), of_type(run.events, "flagged")) == (0, [REDIRECTS], [])
    assert "h:x" in clone.read_text() and "Run" in clone.read_text()
    run = user.run_meanwhile(lambda: user.check("git", "remote", "set-url", "origin", "h:x"))
    assert [event["path"] for event in of_type(run.events, "flagged")] == [str(clone)]
    run = user.run_meanwhile(lambda: user.check("git", "remote", "add", "x", "ext::x"),
                             verdict="rejected")
    assert run.protected == [("added", str(clone), "remote.x.url")]


@pytest.mark.parametrize("url, link", [("~/r.git", ":"), ("x", "ln -s ~/r.git x.git"),
                                       ("x", "echo gitdir: ~/r.git >x")])
def test_a_hook_behind_a_new_remote_is_found(user, clone, url, link):
    user.run(shell(f"git init -q --bare ~/r.git; git remote add new {url}"))
    run = user.run(shell(f"{link}; cp /bin/false ~/r.git/hooks/pre-receive"), verdict="rejected")
    assert [path.split("/r.git/")[1] for _, path in run.protected] == ["hooks/pre-receive"]
    assert "pre-receive hook declined" in user.call("git", "push", "new", "main").stderr


@pytest.mark.parametrize("setup, option", [
    ("git clone -q --shared server/seed project", "--read server/seed/.git/objects"),
    ("git clone -q --separate-git-dir store server/seed project", "--write store"),
    ("git clone -q server/seed project; echo '[color]' >more; "
     "git -C project config include.path ../../more", "--read more"),
])
def test_a_part_outside_gets_one_message_with_the_option_that_helps(user, clone, setup, option):
    user.check(*shell("rm -rf project; " + setup), cwd=user.root)
    flag, path = option.split()
    command = shell("git log --oneline >log && git add log && git commit -qm Log")
    run = user.run(command, "--quiet")
    said = [line for line in run.err.splitlines() if line.startswith("enclos")]
    assert run.status != 0 and len(said) == 1 and said[0].endswith(f"add {flag} {user.root / path}")
    run = user.run(command, "--quiet", flag, user.root / path)
    assert (run.status, run.err, run.denials) == (0, "", []) and run.changes


@pytest.mark.parametrize("setup", ["git config include.path ~/.aws/config",
                                   "echo ~/.aws >.git/objects/info/alternates",
                                   "echo ~/notes >.git/objects/info/alternates",
                                   "rm -rf .git; echo gitdir: ~/notes >.git"])
def test_the_workspace_cannot_have_just_anything_proposed(user, clone, setup):
    for name in ".aws/config", ".aws/pack/x", "notes/x":
        user.write(user.home / name, "")
    user.check(*shell(setup))
    said = user.run(["true"], "--quiet").err
    assert "before you grant" in said and " --read" not in said and " --write" not in said


def test_an_include_in_the_home_is_named(user, clone):
    user.write(user.home / "more", "")
    user.check("git", "config", "include.path", "~/more")
    run = user.run(["git", "status"], "--quiet")
    assert run.status == 0 and f"--read {user.home}/more" in run.err


def sign_with_ssh(project, scope):
    project.hand(f"""ssh-keygen -qN '' -t ed25519 -f ~/id
        echo "* $(cat ~/id.pub)" >~/signers
        git config --global gpg.ssh.allowedSignersFile ~/signers
        git config {scope} gpg.format ssh; git config {scope} user.signingKey ~/id
        git config {scope} commit.gpgSign true; git config {scope} tag.gpgSign true""")


def commands_in(run):
    return re.findall(r"^  ((?:git|FILTER_)\S* .*)$", run.err, re.M)


@pytest.mark.parametrize("scope, merges", [("--global", False), ("--local", False),
                                           ("--local", True)])
def test_commits_are_unsigned_until_the_given_command_signs_them(project, user, scope, merges):
    project.on_main(edit(30, "theirs", "g"))
    sign_with_ssh(project, scope)
    main = project.hand("git rev-parse main")
    run = project.agent(f"{edit(1, 'x')}; git commit -qam One; {'git merge -q main;' * merges}"
                        f"{edit(2, 'y')}; git commit -qam Two", "--quiet")
    assert f"{2 + merges} new commits on topic are unsigned" in run.err and run.denials == []
    assert set(project.hand("git log --format=%G? main..").split()) == {"N"}
    project.hand(*commands_in(run))
    assert project.hand("git log --format=%G? main..").split() == ["G"] * (2 + merges)
    assert (main in project.hand("git rev-list topic")) == merges
    project.attach()
    report = user.report("--range", "main..topic")
    assert report["verdict"] == "verified" and len(project.attached()) == 1
    assert [(file["path"], file["status"]) for file in report["files"]] == [("f", "covered")]
    assert project.agent("git status -s", "--quiet").err == ""


def test_tags_pushed_commits_and_odd_names(project, user):
    sign_with_ssh(project, "--local")
    run = project.agent("""git init -q --bare ~/r; git remote add origin ~/r
        git commit -q --allow-empty -m Own; git tag -m One v1; git push -qu origin topic
        git switch -qc 'x;id' main; git commit -q --allow-empty -m Odd; git switch -q topic""")
    own, odd, tag = commands_in(run)
    assert "--force-with-lease" in run.err and shlex.split(odd)[-1] == "BRANCH"
    project.hand(f"{own}; git verify-commit topic; GIT_EDITOR=true {tag}; git verify-tag v1")


def test_commits_that_the_run_only_pulled_are_not_named(user, clone):
    user.check(*shell("git config --global commit.gpgSign true; cd ../server/seed; "
                      "git -c user.email=other commit -q --no-gpg-sign --allow-empty -m Theirs; "
                      "git push -q ../origin.git main"))
    run = user.run(["git", "pull", "-q"], "--quiet", *SERVER)
    assert (run.status, run.err) == (0, "")


def test_a_run_that_is_given_the_key_still_signs(project, user):
    sign_with_ssh(project, "--local")
    run = project.agent("git commit -q --allow-empty -m Signed", "--quiet", "--read", "~/id")
    assert run.err == "" and project.hand("git log -1 --format=%G?") == "G"
