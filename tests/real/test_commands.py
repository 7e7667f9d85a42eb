"""Runs each command of commands.yml unconfined and confined, and compares status and output.

The user has one policy for all of them, and `enclos run` gets no flag.
"""
import hashlib
import json
import os
import re
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
import yaml

from harness import PROJECT, UID, wait_until
from stand_in import TRUSTED, stand_in
from test_toolchains import MIRROR_SETTINGS, tarred, zipped
from world import GOOD

GROUPS = yaml.safe_load(Path(__file__).with_name("commands.yml").read_text())
COMMANDS = {f"{group}-{name}": entry if isinstance(entry, dict) else {"run": entry}
            for group, entries in GROUPS.items() for name, entry in entries.items()}
# These differ on purpose, and must print this way out.
EXCEPTIONS = {"processes-strace": "--debug", "git-set-hooks-path": "change it outside"}
PACKAGES = "gradle jq nodejs openssh pnpm postgresql ripgrep rsync sqlite tmux uv yarn".split()
PREFIX = (PROJECT / "build/toolchains/everyday").resolve()
HOSTS = ["api.example.org", "git.example.org", "db.example.org", "pypi.org", "registry.npmjs.org",
         "registry.yarnpkg.com", "files.pythonhosted.org"]
POLICY = f"""
profiles: [c, gradle, node, python]
pin: [{PREFIX}]
net: ["*.example.org", "git.example.org:2222", "db.example.org:5432"]
sockets: [~/agent]
read: [~/.ssh/known_hosts]
env: [SSH_AUTH_SOCK]
"""
FILES = {"src/answer.c": '#include <stdio.h>\nint main(void) { printf("answer %d\\n", 42); }\n',
         "package.json": '{"name": "project", "license": "MIT", "scripts": {"test": "answer"}}'}
FREE_NAME = f"/tmp/everyday-{os.getpid()}"


def npm_package(name):
    about = {"name": name, "version": "1.0.0", "bin": {name: "cli.js"}}
    content = tarred({"package/package.json": json.dumps(about),
                      "package/cli.js": "#!/usr/bin/env node\nconsole.log(42)"})
    dist = {"tarball": f"https://registry.npmjs.org/{name}/-/{name}-1.0.0.tgz",
            "shasum": hashlib.sha1(content).hexdigest()}
    return {f"/{name}/-/{name}-1.0.0.tgz": ("application/octet-stream", content),
            f"/{name}": ("application/json", json.dumps({
                "name": name, "dist-tags": {"latest": "1.0.0"},
                "time": {"1.0.0": "2020-01-01T00:00:00Z"},
                "versions": {"1.0.0": {**about, "dist": dist}}}).encode())}


WHEEL = "/answer-1-py3-none-any.whl"
PUBLISHED = {
    "/hello": ("text/plain", b"hello"), **npm_package("answer"), **npm_package("other"),
    "/simple/answer/": ("text/html", f'<!DOCTYPE html><a href="{WHEEL}">it</a>'.encode()),
    WHEEL: ("application/octet-stream", zipped({
        "answer.py": "print(42)", "answer-1.dist-info/RECORD": "",
        "answer-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: answer\nVersion: 1\n",
        "answer-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n"}))}


@pytest.fixture(scope="session")
def pins(new_user):
    """Installs the programs that Debian lacks or would start as services, and pins them once."""
    if not shutil.which("micromamba"):
        pytest.skip("install micromamba, which gets the programs from conda-forge")
    if not (PREFIX / "bin").exists():
        subprocess.run(["micromamba", "create", "-qy", "--always-copy", "-p", PREFIX,
                        "--override-channels", "-c", "conda-forge", *PACKAGES], check=True)
    if not (PREFIX / "lib/node_modules/playwright-core").exists():
        subprocess.run(["npm", "install", "-g", "--prefix", PREFIX, "playwright-core"], check=True)
    keeper = new_user()
    keeper.check("enclos", "pin", PREFIX)
    return [path for path in (keeper.state / "pins").iterdir() if path.suffix != ".lock"]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((GOOD, port)) == 0


