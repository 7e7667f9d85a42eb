"""Stand-ins for GitHub and GitLab: as much of their APIs and runners as the shipped jobs use."""
import itertools
import json
import re
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import yaml

from harness import PROJECT, User, hash_of, shell
from project import introduce

TOKEN = "the-jobs-token"
BOT = {"login": "github-actions[bot]", "id": 7}


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        forge, url = self.server.forge, urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        if url.path == "/auditverify":
            forge.downloads += 1
            status, data = 200, forge.verifier.read_bytes()
        elif self.headers["Authorization"] != f"Bearer {TOKEN}" or body and not forge.may_write:
            status, data = 403, b"{}"
        else:
            status, data = 200, json.dumps(
                forge.api(self.command, url.path, parse_qs(url.query), body)).encode()
        self.send_response(status)
        self.send_header("Content-Length", len(data))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PUT = do_PATCH = answer

    def log_message(self, *_):
        pass


class Forge:
    """It has the project acme/shop, with request 1 from its branch topic, and a copy of Enclos."""

    def __init__(self, owner, binaries):
        self.owner, self.binaries, self.verifier = owner, binaries, binaries / "auditverify"
        self.git = owner.mkdir(owner.root / "forge")
        self.remote, self.enclos = self.git / "acme/shop.git", self.git / "acme/enclos.git"
        self.base, self.may_write, self.downloads = "main", True, 0
        self.comments, self.statuses, self.jobs = [], {}, itertools.count()
        self.server = HTTPServer(("127.0.0.1", 0), Handler)
        self.server.forge, self.url = self, f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()
        self.inputs = {"url": f"{self.url}/auditverify", "sha256": hash_of(self.verifier)}
        for path in (PROJECT / "packaging/ci").glob("*.*"):
            owner.write(self.enclos / "packaging/ci" / path.name, path.read_bytes())
        owner.check(*shell(f"""set -e; git init -q --bare --shared=0666 {self.remote}
            git -C {self.remote} config receive.denyNonFastForwards false; cd {self.enclos}
            mkdir audit cli common landlock proto verifier; touch meson.build meson_options.txt
            git init -q; git add .; git commit -qm Release; git tag v1"""))

    def close(self):
        self.server.shutdown()
        self.server.server_close()

    def tip(self, branch="topic"):
        return self.owner.check("git", "-C", self.remote, "rev-parse", branch).strip()

    def pull(self):
        return {"number": 1, "iid": 1, "source_project_id": 1, "target_branch": self.base,
                "base": {"ref": self.base}, "head": {"sha": self.tip()}}

    def api(self, method, path, query, body):
        page, size = int(query.get("page", [1])[0]), int(query.get("per_page", [30])[0])
        if path.endswith(("/pulls", "/merge_requests")):
            return [self.pull()] * (query.get("head") == ["acme:topic"]
                                    or query.get("source_branch") == ["topic"])
        if found := re.search(r"/statuses/(\w+)$", path):
            self.statuses[found[1], body["context"]] = body["state"]
        elif found := re.search(r"/(?:comments|notes)/(\d+)$", path):
            assert method == ("PUT" if "notes" in path else "PATCH")
            self.comments[int(found[1])].update(body)
        elif path.endswith(("/1/comments", "/1/notes")) and method == "POST":
            self.comment(body["body"], BOT)
        elif path.endswith(("/1/comments", "/1/notes")):
            return self.comments[(page - 1) * size:page * size]
        else:
            return {"/repos/acme/shop.git/pulls/1": self.pull, "/user": lambda: BOT}[path]()
        return {}

    def comment(self, body, user):
        self.comments.append({"id": len(self.comments), "body": body, "user": user, "author": user})

    def new_runner(self, cache):
        """Its cache is at that path, if an earlier job has left one."""
        runner = User(self.owner.root / f"runner-{next(self.jobs)}", "/usr/bin", self.owner.uid)
        introduce(runner)
        if (self.git / "cache").exists():
            runner.check("cp", "-r", self.git / "cache", cache)
        return runner

    def keep_cache(self, path):
        shutil.rmtree(self.git / "cache", ignore_errors=True)
        if path.exists():
            shutil.copytree(path, self.git / "cache")


