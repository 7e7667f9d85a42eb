"""Options, the environment, exit statuses, and launches that must be refused."""
import os
import re
import signal
from errno import ENOSYS, EOPNOTSUPP
from pathlib import Path

import pytest

from harness import IS_ROOT, python, shell


def environment_of(run):
    return dict(line.split("=", 1) for line in run.out.splitlines())


@pytest.mark.parametrize("command, status", [
    (["true"], 0), (shell("exit 7"), 7), (shell("kill -TERM $$"), 143), (shell("exit 125"), 125),
    (["./t"], 126), (["./notes"], 126), (["no-such-command"], 127), (["./missing"], 127),
])
def test_exit_statuses(user, command, status):
    user.copy_program("/bin/true", user.workspace / "t")
    user.write(user.workspace / "notes", "")
    run = user.run(command)
    ending = user.report(run.log)["logs"][0]["run"]
    assert run.status == status == ending.get("status", 128 + ending.get("signal", 0))


def test_a_command_outside_the_pins_is_refused_with_the_way_out(user, tools):
    env = {"PATH": f"{tools}/bin:{user.env['PATH']}"}
    run = user.run(["tool", "hello"], env=env)
    assert (run.status, run.denials) == (126, [("exec", f"{tools}/bin/tool")])
    assert "--pin" in run.err and "at launch: " in user.check("auditverify", run.log)
    run = user.run(shell("tool hello"), "--pin", tools, env=env)
    assert (run.out, run.execs[1]["pin"]) == ("hello\n", str(tools))


def test_the_environment_is_clean(user):
    outside = {"API_KEY": "hunter2", "LD_LIBRARY_PATH": "/x", "LANG": "C.UTF-8", "WANTED": "a=b"}
    run = user.run(["env"], "--env", "WANTED", "--env", "SET=1", "--env=SET=x y", "--env", "UNSET",
                   env=outside)
    inside = environment_of(run)
    assert sorted(inside) == ("ENCLOS_PATH HOME LANG LOCALDOMAIN PATH RES_OPTIONS SET TERM TMPDIR "
                              "TMUX_TMPDIR WANTED").split()
    links, = user.state.glob("bin/*")
    assert (inside["WANTED"], inside["SET"]) == ("a=b", "x y")
    assert inside["PATH"] == f"/usr/bin:/bin:{links}" and os.listdir(links) == ["enclos"]
    assert "UNSET: it is not set" in run.err
    assert sorted(user.report(run.log)["logs"][0]["run"]["variables"]) == sorted(inside)
    assert b"a=b" not in run.log.read_bytes()


def test_home_lasts_per_workspace_and_tmpdir_goes(user):
    run = user.run(shell("echo kept >~/file; cd $TMPDIR; mkdir -p a/b; chmod 0 a/b a .; env"))
    inside = environment_of(run)
    assert (run.status, run.denials) == (0, [])
    assert inside["HOME"] != str(user.home) and not Path(inside["TMPDIR"]).exists()
    assert user.run(shell("cat ~/file")).out == "kept\n"
    assert user.run(shell("cat ~/file"), cwd=user.mkdir(user.root / "other")).status == 1


def test_the_workspace_is_the_top_of_the_repository(user):
    user.init_repository()
    run = user.run(shell("echo x >../top"), cwd=user.mkdir(user.workspace / "sub"))
    assert (run.status, run.execs[0]["cwd"]) == (0, f"{user.workspace}/sub")
    assert user.report(run.log)["logs"][0]["run"]["workspace"] == str(user.workspace)


def test_commits_carry_the_users_identity_and_ignores_but_no_credentials(user):
    user.init_repository()
    user.write(user.home / "identity",
               '[user]\nname = "Test \\"Q\\" \\\\ #1"\nemail = q@example.org\n')
    user.write(user.home / ".gitconfig", "[include]\npath = identity\n[core]\nautocrlf\n"
               "[http]\nextraHeader = Authorization: hunter2\n[credential]\nhelper = store\n")
    user.write(user.home / ".config/git/ignore", ".env\n")
    run = user.run(shell("touch .env new; git add .; git commit -qm Second; git config -l"))
    assert (run.status, run.denials) == (0, [])
    assert "core.autocrlf=true" in run.out
    assert "hunter2" not in run.out and "helper=store" not in run.out
    assert user.check("git", "log", "-1", "--format=%an <%ae>", "--name-only").split("\n") == [
        'Test "Q" \\ #1 <q@example.org>', "", "new", ""]
    assert user.report(run.log)["logs"][0]["signer"] == "q@example.org"


