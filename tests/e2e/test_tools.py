"""`tools`, with imitations of what version managers install. Real ones are in tests/real."""
import json

import pytest
import yaml

from harness import shell

SCRIPT = "#!/bin/sh\necho ran\n"


def install(user, path, *marks, script=SCRIPT):
    """Paths start at the home. The program's directory goes first in PATH."""
    program = user.write(user.home / path, script, 0o755)
    for mark in marks:
        user.write(user.home / mark, "")
    user.env["PATH"] = f"{program.parent}:{user.env['PATH']}"
    return program


def link(user, path, target):
    user.mkdir(path.parent)
    path.symlink_to(target)
    user.env["PATH"] = f"{path.parent}:{user.env['PATH']}"


def wish(user, *names, **more):
    return "--policy", user.write(user.root / "wish.yml", json.dumps({"tools": names, **more}))


def granted(user, *flags, key="pin"):
    """What the policy grants in the home."""
    paths = yaml.safe_load(user.check("enclos", "policy", *flags))[key] or []
    return {path.removeprefix(f"{user.home}/") for path in paths if path.startswith(str(user.home))}


@pytest.mark.parametrize("program, mark", [
    ("bin/tool", "conda-meta/history"), ("bin/tool", "pyvenv.cfg"),
    ("bin/tool", "include/node/node.h"), ("bin/tool", "pkg/tool/compile"),
    ("bin/tool", "lib/modules"), ("bin/tool", "bin/m2.conf"),
    ("bin/tool", "lib/rustlib/components"), ("bin/tool", "libexec/gcc/cc1"),
    ("bin/tool", "lib/clang/14"), ("bin/tool", "codex-package.json"),
    ("shims/tool", "libexec/pyenv"), ("bin/python3.12", "lib/python3.12/os.py"),
    ("bin/cmake", "doc/cmake/Copyright.txt"),
])
def test_the_parent_is_pinned_only_if_it_looks_like_an_install(user, program, mark):
    flags = wish(user, install(user, f"kit/{program}").name)
    assert granted(user, *flags) == {f"kit/{program.partition('/')[0]}"}
    user.write(user.home / "kit" / mark, "")
    assert granted(user, *flags) == {"kit"}


@pytest.mark.parametrize("program, pin", [
    ("npm/lib/node_modules/tool/bin/cli.js", "npm/lib/node_modules/tool"),
    ("npm/lib/node_modules/@scope/tool/cli.js", "npm/lib/node_modules/@scope/tool"),
    ("yarn/global/node_modules/tool/cli.js", "yarn/global/node_modules"),
])
def test_a_package_of_node_is_reached_through_its_link(user, program, pin):
    link(user, user.home / "links/tool", user.write(user.home / program, SCRIPT, 0o755))
    assert granted(user, *wish(user, "tool")) == {pin}
    assert user.run(shell("tool"), *wish(user, "tool")).out == "ran\n"


@pytest.mark.parametrize("mark", ["include/node/node.h", "pyvenv.cfg"])
def test_a_prefix_that_holds_the_users_data_is_pinned_in_parts(user, mark):
    install(user, ".local/bin/tool", f".local/{mark}", ".local/include/a.h", ".local/share/token")
    assert granted(user, *wish(user, "tool")) == {".local/bin", ".local/include"}


def test_a_virtual_environment_comes_with_the_python_that_it_links_to(user):
    base = user.write(user.home / "base/bin/python3.12", SCRIPT, 0o755)
    user.write(user.home / "base/lib/python3.12/os.py", "")
    link(user, user.home / "venv/bin/python", base)
    user.write(user.home / "venv/pyvenv.cfg", "")
    assert granted(user, *wish(user, "python")) == {"base", "venv"}


def test_interpreters_are_found_too(user):
    inner = user.write(user.home / "inner/run", SCRIPT, 0o755)
    install(user, "middle/engine", script=f"#!{inner}\n")
    install(user, "outer/tool", script="#!/usr/bin/env -S A=1 engine --fast\n")
    assert granted(user, *wish(user, "tool")) == {"inner", "middle", "outer"}


