"""The run's own entries in /tmp and /dev/shm, its settings in /proc, and the walls beside them."""
import os
import re
import secrets
import signal
import subprocess
from pathlib import Path

import pytest

from harness import children_of, of_type, python, shell, wait_until

SHARED = ["/tmp", "/dev/shm"]


@pytest.fixture
def stem():
    """The start of names that nothing else on the machine has."""
    name = f"e2e-{secrets.token_hex(6)}"
    yield name
    subprocess.run(["rm", "-rf", *leftovers(name)], check=True)


def leftovers(stem):
    return [path for place in SHARED for path in Path(place).glob(stem + "*")]


def codes(run):
    return {event["code"] for event in of_type(run.events, "deny")}


def assert_same_inside(user, stem, command, *flags):
    outside = user.call(*command)
    assert outside.returncode == 0 and outside.stdout, outside.stderr
    user.check("rm", "-rf", *leftovers(stem), *user.workspace.iterdir())
    run = user.run(command, "--quiet", *flags)
    err = re.sub("enclos: warning: ENCLOS_MAX_ABI.*\n", "", run.err)
    assert (run.status, run.out, err) == (0, outside.stdout, outside.stderr)
    assert not run.denials and not leftovers(stem)


EVERYDAY = r"""
set -e; umask 027
echo one >$1.a; echo two >>$1.a; cat $1.a; truncate -s 4 $1.a; chmod g+w $1.a; touch -d @9 $1.a
stat -c '%a %h %s %Y' $1.a; mv $1.a $1.b; ln $1.b $1.c; ln -s $1.c $1.l; cat $1.l; gzip -f $1.c
mkdir -m 700 $1.d; mkdir -p $1.e/x/y; stat -c '%a %F' $1.d $1.e; echo deep >$1.e/x/y/f
rmdir $1.e 2>&1 || :; mv $1.e $1.f; mv $1.b $1.f/x; mv $1.f/x/y/f $1.g; mv $1.f here; find here
echo in >file; mv file $1.h; mv here $1.i; cat $1.g $1.h; ls $1.i/x; cp -r $1.i $1.d; rm -r $1.d
mkfifo $1.p; cat $1.p & echo piped >$1.p; wait; rm $1.p; sed -n p $1.h; ls -d $1.*; test -w $1.h
(set -C; echo >$1.h) 2>&1 || :; mkdir $1.h 2>&1 || :; rm $1.i 2>&1 || :; mv -T $1.h $1.i 2>&1 || :
"""


@pytest.mark.parametrize("place", SHARED)
def test_everyday_use_is_as_outside_and_leaves_nothing(user, stem, place):
    assert_same_inside(user, stem, shell(EVERYDAY, f"{place}/{stem}"))


def test_sockets_unnamed_files_and_renames(user, stem):
    assert_same_inside(user, stem, python("""
        name = sys.argv[1]
        server, client = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX)
        server.bind(name + ".s"), server.listen(), client.connect(name + ".s")
        print(client.getpeername(), oct(os.stat(name + ".s").st_mode))
        fd = os.open("/tmp", os.O_TMPFILE | os.O_RDWR, 0o644)
        os.write(fd, b"unnamed"), os.fchmod(fd, 0o600), print(open(f"/proc/self/fd/{fd}").read())
        syscall(SYS_linkat, -100, f"/proc/self/fd/{fd}".encode(), -100, name.encode(), 0x400)
        os.link(name, "linked"), os.rename(name, "moved"), os.rename("linked", name)
        for source, target in (name, "missing/file"), (name, "."), ("moved", name + ".s/x"):
            print(libc.rename(source.encode(), target.encode()), os.path.exists(source))
        os.mkdir(name + ".d")
        print(libc.rename(b"moved", (name + ".d").encode()))
        print(open("moved").read(), open(name).read())
    """, f"/tmp/{stem}"))


def test_programs_there_run_only_with_build_and_are_hashed(user, stem):
    script = shell("""
        set -e; mkdir $1.d; cp /bin/echo $1.d/echo; $1.d/echo below
        printf '#!/bin/sh\\necho script\\n' >$1.sh; chmod +x $1.sh; $1.sh; $1.sh
        for round in $(seq 70); do rm -f $1; cp /bin/echo $1; $1 $round; done
    """, f"/tmp/{stem}")
    assert_same_inside(user, stem, script, "--build")
    built = [event for event in user.events(user.logs()[-1]) if event.get("path") == f"/tmp/{stem}"]
    assert len(of_type(built, "exec")) == 70
    refused = user.run(script)
    assert (refused.status, refused.out, codes(refused)) == (126, "", {"needs_build"})


def test_a_spare_is_not_reused_while_it_is_open(user, stem):
    assert_same_inside(user, stem, shell("""
        cp /bin/sleep $1; $1 0; exec 3<$1; rm $1; mkfifo $1; exec 4<>$1; rm $1; echo kept >&4
        for round in $(seq 5); do
            cp /bin/true $1; $1; rm $1; mkfifo $1; exec 5<>$1; rm $1; echo new >&5; head -1 <&5
        done
        cmp - /bin/sleep <&3 && head -1 <&4
    """, f"/dev/shm/{stem}"), "--build")


