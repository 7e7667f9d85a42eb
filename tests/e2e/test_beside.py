"""Coverage when a person, or other runs, work beside a run that is still open."""
import os
import signal

import pytest

from days import COMMIT, EDITORS, Shell
from harness import monitor_of, hash_of, process_state, python, wait_until
from project import edit


@pytest.fixture
def agent(user, project):
    user.env["TMPDIR"] = str(user.mkdir(user.root / "t"))
    shell = Shell(user, "run", "enclos", "run", "--quiet", "--")
    shell("true")
    return shell


def covered(project, *runs):
    for run in runs:
        run.close()
    project.hand(f"{COMMIT} || true")
    project.attach(*project.user.logs())
    return {path: status in ("covered", "replayed") for path, status in project.statuses().items()}


def change(editor, number, text, path):
    return f"set -- 's/^line {number}$/{text}/' {path}; {editor}"


@pytest.mark.parametrize("editor", EDITORS)
def test_a_person_edits_before_or_after_the_run(project, agent, editor):
    project.hand(change(editor, 1, "hand", "f"))
    for name in "fgh":
        agent(change(editor, 9, "agent", name))
    project.hand(change(editor, 1, "hand", "g"))
    assert covered(project, agent) == {"f": False, "g": False, "h": True}


def test_a_person_edits_while_the_run_has_the_file_open(project, agent):
    agent("exec 3>>f 4>>g 5>>g 6>>h; echo agent >&3; echo agent >&4; echo agent >&6")
    project.hand("echo hand >>f; chmod +x h")
    agent("exec 4>&-; echo more >&5; exec 3>&- 5>&- 6>&-")
    assert covered(project, agent) == {"f": False, "g": True, "h": False}


def test_a_person_edits_before_the_monitor_has_seen_the_close(project, agent):
    agent("exec 3>>f 4>>g; echo agent >&3; echo agent >&4")
    monitor = monitor_of(agent.process.pid)
    os.kill(monitor, signal.SIGSTOP)
    wait_until(lambda: process_state(monitor) == "T")
    agent.process.stdin.write("exec 4>&- 3>&-; echo\n")
    agent.process.stdin.flush()
    agent.process.stdout.readline()
    project.hand("echo hand >>f")
    os.kill(monitor, signal.SIGCONT)
    assert covered(project, agent) == {"f": False, "g": True}


def test_a_person_edits_before_the_monitor_has_closed_its_copy(project, user):
    """A library holds the monitor up at that point, as a busy machine does."""
    slow = user.compile(user.home / "slow.so", """
        #include <fcntl.h>
        #include <sys/stat.h>
        #include <sys/syscall.h>
        #include <unistd.h>
        int close(int fd) {
            if ((fcntl(fd, F_GETFL) & (O_ACCMODE | O_APPEND)) == (O_WRONLY | O_APPEND))
                for (int i = 0; i < 3000 && !access(".git/hold", F_OK); i++)
                    usleep(10000);
            return syscall(SYS_close, fd);
        }""", "-shared", "-fPIC")
    agent = Shell(user, "run", "env", f"LD_PRELOAD={slow}", "enclos", "run", "--")
    agent("true")
    for name, meanwhile in ("f", "echo hand >>f"), ("g", "cat g"):
        project.hand(": >.git/hold")
        agent(f"echo agent >>{name}")
        project.hand(f"{meanwhile}; rm .git/hold")
        agent(": >h.tmp; rm h.tmp")  # These wait for the monitor.
    assert covered(project, agent) == {"f": False, "g": True}


def test_closes_in_a_row_do_not_leave_the_file_to_the_run(project, agent, user):
    user.write(user.workspace / ".git/twice.py",
               "import os\nfds = [os.open('f', os.O_WRONLY | os.O_APPEND) for _ in range(200)]\n"
               "os.write(fds[0], b'agent\\n')\nos.closerange(fds[0], fds[-1] + 1)\n")
    agent("/usr/bin/python3 .git/twice.py; echo agent >>g")
    project.hand(f"{COMMIT}; git branch first; echo hand >>f")
    assert covered(project, agent) == {"f": False, "g": True}
    assert project.review(*user.logs(), range="main..first")["range"]["covered"] == 2


@pytest.mark.parametrize("call", [
    "rmdir f", "mkfifo f", "ln -s x f", "ln g f", "chmod 444 f; (echo >f)", "mv -T full/in d",
    "chmod 555 .; rm -f f"])
def test_a_call_that_fails_claims_nothing(project, user, call):
    project.hand(f"mkdir -p d full/in; echo 1 | tee d/a full/in/a; {COMMIT}; git branch -f main")
    agent = Shell(user, "run", "enclos", "run", "--")
    assert agent(f"{call} || echo failed") == ["failed"]
    project.hand("chmod 755 .; chmod 644 f; echo hand | tee -a f d/a full/in/a")
    assert covered(project, agent) == {"f": False, "d/a": False, "full/in/a": False}


