"""The commands, examples, names and links of the manual, taken from its Markdown."""
import os
import re
import shlex
import subprocess

import pytest

import tutorial
from enclog import armour, split
from harness import PROJECT, shell, wait_until
from manual import PAGES, Page, shows
from project import introduce

SCHEMA = "proto/enclog.proto"
TUTORIAL = "tutorial.md", "README.md"  # test_tutorial.py has their commands.
OF_REQUIREMENTS = "maintainers.md", "ledger.md"  # The others' YAML is policy.

# The commands that are not run, by how they start.
NOT_RUN = {
    r"(\w+=\S+ )*\./dev ": "it builds the project or takes minutes",
    r"sudo apt |install -m ": "it needs root and a release; ./dev packages tries both",
    r"meson |ninja |packaging/": "it builds the project; ./dev packages does that",
    r"sudo tcpdump ": "it needs root, and never ends",
}

# For an agent or cargo. It is refused often enough to have the records that authors.md redacts.
STAND_IN = """#!/bin/sh
for _ in $(seq 50); do true <../.gitconfig; done 2>/dev/null
echo 'TODO: test it' >>notes.txt
"""
PROJECT_WITH_REMOTE = """
    git config --global user.name Demo; git config --global user.email demo@example.org
    git config --global core.editor 'echo Work >'
    git init -q; git init -q --bare ../origin.git; git remote add origin ../origin.git
    mkdir .enclos; enclos key >.enclos/allowed_signers; echo 'TODO: write the parser' >notes.txt
    git add .; git commit -qm First; git switch -qc topic; git push -qu origin main topic
    mkdir -p ~/sdk/bin; cp /bin/true ~/sdk/bin/cc"""
# What else a page's reader is taken to have.
SCENES = {
    "keys.md": """
        mkdir ~/.ssh; cd ~/.ssh
        for name in id_ed25519 id work; do ssh-keygen -qt ed25519 -N '' -f $name; done
        ssh-keygen -qs work -I me id
        ssh-add -q work; rm work""",
    "log-format.md": "enclos run -- true; cp ~/.config/enclos/allowed_signers .",
    "reviewers.md": """
        enclos run -- sh -c 'echo "int parse(void);" >parser.h'; echo 'TODO: test it' >>notes.txt
        git add .; git commit -qm Work; enclos attach; git push -q
        git update-ref -d refs/remotes/origin/topic""",
    "suggest.md": """
        mkdir -p ~/.aws ~/data/fixtures; touch ~/.aws/config
        for name in a b c d e f g h i j k l; do touch ~/data/fixtures/$name.json; done
        echo cat ~/data/fixtures/* ~/.aws/config >test.sh; echo ~/sdk/bin/cc >>test.sh""",
}


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def page_named(name):
    page, = [page for page in PAGES if page.name == name]
    return page


def is_run(command):
    return not any(re.match(start, command.line) for start in NOT_RUN)


@pytest.fixture
def demo(user):
    """The user of the examples, in ~/project."""
    user.workspace = user.mkdir(user.home / "project")
    introduce(user)
    for name in "claude", "codex", "cargo":
        user.write(user.home / "tools/bin" / name, STAND_IN, 0o755)
    user.env["PATH"] = f"{user.home}/tools/bin:{user.env['PATH']}"
    user.check(*shell("set -e" + PROJECT_WITH_REMOTE))
    return user


@pytest.fixture(scope="module")
def helps(new_user):
    reader = new_user()
    top = reader.check("enclos", "--help")
    names = re.findall(r"^(?:Usage:| {6}) (enclos \w+)", top, re.M)
    return {name: reader.check(*name.split(), "--help") for name in [*names, "auditverify"]}


def start_ssh_agent(user):
    socket = user.mkdir(user.root / "agent") / "socket"
    user.start("ssh-agent", "-D", "-a", socket)
    wait_until(socket.exists)
    user.env["SSH_AUTH_SOCK"] = str(socket)


def take_a_log_apart(user):
    header, certificate, event, *_ = split(user.logs()[0].read_bytes())
    files = {"header.bin": header.body, "header.sig": armour(certificate.body),
             "event.bin": event.body, SCHEMA: (PROJECT / SCHEMA).read_text()}
    for name, content in files.items():
        user.write(user.workspace / name, content)


