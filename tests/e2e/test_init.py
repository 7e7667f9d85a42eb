"""`enclos init`, the policy key `agents`, and the pre-push hook."""
import json
import os

import pytest
import yaml

from harness import PROJECT, Terminal, shell
from limits import capped
from project import introduce

PACKAGE = json.dumps({"scripts": {"test": "node test.js"}})
POLICY, SIGNERS, REQUIRE = ".enclos/policy.yml", ".enclos/allowed_signers", ".enclos/require.yml"
AGENTS = ["claude", "codex", "gemini", "opencode"]


def start(user, files=None, remote="git@github.com:acme/shop.git"):
    """The files are committed. No test reaches the remote."""
    introduce(user)
    for name, text in (files or {}).items():
        user.write(user.workspace / name, text)
    user.init_repository()
    if remote:
        user.check("git", "remote", "add", "origin", remote)


def init(user, *flags):
    return user.check("enclos", "init", "--yes", *flags)


def tree(user):
    return {str(path.relative_to(user.workspace)): path.read_bytes()
            for path in user.workspace.rglob("*")
            if path.is_file() and (".git" not in path.parts or path.name == "pre-push")}


def read(user, name):
    return yaml.safe_load((user.workspace / name).read_bytes())


def with_agent(user, script):
    user.write(user.home / "tools/bin/claude", f"#!/bin/sh\n{script}\n", 0o755)
    user.env["PATH"] = f"{user.home}/tools/bin:{user.env['PATH']}"


def test_after_it_an_agent_needs_no_flag_and_twice_is_harmless(user):
    start(user, {"package.json": PACKAGE, "fixtures/test.key": "public"})
    for name in ".env", "deploy/a [b].key", ".env.example":
        user.write(user.workspace / name, "TOKEN=1\n")
    user.write(user.workspace / "staged", "mine\n")
    user.check("git", "add", "staged")
    shown, first = init(user), tree(user)
    assert all(line.replace("\\", "\\\\") in shown
               for name in first if name.startswith((".enclos", ".github"))
               for line in first[name].decode().splitlines())
    assert read(user, POLICY) == {"agents": AGENTS, "profiles": ["node"],
                                  "hide": ["./.env", r"./deploy/a \[b].key"]}
    assert read(user, REQUIRE)["checks"] == ["npm test"]
    assert first[SIGNERS].decode() == user.check("enclos", "key")
    assert "uses: acme/enclos@v" in first[".github/workflows/enclos.yml"].decode()
    assert "No file" in init(user) and "No file" in init(user, "--forge", "github")
    assert tree(user) == first
    user.check(*shell(next(line for line in shown.splitlines() if "git commit" in line)))
    assert user.check("git", "status", "--short", "-uno") == "A  staged\n"

    with_agent(user, 'echo "$CLAUDE_CONFIG_DIR"; cat .env deploy/* .env.example')
    run = user.run(["claude"])
    assert run.out.startswith(str(user.state)) and run.out.count("TOKEN") == 1
    assert [op for op, target in run.denials if target.endswith((".env", ".key"))] == ["read"] * 2
    assert user.run(shell('echo "$CLAUDE_CONFIG_DIR"')).out == "\n"


def test_a_colleague_adds_only_a_key(user, new_user):
    start(user, {"package.json": PACKAGE})
    init(user)
    user.check("git", "commit", "-qam", "Set up")
    colleague = new_user()
    introduce(colleague, "colleague")
    colleague.check("git", "clone", "-q", user.workspace, ".")
    colleague.write(colleague.workspace / "own.key", "secret")
    colleague.write(colleague.workspace / "Cargo.toml", "")
    shown = init(colleague)
    assert "own.key looks like a secret" in shown and "until your key is merged" in shown
    assert colleague.check("git", "diff", "HEAD", "--name-only") == SIGNERS + "\n"
    assert (colleague.workspace / SIGNERS).read_text() == "".join(
        one.check("enclos", "key") for one in (user, colleague))
    assert "registry.npmjs.org" in colleague.check("enclos", "policy")


@pytest.mark.parametrize("text", ["agents: claude\nnet: evil.example\n", "profiles: [github]\n"])
def test_it_approves_no_grant_that_came_with_the_clone(user, text):
    start(user, {POLICY: text})
    assert "run 'enclos trust'" in init(user) and "not approved" in user.refused_launch()


def test_it_approves_no_loss_of_a_restriction(user):
    start(user)
    user.write(user.workspace / ".env", "TOKEN=1\n")
    init(user)
    user.write(user.workspace / POLICY, "agents: claude\n")
    init(user)
    assert "has changed since" in user.refused_launch()


