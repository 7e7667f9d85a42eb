"""Help, advice after a typo, colour, and the installed man pages and completions."""
import itertools
import os
import random
import re
import shlex
import string
import subprocess
import sys
from pathlib import Path

import pytest

from harness import PROJECT, Terminal, shell

VERSION = re.search(r" version: '(.+)'", (PROJECT / "meson.build").read_text())[1]
PACKAGE = "/usr/share/bash-completion/bash_completion"
TRAP = "$(touch${IFS}evaluated)"


def options_in(text):
    """Those that a help text defines, leaving out the ones that it only mentions."""
    return set(re.findall(r"^  (--?[a-z][a-z-]*)", text, re.M)) | {"--help"}


def choices(user, *argv):
    """What the program lists when it is given a value that resembles none."""
    message = user.call(*argv).stderr
    return set(re.split(", | or ", re.search(r"(?:choose from|use|keys are) (.*)", message)[1]))


@pytest.fixture(scope="module")
def reader(new_user):
    return new_user()


@pytest.fixture(scope="module")
def share(binaries):
    return binaries.parent / "share"


@pytest.fixture(scope="module")
def commands(reader):
    return re.findall(r"^(?:Usage:| {6}) enclos (\w+)", reader.check("enclos", "--help"), re.M)


@pytest.fixture(scope="module")
def helps(reader, commands):
    names = ["auditverify"] + [f"enclos {name}" for name in commands if name != "help"]
    return {name: reader.check(*name.split(), "--help") for name in names}


@pytest.fixture(scope="module")
def values(reader):
    """The values that can follow each of these, as the programs themselves list them."""
    return {
        "enclos why": choices(reader, "enclos", "why", "?", "x"),
        "enclos run --without": choices(reader, "enclos", "run", "--without", "?"),
        "enclos policy --with": choices(reader, "enclos", "policy", "--with", "?"),
        "auditverify --format": choices(reader, "auditverify", "--format", "?"),
        "enclos doctor --format": {"text", "json"},
    }


@pytest.fixture(scope="module")
def profiles(reader):
    reader.write(reader.config / "profiles/mine.yml", "build: true\n")
    return {line.split()[0] for line in reader.check("enclos", "profiles").splitlines()}


def test_version(reader):
    for program in "enclos", "auditverify":
        assert reader.check(program, "--version") == f"{program} {VERSION}\n"


def test_the_help_lists_each_command_that_there_is(commands):
    sources = "".join(path.read_text() for path in (PROJECT / "launcher").rglob("*.c"))
    assert set(commands) == set(re.findall(r"^int command_(\w+)\(int argc", sources, re.M))


def test_the_reference_is_up_to_date():
    page = subprocess.check_output([sys.executable, "-B", "cli/generate.py", "cli/options.md.in"],
                                   cwd=PROJECT, text=True)
    assert (PROJECT / "docs/reference/options.md").read_text() == page, "run ./dev docs"


def test_each_way_to_ask_gives_the_same_help(reader, helps):
    for name, text in helps.items():
        assert text.startswith(f"Usage: {name}") and max(map(len, text.splitlines())) <= 100
        assert reader.check(*name.split(), "-h") == text
        if name != "auditverify":
            assert reader.check("enclos", "help", name.split()[1]) == text
    top = reader.check("enclos", "--help")
    assert reader.check("enclos", "help") == reader.check("enclos", "help", "help") == top
    bare = reader.call("enclos")
    assert (bare.returncode, bare.stdout, bare.stderr) == (125, "", top)


def examples_in(text):
    _, _, examples = text.partition("\nExamples:\n")
    assert examples and all(line.startswith("  ") for line in examples.splitlines()), text
    return examples.splitlines()


def test_the_options_in_the_help_are_real(reader, helps):
    for name, text in helps.items():
        for option in options_in(text) - {"--help", "--version"}:
            result = reader.call(*name.split(), option, "--help")
            assert result.stdout == text or f"{option} needs a value" in result.stderr, option


def test_examples_parse(reader, helps, profiles, share):
    lines = examples_in(reader.check("enclos", "--help"))
    for name, text in helps.items():
        assert any(name in line for line in examples_in(text)), name
        lines += examples_in(text)
    for page in share.glob("man/man1/*"):
        lines += re.findall(r"^(?:enclos|auditverify) .*", page.read_text(), re.M)
    for line in lines:
        for call in re.findall(r"(?:^ *|[|&(] *)((?:enclos|auditverify) [^|&>#)]*)", line):
            # Options are read in order, so one that is wrong fails before --help is reached.
            assert reader.check(*shlex.split(call.partition(" -- ")[0]), "--help"), line
            assert set(re.findall(r"--profile (\S+)", call)) <= profiles


