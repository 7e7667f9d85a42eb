"""From an author's runs to a reviewer's verdict, through a bare remote and the shipped CI jobs."""
import json
import shutil
import subprocess
from types import SimpleNamespace

import pytest
import yaml

from harness import OTHER_UID, PROJECT, User, shell
from project import LINES, edit, introduce

JOBS = PROJECT / "docs/ci"


def run_gitlab_job(runner, remote, head, merge):
    """As a merged-results pipeline does."""
    job = yaml.safe_load((JOBS / "gitlab.yml").read_text())["enclos"]
    runner.check(*shell(f"git init -q; git remote add origin {remote}; "
                        "git fetch -q origin refs/pull/1/merge; git checkout -q FETCH_HEAD"))
    result = runner.call("sh", "-ec", "\n".join(job["script"]), env={
        "CI_COMMIT_SHA": merge, "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA": head, "CI_PROJECT_ID": "1",
        "CI_MERGE_REQUEST_PROJECT_ID": "1", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main"})
    reports = {kind: (runner.workspace / path).read_text()
               for kind, path in job["artifacts"]["reports"].items()}
    assert bool(result.returncode) == ("<failure" in reports["junit"]) == any(
        entry["severity"] == "blocker" for entry in json.loads(reports["codequality"]))
    page = runner.workspace / job["artifacts"]["paths"][0] / "index.html"
    return result.returncode, result.stdout, page.read_text()


def run_github_job(runner, remote, head, merge):
    job = yaml.safe_load((JOBS / "github.yml").read_text())["jobs"]["enclos"]
    event = {"base.ref": "main", "head.sha": head, "number": "1"}
    env = {name: event[value.removeprefix("${{ github.event.pull_request.").removesuffix(" }}")]
           for name, value in job["env"].items()}
    summary = runner.write(runner.root / "summary", "")
    env.update(GITHUB_WORKSPACE=str(runner.workspace), GITHUB_STEP_SUMMARY=str(summary),
               RUNNER_TEMP=str(runner.root), GITHUB_SHA=merge)
    runner.check("git", "clone", "-q", "--no-local", "--single-branch", remote, ".")
    fetch, verify = [step["run"] for step in job["steps"] if "run" in step]
    runner.check("sh", "-ec", fetch, env=env)
    result = runner.call("sh", "-ec", verify, env=env)
    assert not result.stdout + result.stderr
    directory = job["steps"][-1]["with"]["path"].replace("${{ runner.temp }}", str(runner.root))
    with open(directory + "/index.html") as page:
        return result.returncode, summary.read_text(), page.read()


@pytest.fixture
def team(user, binaries):
    """The maintainer owns the main branch, and is another user than the author."""
    maintainer = User(user.root / "maintainer", binaries, OTHER_UID)
    remote = maintainer.root / "remote.git"
    introduce(user)
    introduce(maintainer, "maintainer")
    maintainer.write(maintainer.workspace / "f", LINES)
    maintainer.write(maintainer.workspace / ".enclos/require.yml", "covered: true\n")
    maintainer.check(*shell(f"set -e; git init -q --bare --shared=0666 {remote}; git init -q; "
                            f"git -C {remote} config receive.denyNonFastForwards false; "
                            f"git add .; git commit -qm First; git remote add origin {remote}; "
                            "git push -qu origin main"))
    user.check("git", "clone", "-q", "--no-local", remote, ".")
    return SimpleNamespace(author=user, maintainer=maintainer, remote=remote)


@pytest.mark.parametrize("run_job", [run_gitlab_job, run_github_job])
def test_the_whole_journey(team, binaries, run_job):
    author, maintainer = team.author, team.maintainer

    def pipeline():
        """The forge's own refs for the request, then a job on a new runner."""
        head, merge = maintainer.check(*shell(
            "set -e; git fetch -q; git switch -q --detach main; git merge -q --no-ff -m Merge "
            "origin/topic >&2; git rev-parse origin/topic HEAD; git push -qf origin "
            "origin/topic:refs/pull/1/head HEAD:refs/pull/1/merge; git switch -q main")).split()
        shutil.rmtree(maintainer.root / "runner", ignore_errors=True)
        runner = User(maintainer.root / "runner", binaries, OTHER_UID)
        status, report, page = run_job(runner, team.remote, head, merge)
        assert f"for commit {head[:12]}" in report and f"for commit {head[:12]}" in page
        return status, report

    def propose(script):
        author.check(*shell(f"set -e; {script}; enclos attach; git push -qf origin topic"))

    author.check("git", "switch", "-qc", "topic")
    author.run(shell(edit(5, "agent")))
    propose("git commit -qam Work")
    status, report = pipeline()
    line = author.check("enclos", "key")
    assert status == 4 and line in report

    maintainer.write(maintainer.workspace / ".enclos/allowed_signers", line)
    maintainer.check(*shell(f"{edit(1, 'main')}; git add .; git commit -qm Trust; git push -q"))
    status, report = pipeline()
    assert status == 0 and "1 of 1 files covered" in report

    propose(f"git pull -q --rebase origin main; {edit(35, 'hand')}; git commit -qam Tweak")
    status, report = pipeline()
    assert status == 5 and "0 of 1 files covered" in report

    author.check("git", "reset", "-q", "--hard", "HEAD~")
    author.run(shell(f"{edit(35, 'agent')}; git commit -qam Tweak"))
    propose("true")
    assert pipeline()[0] == 0
    assert maintainer.check("auditverify", "--range", "origin/main..origin/topic").startswith(
        "verified: 1 of 1 files covered\n")


def test_the_workflow_passes_actionlint():
    linter = shutil.which("actionlint") or shutil.which(PROJECT / "build/tools/bin/actionlint")
    if not linter:
        pytest.skip("actionlint is not installed")
    text = (JOBS / "github.yml").read_text()
    for workflow, status in (text, 0), (text.replace("runner.temp", "runer.temp"), 1):
        result = subprocess.run([linter, "-"], input=workflow, text=True, capture_output=True)
        assert result.returncode == status, result.stdout
