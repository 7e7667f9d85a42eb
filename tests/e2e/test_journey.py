"""From an author's runs to a reviewer's verdict, through a bare remote and the shipped CI jobs."""
import json
import shutil
import subprocess
from types import SimpleNamespace

import pytest
import yaml

from forges import BOT, TOKEN, GitHub, GitLab
from harness import OTHER_UID, PROJECT, User, shell
from project import LINES, edit, introduce


def on(*forges):
    return pytest.mark.parametrize("team", forges, indirect=True)


@pytest.fixture
def team(request, user, binaries):
    """The maintainer owns the main branch, and is another user than the author."""
    maintainer = User(user.root / "maintainer", binaries, OTHER_UID)
    introduce(user)
    introduce(maintainer, "maintainer")
    forge = request.param(maintainer, binaries)
    maintainer.write(maintainer.workspace / "f", LINES)
    maintainer.write(maintainer.workspace / ".enclos/require.yml", "covered: true\n")
    maintainer.check(*shell("set -e; git init -q; git add .; git commit -qm First; "
                            f"git remote add origin {forge.remote}; git push -qu origin main"))
    user.check(*shell(f"git clone -q --no-local {forge.remote} . && git switch -qc topic"))

    def propose(script):
        user.check(*shell(f"set -e; {script}; enclos attach; git push -qf origin topic"))

    def on_main(script, branch="main"):
        maintainer.check(*shell(f"set -e; {script}; git add -A; git commit -qm Other; "
                                f"git push -q origin HEAD:{branch}"))

    yield SimpleNamespace(author=user, forge=forge, propose=propose, on_main=on_main)
    forge.close()


@on(GitHub, GitLab)
def test_the_whole_journey(team):
    author, forge = team.author, team.forge

    def pipeline():
        status, output, reports = forge.run()
        comment, = (each["body"] for each in forge.comments if each["user"] == BOT)
        for text in comment, (reports / "index.html").read_text():
            assert f"for commit {forge.tip()[:12]}" in text
        problems = json.loads((reports / "codequality.json").read_text())
        assert bool(status) == ("<failure" in (reports / "junit.xml").read_text()) == any(
            entry["severity"] == "blocker" for entry in problems)
        if isinstance(forge, GitHub):
            state = forge.statuses[forge.tip(), "enclos/main"]
            assert state == ("failure" if status else "success")
            assert output.startswith("Pull request 1: ") and output.count("\n") == 1
        return status, comment

    for _ in range(101):
        forge.comment("<!-- enclos report -->\nverified", {"login": "stranger", "id": 8})
    author.run(shell(edit(5, "agent")), "--witness", "origin")
    team.propose("git commit -qam Work")
    status, report = pipeline()
    line = author.check("enclos", "key").strip()
    assert status == 4 and line in report

    team.on_main(f"{edit(1, 'main')}; echo {line} >.enclos/allowed_signers; "
                 "echo 'complete: true' >>.enclos/require.yml")
    status, report = pipeline()
    assert status == 0 and "1 of 1 files covered" in report

    team.propose(f"git pull -q --rebase origin main; {edit(35, 'hand')}; "
                 "echo >.enclos/require.yml; git commit -qam Tweak")
    status, report = pipeline()
    assert status == 5 and "0 of 2 files covered" in report
    assert (forge.downloads, len(forge.comments)) == (1, 102)


@pytest.fixture
def by_hand(team):
    """A request that main rejects, and that the branch lax does not."""
    team.propose(f"{edit(5, 'hand')}; git commit -qam Work")
    team.on_main("git rm -q .enclos/require.yml", "lax")
    return team.forge


