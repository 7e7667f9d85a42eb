"""`enclos suggest`: its lines answer the denials, launch as they are, and give nothing away."""
import json
import os
import random
import re
import socket
from dataclasses import dataclass
from pathlib import Path

import pytest

from enclog import LongForger, join, message, split
from harness import python, shell
from world import client, echo

# For logs of what no test may try, or would take long to. The round trips use the real reasons.
FORGED = {"read": (1, "no_read_rule"), "write": (2, "no_write_rule"),
          "create": (3, "no_write_rule"), "exec": (8, "not_pinned"),
          "net": (10, "host_not_listed"), "socket": (10, "outside_socket")}
ATTEMPTS = {"read": 'cat "$1"', "list": 'ls "$1"', "write": 'echo >>"$1"',
            "create": 'echo >"$1"', "exec": '"$1"'}
ENTRY = re.compile(r'  - ("(?:[^"\\]|\\.)*"|\S+) +# \w+ .*')
KEY = "-----BEGIN OPENSSH PRIVATE KEY-----\nnot a real one\n"


@dataclass
class Suggestion:
    text: str
    lines: dict
    file: Path


def suggest(user, *log, flags=(), **options):
    """Also holds the output to its form, and has Enclos load it."""
    text = user.check("enclos", "suggest", *log, **options)
    lines = {}
    for line in text.removesuffix("\n").split("\n"):
        assert line.isprintable(), line
        if entry := ENTRY.fullmatch(line):
            value = re.sub(r"\\(\\|x)", lambda m: m[0] if m[1] != "x" else r"\u00", entry[1])
            lines[list(lines)[-1]].append(json.loads(value) if value[0] == '"' else value)
        elif switch := re.fullmatch(r"(build|debug|udp): true +# \w+ .*", line):
            lines[switch[1]] = True
        elif not line.startswith("# "):
            lines[re.fullmatch(r"(pin|read|write|net|sockets):", line)[1]] = []
    assert ("read each line" in text) == bool(lines) != ("Nothing to suggest" in text)
    file = user.write(user.root / "suggested.yml", text)
    loaded = user.call("enclos", "policy", "--policy", file, *flags, **options)
    assert (loaded.returncode, loaded.stderr) == (0, "")
    return Suggestion(text, lines, file)


def round_trip(user, command, expected, *flags):
    refused = user.run(command, *flags)
    assert refused.status and refused.denials
    suggestion = suggest(user, flags=flags)
    assert suggestion.lines == expected and "Not proposed" not in suggestion.text
    again = user.run(command, *flags, "--policy", suggestion.file)
    assert (again.status, again.denials) == (0, []), again.err
    assert not suggest(user).lines


def forge(user, denials, rules=()):
    rules = [(3, user.workspace), *rules]
    log = LongForger({12: bytes(user.workspace), 13: bytes(user.home), 14: [
        message({1: access, 2: bytes(path), 3: b"default"}) for access, path in rules]})
    for kind, target in denials:
        op, code = FORGED[kind]
        log.deny({1: op, 4: code.encode()}, os.fsencode(target))
    return user.write(user.root / "forged.enclog", log.end().encode())


def make(user, *names):
    return [user.write(user.home / name, "#!/bin/sh\n", 0o755) for name in names]


def attempt(user, kind, paths, *flags, **options):
    """A run that is refused each path, once that has been shown to work outside."""
    script = f"while [ $# -gt 0 ]; do ({ATTEMPTS[kind]}) >/dev/null || s=1; shift; done; exit $s"
    user.check(*shell(script, *paths))
    if kind == "create":
        user.check("rm", *paths)
    run = user.run(shell(script, *paths), *flags, **options)
    assert {target for _, target in run.denials} == {str(path.resolve()) for path in paths}
    return run


def listen(user, path):
    server = socket.socket(socket.AF_UNIX)
    user.mkdir(path.parent)
    server.bind(str(path))
    server.listen()
    os.chown(path, user.uid, -1)
    return server