def start_ssh(user):
    keys = user.mkdir(user.home / ".ssh")
    for name in "id_ed25519", "host":
        user.check("ssh-keygen", "-qt", "ed25519", "-N", "", "-f", keys / name)
    user.write(keys / "known_hosts", "[git.example.org]:2222 " + (keys / "host.pub").read_text())
    user.start(PREFIX / "bin/sshd", "-D", "-f", user.write(keys / "sshd", (
        f"ListenAddress {GOOD}:2222\nHostKey {keys}/host\nStrictModes no\nPidFile none\n"
        f"AuthorizedKeysFile {keys}/id_ed25519.pub\n")))
    user.env["SSH_AUTH_SOCK"] = str(user.home / "agent")
    user.start("ssh-agent", "-Da", user.home / "agent")
    wait_until(lambda: (user.home / "agent").exists() and is_listening(2222))
    user.check("ssh-add", keys / "id_ed25519")


def furnish(user, pins, loopback):
    loopback.directory = user.mkdir(user.root / "machine")
    loopback.replace("/etc/passwd",
                     f"root:x:0:0::/:/bin/sh\nme:x:{UID}:{UID}::{user.home}:/bin/sh\n")
    for manifest in pins:
        if not (user.state / "pins" / manifest.name).exists():
            os.link(manifest, user.state / "pins" / manifest.name)
    user.env.update(PATH=f"{PREFIX}/bin:{user.env['PATH']}", LANG="C.UTF-8", SHELL="/bin/bash",
                    SSL_CERT_FILE=TRUSTED, NODE_EXTRA_CA_CERTS=TRUSTED, PIP_CERT=TRUSTED,
                    CURL_CA_BUNDLE=TRUSTED)
    user.write(user.config / "policy.yml", POLICY)
    user.write(user.home / ".gitconfig", "[user]\nname = Me\nemail = me@example.org\n")
    user.workspace = user.mkdir(user.home / "src/project")
    for name, text in FILES.items():
        user.write(user.workspace / name, text)
    user.init_repository()
    start_ssh(user)


def bash(script):
    return ["bash", "-c", f"T={FREE_NAME}\n{script}"]


def perform(user, entry, launcher):
    """Returns the status and the two outputs, and apart from them what Enclos said."""
    user.check(*bash("set -e\n" + entry.get("before", "")), stdout=subprocess.DEVNULL)
    try:
        result = user.call(*launcher, *bash("echo BEGIN >&2\n(" + entry["run"] + "\n)\nstatus=$?\n"
                                            "echo END >&2; exit $status"))
    finally:
        user.check(*bash(entry.get("after", "") + "\nrm -rf $T* /dev/shm/${T##*/}*"))
        user.stop_started()
    parts = re.fullmatch(r"(.*?)BEGIN\n(.*)END\n(.*)", result.stderr, re.S)
    assert parts, result.stderr
    # Java announces the options that the profile gives it.
    err = re.sub(r"(?m)^(NOTE: )?Picked up JAVA_TOOL_OPTIONS.*\n", "", parts[2])
    texts = [text.replace(str(user.root), "") for text in (result.stdout, err)]
    return (result.returncode, *texts), parts[1] + parts[3]


def test_there_are_enough_commands_and_few_exceptions():
    print(f"\n{len(COMMANDS) - len(EXCEPTIONS)} of {len(COMMANDS)} must agree")
    assert len(COMMANDS) >= 80 and len(EXCEPTIONS) <= 0.05 * len(COMMANDS)
    assert set(EXCEPTIONS) <= set(COMMANDS)


@pytest.mark.parametrize("name", COMMANDS)
def test_command(name, pins, user, new_user, loopback, request):
    request.addfinalizer(stand_in(loopback, HOSTS, lambda path, *_: PUBLISHED.get(path)).close)
    for path in filter(os.path.exists, MIRROR_SETTINGS):
        loopback.replace(path, "")
    furnish(twin := new_user(), pins, loopback)
    outside, _ = perform(twin, COMMANDS[name], [])
    assert outside[0] == 0, outside
    furnish(user, pins, loopback)
    inside, said = perform(user, COMMANDS[name], ["enclos", "run", "--"])
    assert user.report(user.logs()[-1])["verdict"] == "verified", said
    if name in EXCEPTIONS:
        assert inside != outside and EXCEPTIONS[name] in said, said
    else:
        assert inside == outside, said
