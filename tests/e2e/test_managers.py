"""Version managers, laid out as their manuals say. tests/real has the real mise and fnm."""
import json

import pytest

from harness import shell
from test_tools import granted, install, link


def version(user, directory, *names):
    """Installs programs that print where they are, from the directory's parent on."""
    directory = user.home / directory
    for name in names:
        user.write(directory / "bin" / name,
                   f"#!/bin/sh\necho {directory.parent.name}/{directory.name}\n", 0o755)
    return directory


def gets(user, *names, **options):
    run = user.run(shell("; ".join(names)), *(f"--tool={name}" for name in names), **options)
    assert run.denials == []
    return run.out.split()


@pytest.fixture
def asdf(user):
    install(user, "system/tool", script="#!/bin/sh\necho system\n")
    for name in "1.0", "2.0":
        version(user, f".asdf/installs/nodejs/{name}", "tool")
    install(user, ".asdf/shims/tool", script="#!/usr/bin/env bash\n# asdf-plugin: nodejs 1.0\n"
            '# asdf-plugin: nodejs 2.0\nexec asdf exec "tool" "$@"\n')
    return lambda text: user.write(user.workspace / ".tool-versions", text)


def test_asdf_takes_the_variable_then_the_nearest_file_then_the_home(user, asdf):
    assert "no version set" in user.refused_launch("--tool", "tool")
    user.write(user.home / ".tool-versions", "nodejs 1.0\n")
    assert gets(user, "tool") == ["nodejs/1.0"]
    asdf("python 3\n# nodejs 1.0\nnodejs 9.9 2.0 1.0 # comment\r\n")
    assert gets(user, "tool", cwd=user.workspace) == ["nodejs/2.0"]
    assert granted(user, "--tool", "tool") == {".asdf/installs/nodejs/2.0"}
    assert gets(user, "tool", env={"ASDF_NODEJS_VERSION": "system"}) == ["system"]
    asdf("")
    user.write(user.workspace / ".nvmrc", "v2.0\n")
    assert gets(user, "tool") == ["nodejs/1.0"]
    user.write(user.home / ".asdfrc", "legacy_version_file = yes\n")
    assert gets(user, "tool") == ["nodejs/2.0"]


@pytest.mark.parametrize("name", ["9.9", "path:{}", "../../../kit", "ref:x/../../../../kit", "*"])
def test_a_version_that_asdf_has_not_installed_is_named_and_never_pinned(user, asdf, name):
    name = name.format(version(user, "kit", "tool"))
    asdf(f"nodejs {name}\n")
    assert name[:80] in user.refused_launch("--tool", "tool")
    flags = "--policy", user.write(user.root / "wish.yml", "{optional: true, tools: tool}")
    run = user.run(["tool"], *flags, "--quiet")
    assert run.out == "system\n" and name[:80] in run.err and "system/tool instead" in run.err
    assert granted(user, *flags) == {"system"}


@pytest.fixture
def volta(user):
    shim = user.write(user.home / ".volta/bin/volta-shim", "#!/bin/sh\nexit 126\n", 0o755)
    for name in "node", "npm", "yarn", "tsc":
        link(user, shim.with_name(name), shim)
    for name in "1.0.0", "2.0.0":
        version(user, f".volta/tools/image/node/{name}", "node", "npm")
    for tool in "npm", "yarn":
        version(user, f".volta/tools/image/{tool}/3.0.0", tool)
    version(user, ".volta/tools/image/packages/typescript", "tsc")
    user.write(user.home / ".volta/tools/user/bins/tsc.json", '{"package": "typescript"}')
    user.write(user.home / ".volta/tools/user/platform.json",
               '{"node": {"runtime": "1.0.0", "npm": "3.0.0"}, "pnpm": null, "yarn": "3.0.0"}')
    return lambda **own: user.write(user.workspace / "package.json", json.dumps({"volta": own}))


def test_volta_takes_the_projects_versions_then_the_defaults(user, volta):
    assert gets(user, "node", "npm", "tsc") == ["node/1.0.0", "npm/3.0.0", "packages/typescript"]
    volta(node="2.0.0")
    assert gets(user, "node", "npm", "yarn") == ["node/2.0.0", "node/2.0.0", "yarn/3.0.0"]
    assert granted(user, "--tool", "yarn") == {".volta/tools/image/yarn/3.0.0"}
    user.write(user.workspace / "base.json", '{"volta": {"node": "2.0.0", "npm": "0.0.0"}}')
    volta(extends="base.json", npm="3.0.0")
    assert gets(user, "node", "npm") == ["node/2.0.0", "npm/3.0.0"]


@pytest.mark.parametrize("own", [{"node": "9.9.9"}, {"node": "../../../../kit"},
                                 {"extends": "package.json"}, {"extends": "/dev/zero"}])
def test_a_version_that_volta_does_not_have_stops_the_launch(user, volta, own):
    version(user, "kit", "node")
    volta(**own)
    assert "Volta" in user.refused_launch("--tool", "node")


MISE = r"""
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
int main(int argc, char **argv) {
    int escapes = (creat("written", 0600) >= 0) + (socket(AF_INET, SOCK_STREAM, 0) >= 0) +
                  (system("true") == 0);
    open("answer", O_RDONLY | O_TRUNC);
    char line[500] = "";
    fgets(line, sizeof(line), fopen("answer", "r"));
    puts(argc > 2 ? "{}" : line);
    return escapes;
}"""


def test_mise_can_only_read_and_is_believed_only_about_its_installs(user):
    mise = user.compile(user.home / "bin/mise", MISE)
    link(user, user.home / ".local/share/mise/shims/tool", mise)
    installs = ".local/share/mise/installs"
    chosen, other = version(user, f"{installs}/tool/1", "tool"), version(user, "kit", "tool")
    answer = user.write(user.workspace / "answer", f"{chosen}/bin")
    assert gets(user, "tool") == ["tool/1"] and not (user.workspace / "written").exists()
    for directory in other, user.home / installs / "../../../../kit":
        answer.write_text(f"{directory}/bin")
        assert "not among its installs" in user.refused_launch("--tool", "tool")
    assert user.call(mise).returncode == 3 and answer.read_text() == ""