def install_rustup(user):
    rustup = install(user, ".cargo/bin/rustup", ".rustup/toolchains/stable/bin/cargo",
                     ".rustup/settings.toml", script='#!/bin/sh\necho "$RUSTUP_HOME"\n')
    rustup.with_name("cargo").symlink_to("rustup")


def test_the_longest_chain_of_interpreters_is_pinned_to_its_end(user):
    program = user.copy_program("/bin/echo", user.home / "0/tool")
    for depth in range(1, 6):
        program = install(user, f"{depth}/tool", script=f"#!{program}\n")
    assert user.run(["tool", "ran"], *wish(user, "tool")).out.endswith(" ran\n")


def test_credentials_beside_a_toolchain_stay_unreadable(user):
    install_rustup(user)
    install(user, ".nvm/versions/node/v1/bin/node", ".nvm/versions/node/v1/include/node/node.h")
    files = [user.write(user.home / name, "secret\n")
             for name in (".cargo/credentials.toml", ".npmrc")]
    job = shell('cargo; node; cat "$@"', user.home / ".rustup/settings.toml", *files)
    assert user.call(*job).stdout.count("secret") == 2
    run = user.run(job, "--profile", "rust", "--profile", "node")
    assert run.out == f"{user.home}/.rustup\nran\n"
    assert run.denials == [("read", str(file)) for file in files]
    assert granted(user, "--profile", "rust") == {".cargo/bin", ".rustup/toolchains"}


def test_links_in_a_rustup_home_that_runs_can_write_are_not_followed(user):
    install_rustup(user)
    secret = user.write(user.home / "private/token", "secret")
    for place, follows in (user.home / "rustup", True), (user.workspace / "rustup", False):
        (user.mkdir(place) / "settings.toml").symlink_to(secret)
        (place / "toolchains").symlink_to(secret.parent)
        user.env["RUSTUP_HOME"] = str(place)
        assert ("private" in granted(user, "--profile", "rust")) == follows
        assert ("private/token" in granted(user, "--profile", "rust", key="read")) == follows


@pytest.mark.parametrize("where", ["workspace", "write", "earlier workspace", "relative"])
def test_a_link_that_a_run_could_have_left_in_path_is_not_followed(user, where):
    target = user.write(user.home / "private/program", SCRIPT, 0o755)
    place, elsewhere = user.mkdir(user.root / "place"), user.workspace
    link(user, place / "bin/tool", target)
    flags = wish(user, "tool", optional=True)
    assert granted(user, *flags) == {"private"}
    if where == "write":
        flags += "--write", place
    elif where == "relative":
        user.env["PATH"] = user.env["PATH"].replace(str(place), "../place")
    else:
        user.workspace = place
    if where == "earlier workspace":
        user.run(["true"])
        user.workspace = elsewhere
    assert granted(user, *flags) == set()


def test_an_active_environment_in_the_workspace_yields_to_the_next_entry(user):
    install(user, "kit/tool")
    install(user, user.workspace / ".venv/bin/tool", script="#!/bin/sh\necho planted\n")
    assert user.check(*shell("tool")) == "planted\n"
    assert user.run(shell("tool"), *wish(user, "tool")).out == "ran\n"


def test_a_tool_that_is_missing_or_untrusted_stops_the_launch(user):
    assert "no such program in your PATH" in user.refused_launch(*wish(user, "tool"))
    program = install(user, user.workspace / "bin/tool")
    assert f"{program} is where a run could have written" in user.refused_launch(
        *wish(user, "tool"))


def test_a_login_shell_keeps_the_tools(user):
    install(user, "kit/tool")
    # Not every system's /etc/profile resets PATH, so the second shell has that done for it.
    run = user.run(shell("echo 'echo mine' >~/.profile.local; bash -lc tool; "
                         "PATH=/usr/bin:/bin; sh -lc tool"), *wish(user, "tool"))
    assert run.out == "mine\nran\n" * 2


def test_a_link_in_place_of_the_login_script_is_replaced(user):
    victim = user.write(user.home / "victim", "precious")
    assert user.run(shell('ln -sf "$1" ~/.profile', victim)).status == 0
    assert user.run(shell("cat ~/.profile")).out.startswith("# Rewritten")
    assert victim.read_text() == "precious"
