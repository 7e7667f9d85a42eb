"""Real agents, gh and glab with held credentials. ./dev agents runs these too."""
import base64
import json
import subprocess
from pathlib import Path

import pytest

from api import Accounts, Api, certify
from harness import PROJECT, children_of, monitor_of, of_type
from mock_model import ANSWER
from stand_in import TRUSTED
from test_agents import AGENTS, KEY, desk, installed  # noqa: F401
from test_credentials import memory_has
from world import GOOD

CLAIMS = base64.urlsafe_b64encode(json.dumps({"https://api.openai.com/auth": {
    "chatgpt_plan_type": "plus", "chatgpt_account_id": "account"}}).encode()).decode().rstrip("=")
ACCESS, REFRESH = "real-access-0000", "real-refresh-0000"
LOGINS = {
    "claude": ("CLAUDE_CONFIG_DIR/.credentials.json", {"claudeAiOauth": {
        "accessToken": ACCESS, "refreshToken": REFRESH, "expiresAt": 1,
        "scopes": ["user:inference", "user:profile"]}}),
    "codex": ("CODEX_HOME/auth.json", {
        "OPENAI_API_KEY": None, "last_refresh": "2020-01-01T00:00:00Z", "tokens": {
            "id_token": f"eyJhbGciOiJub25lIn0.{CLAIMS}.real-signature", "access_token": ACCESS,
            "refresh_token": REFRESH, "account_id": "account"}}),
    "opencode": ("XDG_DATA_HOME/opencode/auth.json", {"openai": {
        "type": "oauth", "access": ACCESS, "refresh": REFRESH, "expires": 1}}),
}


def descendants(pid):
    for thread in Path(f"/proc/{pid}/task").iterdir():
        for child in (thread / "children").read_text().split():
            yield from (child, *descendants(child))


def watch(user, command, flags, hook, values):
    """Runs the command. hook(look) must have look() called while it waits for a server."""
    def look():
        for first in children_of(monitor_of(front.pid)):
            for pid in first, *descendants(first):
                try:
                    found.append(any(memory_has(pid, value.encode()) for value in values))
                except OSError:
                    pass  # It has just ended.

    found = []
    hook(look)
    front = user.start("enclos", "run", *flags, "--", *command)
    run = user.finish(front, typed=None)
    assert found and not any(found), run.err
    places = [path for name in ("states", "homes", "logs") if (path := user.state / name).exists()]
    assert user.call("grep", "-rlF", "\n".join(values), user.workspace, *places).stdout == ""
    return run


def watch_agent(desk, values):  # noqa: F811
    def hook(look):
        def last_call(_):
            look()
            return desk.agent.shell("env >variables")
        desk.model.script = [desk.agent.shell("true"), last_call]

    run = watch(desk.user, [desk.name, *desk.agent.headless], ["--profile", desk.name], hook,
                values)
    assert ANSWER in run.out and (desk.user.workspace / "variables").exists(), run.err
    return run


@pytest.mark.parametrize("name", AGENTS)
def test_the_key_is_nowhere_in_the_run(desk):  # noqa: F811
    watch_agent(desk, [KEY])
    assert any(KEY in headers for headers, _ in desk.model.requests)


@pytest.mark.parametrize("name", LOGINS)
def test_an_expired_login_is_renewed_and_is_nowhere_in_the_run(desk):  # noqa: F811
    def answer(path, headers, body):
        if path.endswith("/accounts/check"):
            return "application/json", json.dumps({"accounts": [{
                "id": "account", "workspace_backend_origin": "https://chatgpt.com",
                "account_routing_override": "NO_CONSTRAINT"}]}).encode()
        if not path.endswith("/oauth/token"):
            return usual(path.replace("/backend-api/codex", "/v1"), headers, body)
        assert accounts.tokens()["refresh_token"].encode() in body
        accounts.renewals += 1
        return "application/json", json.dumps(accounts.tokens()).encode()

    accounts, usual, (file, content) = Accounts(), desk.answer, LOGINS[desk.name]
    desk.answer = answer
    del desk.user.env[desk.agent.key]
    # The mock reads no zstd.
    desk.user.write(desk.user.home / ".codex/config.toml",
                    "features.enable_request_compression=false")
    kept = desk.user.write(desk.user.state / "logins" / file, json.dumps(content))
    watch_agent(desk, ["real-access-000", "real-refresh-000", "real-signature"])
    assert accounts.renewals == 1 and "real-refresh-0001" in kept.read_text()
    assert "Bearer real-access-0001" in desk.model.requests[-1][0]


@pytest.fixture(scope="session")
def glab():
    prefix = PROJECT / "build/glab"
    if not prefix.exists():
        subprocess.run(["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", "glab"],
                       check=True)
    return prefix / "bin/glab"


@pytest.mark.parametrize("profile, variable, command", [
    ("github", "GH_TOKEN", ["gh", "api", "user", "-f", "name=new"]),
    ("gitlab", "GITLAB_TOKEN", ["glab", "api", "projects/group%2Fname", "-f", "name=new"])])
def test_a_forges_own_client(glab, user, world, profile, variable, command):
    def hook(look):
        api.answer = lambda request: (look(), request.reply(200, b'{"name": "new"}'))

    hosts, token = ["api.github.com", "gitlab.com"], "real-token-01"
    user.copy_program(glab, user.home / "tools/bin/glab")
    user.env.update({"PATH": f"{user.home}/tools/bin:{user.env['PATH']}", variable: token})
    context, root = certify(user.root / "authority", hosts)
    world.replace(TRUSTED, root.read_text())
    world.replace("/etc/hosts", f"{GOOD} {' '.join(hosts)}\n")
    world.serve(api := Api(context))
    run = watch(user, command, ["--profile", profile], hook, [token])
    assert (run.status, json.loads(run.out)) == (0, {"name": "new"}), run.err
    assert token in str(api.seen[-1].headers)
    assert of_type(run.events, "request")[-1]["credential"] == variable