def test_examples_work(user, tools, helps):
    user.init_repository()
    user.write(user.workspace / ".enclos/policy.yml", "build: false\n")
    user.write(user.home / "notes", "")
    user.check(*shell("""set -e; enclos trust; enclos key >.enclos/allowed_signers
        git config user.name Test; git config user.email test@example.org
        git add .; git commit -qm Trust; git update-ref refs/remotes/origin/main HEAD
        mkdir ~/.ssh; ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id_ed25519
        enclos run --log ../run.enclog -- sh -c 'cat ~/none; ls >list; cat list'
        git add .; git commit -qm List"""))
    for name in "run", "key", "trust", "pin", "why", "", "redact", "attach":
        for line in examples_in(helps[f"enclos {name}" if name else "auditverify"]):
            if "--profile" in line:
                continue
            # The same policy, without starting what the example names.
            line = re.sub(r"enclos run (.*) -- .*", r"enclos policy \1", line)
            result = user.call("bash", "-c", line)
            assert result.returncode == 0 or result.stdout.startswith("denied:"), (line, result)


TYPOS = {
    "enclos rnu -- true": "did you mean 'run'?",
    "enclos profile": "did you mean 'profiles'?",
    "enclos doc": "did you mean 'doctor'?",
    "enclos approve": "did you mean 'trust'?",
    "enclos help atach": "did you mean 'attach'?",
    "enclos version": "did you mean '--version'?",
    "enclos --verison": "did you mean --version?",
    "enclos -V": "did you mean --version?",
    "enclos --doctor": "did you mean 'enclos doctor'?",
    "enclos frobnicate": "see 'enclos --help'",
    "enclos ''": "see 'enclos --help'",
    "enclos claude -p hunter2": ": enclos run --profile claude -- claude ...\n",
    "enclos rust": ": enclos run --profile rust -- COMMAND\n",
    "enclos pip install": ": enclos run -- pip ...\n",
    "enclos ./job": ": enclos run -- ./job\n",
    "enclos verify x": "auditverify LOG",
    "enclos setup": "did you mean 'enclos init'",
    "enclos --profile x run": "comes first: enclos run --profile ...",
    "enclos --env=A=hunter2 why": "comes first: enclos why --env ...",
    "enclos -- logs": "comes first: enclos run -- ...",
    "enclos run --bare": "name a command",
    "enclos run --biuld -- true": "did you mean --build?",
    "enclos run --quiet -build true": "unknown option -build; did you mean --build?",
    "enclos run --network x true": "did you mean --net?",
    "enclos run --evn=A=hunter2 true": "unknown option --evn; did you mean --env?",
    "enclos run --wri": "did you mean --write?",
    "enclos run --build=yes true": "--build takes no value",
    "enclos run --log -- true": "--log needs a value",
    "enclos run --log --quiet true": "--log needs a value",
    "enclos pin . --chekc": "did you mean --check?",
    "enclos attach --dry": "did you mean --dry-run?",
    "enclos redact x 1 --output y": "did you mean -o?",
    "enclos redact x 1 -o": "-o needs a value",
    "enclos trust x": "no arguments; see 'enclos trust --help'",
    "enclos why execute x": "did you mean 'exec'?",
    "enclos why delete x": "did you mean 'remove'?",
    "enclos $'\\e[2J'": r"unknown command '\x1b[2J'",
    "auditverify-asan --singers x y": "did you mean --signers?",
    "auditverify-asan --format jsno x": "did you mean 'json'?",
    "auditverify-asan --format=md x": "did you mean 'markdown'?",
    "auditverify-asan x --html": "did you mean --format html?",
    "auditverify-asan main..HEAD": "did you mean --range main..HEAD?",
    "auditverify-asan help": "did you mean --help?",
    "auditverify-asan ---": "see 'auditverify --help'",
    "auditverify-asan --=": "see 'auditverify --help'",
}