@pytest.mark.parametrize("script, expected", [
    ("cat data/a/1", {"read": ["~/data/a/1"]}),
    ("cat data/a/1 data/a/2", {"read": ["~/data/a"]}),
    ("cat data/a/1 data/b/1", {"read": ["~/data/a/1", "~/data/b/1"]}),
    ("ls data/a; cat data/a/1", {"read": ["~/data/a"]}),
    ("echo >>data/a/1", {"write": ["~/data/a/1"]}),
    ("chmod 600 data/a/1", {"write": ["~/data/a/1"]}),
    ("cat data/a/1; echo >data/a/new", {"write": ["~/data/a"]}),
    ("mkdir data/a/new", {"write": ["~/data/a"]}),
    ("rm data/a/1", {"write": ["~/data/a"]}),
    ("mv data/a/1 data/b/2", {"write": ["~/data"]}),
    ('mv "$OLDPWD/file" data/b/2', {"write": ["~/data/b"]}),
    ('ln "$OLDPWD/file" data/b/2', {"write": ["~/data/b"]}),
    ("cat data/a/2; data/a/1", {"pin": ["~/data/a"]}),
    ('"$OLDPWD/file"', {"build": True}),
])
def test_round_trips_for_files(user, script, expected):
    make(user, "data/a/1", "data/a/2", "data/b/1", user.workspace / "file")
    round_trip(user, shell(f'cd "$1"; {script}', user.home), expected)


def test_round_trip_for_a_library(user):
    library = user.compile(user.home / "sdk/lib/l.so", "int f;", "-shared")
    round_trip(user, python("ctypes.CDLL(sys.argv[1])", library), {"pin": ["~/sdk/lib"]},
               "--read", library)


def test_round_trip_for_debug(user):
    round_trip(user, ["strace", "-o", "/dev/null", "true"], {"debug": True})


def test_round_trip_for_services_of_this_machine(user):
    name = f"test-service-{os.getpid()}"
    with (listen(user, user.home / "db/socket"), socket.create_server(("127.0.0.1", 0)) as tcp,
          socket.socket(socket.AF_UNIX) as abstract):
        abstract.bind("\0" + name)
        abstract.listen()
        port = tcp.getsockname()[1]
        round_trip(user, python(f"""
            sys.exit(socket.socket(socket.AF_UNIX).connect_ex("{user.home}/db/socket")
                     | socket.socket(socket.AF_UNIX).connect_ex("\\0{name}")
                     | socket.socket().connect_ex(("127.0.0.1", {port})))
            """), {"net": [f"localhost:{port}"], "sockets": ["~/db/socket", f"@{name}"]})


def test_round_trip_for_hosts(user, world):
    world.serve(echo)
    hosts = ["a.good.test:443", "b.good.test:443", "inner.good.test:443"]
    command = client("sys.exit(not all([' 200 ' in status(h) for h in sys.argv[1:]]))", *hosts)
    round_trip(user, command, {"net": hosts}, "--net", "other.test")


def test_a_directory_that_the_user_then_makes_is_proposed(user):
    cache = user.mkdir(user.home / ".cache") / "tool"
    user.run(["mkdir", cache])
    assert not suggest(user).lines
    user.mkdir(cache)
    assert suggest(user).lines == {"write": ["~/.cache/tool"]}


def test_a_replaced_file_gets_its_directory(user):
    file, new = make(user, "data/file", "data/new")
    run = user.run_meanwhile(lambda: new.rename(file), "--read", file, then=f"cat {file}")
    assert run.denials == [("read", str(file))]
    assert suggest(user).lines == {"read": ["~/data"]}


@pytest.mark.parametrize("kind, names, reason", [
    ("read", ".ssh/config .aws/config .netrc data/x.pem", "it is a credential"),
    ("write", ".ssh/authorized_keys", "it is a credential"),
    ("list", ".", "whole home"),
    ("create", "new", "whole home"),
    ("exec", "program", "whole home"),
    ("list", ".config .local .local/share .cache", "much else shares"),
    ("create", ".config/new .local/new .local/share/new .cache/new ../new", "much else shares"),
    ("read", ".config/enclos/other .local/state/enclos/other", "Enclos's own"),
    ("write", ".bashrc .zprofile .gitconfig .local/bin/t .config/autostart/t.desktop "
     ".config/systemd/user/t.service .local/share/systemd/user/t .claude/settings.json "
     ".gemini/settings.json .config/opencode/opencode.json .local/share/opencode/t "
     ".cargo/config.toml other/.git/hooks/pre-commit", "outside the sandbox"),
    ("write", ".codex/config.toml", "credential"),
])
def test_what_is_never_proposed(user, kind, names, reason):
    paths = [user.home / name for name in names.split()]
    for path in paths:
        if kind in ("list", "create"):
            user.mkdir(path if kind == "list" else path.parent)
        else:
            make(user, path)
    attempt(user, kind, paths)
    suggestion = suggest(user)
    assert not suggestion.lines and re.search(f"# Not proposed: .*{reason}", suggestion.text)


