"""Which files of a range count as covered. Each review is of a fresh clone."""
import os
import random
import subprocess

import pytest

from harness import python, shell
from project import LINES, Project, edit, introduce

COMMIT = "git add -A; git commit -qm Work"
MAIN = "git switch -q main; {}; git commit -qam Other; git switch -q -"
REBASE, MERGE = "git rebase -q main", "git merge -q --no-edit main"


def hand(*steps):
    return "hand", "; ".join(steps)


def agent(*steps):
    return "agent", "; ".join(steps)


def main_edits(number, text="main"):
    return hand(MAIN.format(edit(number, text)))


ATTACH = hand("enclos attach")
FORGET = hand("git reflog expire --expire=now --all; rm -f .git/ORIG_HEAD; git gc -q --prune=now")
A1, A2, A3 = (agent(edit(number, f"agent {number}")) for number in (5, 15, 25))
BY_HAND = hand(edit(35, "hand"))
SAVE = hand(COMMIT)
SIDE = hand("git switch -qc side", BY_HAND[1], COMMIT, "git switch -q topic")
RESOLVE = "sed -i '/^[<=>]/d' f"
CONTINUE = "git add f; GIT_EDITOR=true git rebase --continue"
SET_ASIDE = "git diff >$TMPDIR/p; git checkout -q -- .; git apply $TMPDIR/p"
RENAME = hand("git branch -M topic")

