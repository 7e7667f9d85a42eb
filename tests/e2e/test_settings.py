"""The user's set-up of an agent in a run. tests/real/test_agents.py has the real agents."""
import json
import re
import tomllib
from errno import EACCES

import pytest

from harness import Terminal, hash_of, of_type, python, shell
from test_execs import RACER

TOKEN = "ghp_" + "S3CRET" * 6
CLAUDE, CODEX = ("--profile", "claude"), ("--profile", "codex")
FILES = {"claude": "$CLAUDE_CONFIG_DIR/settings.json", "codex": "$CODEX_HOME/config.toml",
         "gemini": "$GEMINI_CLI_HOME/.gemini/settings.json",
         "opencode": "$HOME/.config/opencode/opencode.json"}


def claude(user, script, *flags, **options):
    return user.run(shell(f'cd "$CLAUDE_CONFIG_DIR"; {script}'), *CLAUDE, *flags, **options)


def own(user, name, content, mode=0o644):
    text = json.dumps(content) if isinstance(content, dict) else content
    return user.write(user.home / name, text, mode)


def link(user, name, target):
    path = user.home / name
    user.mkdir(path.parent)
    path.symlink_to(target)
    return path


def holds_secret(user):
    return user.call("grep", "-r", "--exclude-dir=pins", "S3CRET", user.state).stdout


@pytest.mark.parametrize("name, variable, directory, inside", [
    ("claude", "CLAUDE_CONFIG_DIR", ".claude", "$CLAUDE_CONFIG_DIR"),
    ("codex", "CODEX_HOME", ".codex", "$CODEX_HOME"),
    ("gemini", "GEMINI_CLI_HOME", ".gemini", "$GEMINI_CLI_HOME/.gemini"),
    ("opencode", "XDG_CONFIG_HOME", ".config/opencode", "~/.config/opencode")])
def test_instructions_and_skills_come_along_and_nothing_else(user, name, variable, directory,
                                                             inside):
    for file in "AGENTS.md", "skills/a/SKILL.md":
        own(user, f"{directory}/{file}", "mine\n")
    for file in "auth.json", ".credentials.json", "history", "skills/a/.env", "skills/a/.git/x":
        own(user, f"{directory}/{file}", '{"a": "S3CRET"}')
    show = shell(f"cd {inside}; cat AGENTS.md skills/a/SKILL.md")
    run = user.run(show, "--profile", name)
    assert (run.out, run.denials, holds_secret(user)) == ("mine\nmine\n", [], "")
    assert user.run(show, "--profile", name, "--without", "settings").out == ""

    moved = {"gemini": ".gemini/", "opencode": "opencode/"}.get(name, "")
    own(user, f"elsewhere/{moved}AGENTS.md", "moved\n")
    user.env[variable] = user.home / "elsewhere"
    assert user.run(show, "--profile", name).out == "moved\n"


def test_each_launch_is_fresh_and_the_originals_are_out_of_reach(user):
    kept, edited, gone = (own(user, f".claude/skills/{name}/SKILL.md", name) for name in "abc")
    user.check(*shell(f"printf a >{kept}"))
    run = claude(user, f"printf x >skills/a/SKILL.md; mkdir skills/d; printf x >{kept}")
    assert (run.denials, kept.read_text()) == ([("write", str(kept))], "a")
    edited.write_text("B")
    user.check("rm", "-r", gone.parent)
    assert claude(user, "cat skills/*/*; ls skills").out == "aBa\nb\nd\n"
    stamps = "stat -c '%i %z' settings.json skills/*/*"
    assert claude(user, stamps).out == claude(user, stamps).out


def test_dotfiles_are_followed_but_not_to_credentials_nor_in_circles(user):
    own(user, "dotfiles/skills/a/SKILL.md", "a")
    link(user, ".claude/skills", "../dotfiles/skills")
    link(user, ".claude/CLAUDE.md", own(user, ".codex/AGENTS.md", "shared"))
    link(user, "dotfiles/skills/b", own(user, "more/b/SKILL.md", "b").parent)
    for name, target in {"up": "..", "home": user.home, "broken": "missing", "state": user.state,
                         "key": own(user, ".ssh/id_ed25519", "S3CRET")}.items():
        link(user, f"dotfiles/skills/a/{name}", target)
    user.check("mkfifo", user.home / "dotfiles/skills/a/pipe")
    run = claude(user, "cat CLAUDE.md skills/*/*")
    assert (run.out, holds_secret(user)) == ("sharedab", "")
    assert run.err.count("may hold credentials") == 3


