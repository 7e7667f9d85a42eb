"""What a run does not inherit is named, and no hint proposes what would harm or is given."""
import os
import socket

import pytest

from harness import of_type, shell


def bash(user, script):
    result = user.call("bash", "-c", script)
    return result.returncode, result.stdout, result.stderr


def run_of(user):
    return user.report(user.logs()[-1])["logs"][0]["run"]


def granted(user):
    return [(rule["access"], rule["path"]) for rule in run_of(user)["rules"]
            if rule["origin"] == "command line"]


def test_a_process_substitution_is_named_and_can_be_kept(user):
    status, _, said = bash(user, "enclos run --quiet -- cat <(echo x)")
    assert status == 1 and "--fd 63" in said
    assert bash(user, "enclos run --quiet --fd 63 -- cat <(echo x)") == (0, "x\n", "")
    assert granted(user) == [("read", "/dev/fd/63")]


def test_a_kept_file_opens_again_with_no_more_rights(user):
    data, out = user.write(user.home / "data", "x\n"), user.write(user.home / "out", "")
    assert bash(user, "enclos run --quiet --fd 3 --fd 4 -- sh -c 'cat /dev/fd/3 >/dev/fd/4; "
                      "cat <&3; echo >>/dev/fd/3 || cat /dev/fd/4 || cat <&5' "
                      "3<~/data 4>~/out 5<~/data")[:2] == (2, "x\n")
    assert (data.read_text(), out.read_text()) == ("x\n", "x\n")
    assert granted(user) == [("read", str(data)), ("stream", str(out))]
    assert [event["op"] for event in of_type(user.events(user.logs()[-1]), "deny")] == [
        "write", "read"]
    required = user.write(user.root / "require.yml", "write: []\n")
    assert user.report("--require", required, user.logs()[-1])["verdict"] == "rejected"


def test_a_kept_pipe_closes_when_the_command_closes_it(user):
    reader, writer = os.pipe()
    process = user.start("enclos", "run", f"--fd={writer}", "--", "bash", "-c",
                         f"exec {writer}>&-; read _", pass_fds=[writer], stdin=-1)
    os.close(writer)
    with open(reader) as pipe:
        assert pipe.read() == ""
    assert user.finish(process).status == 0


def test_a_descriptor_that_is_merely_open_is_named_only_after_a_failure(user):
    user.write(user.home / "data", "x\n")
    user.write(user.workspace / "script", "cat <&3")
    assert "--fd" not in bash(user, "enclos run -- true 3<~/data")[2]
    assert "--fd" not in bash(user, "enclos run -- false 40<~/data 5</dev/null 6<.")[2]
    assert "--fd 3" in bash(user, "enclos run -- sh script 3<~/data")[2]


@pytest.mark.parametrize("rest, cause", [
    ("3 -- true", "not open"), ("x -- true", "not a descriptor's number"),
    ("3 -- true 3<~", "directory"), ("3 -- true 3</proc/$$/maps", "cannot see"),
    ("3 -- true 3<~/.config/enclos/key", "would expose"),
    ("3 --pin ~/tools -- true 3>>~/tools/data", "pinned"),
])
def test_what_cannot_be_kept_stops_the_launch(user, tools, rest, cause):
    user.check("enclos", "key")
    status, _, said = bash(user, "enclos run --fd " + rest)
    assert (status, user.logs()) == (125, []) and cause in said


def test_a_kept_socket_is_in_the_header_and_a_connection_costs_the_guarantee(user):
    def keep(end):
        fd = end.fileno()
        run = user.run(["bash", "-c", f"echo x >&{fd}"], f"--fd={fd}", pass_fds=[fd])
        assert run.status == 0 and granted(user) == [("socket", f"/dev/fd/{fd}")]
        return run_of(user)["guarantees"]["listed_hosts"]

    near, far = socket.socketpair()
    with near, far, socket.create_server(("127.0.0.1", 0)) as server:
        assert keep(near) and far.recv(9) == b"x\n"
        with socket.create_connection(server.getsockname()) as connection:
            assert not keep(connection)
        for loose in server, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM):
            with loose:
                assert "connected" in user.refused_launch(f"--fd={loose.fileno()}",
                                                          pass_fds=[loose.fileno()])


VARIABLES = {"API_URL": "http://h", "NPM_TOKEN": "t0k3n-of-some-length", "UNUSED": "1",
             "DATABASE_URL": "postgres://u:passw0rd@h/d", "PWD": "/"}


@pytest.mark.parametrize("name, text, option", [
    ("package.json", '{"scripts": {"a": "UNUSED=2 curl $API_URL $PWD"}}', "--env API_URL"),
    ("Makefile", "all:\n\techo $(NPM_TOKEN) $(UNSET)", "--secret NPM_TOKEN"),
    (".env.example", "DATABASE_URL=\n", "--secret DATABASE_URL"),
    ("script.py", "os.environ['API_URL']", "--env API_URL"),
])
def test_a_variable_that_the_project_uses_is_named_after_a_failure(user, name, text, option):
    user.write(user.workspace / name, text)
    said = user.run(["false", "script.py"], env=VARIABLES).err
    assert option in said and said.count("did not get") == 1
    assert VARIABLES[option.split()[1]] not in said
    assert "did not get" not in user.run(["true", "script.py"], env=VARIABLES).err
    assert "did not get" not in user.run(["false", "script.py"], *option.split(), env=VARIABLES).err


def test_a_variable_that_the_command_expands_is_named_in_any_case(user):
    os.mkfifo(user.workspace / "Makefile")
    assert "--env API_URL" in user.run(shell("echo ${API_URL}"), env=VARIABLES).err
    assert "--env API_URL" in user.run(["printenv", "API_URL"], env=VARIABLES).err


def hints(user, script, question, *flags):
    run = user.run(shell(script), *flags)
    assert run.denials
    return (run.err, user.call("enclos", "why", *flags, *question).stdout,
            user.check("enclos", "suggest"))


@pytest.mark.parametrize("script, op", [("cat $1", "read"), ("echo >>$1", "write"), ("$1", "exec")])
def test_no_hint_proposes_a_credential(user, script, op):
    key = user.write(user.home / ".ssh/id_rsa", "true", 0o700)
    for said in hints(user, script.replace("$1", str(key)), [op, key]):
        assert "credential" in said
        assert not any(word in said for word in ("--read", "--write", "--pin", "  - "))


def test_no_hint_proposes_the_file_that_is_granted(user):
    file = user.write(user.home / "notes/file", "text")
    summary, why, suggested = hints(user, f"rm {file}", ["remove", file], "--write", file)
    assert "the directory around it" in summary and "the directory around it" in why
    assert '  - "~/notes" ' in suggested