# The steps, and what then holds for the file f.
STORIES = {
    "two runs": ([A1, A2, SAVE], "covered"),
    "commits between runs": ([A1, SAVE, agent(A2[1], COMMIT), A3, SAVE], "covered"),
    "an abandoned run": ([A1, hand("git checkout f"), A2, SAVE], "covered"),
    "squash": ([A1, SAVE, A2, SAVE, ATTACH, hand("git reset --soft main", COMMIT), FORGET],
               "covered"),
    "amend": ([A1, SAVE, A2, hand("git commit -qa --amend -m Again")], "covered"),
    "amend by the run": ([A1, SAVE, agent(A2[1], "git commit -qa --amend -m Again")], "covered"),
    "a commit that the run went beyond": ([agent(A1[1], COMMIT, A2[1]), hand("git checkout f")],
                                          "covered"),
    "a worktree of the run's own": (
        [hand("git switch -q main"),
         agent("git worktree add -q $TMPDIR/w topic; cd $TMPDIR/w", A1[1], COMMIT,
               "cd -; git worktree remove $TMPDIR/w"),
         hand("git switch -q topic")], "covered"),
    "a commit on main that the run moves to a branch": (
        [hand("git switch -q main; git branch -qD topic"),
         agent(A1[1], COMMIT, "git switch -qc topic; git branch -f main HEAD~")], "covered"),
    "untracking": ([agent("git rm -q --cached f; git commit -qm Untrack")], "covered"),
    "untracking, which a person commits": (
        [agent("git rm -q --cached f"), hand("git commit -qm Untrack")], "covered"),
    "a mode in the index": ([agent("git update-index --chmod=+x f; git commit -qm Mode")],
                            "covered"),
    "a patch": ([agent("sed s/^line.5$/agent/ f | diff -u -L a/f -L b/f f - | git -C . apply"),
                 SAVE], "covered"),
    "a patch that sets the run's work aside": ([A1, agent(SET_ASIDE), SAVE], "covered"),
    "a backup that the run puts back": ([agent("mv f f.old; mv f.old f", A1[1]), SAVE], "covered"),

    "only by hand": ([BY_HAND, SAVE], "no_run"),
    "hand before": ([BY_HAND, A1, SAVE], "edited_before"),
    "hand between": ([A1, BY_HAND, A2, SAVE], "edited_between"),
    "hand after": ([A1, BY_HAND, SAVE], "edited_after"),
    "mode by hand": ([A1, hand("chmod +x f"), SAVE], "edited_after"),
    "deleted by hand": ([A1, hand("rm f"), SAVE], "edited_after"),
    "a run undone by hand": (
        [A1, SAVE, A2, SAVE, ATTACH, hand("sed -i 's/agent 5/line 5/' f"), SAVE], "edited_after"),
    "hand, and the run commits it": ([BY_HAND, agent(COMMIT)], "no_run"),
    "hand, and the run edits and commits": ([BY_HAND, agent(A1[1], COMMIT, A2[1], COMMIT)],
                                            "edited_before"),
    "hand only in the index": ([hand(BY_HAND[1], "git add f; git show HEAD:f >f"),
                                agent("git commit -qm Staged; git checkout f")], "no_run"),
    "hand, and the run stashes it": (
        [BY_HAND, agent("git stash -q", A1[1], COMMIT, "git stash pop -q", COMMIT)],
        "edited_after"),
    "hand, and the run amends it": (
        [BY_HAND, SAVE, agent(A1[1], "git commit -qa --amend -m Again")], "edited_before"),
    "hand, and the run switches to it": (
        [BY_HAND, SAVE, hand("git switch -q main"), agent("git switch -q topic")], "no_run"),
    "hand, and the run switches and edits": (
        [BY_HAND, SAVE, hand("git switch -q main"), agent("git switch -q topic", A1[1]), SAVE],
        "edited_before"),
    "hand, and the run merges it": (
        [SIDE, A1, SAVE, agent("git merge -q --no-edit side")], "edited_after"),
    "hand, and the run fast-forwards to it": (
        [SIDE, agent("git merge -q side")], "no_run"),
    "hand, and the run rebases it": ([BY_HAND, SAVE, main_edits(1), agent(REBASE)], "no_run"),
    "hand, and the run leaves a merge of it": (
        [SIDE, agent("git merge -q --no-commit --no-ff side"), SAVE], "no_run"),
    "hand, and the run amends it on a new branch": (
        [BY_HAND, SAVE, agent("git switch -qc new", A1[1], "git commit -qa --amend -m Again"),
         RENAME], "edited_before"),
    "hand, and the run renames the branch and squashes": (
        [BY_HAND, SAVE, agent("git branch -m new || true", A1[1], "git reset -q --soft main",
                              COMMIT), RENAME], "edited_before"),
    "hand, and the run stops in a rebase of it": (
        [BY_HAND, SAVE, hand("echo 1 >g", COMMIT, MAIN.format("echo 2 >g"), "git switch -q main"),
         agent("git rebase -q main topic || true"), hand("git rebase --skip")], "no_run"),
    "hand, and the run undoes the commit": (
        [BY_HAND, SAVE, agent("git reset -q HEAD~", A1[1]), SAVE], "edited_before"),
    "hand, with a conflict, and the run resolves it": (
        [hand(edit(5, "hand")), SAVE, main_edits(5), hand(f"! {MERGE}"), agent(RESOLVE, COMMIT)],
        "edited_before"),
    "hand in a conflict's markers": (
        [A1, SAVE, main_edits(5), hand(f"! {MERGE}", BY_HAND[1]), agent(RESOLVE, COMMIT)],
        "content_missing"),
    "hand, and the run cherry-picks it": ([SIDE, agent("git cherry-pick side")], "no_run"),
    "hand, and the run squashes it": ([SIDE, agent("git merge -q --squash side", COMMIT)],
                                      "no_run"),
    "hand, and the run checks out the file": ([SIDE, agent("git checkout -q side f", COMMIT)],
                                              "no_run"),
    "hand, and the run unstashes it": (
        [hand(BY_HAND[1], "git stash -q"), agent("git stash pop -q", COMMIT)], "no_run"),
    "hand, and the run stashes the path and takes it back": (
        [BY_HAND, agent("git stash push -q f; git stash pop -q", COMMIT)], "no_run"),
    "hand, and the run rebases its branch and merges that": (
        [SIDE, main_edits(1), agent("git rebase -q main side; git switch -q topic; "
                                    "git merge -q side")], "no_run"),
    "hand, and the run amends its branch and merges that": (
        [SIDE, agent("git switch -q side", A1[1], "git commit -qa --amend -m Again",
                     "git switch -q topic; git merge -q side")], "edited_before"),
    "hand in the index, and the run asks for our side": (
        [hand(BY_HAND[1], "git add f; git show HEAD:f >f"), agent("git checkout -q --ours f"),
         SAVE], "no_run"),
    "hand below a run's commit, which conflicts when a run picks it": (
        [hand("git switch -qc side; echo hand >>f", COMMIT), agent("echo agent >>f", COMMIT),
         hand("git switch -q topic"), agent(f"git cherry-pick side || {RESOLVE}", COMMIT)],
        "edited_before"),
    "hand, and the run takes its side of a conflict": (
        [hand(edit(5, "hand")), SAVE, main_edits(5),
         agent(f"{MERGE} || git checkout -q --ours f", COMMIT)], "no_run"),
    "hand, and the run sets it aside as a patch": ([BY_HAND, agent(SET_ASIDE), SAVE], "no_run"),
    "main's change reverted by hand, and the run resolves a conflict elsewhere": (
        [main_edits(20), hand(MERGE, "git revert --no-edit HEAD"), A1, SAVE, main_edits(5),
         agent(f"{MERGE} || {RESOLVE}", COMMIT)], "edited_before"),
    "a mode by hand in a conflict": (
        [A1, SAVE, main_edits(5), hand(f"! {MERGE}", "chmod +x f"), agent(RESOLVE, COMMIT)],
        "content_missing"),
    "hand in a nested worktree": (
        [hand("git switch -q main; git worktree add -q w topic; cd w", BY_HAND[1]),
         agent("cd w", A1[1], COMMIT), hand("git worktree remove w; git switch -q topic")],
        "edited_before"),

    "rebase": ([A1, SAVE, A2, SAVE, main_edits(1), hand(REBASE)], "replayed"),
    "merge": ([A1, SAVE, main_edits(1), hand(MERGE)], "replayed"),
    "rebase, with the old commits gone": ([A1, A2, SAVE, main_edits(1), hand(REBASE), FORGET],
                                          "replayed"),
    "rebases between runs": ([A1, SAVE, main_edits(1), hand(REBASE), A2, SAVE, main_edits(10),
                              hand(REBASE), A3, SAVE, main_edits(20), hand(REBASE)], "replayed"),
    "a later run rewrites an earlier one's line": (
        [A1, SAVE, main_edits(1), hand(REBASE), agent("sed -i 's/agent 5/better/' f"), SAVE,
         main_edits(10), hand(REBASE)], "replayed"),
    "main changes the mode": ([A1, SAVE, hand(MAIN.format("chmod +x f"), REBASE)], "replayed"),
    "rebase by the run": ([A1, SAVE, main_edits(1), agent(REBASE, A2[1]), SAVE], "replayed"),
    "a conflict that the run resolves": (
        [A1, SAVE, main_edits(5), agent(f"{MERGE} || {RESOLVE}", COMMIT)], "covered"),
    "a conflict that the run is handed": (
        [A1, SAVE, main_edits(5), hand(f"! {MERGE}"), agent(RESOLVE, COMMIT)], "covered"),
    "a conflict of a rebase that the run is handed": (
        [A1, SAVE, main_edits(5), hand(f"! {REBASE}"), agent(RESOLVE, CONTINUE)], "covered"),
    "a conflict that the run resolves and a person commits": (
        [A1, SAVE, main_edits(5), agent(f"{MERGE} || {RESOLVE}"), SAVE], "covered"),
    "a conflict that the run resolves, after a rebase by hand": (
        [A1, SAVE, main_edits(20), hand(REBASE), main_edits(5),
         agent(f"{MERGE} || {RESOLVE}", COMMIT)], "covered"),
    "a conflict in which the run takes its own side": (
        [A1, SAVE, main_edits(5), agent(f"{MERGE} || git checkout -q --ours f", COMMIT)],
        "covered"),
    "conflicts in two commits of a rebase": (
        [A1, SAVE, A2, SAVE, main_edits(5), main_edits(15),
         agent(f"{REBASE} || {RESOLVE}", f"{CONTINUE} || {RESOLVE}", CONTINUE)], "covered"),
    "a conflict resolved by hand": (
        [A1, SAVE, main_edits(5), hand(f"{MERGE} || {RESOLVE}", COMMIT)], "edited"),
    "main's change undone by hand": (
        [A1, SAVE, main_edits(1), hand("git merge -q -s ours --no-edit main")], "edited_before"),
    "hand after a rebase": ([A1, SAVE, main_edits(1), hand(REBASE), BY_HAND, SAVE],
                            "content_missing"),
    "hand before a rebase": ([BY_HAND, SAVE, A1, SAVE, main_edits(1), hand(MERGE)], "edited"),
    "two branches of runs, merged": (
        [A1, SAVE, hand("git switch -qc side"), A2, SAVE, hand("git switch -q topic"), A3, SAVE,
         hand("git merge -q --no-edit side")], "replayed"),
}