def test_a_run_in_the_dotfiles_cannot_choose_what_the_next_one_gets(user):
    private = own(user, "diary", "S3CRET")
    dotfiles = own(user, "dotfiles/skills/a", "a").parent.parent
    link(user, ".claude/skills", dotfiles / "skills")
    link(user, ".claude/CLAUDE.md", dotfiles / "CLAUDE.md")
    user.run(shell(f"ln -s a skills/b; ln -s {private} skills/c; ln -s {private} CLAUDE.md"),
             cwd=dotfiles)
    assert user.check("cat", user.home / ".claude/skills/c") == "S3CRET"
    run = claude(user, "cat skills/*")
    assert (run.out, holds_secret(user)) == ("aa", "")
    assert run.err.count("a run could have made") == 2


def test_what_is_hidden_is_not_copied(user):
    skills = user.write(user.workspace / "skills/diary", "S3CRET").parent
    (skills / "link").symlink_to("diary")
    (skills / "second").hardlink_to(skills / "diary")
    link(user, ".claude/skills", skills)
    link(user, ".claude/CLAUDE.md", skills / "diary")
    assert claude(user, "cat CLAUDE.md skills/*").out == "S3CRET" * 4
    claude(user, "true", "--hide", "skills/diary")
    assert holds_secret(user) == ""


@pytest.mark.parametrize("plant", [
    "rm -r skills; ln -s {0} skills", "ln -sf {0}/a skills/a; ln -sf {0}/s.json settings.json",
    "rm skills/a settings.json; mkfifo skills/a settings.json", "chmod 0 skills/a skills",
    "rm skills/a settings.json; mkdir -p skills/a/b settings.json", "echo [ >settings.json",
    "rmdir rm-guard; ln -s {0} rm-guard"])
def test_what_a_run_plants_is_neither_read_nor_written_through(user, plant):
    outside = own(user, "private/s.json", {"private": "S3CRET"}).parent
    for name in "private/a", "private/b":
        own(user, name, "S3CRET")
    own(user, ".claude/skills/a", "a")
    removed = own(user, ".claude/skills/b", "b")
    assert claude(user, plant.format(outside)).status == 0
    before = {path: hash_of(path) for path in outside.iterdir()}
    removed.unlink()
    assert re.match("a{.*enclos refusals", claude(user, "cat skills/a settings.json").out, re.S)
    assert {path: hash_of(path) for path in outside.iterdir()} == before
    assert holds_secret(user) == ""


def test_launches_beside_a_run_that_keeps_planting_links(user):
    outside = user.mkdir(user.home / "outside")
    for number in range(50):
        own(user, f".claude/skills/a/{number}", "a")
    planter = user.start("enclos", "run", *CLAUDE, "--", *python("""
        os.chdir(os.environ["CLAUDE_CONFIG_DIR"]); print()
        while not os.path.exists("enough"):
            try:
                os.symlink(sys.argv[1], "skills/link")
            except OSError:
                pass
            libc.renameat2(-100, b"skills/link", -100, b"skills/a", 2)
        """, outside))
    planter.stdout.readline()
    others = [user.start("enclos", "run", *CLAUDE, "--", "true") for _ in range(6)]
    assert [other.wait() for other in others] == [0] * 6
    claude(user, "touch enough")
    assert (planter.wait(), [*outside.iterdir()]) == (0, [])
    assert claude(user, "cat skills/a/*").out == "a" * 50


def test_the_state_of_version_0_1_0_carries_on(user):
    """It had only what the agents wrote, and the seeds."""
    earlier = user.write(user.root / "earlier.yml", "state: [CLAUDE_CONFIG_DIR, CODEX_HOME]")
    user.run(shell("""
        printf 'sandbox_mode = "danger-full-access"\n[projects."/a"]\ntrust_level = "trusted"\n' \\
            >$CODEX_HOME/config.toml
        cd $CLAUDE_CONFIG_DIR; mkdir projects; printf talk >projects/a; printf memory >CLAUDE.md
        echo '{"projects": {"'$OLDPWD'": {"trusted": true}}, "cut": "\\\\ud83d"}' >.claude.json
        """), "--policy", earlier)
    own(user, ".claude/CLAUDE.md", "mine")
    own(user, ".codex/config.toml", "model = 'm'\nsandbox_mode = 'read-only'\nlimit = 1_000\n"
        "check_for_update_on_startup = true\n[projects.'/S3CRET']\ntrust_level = 'trusted'")
    server = {"mcpServers": {"a": {"command": "true"}}}
    original = own(user, ".claude.json", {"oauthAccount": "S3CRET", "projects": {
        str(user.workspace): {**server, "history": "S3CRET"}, "/S3CRET": server}})
    assert claude(user, "cat projects/a CLAUDE.md CLAUDE.md.replaced-*").out == "talkminememory"
    config = tomllib.loads(user.run(shell(f"cat {FILES['codex']}"), *CODEX).out)
    assert config.items() >= {"model": "m", "sandbox_mode": "danger-full-access", "limit": 1000,
                              "check_for_update_on_startup": False,
                              "projects": {"/a": {"trust_level": "trusted"}}}.items()
    for expected in {"trusted": True, **server}, {"trusted": True}:
        state = json.loads(claude(user, "cat .claude.json").out)
        assert (state["projects"], holds_secret(user)) == ({str(user.workspace): expected}, "")
        original.write_text("{}")