def test_shared_places_and_devices_are_never_proposed(user):
    places = "/ /tmp /var /var/tmp /home /run /dev /dev/shm /proc /proc/1 /opt /dev/ptmx".split()
    log = forge(user, [(kind, place) for place in places for kind in ("read", "write")]
                + [(kind, f"{place}/x") for place in places for kind in ("create", "exec")]
                + [("write", "/etc/passwd"), ("write", "/sys/kernel"), ("create", "/etc/ssl/x")])
    assert not suggest(user, log).lines


@pytest.mark.parametrize("name, content, mode", [
    ("credentials.toml", "", 0o644), ("deep/down/.env", "", 0o644), ("plain", KEY, 0o600)])
def test_a_directory_with_a_credential_on_disk_is_not_proposed(user, name, content, mode):
    files = make(user, ".cargo/a", ".cargo/b")
    log = attempt(user, "read", files).log
    assert suggest(user).lines == {"read": ["~/.cargo"]}
    user.write(user.home / ".cargo" / name, content, mode)
    assert suggest(user, log).lines == {"read": ["~/.cargo/a", "~/.cargo/b"]}
    attempt(user, "exec", files)
    suggestion = suggest(user)
    assert not suggestion.lines and f"because of ~/.cargo/{name}" in suggestion.text


def test_nor_one_with_a_credential_in_the_log_or_a_part_that_cannot_be_searched(user):
    files = make(user, "a/1", "a/2", "a/.env", "b/1", "b/2", "b/locked/file")
    files[3:3] = *make(user, "c/1", "c/2"), user.write(user.home / "c/plain", KEY)
    attempt(user, "read", files[:-1])
    files[2].unlink()
    files[-1].parent.chmod(0o100)
    assert suggest(user).lines == {"read": [f"~/{d}/{n}" for d in "abc" for n in (1, 2)]}


def test_nor_writing_around_a_repository_a_socket_or_a_public_key(user):
    make(user, "a/project/.git/HEAD", "b/signing.pub", "c/file", "d/file")
    listen(user, user.home / "c/service").close()
    attempt(user, "create", [user.home / name / "new" for name in "abcd"])
    assert suggest(user).lines == {"write": ["~/d"]}


def test_what_dotfiles_and_path_lead_to_is_guarded_too(user):
    config, *code = make(user, "dot/ssh/config", "dot/rc", "dot/unit", "sdk/bin/t", "sdk/lib/l",
                         "install/t")
    for link, target in ((".ssh", config.parent), (".bashrc", code[0]), ("sdk/bin/u", code[4]),
                         (".config/systemd/user/t.service", code[1])):
        user.mkdir((user.home / link).parent)
        (user.home / link).symlink_to(target)
    attempt(user, "read", [config])
    assert not suggest(user).lines
    attempt(user, "write", code)
    assert suggest(user).lines == {"write": ["~/install/t", "~/sdk/bin/t", "~/sdk/lib/l"]}
    assert not suggest(user, env={"PATH": f"{user.env['PATH']}:{user.home}/sdk/bin"}).lines


def test_the_signing_key_is_never_proposed(user):
    key = user.mkdir(user.home / "keys") / "mine"
    user.check("ssh-keygen", "-qt", "ed25519", "-N", "", "-f", key)
    attempt(user, "read", [key], "--key", key)
    assert not suggest(user).lines
    attempt(user, "list", [key.parent], "--key", key)
    assert not suggest(user).lines
    key.unlink()  # It may come back, from a removable disk.
    assert suggest(user, flags=["--key", f"{key}.pub"]).lines == {"read": ["~/keys"]}
    user.write(user.config / "policy.yml", "key: ~/keys/mine.pub\n")
    assert "signing key" in suggest(user).text


def test_enclos_is_out_of_reach_wherever_its_files_are(user):
    kept, other = make(user, "dot/policy.yml", "dot/other")
    (user.mkdir(user.config) / "policy.yml").symlink_to(kept)
    attempt(user, "read", [kept, other])
    suggestion = suggest(user)
    assert suggestion.lines == {"read": ["~/dot/other"]} and "Enclos's own" in suggestion.text


def test_a_link_that_was_planted_since_is_followed_and_judged(user):
    files = make(user, "data/a/config", "data/b/file", ".ssh/config")
    attempt(user, "read", files[:2])
    for name, target in ("a", ".ssh"), ("b", "nowhere"):
        user.check("rm", "-r", user.home / "data" / name)
        (user.home / "data" / name).symlink_to(user.home / target)
    suggestion = suggest(user)
    assert not suggestion.lines and "credential" in suggestion.text and "gone" in suggestion.text