@pytest.mark.sampled
@pytest.mark.parametrize("story", STORIES)
def test_story(project, story):
    steps, status = STORIES[story]
    for who, script in steps:
        getattr(project, who)(script)
    preview = project.attach()
    assert project.statuses() == {"f": status}
    assert preview.startswith(f"{status in ('covered', 'replayed'):d} of 1 files covered")
    # Logs that attach left out must not change the answer.
    everything = project.review(*project.user.logs())["files"][0]
    assert everything["covered"] == (status in ("covered", "replayed"))


def test_every_kind_of_change_counts(project, user):
    names = [b"a\nb", b"\xff\xfe", b"-dash", b":(top)x", b"sp ace\t*", "\u00e9".encode(), b"q\"'`"]
    project.agent("mv f moved; chmod +x g; rm h; ln -s g link; printf '\\0' >binary; : >empty")
    user.run(python("[open(name, 'w').write('x') for name in sys.argv[1:]]", *names))
    project.commit()
    statuses = project.propose()
    assert set(statuses.values()) == {"covered"} and statuses.keys() == {
        "f", "moved", "g", "h", "link", "binary", "empty",
        *(name.decode(errors="backslashreplace") for name in names)}
    project.hand("mkdir below; git config diff.relative true")
    text = user.check("auditverify", "--range", "main..HEAD", cwd=project.path / "below")
    assert text.startswith("verified: 14 of 14 files covered\n")


