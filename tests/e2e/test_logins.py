"""A login that the proxy holds and renews for all of a user's runs."""
import json
import os
import signal
import threading

import pytest

from api import Accounts, Api, certify
from harness import shell, wait_until
from test_credentials import codes, requests_of, secure
from world import GOOD

HOSTS = ["api.anthropic.com", "platform.claude.com", "chatgpt.com", "auth.openai.com",
         "oauth2.googleapis.com", "cloudcode-pa.googleapis.com"]
FILE = "CLAUDE_CONFIG_DIR/.credentials.json"
CLAUDE = ("--profile", "claude")
# Does as Claude Code does, down to blanking its file when a renewal is refused.
AGENT = r"""
import http.client, json
path = os.environ["CLAUDE_CONFIG_DIR"] + "/.credentials.json"
context = ssl.create_default_context()
def call(host, target, body=None, **fields):
    server = http.client.HTTPSConnection(host, context=context)
    server.request("POST", target, body, fields)
    answer = server.getresponse()
    return answer.status, answer.read()
def login():
    return json.load(open(path))["claudeAiOauth"]
def ask():
    return call("api.anthropic.com", "/v1/messages",
                Authorization="Bearer " + login()["accessToken"])[0]
def renew(**more):
    status, text = call("platform.claude.com", "/v1/oauth/token", json.dumps({
        "grant_type": "refresh_token", "refresh_token": login()["refreshToken"], **more}))
    new = json.loads(text) if status == 200 else {}
    open(path, "w").write(json.dumps({"claudeAiOauth": {
        "accessToken": new.get("access_token", ""), "refreshToken": new.get("refresh_token", "")}}))
    return status
for line in sys.stdin:
    print(eval(line))
"""


def login_text(number=0, **more):
    return json.dumps({"claudeAiOauth": {
        "accessToken": f"real-access-{number:04}", "refreshToken": f"real-refresh-{number:04}",
        "expiresAt": 1, "scopes": ["user:inference"]}, **more})


class Agent:
    def __init__(self, user, workspace):
        self.process = user.start("enclos", "run", *CLAUDE, "--", *secure(AGENT), stdin=-1,
                                  cwd=user.mkdir(user.root / workspace), start_new_session=True)
        assert self.do("1") == "1"

    def tell(self, expression):
        print(expression, file=self.process.stdin, flush=True)

    def do(self, expression):
        self.tell(expression)
        return self.process.stdout.readline().strip() or self.process.stderr.read()

    def end(self):
        return self.process.communicate("")[1]


@pytest.fixture
def accounts(user, world):
    context, root = certify(user.root / "authority", HOSTS)
    world.replace("/etc/ssl/certs/ca-certificates.crt", root.read_text())
    world.replace("/etc/hosts", f"127.0.0.1 localhost\n{GOOD} {' '.join(HOSTS)}\n")
    accounts = Accounts()
    accounts.api = Api(context, accounts)
    accounts.kept = user.write(user.state / "logins" / FILE, login_text(), 0o600)
    world.serve(accounts.api)
    return accounts


def exposed(user):
    return user.call("grep", "-rlE", "real-(access|refresh)", user.state / "states",
                     user.state / "logs").stdout


def test_a_login_is_renewed_once_for_all_workspaces(user, accounts):
    first, second = Agent(user, "a"), Agent(user, "b")
    assert first.do("ask(), renew(scope='narrower', client_id='agent'), ask()") == "(200, 200, 200)"
    assert json.loads(accounts.api.seen[1].body) == {
        "grant_type": "refresh_token", "client_id": "agent", "refresh_token": "real-refresh-0000"}
    accounts.oldest = 1
    assert second.do("ask(), renew(), ask()") == "(200, 200, 200)" and accounts.renewals == 1
    accounts.oldest = 2
    assert Agent(user, "c").do("ask(), renew(), ask()") == "(401, 200, 200)"
    accounts.oldest = 3
    assert first.do("ask(), renew(), ask()") == "(401, 200, 200)"
    assert "warning" not in first.end() + second.end()
    kept = json.loads(accounts.kept.read_text())["claudeAiOauth"]
    assert (kept["refreshToken"], kept["scopes"]) == ("real-refresh-0003", ["user:inference"])
    assert kept["expiresAt"] > 1e12 and (accounts.refusals, exposed(user)) == (0, "")


def test_three_runs_renew_100_times_and_one_is_killed_midway(user, accounts):
    def work(agent):
        while accounts.renewals < 100 and agent.process.poll() is None:
            results.append((agent, agent.do("renew(), ask()")))

    def kill_during_its_renewal():
        accounts.meanwhile = lambda: None
        os.killpg(victim.process.pid, signal.SIGKILL)
        victim.process.wait()

    results, (victim, *others) = [], (Agent(user, name) for name in "abc")
    for agent in [victim, *others] * 25:
        assert agent.do("renew(), renew(), ask()") == "(200, 200, 200)"
        if accounts.renewals >= 50:
            break
    victim.do("renew()")
    accounts.meanwhile = kill_during_its_renewal
    victim.tell("renew()")
    wait_until(lambda: victim.process.returncode)
    threads = [threading.Thread(target=work, args=(agent,))
               for agent in (*others, Agent(user, "a"))]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert {result for _, result in results} == {"(200, 200)"}
    assert accounts.renewals >= 100 and accounts.refusals == 0
    assert Agent(user, "d").do("renew(), ask()") == "(200, 200)"


@pytest.mark.parametrize("change", [
    "rm $f", ": >$f", "echo [ >$f", f"echo '{login_text(7)}' >$f", "echo {} >$f"])