class GitHub(Forge):
    def run(self, name="workflow_run", event=None):
        """Runs the action's steps. Returns the status, the output and the reports' directory."""
        runner = self.new_runner("enclos-verifier")
        event = event or {"workflow_run": {
            "event": "pull_request", "head_sha": self.tip(), "head_branch": "topic",
            "head_repository": {"owner": {"login": "acme"}}}}
        inputs, output = {**self.inputs, "token": TOKEN}, ""
        env = {"GITHUB_ACTION_PATH": self.enclos, "RUNNER_TEMP": runner.workspace,
               "RUNNER_ARCH": "X64", "GITHUB_OUTPUT": runner.root / "outputs", "GITHUB_RUN_ID": "5",
               "GITHUB_STEP_SUMMARY": runner.root / "summary", "GITHUB_EVENT_NAME": name,
               "GITHUB_EVENT_PATH": runner.write(runner.root / "event", json.dumps(event)),
               "GITHUB_SERVER_URL": self.git.as_uri(), "GITHUB_REPOSITORY": "acme/shop.git",
               "GITHUB_API_URL": self.url}
        for step in yaml.safe_load((PROJECT / "action.yml").read_text())["runs"]["steps"]:
            if "run" not in step:
                continue
            given = {key: inputs[re.fullmatch(r"\${{ inputs\.(\w+) }}", value)[1]]
                     for key, value in step["env"].items()}
            result = runner.call("bash", "-eo", "pipefail", "-c", step["run"], env={**env, **given})
            output += result.stdout + result.stderr
            if result.returncode:
                break
        self.keep_cache(runner.workspace / "enclos-verifier")
        return result.returncode, output, runner.workspace / "enclos-report/1"


class GitLab(Forge):
    def request_variables(self):
        """Of a merged-results pipeline."""
        merge = self.owner.check(*shell(
            f"cd {self.remote}; m=$(git commit-tree -p {self.base} -p topic -m Merge topic:) && "
            "git update-ref refs/merge-requests/1/merge $m && echo $m")).strip()
        return {"CI_COMMIT_SHA": merge, "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA": self.tip(),
                "CI_MERGE_REQUEST_PROJECT_ID": "1", "CI_MERGE_REQUEST_IID": "1",
                "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": self.base, "ENCLOS_TOKEN": TOKEN}

    def run(self, **variables):
        """Runs the component's script. Returns the same as GitHub's."""
        runner = self.new_runner(".enclos-verifier")
        header, text = (PROJECT / "templates/verify.yml").read_text().split("\n---\n")
        given = {"source": "acme/enclos", "version": "v1", **self.inputs}
        for name, spec in yaml.safe_load(header)["spec"]["inputs"].items():
            value = given.get(name, spec.get("default"))
            assert re.search(spec.get("regex", ""), value)
            text = text.replace(f"$[[ inputs.{name} ]]", value)
        job = yaml.safe_load(text)["enclos"]
        result = runner.call("sh", "-ec", "\n".join(job["script"]), env={
            "CI_REPOSITORY_URL": self.remote.as_uri(), "CI_PROJECT_PATH": "acme/shop",
            "CI_PROJECT_ID": "1", "CI_DEFAULT_BRANCH": "main", "CI_API_V4_URL": self.url,
            "TMPDIR": runner.root, **(variables or self.request_variables())})
        self.keep_cache(runner.workspace / job["cache"]["paths"][0])
        reports = runner.workspace / job["artifacts"]["paths"][0]
        assert {Path(runner.workspace, path).parent
                for path in job["artifacts"]["reports"].values()} == {reports}
        return result.returncode, result.stdout + result.stderr, reports