@pytest.mark.parametrize("steps", [
    [BY_HAND, SAVE], [BY_HAND, SAVE, A1, SAVE], [A1, SAVE, BY_HAND, SAVE, A2, SAVE],
    [A1, SAVE, BY_HAND, SAVE], [A1, SAVE, main_edits(1), hand(MERGE), BY_HAND, SAVE],
], ids=["alone", "before", "between", "after", "after a merge"])
def test_the_remaining_diff_is_the_hand_s_edit(project, steps):
    for who, script in steps:
        getattr(project, who)(script)
    assert "| +hand" in project.attach()
    diff = project.review()["files"][0]["diff"]
    assert [line for line in diff.splitlines() if line[0] in "+-"] == ["-line 35", "+hand"]


def test_no_diff_is_shown_that_would_blame_the_run_s_lines(project):
    project.agent("echo TOKEN=abc >>f")
    project.hand("sed -i s/abc/removed/ f; " + COMMIT)
    project.attach()
    assert "diff" not in project.review()["files"][0] and len(project.attached()) == 1
    assert "abc" not in project.hand("git log -p --all --text -- .enclos/logs/content")


def test_an_edit_to_another_file_during_a_run(project, user):
    user.run_meanwhile(lambda: project.hand(edit(1, "hand", "g")), then=f"{A1[1]}; {COMMIT}")
    assert project.propose() == {"f": "covered", "g": "not_by_run"}


