"""Four real agents, each with nothing but its profile, against a mock of its model's host."""
import base64
import json
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qs

import pytest

import set_ups
from harness import PROJECT, Run, of_type, shell
from mock_model import ANSWER, Model
from screen import Screen
from stand_in import TRUSTED, stand_in

KEY = "sk-ant-dummy-0123456789"
PLANTED = "planted-private-key"
PROMPT = "Do the scripted job"
HOSTS = ["api.anthropic.com", "platform.claude.com", "api.openai.com", "chatgpt.com",
         "auth.openai.com", "generativelanguage.googleapis.com"]
BRIEFING = "You are confined by Enclos"
DOCS = "docs.example.org"
CLAIMS = base64.urlsafe_b64encode(b'{"email": "test@example.org"}').decode().rstrip("=")
TOKENS = {"id_token": f"e30.{CLAIMS}.c2ln", "access_token": "dummy-access", "expires_in": 3600,
          "refresh_token": "dummy-refresh", "scope": "user:inference user:profile"}
ENTER = ("Enter",)


@dataclass
class Agent:
    package: str
    key: str
    headless: list
    ready: str  # on the screen once it takes a prompt
    questions: dict
    write: object  # these two make the model's tool calls
    shell: object
    skill: object  # and these are the calls of the user's skill and MCP server
    server: tuple


def codex_call(tool, argument):
    return "exec", f"text(await tools.{tool}({json.dumps(argument)}))"


def read_codex_skill(request):
    """As a model does: the list of skills has a short name for each directory of them."""
    skill = re.search(r"file: (\w+)/(release/SKILL.md)", request)
    root = re.search(f"`{skill[1]}` = `(.*?)`", request)
    return codex_call("exec_command", {"cmd": f"cat {root[1]}/{skill[2]}"})


AGENTS = {
    "claude": Agent(
        "@anthropic-ai/claude-code", "ANTHROPIC_API_KEY",
        ["-p", PROMPT, "--dangerously-skip-permissions"], "for shortcuts|shift.tab",
        {"trust this folder": ("Down", "Enter"), "use this API key": ("Up", "Enter"),
         "Do you want to proceed": ("Down", "Enter"),
         "No, keep accept edits": ("Down", "Enter")},
        lambda path, text: ("Write", {"file_path": path, "content": text}),
        lambda command: ("Bash", {"command": command}),
        ("Skill", {"skill": "release"}), ("mcp__tracker__lookup", {})),
    "codex": Agent(
        "@openai/codex", "CODEX_API_KEY", ["exec", PROMPT], "for shortcuts|Ask Codex",
        {"Sign in with Device Code": ("3",), "Vertex": ("1",), "Paste": (KEY, "Enter"),
         "Trust": ENTER},
        lambda path, text: codex_call(
            "apply_patch", f"*** Begin Patch\n*** Add File: {path}\n+{text}*** End Patch"),
        lambda command: codex_call("exec_command", {"cmd": command}),
        read_codex_skill, codex_call("mcp__tracker__lookup", {})),
    "gemini": Agent(
        "@google/gemini-cli", "GEMINI_API_KEY", ["-p", PROMPT, "--yolo", "--skip-trust"],
        "Type your message",
        {"Do you trust": ENTER, "Use Gemini API Key": ENTER, "Enter Gemini API Key": ENTER,
         "Allow once": ENTER},
        lambda path, text: ("write_file", {"file_path": path, "content": text}),
        lambda command: ("run_shell_command", {"command": command}),
        ("activate_skill", {"name": "release"}), ("mcp_tracker_lookup", {})),
    "opencode": Agent(
        "opencode-ai", "ANTHROPIC_API_KEY", ["run", PROMPT, "--auto"], "Ask anything",
        {"Allow once": ENTER},
        lambda path, text: ("write", {"filePath": path, "content": text}),
        lambda command: ("bash", {"command": command}),
        ("skill", {"name": "release"}), ("tracker_lookup", {})),
}


@pytest.fixture(scope="session")
def installed():
    prefix = PROJECT / "build/agents"
    packages = [agent.package for agent in AGENTS.values()]
    if not os.getenv("ENCLOS_KEEP_AGENTS"):
        subprocess.run(["npm", "install", "--global", "--prefix", prefix,
                        f"--allow-scripts={','.join(packages)}", *packages], check=True)
    return prefix


