"""What the jobs of both forges share. A request's commits are fetched, and never checked out."""
import json
import os
import subprocess
import tempfile
import urllib.request
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Iterator, Mapping, Optional

MARK = "<!-- enclos report -->\n"
FILES = {"text": "report.txt", "markdown": "comment.md", "html": "index.html",
         "junit": "junit.xml", "codequality": "codequality.json", "sarif": "enclos.sarif"}
VERDICTS = ["verified", "altered", "unreadable", "incomplete", "untrusted", "rejected"]
NO_REPORT = "**Enclos gave no report.** The reason is in `messages.txt`, among the job's artifacts."
PAGE_SIZE, MAX_PAGES = 100, 100
TIMEOUT = 60


class Failure(Exception):
    """Its text has nothing that a request chose."""


class Api:
    def __init__(self, url: str, token: str) -> None:
        self.url, self.token = url, token

    def call(self, method: str, path: str, body: Optional[Mapping[str, str]] = None) -> Any:
        request = urllib.request.Request(
            self.url + path, json.dumps(body).encode() if body else None,
            {"Content-Type": "application/json"}, method=method)
        request.add_unredirected_header("Authorization", f"Bearer {self.token}")
        try:
            with urllib.request.urlopen(request, timeout=TIMEOUT) as answer:
                return json.load(answer)
        except (OSError, ValueError) as error:
            raise Failure(f"{method} {path.partition('?')[0]}: {error}") from None

    def each(self, path: str) -> Iterator[Any]:
        for page in range(1, MAX_PAGES + 1):
            items = self.call(
                "GET", f"{path}{'&' if '?' in path else '?'}per_page={PAGE_SIZE}&page={page}")
            yield from items
            if len(items) < PAGE_SIZE:
                return
        raise Failure(f"a list has more than {PAGE_SIZE * MAX_PAGES} entries")

    def keep_report(self, comments: str, text: str, is_own: Callable[[Any], bool],
                    update: tuple[str, str]) -> None:
        """Adds a comment, or changes the job's earlier one by that method, below that path."""
        own = next((comment for comment in self.each(comments)
                    if str(comment["body"]).startswith(MARK) and is_own(comment)), None)
        method, path = (update[0], f"{update[1]}/{own['id']}") if own else ("POST", comments)
        self.call(method, path, {"body": text})


@dataclass
class Request:
    base_url: str  # of the repository that says whom to trust, and has the ledgers
    base: str  # a branch there
    head_url: str
    head: str  # a commit
    carrier: str = ""  # the commit to fetch for it, if that is another


@dataclass
class Result:
    status: int
    comment: str

    @property
    def verdict(self) -> str:
        return VERDICTS[self.status] if 0 <= self.status < len(VERDICTS) else "failed"


def fetch(request: Request, repository: str, settings: Mapping[str, str], log: Path) -> None:
    hash_name = "sha256" if len(request.head) == 64 else "sha1"
    steps = [["init", "--bare", f"--object-format={hash_name}"],
             ["fetch", "--no-tags", "--", request.base_url,
              f"+refs/heads/{request.base}:refs/remotes/target/{request.base}",
              "+refs/heads/enclos/ledger/*:refs/remotes/target/enclos/ledger/*"],
             ["fetch", "--no-tags", "--", request.head_url, request.carrier or request.head]]
    env = {**os.environ, **settings, "GIT_TERMINAL_PROMPT": "0"}
    with open(log, "ab") as output:
        for step in steps:
            if subprocess.run(["git", *step], cwd=repository, stdout=output, stderr=output,
                              env=env).returncode:
                raise Failure(f"git {step[0]} failed; see messages.txt among the artifacts")


def judge(request: Request, verifier: str, reports: Path, settings: Mapping[str, str]) -> Result:
    """Writes each report. Only git gets the settings, which may hold a token."""
    reports.mkdir(parents=True, exist_ok=True)
    log, statuses = reports / "messages.txt", []
    with tempfile.TemporaryDirectory() as repository:
        fetch(request, repository, settings, log)
        for form, name in FILES.items():
            with open(reports / name, "wb") as report, open(log, "ab") as messages:
                statuses.append(subprocess.run(
                    [verifier, "--format", form, "--range",
                     f"refs/remotes/target/{request.base}..{request.head}"],
                    cwd=repository, stdout=report, stderr=messages,
                    env={"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": repository}).returncode)
    comment = (reports / FILES["markdown"]).read_text(encoding="utf-8")
    return Result(next(filter(None, statuses), 0), MARK + (comment or NO_REPORT))