def test_it_adds_to_what_is_there(user):
    files = {POLICY: "# Ours\r\nprofiles: python  # why\r\nhide:\r\n- '*.pem'\r\nnet: [a.example]",
             REQUIRE: "covered: true # ours", "keys": "other ssh-ed25519 AAAA",
             ".gitlab-ci.yml": "include:\n    # lint\n    - local: é.yml\n"
                               "test:\n  script: !reference [.a, b]\n",
             "package.json": PACKAGE}
    start(user, files, "ssh://git@code.example.org:2222/acme/team/shop.git")
    (user.workspace / SIGNERS).symlink_to("../keys")
    (user.workspace / "keys").chmod(0o640)
    for name in "a.pem", ".env":
        user.write(user.workspace / name, "PRIVATE KEY")
    hook = user.write(user.workspace / ".git/hooks/pre-push", "#!/bin/sh\nmine\n", 0o755)
    user.check("enclos", "trust")
    shown, after = init(user), tree(user)
    assert after[POLICY].decode() == (
        "# Ours\r\nprofiles: [node, python]  # why\r\nhide:\r\n- ./.env\r\n- '*.pem'\r\n"
        "net: [a.example]\r\nagents:\r\n" + "".join(f"  - {name}\r\n" for name in AGENTS))
    assert "  - profiles: python  # why\n  + profiles: [node, python]  # why\n" in shown
    assert after[REQUIRE] == b"covered: true # ours\nchecks:\n  - npm test\n"
    assert after["keys"].decode() == "other ssh-ed25519 AAAA\n" + user.check("enclos", "key")
    assert (user.workspace / SIGNERS).is_symlink()
    assert (user.workspace / "keys").stat().st_mode & 0o777 == 0o640
    first, added, *rest = after[".gitlab-ci.yml"].decode().splitlines(True)
    assert "".join([first, *rest]) == files[".gitlab-ci.yml"]
    include, = yaml.safe_load(added)
    version = include["inputs"]["version"]
    assert include["component"] == f"$CI_SERVER_FQDN/acme/enclos/verify@{version}"
    assert "stage" not in include["inputs"]
    assert hook.read_text() == "#!/bin/sh\nmine\n" and "attach --check || true" in shown
    assert "a.example" in user.check("enclos", "policy")
    init(user, "--forge", "gitlab")
    assert tree(user) == after


def test_on_gitlab_only_a_first_job_starts_a_pipeline(user):
    start(user, {".gitlab-ci.yml": "# To do"}, "https://me:pw@gitlab.com/acme/shop")
    assert "Auto DevOps" in init(user, "--source", "tools/sandbox@1.0")
    configuration = read(user, ".gitlab-ci.yml")
    header, _ = yaml.safe_load_all((PROJECT / "templates/verify.yml").read_text())
    assert configuration["include"][0]["inputs"] == {
        "source": "tools/sandbox", "version": "1.0", "stage": "test"}
    assert configuration["workflow"] and header["spec"]["inputs"]["stage"]["default"] == ".post"
    assert "--source changes no job" in init(user, "--source", "tools/other")
    assert read(user, ".gitlab-ci.yml") == configuration


def test_untracked_and_ignored_files_get_committed_on_an_unusual_main_branch(user):
    start(user)
    user.check("git", "branch", "-m", "develop")
    user.write(user.workspace / ".gitignore", ".*\n")
    user.write(user.workspace / POLICY, "hide: a\n")
    shown = init(user)
    user.check(*shell(next(line for line in shown.splitlines() if "git commit" in line)))
    assert POLICY in user.check("git", "ls-files") and "status enclos/develop " in shown


def test_a_file_that_it_cannot_add_to_is_left_with_advice(user):
    text = "include:\n  local: a.yml\n"
    start(user, {".gitlab-ci.yml": text}, None)
    assert "with this entry too: {component" in init(user)
    assert (user.workspace / ".gitlab-ci.yml").read_text() == text


@pytest.mark.parametrize("files, profiles, checks", [
    ({"package.json": PACKAGE, "pnpm-lock.yaml": ""}, ["node"], ["pnpm test"]),
    ({"package.json": '{"scripts": {"test": "echo Error: no test specified"}}', "go.mod": ""},
     ["go", "node"], ["go test ./..."]),
    ({"pyproject.toml": "[tool.pytest.ini_options]"}, ["python"], ["python3 -m pytest"]),
    ({"pyproject.toml": "pytest", "poetry.lock": ""}, ["python"], ["poetry run pytest"]),
    ({"Makefile": "all:\ncheck: all\n"}, ["c"], ["make check"]),
    ({}, None, None),
])
def test_toolchains_and_test_commands(user, files, profiles, checks):
    start(user, files, None)
    assert "No forge was found" in init(user)
    assert (read(user, POLICY).get("profiles"), read(user, REQUIRE).get("checks")) == (
        profiles, checks)