def test_the_key_is_never_copied_in_as_an_ignore_file(user):
    user.check("enclos", "key")
    user.write(user.home / ".gitconfig", "[core]\nexcludesFile = ~/ignores\n")
    user.write(user.home / "ignores", "PRIVATE")
    assert user.run(shell("grep -r PRIVATE ~")).status == 0
    user.check("ln", "-sf", user.config / "key", user.home / "ignores")
    run = user.run(shell("grep -r PRIVATE.KEY ~"))
    assert run.status == 1 and "lacks your global git ignores" in run.err


def test_a_run_in_the_users_dotfiles_cannot_redirect_the_ignore_file(user):
    token = user.write(user.home / "token", "secret")
    user.mkdir(user.home / ".config")
    user.check("ln", "-s", user.write(user.workspace / "git/ignore", "*.o").parent,
               user.home / ".config/git")
    show, other = shell("cat ~/.gitignore-global"), user.mkdir(user.root / "other")
    assert user.run(show).out == "*.o"
    user.run(["ln", "-sf", token, "git/ignore"])
    run = user.run(show, cwd=other)
    assert run.out == "" and "could have redirected" in run.err


def test_a_run_cannot_widen_the_next_runs_workspace(user):
    user.init_repository()
    inner = user.workspace / "inner"
    user.check("git", "init", "-q", inner)
    assert user.run(["rm", "-r", ".git"], "--without", "git", cwd=inner).status == 0
    run = user.run(["cat", "../notes"], cwd=inner)
    assert run.denials == [("read", f"{user.workspace}/notes")]
    user.check("rm", "-r", re.search("stays .* remove (.*)", run.err)[1])
    assert user.run(["cat", "../notes"], cwd=inner).status == 0


def test_tmpfile_works_although_it_ignores_tmpdir(user):
    run = user.run(python("""
        libc.tmpfile.restype = ctypes.c_void_p
        fd = libc.fileno(ctypes.c_void_p(libc.tmpfile()))
        os.write(fd, b"kept")
        print(os.pread(fd, 9, 0), os.readlink(f"/dev/fd/{fd}").startswith(os.environ["TMPDIR"]))
    """))
    assert (run.out, run.denials) == ("b'kept' True\n", [])


def test_links_that_a_run_leaves_in_its_home_are_not_followed(user):
    victim = user.write(user.home / "victim", "precious")
    assert user.run(shell('ln -sf "$1" ~/.gitconfig', victim)).status == 0
    assert user.run(shell("cat ~/.gitconfig")).out.startswith("# Rewritten")
    assert victim.read_text() == "precious"


def test_quiet_leaves_both_streams_to_the_command(user, tools):
    run = user.run(shell("cat; cat $1 2>&-; echo err >&2", tools / "data"), "--quiet", "--pin",
                   tools / "bin", input="in\n")
    assert (run.out, run.err, len(run.denials)) == ("in\n", "err\n", 1)


def test_log_copies_replace_what_the_run_planted(user):
    victim = user.write(user.home / "victim", "precious")
    run = user.run(shell("ln -s $1 a.enclog; chmod 555 .", victim), "--log", "a.enclog",
                   "--log=~/b.enclog")
    for copy in user.workspace / "a.enclog", user.home / "b.enclog":
        assert not copy.is_symlink() and copy.read_bytes() == run.log.read_bytes()
    assert victim.read_text() == "precious"


@pytest.mark.parametrize("script", ["mv out moved; mkdir out; echo fake >out/log", "mkdir out/log"])
def test_a_log_copy_that_the_run_spoils_is_a_failure(user, script):
    user.mkdir(user.workspace / "out")
    run = user.run(shell(script), "--log", "out/log")
    assert run.status == 125 and f"safe in {run.log}" in run.err


@pytest.mark.parametrize("flags, words", [
    (["--write", "~"], ["--write ~", "home directory", "narrower"]),
    (["--write", "/"], ["--write /", "home directory"]),
    (["--read", "~"], ["signing key"]),
    (["--pin", "~/.config"], ["signing key"]),
    (["--read", "~/.config/enclos/key"], ["signing key"]),
    (["--read", "~/.local"], ["the logs"]),
    (["--write", "~/.local/state/enclos/pins"], ["record of pins"]),
    (["--write", "~/shortcut"], ["signing key"]),
    (["--pin", "."], ["the workspace", "pinned directory"]),
    (["--pin", "~/tools/bin", "--write", "~/tools"], ["--write ~/tools", "tools/bin writable"]),
    (["--pin", "~/tools", "--write", "~/tools/data"], ["part of the pinned directory"]),
    (["--write", "/usr/share"], ["pinned directory /usr"]),
    (["--read", "planted"], ["a run could have made", "tools"]),
    (["--read", "~/indirect/data"], ["a run could have made"]),
    (["--log", "planted/log"], ["a run could have made"]),
    (["--read", "missing"], ["--read missing", "does not exist"]),
    (["--pin", "~/tools/data"], ["not a directory"]),
    (["--log", "missing/log"], ["--log", "No such file"]),
    (["--log", "."], ["regular file"]),
    (["--log", ""], ["regular file"]),
    (["--log", "/etc/log"], ["cannot write"]),
    (["--log", "~/.config/enclos/key"], ["own files"]),
    (["--pin", "~/tools", "--log", "~/tools/log"], ["pinned directory"]),
    (["--env", "=x"], ["NAME=VALUE"]),
    (["--no-such"], ["unknown option --no-such", "--help"]),
    (["--wri", "x"], ["did you mean --write"]),
])
def test_refused_launches_name_the_cause(user, tools, flags, words):
    user.check("enclos", "key")
    user.check(*shell("ln -s .config ~/shortcut; ln -s ~/tools planted; "
                      "ln -s $PWD/planted ~/indirect"))
    message = user.refused_launch(*flags)
    assert [word for word in words if word not in message] == [], message


