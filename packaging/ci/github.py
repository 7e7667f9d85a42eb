"""github.py VERIFIER REPORTS: the step of action.yml that judges the event's pull requests.

Nothing from a request goes to the output, where text can be a workflow command.
"""
import base64
import json
import os
import re
import sys
from pathlib import Path
from typing import Any
from urllib.parse import quote

from review import Api, Failure, Request, Result, judge

BOT = "github-actions[bot]"
TOKEN, EVENT = os.environ["ENCLOS_TOKEN"], os.environ["GITHUB_EVENT_NAME"]
SERVER, NAME = os.environ["GITHUB_SERVER_URL"], os.environ["GITHUB_REPOSITORY"]
API = Api(f"{os.environ['GITHUB_API_URL']}/repos/{NAME}", TOKEN)


def in_queue(branch: str) -> Any:
    found = re.fullmatch(r"(?:refs/heads/)?gh-readonly-queue/.+/pr-(\d+)-[0-9a-f]+", branch)
    if not found:
        raise Failure("the merge queue's branch names no pull request")
    return API.call("GET", f"/pulls/{found[1]}")


def pulls_of(event: Any) -> list[tuple[Any, str]]:
    """Each with the commit that gets its status. In a queue, the request's own head is judged."""
    if EVENT in ("pull_request", "pull_request_target"):
        return [(event["pull_request"], event["pull_request"]["head"]["sha"])]
    if EVENT == "merge_group":
        return [(in_queue(event["merge_group"]["head_ref"]), event["merge_group"]["head_sha"])]
    if EVENT != "workflow_run":
        raise Failure(f"the event {EVENT} has no pull request")
    run = event["workflow_run"]
    if run["event"] == "merge_group":
        return [(in_queue(run["head_branch"]), run["head_sha"])]
    # The event's own list of requests is empty for a fork.
    head = quote(f"{run['head_repository']['owner']['login']}:{run['head_branch']}", safe="")
    return [(pull, run["head_sha"]) for pull in API.each(f"/pulls?state=open&head={head}")
            if pull["head"]["sha"] == run["head_sha"]]


def git_settings() -> dict[str, str]:
    login = base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode()
    return {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "http.extraHeader",
            "GIT_CONFIG_VALUE_0": f"Authorization: Basic {login}"}


def set_status(pull: Any, commit: str, state: str, description: str) -> None:
    """It is named after the base, or a pass against a laxer branch would count for all."""
    try:
        API.call("POST", f"/statuses/{commit}", {
            "state": state, "context": f"enclos/{pull['base']['ref']}", "description": description,
            "target_url": f"{SERVER}/{NAME}/actions/runs/{os.environ['GITHUB_RUN_ID']}"})
    except Failure as failure:
        if EVENT == "workflow_run":  # The request has no other sign of this job.
            raise
        print(f"No status was set: {failure}")


def keep_comment(pull: Any, result: Result) -> None:
    try:
        if API.call("GET", f"/pulls/{pull['number']}")["head"]["sha"] != pull["head"]["sha"]:
            return  # A later job has the newer commit.
        API.keep_report(f"/issues/{pull['number']}/comments", result.comment,
                        lambda comment: (comment["user"] or {}).get("login") == BOT,
                        ("PATCH", "/issues/comments"))
    except Failure as failure:
        print(f"No comment was written: {failure}")


def review(pull: Any, commit: str, verifier: str, reports: Path) -> int:
    url = f"{SERVER}/{NAME}"
    # An earlier pass must not outlast a job that fails.
    set_status(pull, commit, "pending", "checking")
    result = judge(Request(url, pull["base"]["ref"], url, pull["head"]["sha"]), verifier,
                   reports / str(pull["number"]), git_settings())
    with open(os.environ["GITHUB_STEP_SUMMARY"], "a", encoding="utf-8") as summary:
        print(result.comment, file=summary)
    set_status(pull, commit, "failure" if result.status else "success", result.verdict)
    keep_comment(pull, result)
    print(f"Pull request {pull['number']}: {result.verdict}")
    return result.status


def main(verifier: str, reports: str) -> int:
    event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    statuses = [review(pull, commit, verifier, Path(reports)) for pull, commit in pulls_of(event)]
    if not statuses:
        print("No open pull request has this commit as its head.")
    return next(filter(None, statuses), 0)


if __name__ == "__main__":
    try:
        sys.exit(main(*sys.argv[1:]))
    except Failure as failure:
        sys.exit(f"enclos: {failure}")
