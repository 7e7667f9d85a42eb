"""Coverage when a person, or other runs, work beside a run that is still open."""
import pytest

from days import COMMIT, EDITORS, Shell
from harness import hash_of, python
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
    assert covered(project, agent) == {"d/a": True, "d/b": False}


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
        print(sorted((name, os.lstat(name).st_size) for name in os.listdir()))
    """)
    run = user.run([*code, "inside"])
    assert run.out == user.check(*code, "outside") and len(run.out.splitlines()) == 22
    assert len(run.changes) == 10 and all(change["by_run"] for change in run.changes.values())


def test_a_script_can_run_as_soon_as_it_is_written(project):
    project.agent("cp /bin/true t; for n in $(seq 200); do cp /bin/true t; ./t; done", "--build")
    assert covered(project) == {"t": True}


def test_a_sandbox_of_the_run_s_own_still_holds(project, user):
    run = user.run(python("""
        open("g", "a").write("before")
        write_file = ctypes.c_uint64(2)
        syscall(446, syscall(444, ctypes.byref(write_file), 8, 0), 0)
        os.system("sh -c 'echo child >>h' &\\nwait")
        open("f", "a")
    """))
    assert run.status == 13 and "Permission denied" in run.err and list(run.changes) == ["g"]