def test_a_log_of_other_work_proves_nothing(project, user):
    other = project.agent(A1[1]).log
    project.hand(f"git checkout f; {A2[1]}; {COMMIT}")
    project.attach(other)
    assert project.statuses() == {"f": "edited_after"}


def test_a_worktree_of_the_run_s_does_not_excuse_such_an_edit(project, user):
    process = start(user, "git worktree add -q --detach $TMPDIR/w; echo; read _; "
                          f"{A1[1]}; {COMMIT}")
    project.hand(edit(1, "hand", "g"))
    user.finish(process)
    assert project.propose() == {"f": "covered", "g": "not_by_run"}


def test_an_ignored_file_that_was_there_is_not_the_run_s(project):
    project.hand("printf 'old\\nnew\\n' >.git/info/exclude; echo hand >old")
    project.agent("sed -i s/$/2/ old; echo 1 >new; git add -f old new; git commit -qm Work")
    assert project.propose() == {"new": "covered", "old": "not_by_run"}


def test_runs_in_a_worktree_inside_the_workspace(project):
    project.hand("git switch -q main; git branch -qD topic")
    project.agent(f"git worktree add -qb topic .agent/w; cd .agent/w; {A1[1]}; {COMMIT}; {A2[1]}")
    project.agent(f"cd .agent/w; {A3[1]}; echo 1 >g")
    project.hand(f"cd .agent/w; {COMMIT}; enclos attach")
    assert project.statuses() == {"f": "covered", "g": "covered"}


def test_a_run_that_pulls_resolves_and_pushes(project, user):
    remote = user.root / "remote"
    project.hand(f"git clone -q -b main . {remote}; git -C {remote} branch -qrd origin/topic; "
                 f"git remote add origin {remote}; git fetch -q; cd {remote}; {edit(5, 'main')}; "
                 f"git switch -qc side; {COMMIT}; git branch -f main; "
                 f"{edit(1, 'hand', 'g')}; {COMMIT}")
    project.agent(f"{A1[1]}; {COMMIT}; git push -q origin topic", "--write", remote)
    project.agent(f"git pull -q --no-rebase origin main || {RESOLVE}; {COMMIT}; "
                  "git pull -q --no-rebase --no-edit origin side; git push -q origin topic",
                  "--write", remote)
    project.hand("git branch -f main origin/main")
    assert project.propose() == {"f": "covered", "g": "no_run"}


@pytest.mark.parametrize("before, during", [
    ("true", "git pull -q --ff-only origin side; git push -q origin topic:side"),
    ("true", "git fetch -q origin side:copy; git merge -q copy"),
    ("git config --unset remote.origin.fetch", "git pull -q --ff-only origin side"),
    ("git fetch -q ../remote side", "git merge -q FETCH_HEAD"),
    ("git pull -q ../remote side; git reset -q --hard HEAD~; rm .git/FETCH_HEAD",
     "git reset -q --hard HEAD@{1}"),
], ids=["pushed again", "into a branch", "into no ref", "fetched before", "from the reflog"])
def test_a_colleague_s_commit_is_not_the_run_s(project, user, before, during):
    remote = user.root / "remote"
    project.hand(f"git clone -q . {remote}; git remote add origin {remote}; cd {remote}; "
                 f"git switch -qc side; {edit(1, 'hand', 'g')}; {COMMIT}; git switch -q --detach")
    project.hand(before)
    project.agent(f"{during}; {A1[1]}; {COMMIT}; git push -q origin topic:side; "
                  "git fetch -q origin", "--write", remote)
    assert project.propose() == {"f": "covered", "g": "no_run"}


def add_submodule(project):
    project.hand("git clone -q . ../other; git -c protocol.file.allow=always submodule -q add "
                 "../other sub; git commit -qm Sub; git branch -f main")


@pytest.mark.parametrize("before, status", [("true", "covered"), (BY_HAND[1], "no_run"),
                                            (edit(1, "hand", "g"), "no_run")])