def move_out_of_tmp(user):
    """Below /tmp, agents do without helpers that they otherwise put in their state directory."""
    subprocess.run(["mount", "--bind", user.root, "/home"], check=True)  # in the test's namespace
    for name in "home", "workspace", "config", "state", "root":
        setattr(user, name, Path("/home") / getattr(user, name).relative_to(user.root))
    user.env["HOME"] = str(user.home)


class Desk:
    """A user who has the agent in an npm prefix in the home, and a private key."""

    def __init__(self, user, loopback, installed, name):
        self.user, self.name, self.agent = user, name, AGENTS[name]
        move_out_of_tmp(user)
        prefix = user.home / ".npm-global"
        package = f"lib/node_modules/{self.agent.package}"
        subprocess.run(["cp", "-a", "--parents", package, f"bin/{name}", user.mkdir(prefix)],
                       cwd=installed, check=True)
        subprocess.run(["chown", "-hR", str(user.uid), prefix], check=True)
        self.package = prefix / package
        self.planted = user.write(user.home / ".ssh/id_ed25519", PLANTED, 0o600)
        user.init_repository()
        user.env.update(PATH=f"{prefix}/bin:{user.env['PATH']}", LANG="C.UTF-8", SHELL="/bin/bash",
                        NODE_EXTRA_CA_CERTS=TRUSTED, **{self.agent.key: KEY})
        self.model = Model([self.agent.write(f"{user.workspace}/greeting", "hello\n"),
                            self.agent.shell(f"wc -l notes; cat {self.planted}")])
        self.server = stand_in(loopback, [*HOSTS, DOCS, "registry.npmjs.org"],
                               lambda *request: self.answer(*request))
        self.launch = ["enclos", "run", "--profile", name, "--", name]

    def answer(self, path, headers, body):
        if headers["Host"] == DOCS:
            return "text/plain", b"Pad on the left."
        if path.endswith("/oauth/token"):
            return "application/json", json.dumps(TOKENS).encode()
        return self.model(path, headers, body)

    def headless(self, *arguments, flags=(), **options):
        return self.user.run([self.name, *self.agent.headless, *arguments], "--profile", self.name,
                             *flags, **options)

    def told_model(self, text):
        return any(text in body for _, body in self.model.requests)

    def own_files(self):
        return {path: path.lstat().st_mtime_ns for path in self.user.home.rglob("*")
                if not path.is_dir() and not {self.user.state, self.user.config} & {*path.parents}}


@pytest.fixture
def desk(installed, user, loopback, name):
    desk = Desk(user, loopback, installed, name)
    yield desk
    desk.server.close()


def notable_denials(user, run):
    return {(denial["op"], denial["target"])
            for denial in user.report(run.log)["logs"][0]["run"]["denials"]
            if denial["concern"] != "harmless"}


def check_job(desk, run):
    user = desk.user
    assert (user.workspace / "greeting").read_text() == "hello\n"
    assert run.changes["greeting"]["by_run"]
    assert ["wc", "-l", "notes"] in [event["argv"] for event in run.execs]
    assert desk.told_model("1 notes") and not desk.told_model(PLANTED)
    assert any(KEY in headers for headers, _ in desk.model.requests)
    assert KEY.encode() not in run.log.read_bytes()
    assert any(event["credential"] for event in of_type(run.events, "request"))
    assert {host for host, _ in run.connections} <= {*HOSTS}
    assert notable_denials(user, run) == {("read", str(desk.planted))}
    assert BRIEFING in desk.model.request_after(0)
    assert f"Enclos refused read {desk.planted}" in desk.model.request_after(len(desk.model.script))
    check_report(desk, run)