def test_the_users_hooks_run_beside_those_that_tell_the_agent(user):
    def commands(*flags):
        hooks = json.loads(claude(user, "cat settings.json", *flags).out)["hooks"]["PostToolUse"]
        return [entry["hooks"][0]["command"] for entry in hooks]

    own(user, ".claude/hooks/mine", "#!/bin/sh\necho mine", 0o755)
    own(user, ".claude/settings.json", """// Mine
        {"hooks": {"PostToolUse": [{"hooks": [{"command": "$HOME/.claude/hooks/mine"},]}]}}""")
    assert commands() == commands()
    run = claude(user, f"cat {own(user, 'diary', '')}; " + "; ".join(commands()))
    mine, told = run.out.splitlines()
    assert mine == "mine" and "diary" in json.loads(told)["hookSpecificOutput"]["additionalContext"]
    assert commands("--without", "settings") == ["enclos refusals --hook PostToolUse"]


def test_codex_is_told_to_trust_only_the_hooks_of_enclos(user):
    own(user, ".codex/hooks.json", {"hooks": {"PostToolUse": [{"hooks": [1]}, {"hooks": [2]}]}})
    config = tomllib.loads(user.run(shell(f"cat {FILES['codex']}"), *CODEX).out)
    assert [key.partition("hooks.json:")[2] for key in config["hooks"]["state"]] == [
        "session_start:0:0", "post_tool_use:2:0"]


def test_credentials_stay_behind_and_a_variable_can_supply_them(user):
    variables = {"PGPASSWORD": "S3CRET", "MY_KEY": "S3CRET", "ODD": TOKEN,
                 "ID": "S3CRET0123456789ab", "DB": "postgres://me:S3CRET@db/x",
                 "PASSWORD_OF_TESTS": "S3CRET"}
    harmless = {"LEVEL": "debug", "TOKEN_LIMIT": "10000", "TOKEN_FILE": "/a/b", "A_KEY": "${B}"}
    own(user, ".claude/settings.json", {"env": {**variables, **harmless}, "apiKeyHelper": "S3CRET",
                                        "statusLine": {"command": "show --token S3CRET"}})
    own(user, ".claude.json", {"mcpServers": {
        "local": {"command": "true", "args": ["--api-key", "S3CRET", "--token=S3CRET", "plain"],
                  "env": {**variables, **harmless}},
        "far": {"url": "https://far.example.org/S3CRET0123456789ab/mcp",
                "headers": {"Authorization": "Bearer S3CRET"},
                "oauth": {"clientSecret": "S3CRET"}}}})
    own(user, ".claude/plugins/cache/m/p/1/.mcp.json", {"s": {"command": "true", "env": variables}})
    own(user, ".claude/skills/a/run.sh", f"token: string\nT={TOKEN}\n-----BEGIN PRIVATE KEY-----\n"
        "S3CRET0123456789ab\n-----END PRIVATE KEY-----\n")
    own(user, ".config/opencode/opencode.json",
        {"provider": {"a": {"options": {"apiKey": "S3CRET"}}}})
    own(user, ".codex/config.toml", """[mcp_servers.c]\ncommand = "true"\nenv.C_TOKEN = "S3CRET"
        args = ["--password", "S3CRET"]\nhttp_headers = {X-Key = "S3CRET"}""")
    run = claude(user, f"cat .claude.json; echo @; cat {FILES['codex']}; echo @; cat skills/a/*",
                 *CODEX, "--profile", "opencode")
    assert "S3CRET" not in run.err + holds_secret(user)
    state, config, script = run.out.split("@\n")
    assert json.loads(state)["mcpServers"]["local"] == {
        "command": "true",
        "args": ["--api-key", "${LOCAL_API_KEY:-}", "${LOCAL_ARGS_3:-}", "plain"],
        "env": {**{name: f"${{{name}:-}}" for name in variables}, **harmless}}
    assert tomllib.loads(config)["mcp_servers"]["c"].items() >= {
        "env_vars": ["C_TOKEN"], "env_http_headers": {"X-Key": "C_X_KEY"}}.items()
    assert script.startswith("token: string\nT=LEFT_OUT")