def test_what_is_moved_in_from_there_is_the_runs_work(user, stem):
    user.init_repository()
    run = user.run(shell("echo a >$1; mv $1 a; mkdir $1; echo b >$1/b; mv $1 sub; "
                         "mv notes $1; mv $1 back", f"/tmp/{stem}"))
    assert {path for path, change in run.changes.items() if change["by_run"]} == {
        "a", "sub/b", "notes", "back"}


ATTEMPTS = ["cat $1", "echo >>$1", "rm -f $1", "mv $1 $1.new", "mv $1 taken", "chmod 777 $1",
            "truncate -s 0 $1", "touch -d @1 $1", "ln $1 $1.new", "echo >$1.new; mv -f $1.new $1",
            "ln -s $1 $1.new; cat $1.new", "ls $1.d", "echo >$1.d/file", "rmdir $1.d",
            "mkdir $1.new; mv -T $1.new $1.d"]


@pytest.mark.parametrize("place", SHARED)
def test_what_others_put_there_stays_unread_and_unchanged(user, stem, place):
    def plant():
        user.check("rm", "-rf", *leftovers(stem))
        return user.write(Path(place, stem), "theirs"), user.mkdir(Path(place, stem + ".d"))

    for attempt in ATTEMPTS:
        user.check(*shell(attempt, plant()[0]))
    paths = plant()
    before = [path.stat() for path in paths]
    run = user.run(shell("".join(f"({attempt}) && echo worked; rm -rf $1.new; sh -c :\n"
                                 for attempt in ATTEMPTS), paths[0]))
    assert run.out == "" and [path.stat() for path in paths] == before
    assert sorted(leftovers(stem)) == list(paths) and paths[0].read_text() == "theirs"
    assert len(run.denials) >= len(ATTEMPTS) and "name_taken" in codes(run)


def test_a_name_that_another_program_takes_over_is_no_longer_the_runs(user, stem):
    path = Path("/tmp", stem)
    process = user.start("enclos", "run", "--", *shell("echo >$1; echo; read _; cat $1; rm -f $1",
                                                       path), stdin=subprocess.PIPE)
    process.stdout.readline()
    user.check(*shell("sleep 0.02; rm $1; echo theirs >$1", path))
    run = user.finish(process)
    assert run.out == "" and path.read_text() == "theirs\n" and ("read", str(path)) in run.denials


RACE = """
    import threading, time
    mine, theirs = sys.argv[1].encode() + b".1", sys.argv[1].encode() + b".2"
    name, end = ctypes.create_string_buffer(mine), time.monotonic() + 0.7
    def flip():
        while time.monotonic() < end:
            name.value = theirs
            libc.symlink(theirs, mine), libc.unlink(mine)
            name.value = mine
            libc.close(libc.open(mine, os.O_CREAT | os.O_EXCL, 0o600)), libc.unlink(mine)
    threading.Thread(target=flip).start()
    while time.monotonic() < end:
        if (fd := libc.open(name, os.O_RDWR)) >= 0:
            os.write(1, os.read(fd, 9).strip(b"x")), os.write(fd, b"x"), os.close(fd)
        libc.chmod(name, 0o700), libc.truncate(name, 0), libc.link(name, b"linked")
        libc.rename(name, b"moved"), libc.rename(b"moved", name), libc.unlink(name)
        libc.unlink(b"linked")
"""


def test_a_racing_thread_gets_no_further(user, stem):
    theirs = user.write(Path("/tmp", stem + ".2"), "theirs")
    user.check(*python(RACE, f"/tmp/{stem}"))
    assert not theirs.exists()
    before = user.write(theirs, "theirs").stat()
    run = user.run(python(RACE, f"/tmp/{stem}"), "--quiet")
    assert (run.status, run.out, theirs.stat(), theirs.read_text()) == (0, "", before, "theirs")
    assert ("remove", str(theirs)) in run.denials


@pytest.mark.parametrize("victims", [slice(0, 1), slice(1, 2), slice(0, 2)])
def test_a_killed_run_leaves_nothing_in_the_next_ones_way(user, stem, victims):
    script = "set -C; echo >$1 && mkdir $1.d && mkdir -m 0 $1.d/locked && echo $$"
    front = user.start("enclos", "run", "--", *shell(script + "; exec sleep 600", f"/tmp/{stem}"))
    assert front.stdout.readline()
    pids = [front.pid, *children_of(front.pid)]
    for sig in signal.SIGSTOP, signal.SIGKILL:
        for pid in pids[victims]:
            os.kill(pid, sig)
    front.communicate()
    wait_until(lambda: user.run(shell(script, f"/tmp/{stem}")).status == 0)
    assert not leftovers(stem)


