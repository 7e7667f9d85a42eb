"""Profiles, and the keys that they are written in. tests/real/ has the real agents."""
import re

import pytest
import yaml

from harness import python, shell

AGENTS = {"claude": "ANTHROPIC_API_KEY", "codex": "CODEX_API_KEY", "gemini": "GEMINI_API_KEY",
          "opencode": "OPENAI_API_KEY"}
TOOLCHAINS = ["c", "go", "gradle", "java", "node", "python", "rust"]
AGENT = """# A made-up agent
state: AGENT_HOME
login: AGENT_HOME/auth/token
seed: {path: AGENT_HOME/settings, text: seeded}
"""


def write_profile(user, name, text):
    return user.write(user.config / f"profiles/{name}.yml", text)


@pytest.fixture
def agent(user):
    """Runs a script in the state directory of the made-up agent, in one of several workspaces."""
    write_profile(user, "agent", AGENT)
    return lambda workspace, script: user.run(shell(f'cd "$AGENT_HOME"; {script}'), "--profile",
                                              "agent", cwd=user.mkdir(user.root / workspace))


def test_each_built_in_profile_is_an_ordinary_policy_file_and_says_what_it_needs(user):
    listed = dict(line.split(None, 1) for line in user.check("enclos", "profiles").splitlines())
    assert [*listed] == [*AGENTS, *TOOLCHAINS, "github", "gitlab"]
    for name, summary in listed.items():
        copy = user.write(user.home / "copy.yml", user.check("enclos", "profiles", name))
        by_name, by_file = (
            {**yaml.safe_load(user.check("enclos", "policy", *flags)), "protect": None}
            for flags in (("--profile", name), ("--policy", copy)))
        assert by_name == by_file
        assert ("needs build" in summary) == by_name.get("build", False)


@pytest.mark.parametrize("name, variable", AGENTS.items())
def test_an_agent_is_found_gets_a_stand_in_and_cannot_touch_the_users_set_up(user, name, variable):
    package = user.home / f"npm prefix/lib/node_modules/@maker/{name}"
    program = user.write(package / "cli", f'#!/bin/sh\n/bin/echo "${variable}"; echo >"$1"', 0o755)
    link = user.mkdir(user.home / "npm prefix/bin") / name
    link.symlink_to(program)
    user.env.update({"PATH": f"{link.parent}:{user.env['PATH']}", variable: "dummy-key-123"})
    own = user.home / f".{name}.json"
    user.check(name, own)
    own.write_text("mine")
    run = user.run([name, own], "--profile", name)
    assert (run.out, own.read_text()) == (f"enclos-held-{variable}\n", "mine")
    assert run.denials == [("write", str(own))] and b"dummy-key-123" not in run.log.read_bytes()
    assert run.execs[0]["script"]["pin"] == str(package)

    user.write(program, "#!/bin/sh\necho updated", 0o755)
    refused = user.run([name], "--profile", name, "--quiet")
    assert refused.status == 126
    user.check(*shell(re.search("run: (enclos pin .*)", refused.err)[1]))
    assert user.run([name], "--profile", name).out == "updated\n"


def test_a_profile_that_needs_build_says_so_and_can_be_overruled(user):
    user.copy_program("/bin/true", user.workspace / "built")
    run = user.run(["./built"], "--profile", "c")
    assert run.status == 0 and "profile c needs --build" in run.err
    user.write(user.config / "policy.yml", "build: false")
    assert user.run(["./built"], "--profile", "c").status == 126


def test_your_profile_replaces_the_built_in_one_or_extends_it(user):
    def hosts():
        return {*re.findall(r"[\w.]+(?=:443)", user.check("enclos", "policy", "--profile=claude"))}

    built_in = hosts()
    assert built_in == {"api.anthropic.com", "platform.claude.com"}
    write_profile(user, "claude", "# Mine\rnet: a.example.org".encode("utf-16"))
    assert hosts() == {"a.example.org"}
    assert "in place of the built-in) Mine\n" in user.check("enclos", "profiles")
    write_profile(user, "claude", "profiles: [claude, other]\nnet: a.example.org")
    write_profile(user, "other", "profiles: claude\nnet: b.example.org")
    assert hosts() == built_in | {"a.example.org", "b.example.org"}


def test_optional_passes_over_missing_grants_but_not_over_missing_protection(user):
    grants = "read: ~/missing\ntools: no-such-tool\nsecrets: UNSET\n"
    write_profile(user, "mine", grants)
    assert "mine.yml:1" in user.refused_launch("--profile", "mine")
    write_profile(user, "mine", grants + "optional: true")
    assert "warning" not in user.run(["true"], "--profile", "mine").err
    write_profile(user, "mine", "optional: true\nprotect: missing")
    assert "does not exist" in user.refused_launch("--profile", "mine")