@on(GitHub)
def test_each_event_on_github(by_hand):
    forge, head, queued = by_hand, by_hand.tip(), "1" * 40
    queue = f"gh-readonly-queue/main/pr-1-{forge.tip('main')}"
    group = {"head_sha": queued, "head_ref": f"refs/heads/{queue}"}
    run = {"event": "merge_group", "head_sha": queued, "head_branch": queue}
    for name, event, commit in [
            ("pull_request_target", {"pull_request": forge.pull()}, head),
            ("merge_group", {"merge_group": group}, queued),
            ("workflow_run", {"workflow_run": run}, queued)]:
        forge.statuses.clear()
        assert forge.run(name, event)[0] == 5
        assert forge.statuses == {(commit, "enclos/main"): "failure"}
    forge.base = "lax"
    assert forge.run()[0] == 0 and forge.statuses[head, "enclos/lax"] == "success"
    assert (head, "enclos/main") not in forge.statuses

    forge.may_write = False
    status, output, _ = forge.run("pull_request", {"pull_request": forge.pull()})
    assert status == 0 and "No comment was written" in output
    status, output, _ = forge.run()
    assert status == 1 and "403" in output

    forge.may_write, forge.base = True, "gone"
    assert forge.run()[0] == 1 and forge.statuses[head, "enclos/gone"] == "pending"


@on(GitLab)
def test_each_kind_of_pipeline_on_gitlab(by_hand):
    forge = by_hand
    branch = {"CI_COMMIT_BRANCH": "topic", "CI_COMMIT_SHA": forge.tip()}
    forge.base = "lax"
    assert (forge.run(**branch)[0], forge.comments) == (5, [])
    assert forge.run(**branch, ENCLOS_TOKEN=TOKEN)[0] == 0 and len(forge.comments) == 1
    assert forge.run(**branch, CI_COMMIT_REF_PROTECTED="true", CI_OPEN_MERGE_REQUESTS="a!1")[0] == 5
    status, _, reports = forge.run(CI_COMMIT_BRANCH="main")
    assert (status, (reports / "codequality.json").read_text()) == (0, "[]\n")

    # A fork whose own main asks for nothing.
    forge.base, fork = "main", forge.git / "fork/shop.git"
    forge.owner.check(*shell(f"git clone -q --mirror {forge.remote} {fork} && "
                             f"git -C {fork} branch -f main lax"))
    assert forge.run(**{**forge.request_variables(), "CI_COMMIT_SHA": forge.tip()},
                     CI_PROJECT_ID="2", CI_REPOSITORY_URL=fork.as_uri(),
                     CI_PROJECT_PATH="fork/shop",
                     CI_MERGE_REQUEST_PROJECT_URL=forge.remote.as_uri())[0] == 5


@on(GitHub, GitLab)
def test_no_verifier_runs_without_its_hash(by_hand):
    forge = by_hand
    yes_man = forge.owner.write(forge.git / "cache/auditverify", "#!/bin/sh\n", 0o755)
    assert (forge.run()[0], forge.downloads) == (5, 1)
    forge.verifier = forge.owner.write(forge.git / "other", "#!/bin/sh\n")
    yes_man.unlink()
    status, output, _ = forge.run()
    assert status == 1 and "another hash" in output


def test_the_workflows_and_the_action_pass_actionlint(user):
    linter = shutil.which("actionlint") or shutil.which(PROJECT / "build/tools/bin/actionlint")
    if not linter:
        pytest.skip("actionlint is not installed")
    user.init_repository()
    user.check("enclos", "init", "--yes", "--forge", "github", "--source", "acme/enclos")
    shutil.copy(PROJECT / "action.yml", user.workspace)
    workflow = user.workspace / ".github/workflows/enclos.yml"
    text, action = workflow.read_text(), yaml.safe_load(workflow.read_text())["jobs"]["judge"]
    local = text.replace(action["steps"][0]["uses"], "./\n        with: {url: x}")
    for variant, status in (text, 0), (local, 0), (local.replace("url:", "uri:"), 1):
        workflow.write_text(variant)
        result = subprocess.run([linter], cwd=user.workspace, text=True, capture_output=True)
        assert result.returncode == status, result.stdout