def test_it_asks_first(user):
    start(user)
    before = tree(user)
    for typed in "n\n", "":
        result = user.call("enclos", "init", input=typed)
        assert (result.returncode, tree(user)) == (1, before) and "Create " in result.stdout
    terminal = Terminal(user, "enclos", "init")
    terminal.expect("Go ahead? [Y/n]")
    user.write(user.workspace / REQUIRE, "covered: true\n")
    terminal.type("y\n")
    terminal.expect("has changed meanwhile")
    assert tree(user) == {**before, REQUIRE: b"covered: true\n"}
    user.check("enclos", "init", input="\nn\n")
    assert POLICY in tree(user) and ".git/hooks/pre-push" not in tree(user)


@pytest.mark.parametrize("scene, flags, advice", [
    ("rm -rf .git", [], "run 'git init'"),
    ("ln -s .. .github", [], "does not lead to a file of the project"),
    ("mkdir .enclos; ln -s ../.git/config .enclos/allowed_signers", [], "does not lead"),
    ("mkdir .enclos; echo 'covred: true' >.enclos/require.yml", [], "'covered'"),
    ("mkdir .enclos; echo 'net: a.example' >.enclos/policy.yaml", [], "rename it"),
    ("", ["--forge", "gitea"], "choose github or gitlab"),
    ("", ["--source", "https://github.com/a/b"], "without its host"),
])
def test_bad_input_writes_nothing(user, scene, flags, advice):
    start(user)
    user.check(*shell(scene))
    before = sorted(os.walk(user.workspace)), os.listdir(user.root)
    result = user.call("enclos", "init", "--yes", *flags)
    assert result.returncode == 125 and advice in result.stderr
    assert (sorted(os.walk(user.workspace)), os.listdir(user.root)) == before


def test_its_limits(user):
    most, size = capped(user, "init")
    start(user, remote="git@gitlab.com:acme/shop")
    for number in range(most + 1):
        user.write(user.workspace / f"{number}.key", "secret")
    user.write(user.workspace / ".gitlab-ci.yml", "#" * size + "\n")
    assert "larger than" in user.call("enclos", "init", "--yes").stderr
    user.write(user.workspace / ".gitlab-ci.yml", "#" * (size - 1) + "\n")
    assert "search for secrets stopped" in init(user) and len(read(user, POLICY)["hide"]) == most


def test_a_hook_manager_keeps_its_directory(user):
    start(user)
    user.check("git", "config", "core.hooksPath", ".husky")
    assert "attach --check || true" in init(user)
    assert not [name for name in tree(user) if "pre-push" in name]


def test_pin_takes_the_agents_that_have_run(user):
    user.write(user.config / "policy.yml", "agents: [claude, codex]\nwithout: programs\n")
    with_agent(user, "true")
    assert "tools" not in user.check("enclos", "pin", "--check")
    user.run(["claude"], "--with", "programs")
    with_agent(user, "false")
    result = user.call("enclos", "pin", "--check")
    assert result.returncode == 1 and f"changed  {user.home}/tools/bin/claude" in result.stdout


def test_a_misspelt_agent_is_an_error(user):
    policy = user.write(user.root / "policy.yml", "agents: [claud]\n")
    assert "did you mean 'claude'" in user.refused_launch("--policy", policy)


def test_the_hook_says_when_runs_are_not_attached(user):
    start(user, remote="../origin.git")
    init(user)
    user.check(*shell("git init -q --bare ../origin.git && git commit -qam Set && "
                      "git push -qu origin main && git switch -qc topic"))

    def push(*words):
        result = user.call("git", "push", "-q", "origin", *words)
        assert result.returncode == 0
        return result.stdout + result.stderr

    assert push("topic") == ""
    user.run(shell("echo 1 >>notes; git commit -qam Work"))
    assert "1 run of this branch is not attached" in push("topic") and push("main:other") == ""
    assert user.call("enclos", "attach", "--check").returncode == 1
    user.check("enclos", "attach")
    assert push("topic") == ""
    run = user.run(shell("git init -q --bare inner.git && timeout 20 git push -q inner.git topic"))
    assert (run.status, run.denials) == (0, []), run.err
    assert user.check("enclos", "why", "exec", ".git/hooks/pre-push").startswith("allowed")
    user.write(user.workspace / ".git/hooks/pre-push", "#!/bin/sh\n", 0o755)
    assert user.call("enclos", "why", "exec", ".git/hooks/pre-push").returncode == 1
    assert user.run(shell(".git/hooks/pre-push")).status == 126