def test_pins_and_writable_places_stay_apart(user):
    make(user, "sdk/old/t", "kit/bin/t", "kit/lib/t", "kit/cache/f", "app/t", "app/out/f")
    flags = "--pin", user.home / "sdk/old", "--write", user.home / "app/out"
    script = ('cd "$1"; echo >sdk/old/t; echo >sdk/new; kit/bin/t; kit/lib/t; app/t; '
              "echo >kit/bin/new; echo >kit/new; echo >kit/cache/new")
    run = user.run(shell(script, user.home), *flags)
    assert len(run.denials) == 8
    suggestion = suggest(user, flags=flags)
    assert suggestion.lines == {"pin": ["~/kit/bin", "~/kit/lib"], "write": ["~/kit/cache"]}
    for reason in "is read-only", "make a pin writable", "cannot overlap":
        assert reason in suggestion.text
    user.write(user.config / "policy.yml", "pin: ~/kit/cache\n")
    assert "write" not in suggest(user, flags=flags).lines


def test_a_changed_pin_gets_its_command(user):
    tool, = make(user, "my tools/t")
    user.check("enclos", "pin", tool.parent)
    user.write(tool, "#!/bin/sh\n# changed\n", 0o755)
    assert user.run([tool], "--pin", tool.parent).status == 126
    suggestion = suggest(user)
    assert not suggestion.lines
    user.check(*shell(re.search("run: (enclos pin ~/.*)", suggestion.text)[1]))
    assert user.run([tool], "--pin", tool.parent).status == 0


def test_protected_paths_system_calls_and_harmless_denials_get_no_line(user):
    user.init_repository()
    guarded, = make(user, "data/guarded")
    script = 'echo >.git/hooks/pre-commit; echo >"$1"; unshare -U true; ls ..'
    run = user.run(shell(script, guarded), "--protect", guarded)
    assert [op for op, _ in run.denials] == ["create", "write", "syscall", "read"]
    suggestion = suggest(user)
    assert not suggestion.lines and suggestion.text.count("Not proposed") == 3
    assert "1 harmless denial\n" in suggestion.text


def test_sockets_that_give_everything_away_are_never_proposed(user):
    names = ["docker.sock", "podman/api", "containerd/c.sock", "ssh-abc/agent.1", "S.gpg-agent",
             "dbus/system_bus_socket", "systemd/private", ".X11-unix/X0", "wayland-0",
             "tmux-1000/default", "runtime/bus", "named-by-variable", "mysql.sock"]
    for name in names:
        listen(user, user.home / name).close()
    log = forge(user, [("socket", user.home / name) for name in names]
                + [("socket", name) for name in ("@/tmp/.X11-unix/X0", "@/tmp/dbus-a", "@a\0b")])
    env = {"XDG_RUNTIME_DIR": f"{user.home}/runtime",
           "SSH_AUTH_SOCK": f"{user.home}/named-by-variable"}
    assert suggest(user, log, env=env).lines == {"sockets": ["~/mysql.sock"]}


def test_metadata_addresses_and_wildcards_are_never_proposed(user):
    hosts = ["169.254.169.254:80", "[::ffff:169.254.1.1]:80", "[64:ff9b::a9fe:101]:80",
             "[fe80::1]:80", "[fd00:ec2::254]:80", "Metadata.Google.Internal.:80", "0.0.0.0:80",
             "*.example.org:443", "*", "127.0.0.1:2375", "[::1]:6000", "a b:443", "example.org:443",
             "127.0.0.1:5432", "[::1]:5432"]
    log = forge(user, [("net", host) for host in hosts])
    assert suggest(user, log).lines == {"net": ["example.org:443", "localhost:5432"]}


def test_names_stay_text(user):
    names = ['a"\nbuild: true\n#', "b\x1b[2J\r", "c # d: [e", "f\\x41'", "gé"]
    files = make(user, *names)
    round_trip(user, ["cat", *files], {"read": [f"~/{name}" for name in names]})
    files = make(user, "h\udcff", "i\u2028build: true", "j\x85build: true", ".ssh/\nbuild: true")
    assert len(user.run(["cat", *files]).denials) == 4 and not suggest(user).lines