def test_the_home_directory_is_no_workspace(user):
    assert "project's own directory" in user.refused_launch(cwd=user.home)


def test_a_workspace_in_a_default_pin_is_told_to_move(user):
    assert "move it out" in user.refused_launch(cwd="/usr/share")


def test_own_files_are_guarded_wherever_they_are(user):
    assert "signing key" in user.refused_launch(env={"XDG_CONFIG_HOME": str(user.workspace)})
    assert "the logs" in user.refused_launch(env={"XDG_STATE_HOME": str(user.workspace)})
    (user.config / "allowed_signers").symlink_to(user.write(user.workspace / "signers", ""))
    assert "trusted signers" in user.refused_launch()


def test_an_inherited_stream_cannot_make_a_pin_writable(user, tools):
    with open(tools / "data", "a") as file:
        assert "standard output" in user.refused_launch("--pin", tools, stdout=file)


def test_the_number_of_rules_is_limited(user):
    flags = [f"--read={user.mkdir(user.root / str(number))}" for number in range(500)]
    assert user.run(["true"], *flags[:450]).status == 0
    assert "500 rules" in user.refused_launch(*flags)


def with_failing_call(call, errno):
    """A wrapper under which a system call only returns the errno, or success for 0."""
    return python(f"""
        import struct
        code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *row) for row in [
            (0x20, 0, 0, 0), (0x15, 0, 1, SYS_{call}), (6, 0, 0, 0x50000 | {errno}),
            (6, 0, 0, 0x7fff0000)]))
        syscall(SYS_prctl, 38, 1, 0, 0, 0)
        syscall(SYS_seccomp, 1, 0, struct.pack("HP", 4, ctypes.addressof(code)))
        os.execvp(sys.argv[1], sys.argv[1:])
    """)


@pytest.mark.parametrize("call, errno, advice", [
    ("landlock_create_ruleset", ENOSYS, "Linux 5.19"),
    ("landlock_create_ruleset", EOPNOTSUPP, "lsm= boot parameter"),
    ("landlock_restrict_self", 0, "does not enforce"),
    ("seccomp", ENOSYS, "seccomp"),
    ("ptrace", 1, "ptrace_scope"),
])
def test_nothing_runs_without_the_kernels_help(user, call, errno, advice):
    temporary = user.mkdir(user.root / "t")
    assert advice in user.refused_launch(wrapper=with_failing_call(call, errno),
                                         env={"TMPDIR": str(temporary)})
    assert not list(temporary.iterdir())


def test_the_verifier_works_without_landlock(user):
    log = user.run(["true"]).log
    wrapper = with_failing_call("landlock_create_ruleset", ENOSYS)
    assert user.check(*wrapper, "auditverify", log).startswith("verified")


def test_the_command_inherits_signal_settings_and_closed_descriptors(user):
    def prepare():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        os.close(0)
    for command in ["grep", "^Sig[BI]", "/proc/self/status"], ["readlink", "/proc/self/fd/0"]:
        free, run = user.call(*command, preexec_fn=prepare), user.run(command, preexec_fn=prepare)
        assert (run.status, run.out) == (free.returncode, free.stdout)


@pytest.mark.skipif(not IS_ROOT, reason="needs root")
def test_root_is_warned_and_its_run_has_no_capabilities(user):
    env = {"HOME": str(user.root.parent / "root-home")}
    pins = Path(env["HOME"], ".local/state/enclos/pins")
    pins.mkdir(parents=True)
    for manifest in (user.state / "pins").iterdir():
        (pins / manifest.name).write_bytes(manifest.read_bytes())
    result = user.call("enclos", "run", "--", "grep", "^Cap[PE]", "/proc/self/status", env=env,
                       user=0, group=0)
    assert "running as root" in result.stderr
    assert result.stdout.split()[1::2] == ["0" * 16] * 2