def set_scene(request, user, page):
    if page.name == "network.md":
        # So that the hosts which it names could not be reached, whatever the proxy did.
        request.getfixturevalue("loopback")
    if page.name == "keys.md":
        start_ssh_agent(user)
    user.check(*shell("set -e\n" + SCENES.get(page.name, "")))
    if page.name == "log-format.md":
        take_a_log_apart(user)


def play(user, command):
    line = re.sub(r"\bLOG\b", lambda _: str(user.logs()[-1]), command.line)
    result = user.call("bash", "-c", line, stderr=subprocess.STDOUT)
    output = result.stdout.replace(str(user.home), "/home/demo")
    output = output.replace(os.path.realpath("/bin/sh"), "/usr/bin/dash")
    assert result.returncode == command.status, f"$ {line}\n{output}"
    assert command.output is None or shows(command.output, output), f"$ {line}\n{output}"


@each([page for page in PAGES if any(map(is_run, page.commands())) and page.name not in TUTORIAL])
def test_the_commands_do_what_the_page_shows(request, demo, page):
    set_scene(request, demo, page)
    for command in filter(is_run, page.commands()):
        if page.name == "agents.md" and command.output:
            # The page shows the first run after an update.
            demo.write(demo.home / "tools/bin/codex", STAND_IN + "# updated\n", 0o755)
        play(demo, command)


def test_the_readme_shows_the_tutorial_s_six_commands():
    shown = [shlex.split(command.line, comments=True)
             for command in Page(PROJECT / "README.md").commands() if "./dev" not in command.line]
    assert len([tutorial.INSTALL, *tutorial.COMMANDS]) <= 6 and len(shown) == len(tutorial.COMMANDS)
    for words, command in zip(shown, tutorial.COMMANDS):
        assert shlex.split(command.line)[:len(words)] == words


def test_output_that_differs_from_the_page_is_noticed():
    lines = ["ran: 1", "...", "   0123456789ab  /bin/cat (rule ...)"]
    assert shows(lines, "ran: 1\nmore\n   ba9876543210   /bin/cat (rule 7)\n")
    for wrong in ("ran: 2\n   0123456789ab  /bin/cat (rule 7)\n",
                  "ran: 1\n   0123456789  /bin/cat (rule 7)\n",
                  "ran: 1\n   0123456789ab  /bin/cat (rule 7)\nmore\n"):
        assert not shows(lines, wrong)


def test_what_is_not_run_names_real_files_and_options():
    lines = [command.line for page in PAGES for command in page.commands() if not is_run(command)]
    assert [start for start in NOT_RUN if not any(re.match(start, line) for line in lines)] == []
    options = re.findall(r"option\('(\w+)'", (PROJECT / "meson_options.txt").read_text())
    for line in lines:
        words = shlex.split(line, comments=True)
        for word in words:
            if word.startswith(("docs/", "packaging/")):
                assert (PROJECT / word).exists(), line
            if word.startswith("-D"):
                assert word[2:].partition("=")[0] in options, line
        if "tcpdump" in words:
            # This only compiles the filter.
            subprocess.run(["tcpdump", "-y", "EN10MB", "-d", words[-1]], check=True, timeout=30,
                           stdout=subprocess.DEVNULL, env={"PATH": "/usr/bin:/usr/sbin"})


@each([page for page in PAGES if page.blocks("yaml") and page.name not in OF_REQUIREMENTS])
def test_the_policies_are_accepted(demo, page):
    demo.check(*shell("mkdir -p ~/.cargo/bin deploy; touch ~/notes.md .env"))
    root = demo.check("enclos", "pin", demo.home / "sdk").split()[0]
    for _, text in page.blocks("yaml"):
        path = demo.write(demo.root / "example.yml", re.sub(r"sha256:\w+\.\.\.", root, text))
        effective = demo.check("enclos", "policy", "--policy", path,
                               env=dict.fromkeys(["API_KEY", "SHOP_TOKEN"], "a-long-key"))
        for host in re.findall(r"[\w*]+\.example\.\w+", text):
            assert host in effective