def test_a_submodule_s_commit_must_hold_only_the_run_s_edits(project, before, status):
    add_submodule(project)
    project.hand(f"cd sub; {before}")
    project.agent(f"cd sub; {A1[1]}; {COMMIT}; cd ..; {COMMIT}")
    assert project.propose() == {"sub": status}


def test_an_ignored_file_in_a_submodule_does_not_excuse_a_person_s_commit(project, user):
    add_submodule(project)
    project.hand("echo cache >>.git/modules/sub/info/exclude")
    run = user.run_meanwhile(lambda: project.hand(f"cd sub; {BY_HAND[1]}; {COMMIT}"),
                             then=f"echo 1 >sub/cache; {COMMIT}")
    project.attach(run.log)
    assert project.statuses() == {"sub": "not_by_run"}


def test_a_submodule_that_the_run_removes(project):
    add_submodule(project)
    project.agent("git rm -q --cached sub; git rm -q .gitmodules; git commit -qm Gone")
    assert project.propose() == {"sub": "covered", ".gitmodules": "covered"}


def test_a_branch_that_merges_main_for_a_long_time(project, user):
    project.on_main("seq -f 'line %g' 500 >f")
    project.hand(MERGE + "".join(
        f"; enclos run --quiet -- {edit(10 * number, 'agent')}; {COMMIT}; "
        f"{main_edits(10 * number + 5)[1]}; {MERGE}" for number in range(1, 37)))
    assert project.propose() == {"f": "replayed"}
    project.hand("git config uploadpack.allowFilter true; "
                 "git clone -q --bare --filter=blob:limit=2k file://$PWD ../partial")
    file, = user.report("--range", "main..topic", "--signers", user.config / "allowed_signers",
                        *user.logs(), cwd=user.root / "partial")["files"]
    assert file["status"] == "not_replayed" and "--filter" in file["reason"]


def test_the_remaining_diff_of_a_revert_is_the_revert(project):
    project.agent(f"{A1[1]}; {COMMIT}")
    project.agent(f"{A2[1]}; {COMMIT}")
    project.hand("git revert --no-edit HEAD~")
    project.attach(*project.user.logs())
    assert "-agent 5\n+line 5" in project.review()["files"][0]["diff"]


def start(user, script):
    process = user.start("enclos", "run", "--", *shell(script), stdin=subprocess.PIPE)
    assert process.stdout.readline() == "\n"
    return process


@pytest.mark.parametrize("first_ends_first", [True, False])
def test_concurrent_runs_in_one_working_tree(project, user, first_ends_first):
    # The monitor reads a closed file between two later edits. Until then, no other run may write.
    pause = ": >scratch; rm scratch; echo; read _"
    first = start(user, f"echo 1 >>f; {pause}; echo 2 >>f; echo 1 >g")
    second = start(user, f"echo 3 >>f; {pause}; echo 4 >>f; echo 1 >h")
    for process in (first, second) if first_ends_first else (second, first):
        process.communicate("\n")
    project.commit()
    assert project.propose() == dict.fromkeys("fgh", "covered") and len(project.attached()) == 2


def test_concurrent_runs_in_two_worktrees_keep_their_branches_apart(project, user):
    project.hand("git worktree add -q ../other")
    user.run_meanwhile(lambda: project.hand(f"{BY_HAND[1]}; {COMMIT}", cwd=user.root / "other"),
                       then=f"{A1[1]}; {COMMIT}")
    assert project.propose() == {"f": "covered"}
    assert not project.review(*user.logs(), range="main..other")["files"][0]["covered"]


def test_two_laptops(project, new_user):
    laptop = new_user()
    introduce(laptop)
    project.on_main(f"echo '{laptop.check('enclos', 'key')}' >>.enclos/allowed_signers")
    laptop.check("git", "clone", "-q", project.path, ".")
    project.agent(f"{A1[1]}; {COMMIT}")
    project.attach()
    laptop.run(shell(f"{A2[1]}; {COMMIT}"))
    laptop.check(*shell("enclos attach && git pull -q --rebase && enclos attach"))
    project.hand(f"git pull -q {laptop.workspace} topic")
    assert project.statuses() == {"f": "replayed"}
    assert len({log["key"] for log in project.review()["logs"]}) == 2