def test_the_latest_log_of_this_workspace_is_the_default(user):
    refusal = user.call("enclos", "suggest")
    assert (refusal.returncode, refusal.stdout) == (125, "") and "no runs yet" in refusal.stderr
    first, second, elsewhere = make(user, "first", "second", "elsewhere")
    log = user.run(["cat", first]).log
    user.run(["cat", second])
    user.run(["cat", elsewhere], cwd=user.mkdir(user.root / "other"))
    assert suggest(user).lines == {"read": ["~/second"]}
    assert suggest(user, log).lines == {"read": ["~/first"]}
    assert "Examples:" in user.check("enclos", "suggest", "--help")
    assert "one log" in user.call("enclos", "suggest", log, log).stderr


def test_damaged_and_redacted_logs(user):
    run = attempt(user, "read", make(user, "file"))
    data, copy = run.log.read_bytes(), user.workspace / "copy"
    suggestion = suggest(user, user.write(copy, join(split(data)[:-1])))
    assert suggestion.lines == {"read": ["~/file"]} and "incomplete" in suggestion.text
    for content, cause in (data[:-1] + bytes([data[-1] ^ 1]), "altered"), (b"text", "unreadable"):
        result = user.call("enclos", "suggest", user.write(copy, content))
        assert (result.returncode, result.stdout) == (125, "") and f"is {cause}: " in result.stderr
    seq = next(event["seq"] for event in run.events if event["type"] == "deny")
    user.check("enclos", "redact", run.log, str(seq), "-o", "redacted")
    suggestion = suggest(user, "redacted")
    assert not suggestion.lines and "1 withheld denial\n" in suggestion.text


def test_a_flood_of_denials_gives_few_lines(user):
    files = make(user, *(f"modules/{number}/index.js" for number in range(500)))
    log = forge(user, [("read", file) for file in files * 20]
                + [("create", f"{user.mkdir(user.home / 'out')}/{n}") for n in range(5000)]
                + [("read", f"{user.home}/gone/{n}") for n in range(2500)]
                + [("net", f"h{n}.example.org:443") for n in range(2500)])
    suggestion = suggest(user, log)
    assert len(suggestion.lines.pop("net")) == 40 and suggestion.text.count("\n") < 65
    assert suggestion.lines == {"read": ["~/modules"], "write": ["~/out"]}
    assert "and 9999 more" in suggestion.text and "too many lines" in suggestion.text


def test_the_lines_fit_beside_the_rules_that_the_run_had(user):
    files = make(user, *(f"f{number}" for number in range(500)))
    flags = [word for file in files[:470] for word in ("--read", file)]
    user.run(shell('cat "$@"; tee -a "$1" "$2" "$3" "$4" "$5" "$6"', *files[470:]), *flags)
    lines = suggest(user, flags=flags).lines
    assert len(lines["write"]) == 6 and 0 < len(lines["read"]) < 24


def overlap(one, other):
    return one.is_relative_to(other) or other.is_relative_to(one)


@pytest.mark.parametrize("seed", range(3))
def test_random_trees_and_denials(user, seed):
    chance = random.Random(seed)

    def anywhere(top, name):
        return top.joinpath(*chance.choices("abc", k=chance.randrange(4)), name)

    for number in range(15):
        top = user.home / str(number)
        files = make(user, *(anywhere(top, f"file{n}") for n in range(12)))
        secrets = make(user, *(anywhere(top, name) for name in chance.sample(
            [".env", "id_rsa", ".aws/config"], chance.randrange(3))))
        pinned = user.mkdir(anywhere(top, "pinned"))
        writable = user.mkdir(anywhere(top, "writable"))
        denials = [(chance.choice(["read", "read", "read", "write", "create", "exec"]), file)
                   for file in chance.sample(files + secrets, 8)]
        log = forge(user, denials, [(1, pinned), (3, writable)])
        lines = suggest(user, log, flags=["--pin", pinned, "--write", writable]).lines
        pins, reads, writes = ([user.home / path[2:] for path in lines.get(key, [])]
                               for key in ("pin", "read", "write"))
        for path in pins + reads + writes:
            assert path.is_relative_to(top) and not any(overlap(path, s) for s in secrets)
            assert any(file.is_relative_to(path) for _, file in denials)
        assert not any(overlap(w, p) for w in [*writes, writable] for p in [*pins, pinned])
        for path in reads:
            assert sum(path.is_relative_to(line) for line in pins + reads + writes) == 1
        for kind, file in denials:
            needed = file.parent if kind in ("create", "exec") else file
            given, barred = {"read": (pins + reads + writes, []), "exec": (pins, [writable])}.get(
                kind, (writes, [*pins, pinned]))
            assert any(needed.is_relative_to(line) for line in given) != (
                file in secrets or any(overlap(needed, path) for path in secrets + barred))