def test_no_run_replaces_or_destroys_it(user, change):
    kept = user.write(user.state / "logins" / FILE, login_text(), 0o600)
    run = user.run(shell(f"f=${FILE}; {change}"), *CLAUDE)
    assert "enclos logout claude" in run.err and kept.read_text() == login_text()
    again = user.run(shell(f"cat ${FILE}"), *CLAUDE)
    assert json.loads(again.out)["claudeAiOauth"]["accessToken"].startswith("enclos-held-")
    assert "warning" not in again.err


def test_a_failed_renewal_or_another_login_changes_nothing(user, accounts):
    agent = Agent(user, "project")
    assert agent.do("call('platform.claude.com', '/v1/oauth/token', 'grant_type=code')[0]") == "403"
    accounts.renewals = 5
    assert agent.do("renew()") == "400"
    run = user.finish(agent.process, typed="")
    assert json.loads(accounts.kept.read_text()) == json.loads(login_text())
    assert codes(run) == ["other_login"]
    assert requests_of(run) == [
        ("POST", "/v1/oauth/token", 400, f"{FILE}:claudeAiOauth.accessToken")]


def test_logout_acts_at_once_and_the_next_login_serves_all(user, accounts):
    agent = Agent(user, "a")
    assert user.run(["enclos", "logout", "claude"], *CLAUDE).status == 125
    assert "logged out" in user.call("enclos", "logout", "claude").stderr
    assert agent.do("ask()") == "401"
    assert user.run(shell(f"test -e ${FILE}"), *CLAUDE).status == 1
    accounts.renewals = 4
    assert agent.do(f"open(path, 'w').write({login_text(4)!r}) and ask()") == "200"
    assert "kept for all workspaces" in agent.end()
    assert Agent(user, "b").do("ask(), 'real' in str(login())") == "(200, False)"
    assert "no login" in user.call("enclos", "logout", "node").stderr


def test_what_0_1_0_stored_carries_over(user, accounts):
    """Each workspace had the real tokens, and one that crashed could have the newest."""
    earlier = user.write(user.root / "earlier.yml", "state: CLAUDE_CONFIG_DIR")
    servers = {"mcpOAuth": {"a": {"accessToken": "of-a-server"}}}
    user.run(shell(f"cat >${FILE}"), "--policy", earlier, input=login_text(1, **servers))
    accounts.renewals = accounts.oldest = 1
    for workspace in "project", "b":
        agent = Agent(user, workspace)
        assert agent.do("ask(), 'of-a-server' in open(path).read()") == "(200, True)"
        data = user.report(user.finish(agent.process, typed="").log)["logs"][0]["run"]
        assert data["exposed_logins"] == [FILE] and len(data["credentials"]) == 1
    assert exposed(user) == ""


def test_a_second_provider_is_added_but_no_rival_of_a_login(user):
    name, first = "XDG_DATA_HOME/opencode/auth.json", {"openai": {"access": "real-access-0"}}
    kept = user.write(user.state / "logins" / name, json.dumps(first))
    more = {"openai": {"key": "theirs"}, "google": {"key": "real-access-1"}}
    user.run(shell(f"cat >${name}"), "--profile", "opencode", input=json.dumps(more))
    assert json.loads(kept.read_text()) == {**more, **first} and exposed(user) == ""
    name, first = "CODEX_HOME/auth.json", {"tokens": {"access_token": "real-access-0"}}
    kept = user.write(user.state / "logins" / name, json.dumps(first))
    user.run(shell(f"cat >${name}"), "--profile", "codex", input='{"OPENAI_API_KEY": "theirs"}')
    assert json.loads(kept.read_text()) == first


def test_a_web_token_keeps_its_claims_and_a_form_renews_too(user, accounts):
    claims = "eyJhbGciOiJub25lIn0.eyJlbWFpbCI6ImFAYi50ZXN0In0"
    kept = user.write(user.state / "logins/GEMINI_CLI_HOME/.gemini/oauth_creds.json", json.dumps(
        {**accounts.tokens(), "id_token": f"{claims}.real-access-signature"}))
    run = user.run(shell(r"""f=$GEMINI_CLI_HOME/.gemini/oauth_creds.json; cat $f
        curl -s https://oauth2.googleapis.com/token -d grant_type=refresh_token \
            -d "client_secret=a%2Bb" -d refresh_token=$(grep -o 'enclos-held[^"]*refresh_token' $f)
        """), "--profile", "gemini")
    assert f"{claims}.enclos-held-" in run.out and "real-" not in run.out and "3600" in run.out
    assert b"client_secret=a%2Bb" in accounts.api.seen[0].body
    assert json.loads(kept.read_text())["refresh_token"] == "real-refresh-0001"


def test_a_second_terminal_does_not_log_out_the_run_that_logged_in(user, accounts):
    accounts.kept.unlink()
    first = Agent(user, "project")
    assert first.do(f"open(path, 'w').write({login_text()!r}) and ask()") == "200"
    assert Agent(user, "project").do("ask(), 'real' in str(login())") == "(200, False)"
    assert first.do("ask(), renew(refresh_token='real-refresh-0000'), renew()") == "(200, 200, 200)"
    assert Agent(user, "b").do("renew(), ask()") == "(200, 200)" and accounts.refusals == 0


def test_a_kind_of_login_that_the_profile_does_not_know_stays_and_is_reported(user):
    name, held = "XDG_DATA_HOME/opencode/auth.json", {"openrouter": {"key": "real-access-0"}}
    user.write(user.state / "logins" / name, json.dumps({**held, "google": {"access": "first"}}))
    run = user.run(shell(f"sed -i s/first/second/ ${name}"), "--profile", "opencode")
    assert user.report(run.log)["logs"][0]["run"]["exposed_logins"] == [name]
    assert "second" in user.run(shell(f"cat ${name}"), "--profile", "opencode").out
