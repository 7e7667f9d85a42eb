"""No run is left out unnoticed: between two users and a remote that refuses force pushes."""
import json

import pytest

from harness import OTHER_UID, User, monitor_of, process_state, shell, wait_until
from project import Project, edit, introduce

WITNESS = ("--witness", "origin")


class Team(Project):
    def __init__(self, user, reviewer):
        super().__init__(user)
        self.reviewer, self.remote = reviewer, user.root / "remote.git"
        introduce(reviewer, "reviewer")
        self.require("complete: true")
        self.hand(f"""git init -q --bare --shared=all {self.remote}
            git -C {self.remote} config receive.denyNonFastForwards true
            git -C {self.remote} config receive.denyDeletes true
            git remote add origin {self.remote}; git push -q origin main; git reset -q --hard main
        """)

    def run(self, script="true", *flags, **options):
        return self.agent(script, *WITNESS, *flags, **options).log

    def review(self, *arguments):
        """By commit ids, as CI does it. Each attempt is a new branch, as none can be forced."""
        head = self.hand("git rev-parse HEAD")
        self.hand(f"git push -q origin main HEAD:refs/heads/at-{head}")
        self.reviewer.check(*shell(f"rm -rf clone; git clone -q --no-local {self.remote} clone"))
        return self.reviewer.report("--range", f"origin/main..{head}", *arguments,
                                    cwd=self.reviewer.workspace / "clone",
                                    program="auditverify-asan")

    def omitted(self):
        report = self.review()
        missing = [run["id"] for run in report["omitted"] if not run["excused"]]
        assert [failure["requirement"] for failure in report["failed"]] == (
            ["complete"] if missing else [])
        assert report["verdict"] == ("rejected" if missing else "verified")
        return missing

    def ledger(self):
        return self.hand(f"git -C {self.remote} for-each-ref --format='%(refname)' "
                         "refs/heads/enclos/ledger")


@pytest.fixture
def team(user, binaries):
    return Team(user, User(user.root / "reviewer", binaries, OTHER_UID))


def test_leaving_out_each_run_in_turn_fails(team, user):
    key = user.write(user.home / ".ssh/id", "")
    logs = [team.run(f"cat {key} || :"), team.run(edit(1, "x") + "; git commit -qam A"), team.run()]
    for left in logs:
        team.attach(*(log for log in logs if log != left))
        assert team.omitted() == [left.stem]
        team.hand("git reset -q --hard HEAD~")
    assert team.omitted() == [log.stem for log in logs]
    assert "verdict: verified" in team.attach()
    assert team.attached() == [log.name for log in logs] and not team.omitted()
    listed = json.loads(user.check("enclos", "ledger", "--json"))
    assert [(run["id"], run["branch"], run["witnessed"]) for run in listed] == [
        (log.stem, "topic", True) for log in logs]
    entries = team.hand(f"git -C {team.remote} log --format=%B {team.ledger()}")
    assert entries.count("begin") == 3 and "topic" not in entries and "/.ssh" not in entries


@pytest.mark.parametrize("is_first", [False, True])
def test_restoring_an_older_state_directory_fails(team, user, is_first):
    if not is_first:
        team.run()
    team.hand(f"mkdir -p {user.state}; cp -a {user.state} ~/older")
    lost = team.run()
    team.hand(f"rm -rf {user.state}; mv ~/older {user.state}")
    team.run(edit(1, "x") + "; git commit -qam A")
    team.attach()
    assert team.omitted() == [lost.stem]
    team.require(f"complete: true\nexcused: [{lost.stem}]")
    assert team.omitted() == [] and team.review()["omitted"][0]["excused"]


def test_a_rewritten_ledger_fails(team):
    team.run()
    second = team.run(edit(1, "x") + "; git commit -qam A")
    team.hand(f"""cd {team.remote}; ledger={team.ledger()}; parent=
        for entry in $ledger~ $ledger; do
            tip=$(git log -1 --format=%s $entry | git commit-tree $parent $entry:); parent="-p $tip"
        done; git update-ref $ledger $tip""")
    team.attach(second)
    report = team.review()
    assert report["verdict"] == "rejected" and "rewritten" in report["unwitnessed"][0]["reason"]


def test_a_killed_run_is_attached_but_a_cut_log_does_not_pass_for_one(team, user):
    process = user.start("enclos", "run", *WITNESS, "--", *shell("echo; read _"), stdin=-1)
    process.stdout.readline()
    assert "still open" in team.attach() and not team.attached()
    monitor = monitor_of(process.pid)
    process.kill()
    process.wait()
    wait_until(lambda: not process_state(monitor))
    whole = team.run(edit(1, "x") + "; git commit -qam A")
    team.attach()
    assert not team.omitted()
    assert [log["verdict"] for log in team.review()["logs"]] == ["incomplete", "verified"]
    team.hand(f"truncate -s -10 .enclos/logs/{whole.name}; git commit -qam Cut")
    assert team.review()["verdict"] == "incomplete"