def test_the_requirements_are_accepted(user):
    log, failed = user.run(["true"]).log, []
    for _, text in (block for name in OF_REQUIREMENTS for block in page_named(name).blocks("yaml")):
        report = user.report("--require", user.write(user.root / "require.yml", text), log)
        failed += [failure["requirement"] for failure in report["failed"]]
    assert failed == ["covered", "checks", "complete"]


def test_each_line_for_signers_trusts_and_each_for_revoking_revokes(user):
    log = user.run(["true"]).log
    key, fingerprint = user.check("enclos", "key").split()[2], user.report(log)["logs"][0]["key"]
    signers, revoked = (text for _, text in page_named("keys.md").blocks("text"))
    for option, text, verdict in (("--signers", signers, "verified"),
                                  ("--revoked", revoked, "untrusted")):
        text = re.sub(r"SHA256:\w+\.\.\.", fingerprint, re.sub(r"AAAA\w+\.\.\.", key, text))
        for line in re.findall(r"^[^#].*\n", text, re.M):
            path = user.write(user.root / "keys", line)
            assert user.report(option, path, log)["verdict"] == verdict, line


@each(PAGES)
def test_no_command_escapes_in_another_kind_of_block(page, helps):
    assert {language for language, _ in page.blocks()} <= {"sh", "console", "yaml", "text"}
    for _, text in page.blocks("text"):
        for line in re.findall(r"^(?:\$|enclos|auditverify|\./dev|git|sudo) .*", text, re.M):
            assert any(f" {line}\n" in usage for usage in helps.values()), line


@each(PAGES)
def test_the_commands_and_options_that_a_page_mentions_exist(page, helps):
    dev = re.findall(r"^([\w-]+)\)$", (PROJECT / "dev").read_text(), re.M) + ["help"]
    for text in page.spans() + [command.line for command in page.commands()]:
        assert set(re.findall(r"\./dev (\w[\w-]*)", text)) <= set(dev), text
        if call := re.match(r"(enclos \w+|auditverify)( .*|$)", text.partition(" -- ")[0]):
            # These two take the options of run.
            shared = helps["enclos run"] * (call[1] in ("enclos policy", "enclos why"))
            known = re.findall(r"--[\w-]+", helps[call[1]] + shared)
            assert set(re.findall(r"--[\w-]+", call[2])) <= set(known), text


def test_the_table_of_commands_is_complete(helps):
    assert set(helps) - {"auditverify"} <= set(page_named("enclos.md").spans())


@each(PAGES)
def test_the_source_files_that_a_page_mentions_exist(page):
    tops = [PROJECT / top for top in ("", "launcher", "verifier", "tests/e2e")]
    name = r"[\w/]+\.(c|h|py|proto)" + r"|[\w/]+/" * (page.name == "architecture.md")
    assert [span for span in page.spans()
            if re.fullmatch(name, span) and not any((top / span).exists() for top in tops)] == []


@each(PAGES)
def test_links_lead_somewhere(page):
    def is_broken(link):
        name, _, anchor = link.partition("#")
        path = page.path.parent / name if name else page.path
        return not path.exists() or anchor and anchor not in Page(path).anchors()

    assert [link for link in page.links() if "://" not in link and is_broken(link)] == []


def test_the_index_leads_to_every_page():
    index = Page(PROJECT / "docs/README.md")
    listed = {(index.path.parent / link).resolve() for link in index.links()}
    assert {page.path for page in PAGES} - listed == {index.path, PROJECT / "README.md"}


def test_the_messages_for_troubleshooting_are_in_the_source():
    source = "".join(path.read_text() for top in ("audit", "landlock", "launcher", "verifier")
                     for path in (PROJECT / top).rglob("*.[ch]"))
    source = re.sub(r'"\s+"', "", source)  # Joins string literals, as the compiler does.
    messages = [message for cell in page_named("troubleshooting.md").column("The message contains")
                for message in re.findall(r"`(.+?)`", cell)]
    assert messages and [message for message in messages if message not in source] == []


def test_the_demo(system_pins):
    result = subprocess.run([PROJECT / "tests/demo.sh", PROJECT / "build/test", system_pins],
                            capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stdout + result.stderr
    assert re.findall(r"^(?:verified|altered): .*", result.stdout, re.M) == [
        "verified: ../run.enclog", "altered: ../tampered.enclog", "verified: 1 of 2 files covered"]