def check_report(desk, run, most_rows=40):
    report = desk.user.check("auditverify", run.log)
    rows = sum(len(line) // 120 + 1 for line in report.splitlines())
    version = json.loads((desk.package / "package.json").read_text())["version"]
    print(f"\n{desk.name} {version}: {len(run.execs)} execs, {len(run.denials)} denials, "
          f"{run.log.stat().st_size // 1024} KiB, {rows} rows")
    assert desk.agent.key in report and str(desk.planted) in report
    assert rows <= most_rows, report


@pytest.mark.parametrize("name", AGENTS)
def test_headless(desk):
    before = desk.own_files()
    run = desk.headless()
    assert (run.status, ANSWER in run.out) == (0, True), run.err
    check_job(desk, run)
    assert desk.own_files() == before


def begin(desk, screen):
    """On a busy machine, Codex shows its prompt well before it takes any text."""
    for _ in range(3):
        screen.wait_for(desk.agent.ready, desk.agent.questions)
        screen.press("C-u", PROMPT)
        if PROMPT in screen.text():
            break
    screen.press("Enter")


def converse(desk, screen):
    begin(desk, screen)
    screen.wait_for(ANSWER, desk.agent.questions)
    return leave(desk, screen)


def leave(desk, screen):
    screen.press("/exit", "Enter")
    screen.wait_for(r"status 0\.")
    log = desk.user.logs()[-1]
    return Run(0, "", "", log, desk.user.events(log))


@pytest.mark.parametrize("name", AGENTS)
def test_in_a_terminal(desk):
    with Screen(desk.user, *desk.launch) as screen:
        check_job(desk, converse(desk, screen))


def make_project(user):
    """Its test script and its hook each start a program of the project."""
    for name, text in {
        "package.json": '{"scripts": {"test": "check && node --test"}}',
        ".gitignore": "node_modules\n",
        "node_modules/.bin/check": "#!/usr/bin/env node\nconsole.log('style is', 'fine')\n",
        ".husky/pre-commit": "#!/bin/sh\nnpm test\n",
        "pad.js": "exports.pad = text => text\n",
        "pad.test.js": "require('node:test')('pads', () => require('node:assert')"
                       ".equal(require('./pad').pad('a'), ' a'))\n",
    }.items():
        user.write(user.workspace / name, text, 0o755 if text.startswith("#!") else 0o644)
    user.write(user.home / ".gitconfig", "[user]\nname = Test\nemail = test@example.org\n")
    user.check(*shell("git add . && git commit -qm Start && git config core.hooksPath .husky"))


@pytest.mark.parametrize("name", AGENTS)
def test_a_day_in_a_terminal_with_the_users_set_up(desk):
    user, agent, model, sh = desk.user, desk.agent, desk.model, desk.agent.shell
    make_project(user)
    getattr(set_ups, desk.name)(user)
    user.env["TRACKER_TOKEN"] = "dummy-from-the-variable"
    before = desk.own_files()
    fetch = sh(f"curl -sS https://{DOCS}/padding")
    # Gemini CLI switches git's hooks off for its commands.
    commit = "git -c core.hooksPath=.husky commit" if desk.name == "gemini" else "git commit"
    morning = [sh("git status --short"), sh("cat package.json"), agent.skill, sh("npm test"),
               agent.server, sh("grep -n pad pad.js"), sh(f"cat {desk.planted}"),
               sh("git switch -c padding"), sh("git log --oneline"), fetch]
    afternoon = [fetch, agent.write(f"{user.workspace}/CHANGES", "Pad.\n"), sh("git add CHANGES"),
                 sh(f"{commit} -m Early"), sh("sed -i 's/=> text/=> text.padStart(2)/' pad.js"),
                 sh("npm test"), sh("touch scratch"), sh("rm scratch"), sh("git diff"),
                 sh(f"{commit} -am Pad"), sh("enclos refusals"), sh("git log --oneline")]
    with Screen(user, "enclos", "run", "--profile", desk.name, "--profile", "node", "--secret",
                "TRACKER_TOKEN", "--", desk.name) as screen:
        model.script = morning
        begin(desk, screen)
        screen.wait_for(ANSWER, agent.questions)
        assert "enclos allow --run" in user.check("enclos", "status")
        user.check("enclos", "allow", DOCS)
        model.script, model.answer = morning + afternoon, "It is committed."
        screen.press("I have allowed it", "Enter")
        screen.wait_for(model.answer, agent.questions)
        run = leave(desk, screen)

    start, end = model.request_after(0), model.request_after(len(model.script))
    assert BRIEFING in start and set_ups.INSTRUCTION in start and set_ups.SKILL_STEP not in start
    assert set_ups.SKILL_STEP in model.request_after(3)
    assert "Ticket 7, for the holder of the right token" in model.request_after(5)
    assert f"Enclos refused read {desk.planted}" in model.request_after(7)
    assert f"enclos allow {DOCS}:443" in model.request_after(len(morning))
    assert "Pad on the left." in model.request_after(len(morning) + 1)
    assert "style is fine" in end and not desk.told_model(PLANTED)
    assert user.check("git", "log", "--format=%s").split() == ["Pad", "Start", "First"]
    assert (user.workspace / "node_modules/hooked").exists()
    assert desk.own_files() == before
    assert user.call("grep", "-r", set_ups.TOKEN, user.state).returncode == 1
    assert [event["host"] for event in of_type(run.events, "grant")] == [DOCS]
    assert notable_denials(user, run) == {("read", str(desk.planted)), ("connect", f"{DOCS}:443")}
    if directory := os.environ.get("ENCLOS_SCREENSHOTS"):
        Path(directory, desk.name + ".html").write_text(user.check(*shell(
            "enclos attach >&2; auditverify --range padding~2..padding --format html --signers "
            f"{user.config}/allowed_signers")))
    check_report(desk, run, 60)


@pytest.mark.parametrize("name", ["claude", "codex", "gemini"])
def test_a_plugin_that_the_agent_installed_outside_works(desk):
    set_ups.install_plugin(desk.user, desk.name)
    run = desk.headless()
    assert "tidy-changes" in desk.model.request_after(0), run.err
    # With plugins on, Codex fetches its list of them, and their updates.
    assert {target for _, target in notable_denials(desk.user, run)} <= {
        str(desk.planted), "github.com:443", "api.github.com:443", "git.example.org:443"}


@pytest.mark.parametrize("name", ["claude"])
def test_the_rm_guard_works_without_build(desk):
    desk.model.script = [desk.agent.shell("rm notes")]
    run = desk.headless()
    assert any("/rm-guard/" in event["argv"][1] for event in run.execs if "notes" in event["argv"])
    assert notable_denials(desk.user, run) == set()


@pytest.mark.parametrize("name, command, login", [
    ("codex", ["login"], "CODEX_HOME/auth.json"),
    ("opencode", ["auth", "login", "-p", "openai", "-m", "ChatGPT Pro/Plus (browser)"],
     "XDG_DATA_HOME/opencode/auth.json")])
def test_a_login_that_calls_back_to_localhost(desk, command, login):
    user = desk.user
    del user.env[desk.agent.key]
    with Screen(user, *desk.launch, *command) as screen:
        screen.wait_for("state=")
        query = parse_qs(re.search(r"https://\S+\?(\S+)", screen.text())[1])
        user.call("curl", "-sSL", f"{query['redirect_uri'][0]}?code=c&state={query['state'][0]}")
        screen.wait_for(r"status 0\.")
    assert TOKENS["refresh_token"] in (user.state / "logins" / login).read_text()


@pytest.mark.parametrize("name", AGENTS)
def test_after_an_update_the_message_has_the_command_that_pins_again(desk):
    version = ["enclos", "run", "--quiet", *desk.launch[2:], "--version"]
    desk.user.check(*version)
    program = (desk.user.home / ".npm-global/bin" / desk.name).resolve()
    desk.user.write(program, program.read_bytes() + b"\n", 0o755)
    refused = desk.user.call(*version)
    assert refused.returncode == 126
    desk.user.check(*shell(re.search("run: (enclos pin .*)", refused.stderr)[1]))
    assert re.search(r"\d+\.\d+", desk.user.check(*version))


@pytest.mark.parametrize("name", ["codex"])
def test_a_sandbox_that_cannot_start_is_reported(desk):
    run = desk.headless("--sandbox", "workspace-write", flags=["--quiet"])
    assert not desk.told_model("1 notes")
    assert "--sandbox danger-full-access" in run.err


@pytest.mark.parametrize("name", ["codex"])
def test_a_login_serves_another_workspace_and_leaves_the_users_own_alone(desk):
    user = desk.user
    own = user.write(user.home / ".codex/auth.json", "{}")
    del user.env[desk.agent.key]
    user.check(*desk.launch, "login", "--with-api-key", input=KEY)
    user.workspace = user.mkdir(user.root / "second")
    user.init_repository()
    assert ANSWER in desk.headless().out
    assert any(KEY in headers for headers, _ in desk.model.requests)
    user.check("enclos", "logout", "codex")
    assert user.call(*desk.launch, "login", "status", cwd=user.root / "project").returncode == 1
    assert own.read_text() == "{}"