def test_typos_get_advice_and_run_nothing(user):
    for name in "claude", "pip":
        user.copy_program("/bin/true", user.home / "bin" / name)
    for line, advice in TYPOS.items():
        result = user.call("bash", "-c", f"PATH=$PATH:~/bin; {line}")
        assert result.returncode == (125 if line.startswith("enclos") else 2), line
        assert advice in result.stderr and "hunter2" not in result.stderr, (line, result.stderr)
    assert user.logs() == [] and not list(user.workspace.iterdir())


def test_what_only_looks_like_a_typo_is_left_alone(user):
    run = user.run(["echo", "--biuld", "--help"], "--log=--json", "--log", "a..b", "--log", "-")
    assert run.out == "--biuld --help\n"
    result = user.call("auditverify", "a..b", "-", "--", "--json")
    assert (result.returncode, result.stderr) == (0, "")
    assert user.call("auditverify", "../missing", "a/../missing").stderr == ""


def test_one_typo_in_a_name_finds_it_again(reader, commands, helps):
    chance = random.Random(1)
    groups = [(["enclos"], commands)]
    groups += [(name.split(), options_in(helps[name])) for name in ("enclos run", "auditverify")]
    for argv, names in groups:
        for name in sorted(name for name in names if len(name.lstrip("-")) > 4):
            at = chance.randrange(name.count("-", 0, 2), len(name) - 1)
            head, first, second, tail = name[:at], name[at], name[at + 1], name[at + 2:]
            letter = chance.choice(string.digits)
            for middle in second, letter + second, letter + first + second, second + first:
                # "rune" is as near to "run" as to "prune", and "rust" is a profile.
                if (typed := head + middle + tail) not in (name, "rune", "rust"):
                    message = reader.call(*argv, typed).stderr
                    assert re.search(f"did you mean '?{name}'?[?]", message), message


def on_terminal(user, script, *variables):
    terminal = Terminal(user, "env", *variables, "sh", "-c", f"{script}; echo THE-END")
    screen = terminal.expect("THE-END")
    terminal.process.wait()
    os.close(terminal.master)
    return screen


def test_colour_is_only_for_terminals_that_want_it(user):
    user.init_repository()
    log = user.run(["true"]).log
    user.write(user.home / "cut", log.read_bytes()[:-1])
    script = (f"enclos run --quiet --env UNSET -- true; auditverify --range HEAD..HEAD; "
              f"auditverify --range HEAD..HEAD --signers /dev/null {log}; "
              f"auditverify --range HEAD..HEAD --signers {user.config}/allowed_signers ~/cut; "
              f"auditverify {log} ~/cut")
    coloured, paint = on_terminal(user, script), r"\x1b\[1;(\d+)m(\w+)\x1b\[0m"
    assert re.findall(paint, coloured) == [
        ("33", "warning"), ("32", "verified"), ("31", "untrusted"), ("33", "incomplete"),
        ("32", "verified"), ("33", "incomplete"), ("33", "incomplete")]
    plain = re.sub(paint, r"\2", coloured)
    assert "enclos: warning: --env UNSET" in plain and "\x1b" not in plain
    assert on_terminal(user, script, "NO_COLOR=") == coloured
    for variables in ["NO_COLOR=1"], ["TERM=dumb"], ["-u", "TERM"]:
        assert on_terminal(user, script, *variables) == plain
    assert on_terminal(user, f"({script}) 2>&1 | cat") == plain
    assert "\x1b" not in on_terminal(user, "auditverify --range HEAD..HEAD --format markdown")


def test_man_pages_are_clean_and_have_the_version(reader, share):
    pages = sorted(share.glob("man/*/*"))
    assert [str(page.relative_to(share / "man")) for page in pages] == [
        "man1/auditverify.1", "man1/enclos.1", "man5/enclos-policy.5"]
    assert reader.check("mandoc", "-T", "lint", "-W", "warning", *pages) == ""
    for page in pages:
        assert f"Enclos {VERSION}" in reader.check("mandoc", "-T", "ascii", page)


def section(page, title):
    return re.search(rf"^\.Sh {title}\n(.*?)^\.Sh", page, re.M | re.S)[1]


def items(text, macro):
    lines = re.findall(rf"^\.It {macro} (.*?)(?: :)?(?: Ar .*)?$", text, re.M)
    return {name for line in lines for name in line.split(" , ")}


