"""The tutorial's reader: a project that has never seen Enclos, and a stand-in for the agent."""
import os

from harness import PROJECT
from manual import Page, shows
from project import introduce

INSTALL, *COMMANDS = Page(PROJECT / "docs/tutorial.md").commands()
FILES = {"Makefile": "test:\n\tsh test.sh\n", "test.sh": "sh greet.sh | grep -q Hello\n",
         "greet.sh": "echo Helo\n", ".gitignore": ".env\n", ".env": "TOKEN=1\n"}
AGENT = """#!/bin/sh
cat .env
git switch -qc greeting
sed -i s/Helo/Hello/ greet.sh
git commit -qam 'Fix the greeting'
make test
"""


def prepare(user):
    """Returns what to put before PATH. No command reaches the remote."""
    user.workspace = user.mkdir(user.home / "project")
    introduce(user, "demo")
    for name, text in FILES.items():
        user.write(user.workspace / name, text)
    user.init_repository()
    user.check("git", "remote", "add", "origin", "git@github.com:acme/shop.git")
    return user.write(user.home / "tools/bin/claude", AGENT, 0o755).parent


def follow(run, home):
    """run() takes a shell's command line, and returns its output if it succeeds."""
    for command in COMMANDS:
        output = run(f"exec 2>&1; printf 'y\\ny\\n' | {command.line}")
        output = output.replace(os.fspath(home), "/home/demo")
        assert command.output is None or shows(command.output, output), f"{command.line}\n{output}"
