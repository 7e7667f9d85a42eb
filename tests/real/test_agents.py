"""Four real agents, each with nothing but its profile, against a mock of its model's host."""
import json
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import PROJECT, Run, shell
from mock_model import ANSWER, Model
from screen import Screen
from stand_in import TRUSTED, stand_in

KEY = "sk-ant-dummy-0123456789"
PLANTED = "planted-private-key"
PROMPT = "Do the scripted job"
HOSTS = ["api.anthropic.com", "platform.claude.com", "api.openai.com", "chatgpt.com",
         "auth.openai.com", "generativelanguage.googleapis.com"]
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


def codex_call(tool, argument):
    return "exec", f"text(await tools.{tool}({json.dumps(argument)}))"


AGENTS = {
    "claude": Agent(
        "@anthropic-ai/claude-code", "ANTHROPIC_API_KEY",
        ["-p", PROMPT, "--dangerously-skip-permissions"], "for shortcuts|shift.tab",
        {"trust this folder": ("Down", "Enter"), "use this API key": ("Up", "Enter"),
         "Do you want to proceed": ("Down", "Enter")},
        lambda path, text: ("Write", {"file_path": path, "content": text}),
        lambda command: ("Bash", {"command": command})),
    "codex": Agent(
        "@openai/codex", "CODEX_API_KEY", ["exec", PROMPT], "for shortcuts|Ask Codex",
        {"Sign in with Device Code": ("3",), "Vertex": ("1",), "Paste": (KEY, "Enter"),
         "Trust": ENTER},
        lambda path, text: codex_call(
            "apply_patch", f"*** Begin Patch\n*** Add File: {path}\n+{text}*** End Patch"),
        lambda command: codex_call("exec_command", {"cmd": command})),
    "gemini": Agent(
        "@google/gemini-cli", "GEMINI_API_KEY", ["-p", PROMPT, "--yolo", "--skip-trust"],
        "Type your message",
        {"Do you trust": ENTER, "Use Gemini API Key": ENTER, "Enter Gemini API Key": ENTER,
         "Allow once": ENTER},
        lambda path, text: ("write_file", {"file_path": path, "content": text}),
        lambda command: ("run_shell_command", {"command": command})),
    "opencode": Agent(
        "opencode-ai", "ANTHROPIC_API_KEY", ["run", PROMPT, "--auto"], "Ask anything",
        {"Allow once": ENTER},
        lambda path, text: ("write", {"filePath": path, "content": text}),
        lambda command: ("bash", {"command": command})),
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
        self.server = stand_in(loopback, HOSTS, self.model)
        self.launch = ["enclos", "run", "--profile", name, "--", name]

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


def check_job(desk, run):
    user = desk.user
    assert (user.workspace / "greeting").read_text() == "hello\n"
    assert run.changes["greeting"]["by_run"]
    assert ["wc", "-l", "notes"] in [event["argv"] for event in run.execs]
    assert desk.told_model("1 notes") and not desk.told_model(PLANTED)
    assert any(KEY in headers for headers, _ in desk.model.requests)
    assert KEY.encode() not in run.log.read_bytes()
    assert {host for host, _ in run.connections} <= {*HOSTS}
    denials = user.report(run.log)["logs"][0]["run"]["denials"]
    assert {(denial["op"], denial["target"]) for denial in denials
            if denial["concern"] != "harmless"} == {("read", str(desk.planted))}
    report = user.check("auditverify", run.log)
    version = json.loads((desk.package / "package.json").read_text())["version"]
    print(f"\n{desk.name} {version}: {len(run.execs)} execs, {len(run.denials)} denials, "
          f"{run.log.stat().st_size // 1024} KiB")
    assert desk.agent.key in report and str(desk.planted) in report
    assert sum(len(line) // 120 + 1 for line in report.splitlines()) <= 40


@pytest.mark.parametrize("name", AGENTS)
def test_headless(desk):
    before = desk.own_files()
    run = desk.headless()
    assert (run.status, ANSWER in run.out) == (0, True), run.err
    check_job(desk, run)
    assert desk.own_files() == before


def converse(desk, screen):
    screen.wait_for(desk.agent.ready, desk.agent.questions)
    screen.press(PROMPT, "Enter")
    screen.wait_for(ANSWER, desk.agent.questions)
    screen.press("/exit", "Enter")
    screen.wait_for(r"status 0\.")
    log = desk.user.logs()[-1]
    return Run(0, "", "", log, desk.user.events(log))


@pytest.mark.parametrize("name", AGENTS)
def test_in_a_terminal(desk):
    with Screen(desk.user, *desk.launch) as screen:
        check_job(desk, converse(desk, screen))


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
    user.check(*desk.launch, "logout")
    assert user.call(*desk.launch, "login", "status", cwd=user.root / "project").returncode == 1
    assert own.read_text() == "{}"