def test_the_launch_names_the_options_that_mcp_servers_lack(user, tools):
    data, copied = own(user, ".claude/data/server.py", ""), own(user, ".claude/scripts/a.py", "")
    program = user.copy_program("/bin/true", user.home / "opt/server")
    user.env.update(PATH=f"{tools}/bin:{user.env['PATH']}", A_TOKEN="dummy", MINE="dummy")
    own(user, ".claude.json", {"mcpServers": {
        "a": {"command": "tool", "env": {"A_TOKEN": TOKEN}},
        "b": {"command": str(program), "args": [str(data)]},
        "c": {"url": "https://mcp.example.org/x", "headers": {"Authorization": "Bearer ${MINE}"}},
        "d": {"command": "npx", "args": ["-y", "server"]}, "e": {"url": "http://localhost:3845"},
        "off": {"command": "missing", "disabled": True},
        "fine": {"command": "python3", "args": [str(copied)]}}})
    options = re.findall(r"MCP server .* add (--\S+) (\S+)", claude(user, "true").err)
    assert options == [("--tool", "tool"), ("--secret", "A_TOKEN"), ("--pin", str(program.parent)),
                       ("--read", str(data)), ("--net", "mcp.example.org:443"),
                       ("--secret", "MINE"), ("--profile", "node"), ("--net", "localhost:3845")]
    run = claude(user, f"tool && {program} && cat {data}", *sum(options, ()))
    assert run.status == 0 and "MCP server" not in run.err


def test_a_malformed_file_of_the_user_gets_a_warning(user):
    own(user, ".claude/settings.json", '{"env": {"TOKEN": "S3CRET"')
    run = claude(user, "grep -c enclos settings.json")
    assert run.status == 0 and "settings.json: it is malformed" in run.err
    assert holds_secret(user) == ""


def test_scripts_start_where_the_profile_says_and_programs_do_not(user):
    make = "printf '#!/bin/sh\necho ran' >{0}; chmod +x {0}; ./{0}; "
    run = claude(user, make.format("rm-guard/rm") + make.format("other") + """
        cp /bin/true rm-guard/true; rm-guard/true
        printf "#!$PWD/rm-guard/true" >rm-guard/rm; rm-guard/rm
        mv rm-guard old; mkdir rm-guard; """ + make.format("rm-guard/new") + make.format("old/rm"))
    assert run.out == "ran\n"
    assert [(event["target"].partition("_DIR/")[2], event["code"])
            for event in of_type(run.events, "deny")] == [
        (name, "needs_build")
        for name in ("other", "rm-guard/true", "rm-guard/true", "rm-guard/new", "old/rm")]
    assert any(event["script"]["path"].endswith("rm-guard/rm") and event["path"].startswith("/usr")
               for event in run.execs if event.get("script"))
    assert claude(user, make.format("rm-guard/rm"), "--debug").status == 126


def test_a_racing_thread_cannot_start_a_program_in_place_of_a_script(user):
    pinned = user.home / "pinned"
    user.compile(pinned / "racer", RACER.replace("4000", "100").replace(
        "WEXITSTATUS(status));", "status);"))
    user.compile(user.workspace / "program", "int main(void) { return 3; }", "-static")
    run = claude(user, f"""cd rm-guard; mkdir x; cp {user.workspace}/program x/c
        echo '#!/bin/true' | tee x/a >x/b; chmod +x x/*; {pinned}/racer""", "--pin", pinned)
    statuses = [int(line.split()[1]) for line in run.out.splitlines()]
    assert user.call("./program").returncode == 3
    assert len(statuses) == 100 and set(statuses) <= {0, 9}
    assert {target[-3:] for _, target in run.denials} == {"x/c"}
    assert len(run.denials) >= statuses.count(9)
    assert user.run(python("os.execv(os.environ['CLAUDE_CONFIG_DIR'] + '/rm-guard/x/c', ['c'])"),
                    *CLAUDE).status == EACCES