def test_nothing_that_was_left_there_is_lost_and_the_users_names_stay(user, stem):
    name = f"/tmp/{stem}"
    user.check(*shell("echo only >only; echo mine >linked; ln linked $1.mine", name))
    run = user.run_meanwhile(lambda: None, then=f"mv only {name}; ln linked {name}.x; rm {name}.x")
    kept = Path(re.search(f"the run left {name}; moved to (.*?),", run.err)[1])
    assert (kept / stem).read_text() == "only\n" and leftovers(stem) == [Path(name + ".mine")]
    assert user.run(["cat", kept / stem]).denials == [("read", str(kept / stem))]
    os.utime(kept, (0, 0))
    wait_until(lambda: user.run(["touch", name]) and not kept.exists())


def test_a_directory_that_is_replaced_does_not_count_against_the_limit(user, stem):
    assert_same_inside(user, stem, python("""
        for count in range(20):
            os.mkdir(sys.argv[1] + ".new"), os.rename(sys.argv[1] + ".new", sys.argv[1])
        print(count)
    """, f"/dev/shm/{stem}"))


@pytest.mark.parametrize("flags", [[], ["--hide=.env"]], ids=["plain", "hiding"])
def test_work_in_a_worktree_there_is_covered(project, stem, flags):
    run = project.user.run(shell("git worktree add -q $1 -b side; (cd $1; echo b >b; git add b; "
                                 "git commit -qm Side); git merge -q side", f"/tmp/{stem}"), *flags)
    assert "warning: git" not in run.err
    assert "1 of 1" in project.user.check("enclos", "attach", "--base", "main")


def test_runs_at_once_do_not_see_each_others_entries(user, stem):
    first = user.start("enclos", "run", "--", *shell(
        "mkdir $1; echo first >$1/file; echo; read _; cat $1/file", f"/tmp/{stem}"),
        stdin=subprocess.PIPE)
    first.stdout.readline()
    second = user.run(shell("cat $1/file; mkdir $1.2 && ls -A $1.2", f"/tmp/{stem}"))
    assert (second.status, second.out, codes(second)) == (0, "", {"no_read_rule"})
    out, err = first.communicate("\n")
    assert out == "first\n" and f"the run left /tmp/{stem};" in err


def test_names_that_the_users_programs_trust_are_refused(user):
    name = f"/tmp/tmux-{os.getpid()}00000"
    user.check(*shell("mkdir $1 && rmdir $1", name))
    assert codes(user.run(["mkdir", name])) == {"name_reserved"}
    assert user.run(["touch", name + ".tar.gz", name.replace("/tmp", "/dev/shm")]).status == 0


def test_the_part_can_be_dropped_and_the_header_says_which(user, stem):
    def shared(run):
        return [rule["path"] for rule in user.report(run.log)["logs"][0]["run"]["rules"]
                if rule["access"] == "own"]

    assert shared(user.run(["true"])) == SHARED
    run = user.run(["touch", f"/tmp/{stem}"], "--without", "tmp")
    assert (run.status, codes(run), shared(run)) == (1, {"no_write_rule"}, ["/dev/shm"])
    assert user.call("enclos", "why", "write", f"/tmp/{stem}").returncode == 0
    assert user.call("enclos", "why", "--without", "tmp", "write", f"/tmp/{stem}").returncode == 1


def test_the_root_can_be_listed_but_nothing_below_it(user):
    assert user.run(["ls", "/"]).out == user.check("ls", "/")
    below = python("os.listdir(os.open(sys.argv[1], 0, dir_fd=os.open('/', 0)))",
                   str(user.home)[1:])
    user.check(*below)
    assert user.run(below).denials == [("read", str(user.home))]


SETTINGS = """
    import threading
    thread = threading.Thread(target=threading.Event().wait, daemon=True)
    thread.start()
    print(libc.pthread_setname_np(ctypes.c_ulong(thread.ident), b"worker"))
    print(open(f"/proc/self/task/{thread.native_id}/comm").read())
    for name, value in ("oom_score_adj", "500"), ("coredump_filter", "0x3f"):
        print(value, file=open(f"/proc/self/{name}", "w"), flush=True)
        print(open(f"/proc/self/{name}").read())
"""


def test_settings_in_proc_are_writable_only_for_the_runs_processes(user, stem):
    assert_same_inside(user, stem, python(SETTINGS))
    setting = Path(f"/proc/{user.start('sleep', '600').pid}/oom_score_adj")
    user.check(*shell("echo 1 >$1", setting))
    run = user.run(python("""
        import threading
        name = ctypes.create_string_buffer(64)
        def flip():
            while True:
                name.value = b"/proc/self/oom_score_adj"
                libc.sched_yield()
                name.value = sys.argv[1].encode()
                libc.sched_yield()
        threading.Thread(target=flip, daemon=True).start()
        for _ in range(300):
            fd = libc.open(name, os.O_WRONLY)
            libc.write(fd, b"2", 1), libc.close(fd)
    """, setting))
    assert setting.read_text() == "1\n" and ("write", str(setting)) in run.denials