def test_a_move_carries_the_file_s_history(project, agent):
    project.hand(f"mkdir src; mv f g h src; {COMMIT}; git branch -f main; "
                 + edit(1, "hand", "src/f"))
    agent(f"{edit(1, 'agent', 'src/g')}; git mv src lib; {edit(2, 'agent', 'lib/*')}")
    project.hand("echo hand >lib/new; echo hand >draft; echo hand >original")
    agent("mv draft final; ln original linked")
    assert covered(project, agent) == {
        "src/f": False, "lib/f": False, "src/g": True, "lib/g": True, "src/h": True, "lib/h": True,
        "lib/new": False, "final": False, "original": False, "linked": False}


def test_saving_a_moved_file_does_not_clear_its_history(project, agent):
    project.hand(edit(1, "hand"))
    agent("mv f moved; " + change(EDITORS[-1], 2, "agent", "moved"))
    assert covered(project, agent) == {"f": False, "moved": False}


@pytest.mark.parametrize("before, after, is_covered", [
    ("true", "true", True), (edit(20, "hand"), "true", False),
    ("true", edit(20, "hand", "moved"), False)])
@pytest.mark.parametrize("line", [1, 10], ids=["clean", "conflict"])
def test_main_changes_a_file_that_runs_have_renamed(project, before, after, is_covered, line):
    project.hand(before)
    for script in edit(5, "agent"), "mv f moved; mv g other", edit(10, "agent", "moved"):
        project.agent(f"{script}; {COMMIT}")
    project.on_main(edit(line, "main", "f g"))
    project.agent(f"git merge -q --no-edit main || sed -i '/^[<=>]/d' moved; {COMMIT} || true")
    project.hand(f"{after}; {COMMIT} || true")
    assert {path: status in ("covered", "replayed")
            for path, status in project.propose().items()} == {
        "f": is_covered, "moved": is_covered, "g": True, "other": True}


def test_attach_takes_the_runs_that_wrote_a_file_under_earlier_names(project):
    for script in "echo 1 >a", "mv a b; echo 2 >>b", "mv b a; echo 3 >>a", "mv a c":
        project.agent(script)
    project.commit()
    assert project.propose() == {"c": "covered"}
    assert len(project.review()["files"][0]["logs"]) == 4


def test_a_file_that_is_moved_in_must_be_one_that_the_run_created(project, user):
    other = user.mkdir(user.root / "other")
    agent = Shell(user, "run", "enclos", "run", "--write", other, "--")
    agent(f"mkdir {other}/d; echo agent >{other}/d/a")
    project.hand(f"echo hand >{other}/d/b")
    agent(f"mv {other}/d .")
    project.hand(f"mkdir {other}/d; echo hand >{other}/d/a")
    agent(f"mv {other}/d e")
    assert covered(project, agent) == {"d/a": True, "d/b": False, "e/a": False}


def test_files_whose_place_turns_out_to_be_ignored(project):
    project.hand("printf 'built\\n*.tmp\\n' >.git/info/exclude")
    run = project.agent("mkdir -p built/gen; for n in $(seq 300); do echo $n >built/gen/$n; done; "
                        "mv built/gen .; for n in $(seq 300); do echo $n >$n.tmp; mv $n.tmp $n; "
                        "done")
    assert [change["by_run"] for change in run.changes.values()] == [True] * 600


def test_files_that_are_put_aside_and_back_keep_their_history(project, agent):
    project.hand(edit(1, "hand", "h"))
    agent(f"{edit(1, 'agent')}; mv f g h $TMPDIR; mv $TMPDIR/f $TMPDIR/h .; mv $TMPDIR/g moved")
    assert covered(project, agent) == {"f": True, "g": True, "moved": True, "h": False}


def test_a_file_that_is_moved_in_while_it_is_open(project):
    run = project.agent("exec 3>$TMPDIR/t; echo 1 >&3; mv $TMPDIR/t late; echo 2 >&3")
    assert [os.path.basename(one["path"]) for one in run.changes["late"]["written_by"]] == [
        os.path.basename(os.path.realpath("/bin/sh")), "mv"]
    assert covered(project) == {"late": True}


def test_a_scaffold_whose_own_repository_is_removed(project):
    project.agent("mkdir app; cd app; echo 1 >early; git init -q; echo 2 | tee -a early inside; "
                  f"{COMMIT}; rm -rf .git; echo 3 | tee -a early late")
    assert covered(project) == {"app/early": True, "app/inside": True, "app/late": True}


def test_the_dirty_files_of_a_worktree_outside_are_not_the_run_s(project, user):
    other = user.root / "other"
    project.hand(f"git worktree add -q {other}; cd {other}; {edit(1, 'hand')}")
    project.agent(f"(cd {other}; {edit(1, 'agent', 'g')}; {COMMIT}); git merge -q other",
                  "--write", other)
    assert covered(project) == {"f": False, "g": True}


@pytest.mark.parametrize("on_top", ["git commit -q --allow-empty -m More",
                                    "git commit -q --amend -m Reworded"])