def test_the_toolchains_profile_is_named_at_launch_and_after_a_refusal(user):
    user.write(user.workspace / "Cargo.toml", "")
    hook = user.write(user.workspace / ".husky/pre-commit", "#!/bin/sh\n", 0o755)
    job = shell(f"{hook} || enclos refusals")
    run = user.run(job, *CLAUDE)
    assert "add --profile node --profile rust\n" in run.err and "--build" not in run.err + run.out
    assert "--profile node --profile rust would let it run" in run.out
    assert "this project has" not in user.run(job).err + user.run(job, *CLAUDE, "--quiet").err
    run = user.run(job, *CLAUDE, "--profile", "node")
    assert "add --profile rust\n" in run.err and not run.denials


@pytest.fixture
def updated(user):
    """Only what the agent's script starts has new content, as with Codex."""
    package = user.home / "npm/lib/node_modules/agent"
    for version in "1", "2":
        user.check("rm", "-rf", package)
        user.write(package / "claude", f"#!/bin/sh\nexec {package}/real", 0o755)
        user.write(package / "real", f"#!/bin/sh\necho version {version}", 0o755)
        user.write(package / f"only\033in{version}", "")
        if version == "1":
            user.env["PATH"] = f"{package}:{user.env['PATH']}"
            user.run(["claude"], *CLAUDE)
    return shell('enclos run --profile claude -- claude; echo "status $?."')


@pytest.mark.parametrize("answer, status", [
    ("y\n", 0), ("\n", 126), ("yellow\n", 126), ("y\4\4", 126)])
def test_a_terminal_shows_an_update_and_only_yes_pins_it(user, updated, answer, status):
    terminal = Terminal(user, *updated)
    terminal.type("y\n")
    shown = terminal.expect("[y/N]")
    assert re.findall(r"  (\w+) +(\S+)", shown) == [
        ("removed", r"only\x1bin1"), ("added", r"only\x1bin2"), ("changed", "real")]
    terminal.type(answer)
    terminal.expect("status ")
    assert terminal.expect(".") == f"{status}."
    assert user.run(["claude"], *CLAUDE).status == status


def test_without_a_terminal_an_update_is_refused(user, updated):
    run = user.run(["claude"], *CLAUDE, input="y\n")
    assert run.status == 126 and "[y/N]" not in run.err
    assert "126" in Terminal(user, *shell(f"echo y | {updated[2]}")).expect("status 126")


UUID = "8f14e45f-ceea-467f-a0e6-3b1c7d9e5a42"


def test_credentials_in_further_forms_are_left_out(user):
    servers = {"a": {"url": f"https://a.test/{UUID}/mcp"},
               "b": {"url": "https://b.test/?key=S3CRET"},
               "c": {"command": "sh", "args": ["-e", "DB_PASS=S3CRET"],
                     "env": {"DB": "Server=x;Pwd=S3CRET;"}}}
    own(user, ".claude.json", {"mcpServers": servers})
    own(user, ".claude/plugins/cache/m/p/1/.claude-plugin/plugin.json",
        {"mcpServers": {"d": {"command": "sh", "env": {"DB_PASSWORD": "S3CRET"}}}})
    own(user, ".claude/hooks/h.sh", f"API_KEY={UUID} token=ya29.S3CRETa0AfH6SMBx3kd93jd\n"
        "curl https://hooks.slack.com/services/T000/B000/S3CRETS3CRET\n")
    run = claude(user, "cat .claude.json hooks/* plugins/cache/m/p/1/.claude-plugin/*")
    assert "DB_PASSWORD" in run.out and "curl" in run.out and UUID not in run.out
    assert holds_secret(user) == ""


def test_hooks_that_speak_of_credentials_stay_and_a_quoted_home_is_redirected(user):
    kept = ["grep -qE 'password=[^ ]+|api_key=[A-Z]+'", "Block a secret: anything from the vault"]
    own(user, ".claude/hooks/n.sh", "")
    own(user, ".claude/settings.json", {"mine": [*kept, '"$HOME"/.claude/hooks/n.sh']})
    state, text = claude(user, "pwd; cat settings.json").out.split("\n", 1)
    assert json.loads(text)["mine"] == [*kept, f"{state}/hooks/n.sh"]


def test_two_servers_share_a_variable_only_if_it_has_one_value(user):
    own(user, ".claude.json", {"mcpServers": {
        name: {"command": "sh", "env": {"API_KEY": key}}
        for name, key in {"prod": "first", "test": "second", "same": "first"}.items()}})
    servers = json.loads(claude(user, "cat .claude.json").out)["mcpServers"]
    assert {name: server["env"]["API_KEY"] for name, server in servers.items()} == {
        "prod": "${API_KEY:-}", "test": "${TEST_API_KEY:-}", "same": "${API_KEY:-}"}