@pytest.mark.parametrize("name, text, message", [
    ("cluade", None, "did you mean 'claude'?"),
    ("c,go", None, "name each by itself"),
    ("../policy", None, "give a file with --policy"),
    ("mine", "profiles: mine", "no built-in profile has that name"),
    ("mine", "key: ~/.ssh/id_ed25519", "only your own policy can name a key"),
    ("mine", "login: A/token", "add 'state: A'"),
    ("mine", "state: A\nlogin: A/../../token", "write VARIABLE/FILE"),
    ("mine", "state: ../a", "not a variable's name"),
    ("mine", "state: A\nseed: A/file", "write a seed as"),
    ("mine", "settings: {path: A, from: ~/a, names: b}", "add 'state: A'"),
    ("mine", "settings: {path: HOME/a, from: ~/a, names: [../b]}", "write settings as"),
    ("mine", "settings: {path: HOME/../a, from: ~/a, names: b}", "write VARIABLE/FILE"),
    ("mine", "override: {path: HOME/a.json, text: '['}", "not the JSON object"),
    ("mine", "scripts: HOME/bin", "add 'state: HOME'"),
])
def test_mistakes_name_the_way_out(user, name, text, message):
    if text:
        write_profile(user, name, text)
    assert message in user.refused_launch("--profile", name)


def test_a_run_cannot_edit_a_profile_that_links_into_its_workspace(user):
    target = user.write(user.workspace / "mine.yml", "")
    (user.mkdir(user.config / "profiles") / "mine.yml").symlink_to(target)
    user.check(*shell("echo 'build: false' >mine.yml"))
    run = user.run(shell("echo 'build: true' >mine.yml"))
    assert (run.denials, target.read_text()) == ([("write", str(target))], "build: false\n")


def test_state_stays_with_its_workspace_and_the_login_follows_the_user(agent):
    first = agent("one", "cat settings; printf edited >settings; printf t1 >auth/token")
    assert first.out == "seeded"
    assert agent("two", "cat settings auth/token; printf t2 >auth/token").out == "seededt1"
    assert agent("one", "cat settings auth/token; rm auth/token").out == "editedt2"
    assert agent("two", "ls auth").out == ""


def test_the_state_of_another_workspace_and_the_kept_login_are_out_of_reach(user, agent):
    other = agent("one", "printf t1 >auth/token; pwd").out.strip()
    paths = [f"{other}/settings", str(user.state / "logins/AGENT_HOME/auth/token")]
    assert user.check("cat", *paths) == "seededt1"
    assert agent("two", f"cat {' '.join(paths)}").denials == [("read", path) for path in paths]


@pytest.mark.parametrize("plant", [
    "ln -s {0}/token auth/token", "rmdir auth; ln -s {0} auth", "mkfifo auth/token",
    "head -c 1048577 /dev/zero >auth/token"])
def test_a_planted_login_neither_fetches_nor_overwrites_a_file_outside(user, agent, plant):
    private = user.write(user.home / "private/token", "private")
    assert "cannot carry the login" in agent("one", plant.format(private.parent)).err
    assert agent("two", "cat auth/token; printf other >auth/token").out == ""
    assert "cannot carry the login" in agent("one", "true").err
    assert private.read_text() == "private"


def test_a_seed_follows_no_link(user, agent):
    agent("one", f"ln -sf {user.home}/planted settings")
    agent("one", "true")
    assert not (user.home / "planted").exists()


def test_a_value_can_name_the_runs_own_places(user):
    run = user.run(shell('echo "$A"; echo "$HOME $TMPDIR ${https_proxy##*:} %{other}"'), "--net",
                   "example.org", "--env", "A=%{home} %{tmpdir} %{proxy_port} %{other}")
    filled, expected = run.out.splitlines()
    assert filled == expected


def test_a_sandbox_that_cannot_start_gets_a_warning_even_if_the_run_exits_0(user):
    attempt = python("libc.unshare(0x10000000)")
    assert "own sandbox cannot start" in user.run(attempt, "--quiet").err
    assert user.run(["true"], "--quiet").err == ""


def test_the_report_names_many_programs_in_few_lines(user):
    names = "arch date df du env groups id logname ls nproc printenv pwd sync tty uname".split()
    run = user.run(shell(" ".join(f"/usr/bin/{name};" for name in names * 2)))
    report = user.check("auditverify", run.log)
    assert all(f" {name} (2)" in report for name in names)
    assert len(report[report.index("Programs:"):].splitlines()) <= 8