def test_man_pages_have_the_commands_and_options_of_the_help(share, commands, helps):
    page = (share / "man/man1/enclos.1").read_text()
    parts = {f"enclos {part.split()[0]}": part
             for part in section(page, "COMMANDS").split(".Ss enclos ")[1:]}
    assert sorted(parts) == sorted(f"enclos {name}" for name in commands)
    parts["auditverify"] = section((share / "man/man1/auditverify.1").read_text(), "DESCRIPTION")
    for name, text in helps.items():
        shared = section(page, "POLICY OPTIONS") if "Sx POLICY OPTIONS" in parts[name] else ""
        documented = {f"-{flag}" for flag in items(parts[name] + shared, "Fl")}
        assert documented | {"--help"} == options_in(text), name


def test_man_pages_have_the_keys_and_values_that_the_programs_know(reader, share, values, profiles):
    enclos, verifier, policy = ((share / "man" / name).read_text() for name in (
        "man1/enclos.1", "man1/auditverify.1", "man5/enclos-policy.5"))
    odd = reader.write(reader.home / "odd.yml", "no-such-key: 1\n")
    assert items(section(policy, "KEYS"), "Ic") == choices(
        reader, "enclos", "policy", "--policy", odd)
    assert items(section(verifier, "REQUIREMENTS"), "Ic") == choices(
        reader, "auditverify", "--require", odd, "x")

    def lists(page):
        return [set(found.split(", ")) for found in re.findall(r":\s(\w+(?:, \w+)+)[.;]", page)]

    parts = [values["enclos policy --with"], values["enclos run --without"]]
    assert lists(enclos) == [values["enclos why"], *parts]
    assert lists(verifier) == [values["auditverify --format"]]
    assert lists(policy) == [*parts, profiles - {"mine"}]


# In each shell, `inner` completes to "own-" and its previous word. Ctrl-A puts all completions
# on the line, and Ctrl-T prints and clears it.
BASH = r"""
source {share}/bash-completion/completions/enclos
_inner() {{ COMPREPLY=("own-${{COMP_WORDS[COMP_CWORD - 1]}}-$COMP_CWORD"); }}
complete -F _inner inner
bind '"\C-a": insert-completions'
show() {{ printf '<%s%s%s>\n' '<' "$READLINE_LINE" '>'; READLINE_LINE=; }}
bind -x '"\C-t": show'
PS1=ready:
"""
ZSH = r"""
fpath=({share}/zsh/site-functions $fpath)
autoload -U compinit; compinit -uD
_inner() {{ compadd -- own-$words[CURRENT-1]-$((CURRENT - 1)) }}
compdef _inner inner
_everything() {{ _main_complete; compstate[insert]=all; compstate[list]= }}
zle -C everything complete-word _everything
show() {{ print -r -- "<<$BUFFER>>"; BUFFER= }}
zle -N show; bindkey -e; bindkey '^A' everything '^T' show
PS1=ready:
"""
FISH = r"""
set -p fish_complete_path {share}/fish/vendor_completions.d
complete -c inner -fa '(set -l words (commandline -opc); echo own-$words[-1]-(count $words))'
while read -l line; complete -C $line; echo '>>'; end
"""


class LineEditor:
    """An interactive shell, in which keys are really pressed."""

    def __init__(self, user, *argv):
        self.terminal = Terminal(user, "env", "TERM=dumb", "COLUMNS=9999", *argv)
        self.terminal.expect("ready:")

    def press(self, keys):
        self.terminal.type(keys + "\x14")
        self.terminal.expect("<<")
        return self.terminal.expect(">>")[:-2]

    def offers(self, line):
        before = len(shlex.split(line + "x")) - 1
        return shlex.split(self.press(line + "\x01"))[before:]

    def completes(self, line):
        return shlex.split(self.press(line + "\t"))[-1]


class Fish:
    def __init__(self, user, script):
        self.process = user.start("fish", "-c", script, stdin=subprocess.PIPE,
                                  stderr=subprocess.STDOUT, bufsize=1)

    def offers(self, line):
        print(line, file=self.process.stdin)
        lines = itertools.takewhile(lambda found: found != ">>\n", self.process.stdout)
        return [found.rstrip("\n").split("\t")[0] for found in lines]

    def completes(self, line):
        found, = self.offers(line)
        return found


@pytest.fixture(scope="module")
def scene(reader):
    reader.init_repository()
    for name in "sub dir/a.enclog", "sub dir/a.txt", "sub.txt", f"{TRAP}/{TRAP}.enclog":
        reader.write(reader.workspace / "in" / name, "")
    reader.write(reader.state / "logs/recorded.enclog", "")
    reader.check("git", "branch", f"x{TRAP}")
    reader.copy_program("/bin/true", reader.home / "bin/inner")
    reader.env["PATH"] += f":{reader.home}/bin"
    yield reader
    reader.stop_started()