def test_anyone_may_commit_on_top_of_an_open_run(project, agent, on_top):
    agent(f"{edit(1, 'agent')}; {COMMIT}")
    project.hand(on_top)
    agent(f"{edit(1, 'agent', 'g')}; {COMMIT}")
    project.hand(on_top)
    assert covered(project, agent) == {"f": True, "g": True}


def test_six_runs_at_once_each_commit_their_own_file(project, user):
    runs = [user.start("enclos", "run", "--", "sh", "-c",
                       f"echo {n} >own{n}; until git add own{n} && git commit -qm Own own{n}; "
                       "do sleep 0.05; done") for n in range(6)]
    assert [run.communicate() and run.returncode for run in runs] == [0] * 6
    assert project.propose() == {f"own{n}": "covered" for n in range(6)}


@pytest.mark.parametrize("removal, verdict", [("git worktree remove ../other", "verified"),
                                              ("rm .git/worktrees/other/commondir", "rejected")])
def test_another_worktree_is_removed_during_the_run(project, user, removal, verdict):
    project.hand("git config extensions.worktreeConfig true; git worktree add -q ../other; "
                 "git -C ../other config --worktree core.pager less")
    run = user.run_meanwhile(lambda: project.hand(removal), then=edit(1, "agent"), verdict=verdict)
    assert run.changes["f"]["by_run"]


def test_each_file_says_which_programs_wrote_it(project, user):
    script = user.write(project.path / ".git/format.py", "open('f', 'a').write('tidy')\n")
    project.agent(f"{edit(1, 'agent')}; (echo 1 >g); cat h; : >>h; /usr/bin/python3 {script}")
    project.hand(f"echo hand | tee -a g h; {COMMIT}; enclos attach")
    files = {file["path"]: file["written_by"] for file in project.review()["files"]}
    sed, sh, interpreter = (
        {"path": project.hand(f"realpath /usr/bin/{name}"), "sha256": hash_of(f"/usr/bin/{name}")}
        for name in ("sed", "sh", "python3"))
    assert files == {
        "f": [sed, {**interpreter, "script": {"path": str(script), "sha256": hash_of(script)}}],
        "g": [sh], "h": []}
    for form in "text", "markdown", "html":
        assert "format.py" in user.check("auditverify", "--range", "main..topic", "--format", form)


def test_calls_that_the_monitor_makes_look_as_they_do_outside(project, user):
    code = python("""
        import fcntl
        os.mkdir(top := sys.argv[1])
        os.chdir(top)
        for number, mask in enumerate([0, 0o22, 0o77]):
            os.umask(mask)
            for flags in os.O_WRONLY | os.O_APPEND, os.O_RDWR | os.O_NONBLOCK, os.O_RDONLY:
                for _ in "new", "old":
                    fd = libc.open(f"{number}-{flags}".encode(), flags | os.O_CREAT, 0o666)
                    print(fd, fcntl.fcntl(fd, fcntl.F_GETFL), os.get_inheritable(fd),
                          oct(os.fstat(fd).st_mode))
        for call, *arguments in [(os.truncate, "0-0", 5), (os.truncate, "0-0", -1),
                                 (os.rename, "0-0", "."), (os.link, "0-0", "second"),
                                 (os.rename, "0-0", "second"), (os.symlink, "", "empty")]:
            try:
                call(*arguments)
            except OSError as error:
                print(error)
        os.mkdir("acl")
        os.setxattr("acl", "system.posix_acl_default", bytes.fromhex(
            "02000000 01000600ffffffff 04000000ffffffff 20000000ffffffff"))
        os.umask(0)
        print(oct(os.fstat(os.open("acl/file", os.O_WRONLY | os.O_CREAT, 0o666)).st_mode))
        print(sorted((name, os.lstat(name).st_size) for name in os.listdir()))
    """)
    run = user.run([*code, "inside"])
    assert run.out == user.check(*code, "outside") and len(run.out.splitlines()) == 23
    assert len(run.changes) == 11 and all(change["by_run"] for change in run.changes.values())


def test_a_call_past_the_caller_s_limits_changes_nothing(project, user):
    code = python("""
        import resource, signal
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        resource.setrlimit(resource.RLIMIT_NOFILE, (3, 3))
        print(libc.creat(b"f", 0), libc.creat(b"new", 0), libc.truncate(b"g", 1001))
    """)
    run = user.run(code)
    assert run.out == user.check(*code) == "-1 -1 -1\n" and not run.changes


def test_a_script_can_run_as_soon_as_it_is_written(project):
    project.agent("cp /bin/true t; for n in $(seq 200); do cp /bin/true t; ./t; done", "--build")
    assert covered(project) == {"t": True}


def test_a_sandbox_of_the_run_s_own_still_holds(project, user):
    run = user.run(python("""
        open("g", "a").write("before")
        write_file = ctypes.c_uint64(2)
        ruleset = syscall(SYS_landlock_create_ruleset, ctypes.byref(write_file), 8, 0)
        syscall(SYS_landlock_restrict_self, ruleset, 0)
        os.system("sh -c 'echo child >>h' &\\nwait")
        open("f", "a")
    """))
    assert run.status == 13 and "Permission denied" in run.err and list(run.changes) == ["g"]