def test_parallel_runs_a_second_laptop_and_a_renamed_branch(team, user):
    for process in [user.start("enclos", "run", *WITNESS, "--", "true") for _ in range(3)]:
        assert process.wait() == 0, process.stderr.read()
    team.hand("git branch -m other-name")
    team.run(edit(1, "x") + "; git commit -qam A")
    laptop = {"XDG_STATE_HOME": str(user.home / "laptop")}
    team.hand(f"mkdir -p ~/laptop/enclos; cp -al {user.state}/pins ~/laptop/enclos")
    user.check("enclos", "run", *WITNESS, "--", "true", env=laptop)
    team.attach()
    assert len(team.attached()) == 4 and len(team.omitted()) == 1
    team.attach(env=laptop)
    assert not team.omitted()


def test_runs_of_other_requests_do_not_count(team):
    team.run(edit(1, "x") + "; git commit -qam A")
    team.attach()
    team.hand("git switch -q main; git merge -q topic; git rm -qr .enclos/logs; git commit -qm Rm")
    team.run()
    team.run("git switch -qc elsewhere; git commit -qm B --allow-empty; git switch -q main")
    own = team.run("git switch -qC topic; git commit -qm C --allow-empty")
    assert team.omitted() == [own.stem]


def test_a_stacked_branch_s_run_is_not_its_parent_s(team):
    own = team.run(edit(1, "x") + "; git commit -qam A")
    team.hand("git switch -qc child")
    team.run(edit(2, "y") + "; git commit -qam B")
    team.hand("git switch -q topic")
    team.attach()
    assert team.attached() == [own.name] and not team.omitted()


@pytest.mark.parametrize("start", ["git switch -q main", "git switch -q --detach"])
@pytest.mark.parametrize("rewrite", [
    "git commit -q --amend -m Other",
    "git switch -q main; git commit -qm New --allow-empty; git rebase -q main topic"])
def test_a_rewritten_history_hides_no_run_on_a_shared_branch(team, start, rewrite):
    team.hand(f"git branch first main; {start}")
    before, own, after = (team.run(script) for script in (
        "true", edit(1, "x") + "; git commit -qam A", "true"))
    team.hand(f"git switch -qC topic; git branch -f main first; git branch -D first; {rewrite}")
    team.attach(own)
    assert team.omitted() == [before.stem, after.stem]
    assert f"Run {after.stem} began on" in team.attach() and not team.omitted()


def test_a_request_to_another_base_inherits_no_run_of_main(team):
    team.hand("git switch -q main")
    team.run()
    team.hand("git commit -qm Later --allow-empty; git branch release")
    own = team.run("git switch -qC topic; git commit -qm A --allow-empty")
    team.hand("git fetch -q")
    team.attach("--base", "release", own)
    report = team.user.report("--range", "release..topic")
    assert (report["verdict"], report["omitted"]) == ("verified", [])


def test_a_witness_that_cannot_be_reached_stops_the_launch(team, user):
    team.hand(f"mv {team.remote} ~/away")
    assert "--unwitnessed" in user.refused_launch(*WITNESS)
    alone = team.run(edit(1, "x") + "; git commit -qam A", "--unwitnessed")
    team.hand(f"mv ~/away {team.remote}")
    team.run()
    assert "not witnessed" in team.attach()
    report = team.review()
    assert (report["verdict"], report["omitted"]) == ("rejected", [])
    assert [run["id"] for run in report["unwitnessed"]] == [alone.stem]
    assert [line.split()[1] for line in user.check("enclos", "ledger").splitlines()] == [
        "WITNESSED", "no", "yes"]


def test_a_launch_that_fails_after_its_announcement_is_no_omission(team, user):
    team.hand("ssh-keygen -qt ed25519 -N '' -f ~/id; rm ~/id")
    assert "cannot sign" in user.refused_launch(*WITNESS, "--key", user.home / "id.pub")
    team.run(edit(1, "x") + "; git commit -qam A")
    team.attach()
    assert not team.omitted()


def test_no_run_chooses_the_address(team, user):
    team.agent(f"git remote add planted {team.remote}; git init -q --bare inside.git")
    for witness, words in [("planted", "a run set"), ("./inside.git", "runs can write"),
                           ("orign", "no such remote"), ("ext::id", "helper")]:
        assert words in user.refused_launch("--witness", witness)
    assert not team.ledger()


def test_prune_keeps_what_a_review_will_ask_for(team, user):
    log = team.run()
    team.hand(f"touch -d 2020-01-01 {log}; enclos prune")
    assert log.exists()
    team.hand("enclos prune --unattached")
    assert user.check("enclos", "ledger").split()[-2] == "gone"


@pytest.mark.parametrize("between", ["true", "git branch -m old; git branch -m topic2"])
def test_a_gap_shows_with_no_set_up(project, between):
    logs = [project.agent(script).log for script in (edit(1, "x"), "true")]
    project.hand(between)
    logs.append(project.agent(edit(2, "y")).log)
    project.hand("git branch -m topic")
    project.commit()
    assert str(logs[1]) in project.attach().split("Left out")[1]
    report = project.review()
    assert project.attached() == [logs[0].name, logs[2].name] and report["verdict"] == "verified"
    assert [run["id"] for run in report["omitted"]] == [logs[1].stem]