@pytest.fixture(scope="module", params=["bash", "bash-completion", "zsh", "fish"])
def editor(request, scene, share):
    if request.param == "fish":
        return Fish(scene, FISH.format(share=share))
    if request.param == "zsh":
        scene.write(scene.home / ".zshrc", ZSH.format(share=share))
        return LineEditor(scene, "zsh", "-di")
    assert Path(PACKAGE).exists(), "install bash-completion"
    first = f"source {PACKAGE}" if request.param == "bash-completion" else ""
    startup = scene.write(scene.home / "bashrc", first + BASH.format(share=share))
    return LineEditor(scene, "bash", "--rcfile", startup, "-i")


def test_completion_has_the_commands_and_options_of_the_help(editor, commands, helps):
    for line in "enclos ", "enclos help ":
        assert sorted(editor.offers(line)) == sorted(commands)
    assert sorted(editor.offers("enclos -")) == ["--help", "--version"]
    for name, text in helps.items():
        offered = sorted(option.rstrip("=") for option in editor.offers(f"{name} -"))
        assert offered == sorted(options_in(text)), name


def test_completion_has_the_values_that_the_programs_know(editor, values):
    for line, expected in values.items():
        assert set(editor.offers(f"{line} ")) == expected, line


def test_completion_asks_for_the_profiles(editor, profiles):
    assert {"claude", "mine"} <= profiles
    for line in "enclos run --profile ", "enclos profiles ":
        assert set(editor.offers(line)) == profiles


def test_completion_knows_where_it_is(editor, scene):
    for line, expected in {
        "enclos run --net localhost:80 --env A=b --build --qu": "--quiet",
        "enclos run --without=var": "--without=variables",
        "enclos run --read run --secret HOM": "HOME",
        "enclos run --tool inne": "inner",
        "enclos run --pin in/su": "in/sub dir",
        "enclos run --read in/sub.": "in/sub.txt",
        "enclos run --read=in/sub.": "--read=in/sub.txt",
        "enclos pin --check in/su": "in/sub dir",
        "enclos why --net a:1 --build wri": "write",
        "enclos why read not": "notes",
        "enclos why rename a not": "notes",
        "enclos attach --base mai": "main",
        r"enclos attach x in/sub\ dir/a": "in/sub dir/a.enclog",
        r"enclos redact in/sub\ dir/a": "in/sub dir/a.enclog",
        "auditverify in/sub.": "in/sub.txt",
        "enclos redact x 1 -o not": "notes",
        "enclos suggest ": str(scene.state / "logs/recorded.enclog"),
        "auditverify --range main..HE": "main..HEAD",
        r"auditverify --events in/sub\ dir/a": "in/sub dir/a.enclog",
        "auditverify ~/.local/state/enclos/logs/r": "~/.local/state/enclos/logs/recorded.enclog",
        "enclos run -- inne": "inner",
        "enclos run --build inne": "inner",
        "enclos run -- inner ": "own-inner-1",
        "enclos run --env A=b:c --quiet -- inner --read ": "own---read-2",
        "enclos run --read notes inner -- x ": "own-x-3",
        "enclos run -- no-such-program not": "notes",
    }.items():
        assert editor.completes(line).rstrip("/") == expected, line
    for line in "enclos run -- inner --qu", "enclos run inner --qu", "enclos logs not":
        assert not {"--quiet", "notes"} & set(editor.offers(line)), line


def test_completion_does_not_evaluate_names(editor, scene):
    escaped = re.sub(r"\W", r"\\\g<0>", TRAP)
    assert editor.completes("auditverify --trust-ref x") == f"x{TRAP}"
    assert f"in/{TRAP}" in [found.rstrip("/") for found in editor.offers("auditverify in/")]
    assert editor.completes(f"auditverify in/{escaped}/") == f"in/{TRAP}/{TRAP}.enclog"
    for word in escaped, f"'{TRAP}'":
        for line in "{} ", "run {} ", "run -- inner {} ", "run --read {} -", "why {} ", "pin {}":
            editor.offers("enclos " + line.format(word))
    assert not list(scene.root.glob("**/evaluated"))
    scene.check("bash", "-c", f"cd in; : {TRAP}; rm evaluated")