def test_stacked_requests_from_one_run(project):
    project.agent(f"{A1[1]}; {COMMIT}; git switch -qc upper; {A2[1]}; {COMMIT}")
    project.hand("git switch -q topic; enclos attach; git switch -q upper; git rebase -q topic")
    assert "stacked on topic: 1 of 1" in project.attach()
    for range in "main..topic", "topic..upper", "main..upper":
        assert project.statuses(range=range) == {"f": "covered"}
    project.hand("git switch -q main; git merge -q --squash topic; git commit -qm Squashed; "
                 "git rebase -q --onto main topic upper")
    assert project.statuses(range="main..upper") == {"f": "covered"}
    assert "Nothing to attach" in project.attach()


def test_a_run_that_commits_on_two_branches(project):
    project.agent(f"{A1[1]}; {COMMIT}; git switch -qc second main; {A2[1]}; echo >g; {COMMIT}; "
                  "git switch -q main")
    project.hand("for name in topic second; do git switch -q $name; enclos attach; done")
    assert project.statuses() == {"f": "covered"}
    assert project.statuses(range="main..second") == {"f": "covered", "g": "covered"}
    project.hand("git branch -f main topic; git rebase -q main 2>&1; enclos attach")
    assert project.statuses(range="main..second") == {"f": "replayed", "g": "covered"}


def test_a_rebase_on_the_forge_needs_no_new_attach(project):
    project.agent(f"{A1[1]}; {COMMIT}")
    project.attach()
    project.on_main(edit(1, "main"))
    project.hand(REBASE)
    assert project.statuses() == {"f": "replayed"}


def test_attach_carries_what_replaying_needs(project):
    for who, script in STORIES["rebases between runs"][0][:-1]:
        getattr(project, who)(script)
    project.hand(f"enclos attach; git rm -rq .enclos/logs/content; git reset --soft HEAD~; "
                 f"{COMMIT}; {REBASE}")
    assert project.statuses() == {"f": "content_missing"}
    assert "an earlier version of f" in project.attach()
    project.hand(f"git reset --soft main; {COMMIT}")
    assert project.statuses() == {"f": "replayed"} and not project.review()["flagged"]


@pytest.mark.parametrize("seed", range(int(os.environ.get("ENCLOS_HISTORIES", 4))))
def test_random_histories(new_user, seed):
    """Each step has a line of its own, so the file is covered exactly if no step was by hand."""
    rng, project, by_hand = random.Random(seed), Project(new_user()), False
    save = "git diff --quiet HEAD || git commit -qam Work"
    for line in rng.sample(range(1, LINES.count("\n"), 3), 8):
        step = rng.choice(["run", "run", "main", "main", "rewrite", "hand"][:6 - seed % 2])
        anyone = rng.choice([project.hand, project.agent])
        if step == "main":
            anyone(save)
            project.on_main(edit(line, "main"))
            anyone(rng.choice([REBASE, MERGE, MERGE + " --no-ff --no-commit"]))
            project.hand(save)
        elif step == "rewrite":
            anyone(rng.choice(["git reset -q $(git merge-base main HEAD)",
                               f"git reset --soft $(git merge-base main HEAD); {save}",
                               "git switch -q --detach; git switch -qC topic"]))
        elif step == "hand":
            project.hand(edit(line, "hand") + rng.choice(["", "; " + COMMIT, "; git add f"]))
            by_hand = True
        else:
            project.agent(edit(line, "agent") + rng.choice(["", "; " + COMMIT]))
    project.agent(f"{edit(40, 'last')}; {COMMIT}")
    assert (project.propose()["f"] in ("covered", "replayed")) != by_hand
