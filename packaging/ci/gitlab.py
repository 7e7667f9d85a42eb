"""gitlab.py VERIFIER REPORTS: the step of templates/verify.yml that judges."""
import os
import sys
from pathlib import Path
from typing import Any
from urllib.parse import quote

from review import FILES, Api, Failure, Request, Result, judge

ENV = os.environ
TOKEN = ENV.get("ENCLOS_TOKEN", "")
API = Api(ENV["CI_API_V4_URL"], TOKEN)
PROJECT = f"/projects/{ENV.get('CI_MERGE_REQUEST_PROJECT_ID', ENV['CI_PROJECT_ID'])}"
URL, COMMIT = ENV["CI_REPOSITORY_URL"], ENV["CI_COMMIT_SHA"]


def of_request() -> tuple[Request, str]:
    # In a fork's pipeline, the repository is the fork, which has no say in whom to trust.
    is_own = ENV["CI_MERGE_REQUEST_PROJECT_ID"] == ENV["CI_PROJECT_ID"]
    base_url = URL if is_own else ENV["CI_MERGE_REQUEST_PROJECT_URL"]
    # In a merged-results pipeline, the commit is a merge that GitLab made.
    head = ENV.get("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA") or COMMIT
    return (Request(base_url, ENV["CI_MERGE_REQUEST_TARGET_BRANCH_NAME"], URL, head, COMMIT),
            ENV["CI_MERGE_REQUEST_IID"])


def open_requests() -> list[Any]:
    branch = quote(ENV["CI_COMMIT_BRANCH"], safe="")
    return [request for request
            in API.each(f"{PROJECT}/merge_requests?state=opened&source_branch={branch}")
            if str(request["source_project_id"]) == ENV["CI_PROJECT_ID"]]


def of_branch() -> list[tuple[Request, str]]:
    """A branch's pipeline is not told where the branch goes, but the API can say."""
    targets = [(request["target_branch"], str(request["iid"]))
               for request in (open_requests() if TOKEN else [])]
    return [(Request(URL, base, URL, COMMIT), number)
            for base, number in targets or [(ENV["CI_DEFAULT_BRANCH"], "")]]


def keep_comment(number: str, result: Result) -> None:
    path = f"{PROJECT}/merge_requests/{number}/notes"
    try:
        me = API.call("GET", "/user")["id"]
        API.keep_report(path, result.comment, lambda note: note["author"]["id"] == me,
                        ("PUT", path))
    except Failure as failure:
        print(f"No comment was written: {failure}")


def main(verifier: str, reports: str) -> int:
    """It ends at the first failure, so that the reports are of that."""
    for request, number in [of_request()] if ENV.get("CI_MERGE_REQUEST_IID") else of_branch():
        result = judge(request, verifier, Path(reports), {})
        print(f"Against {ascii(request.base)}:", flush=True)
        sys.stdout.buffer.write(Path(reports, FILES["text"]).read_bytes()
                                or b"There is no report; see messages.txt among the artifacts.\n")
        if number and TOKEN:
            keep_comment(number, result)
        if result.status:
            return result.status
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main(*sys.argv[1:]))
    except Failure as failure:
        sys.exit(f"enclos: {failure}")
