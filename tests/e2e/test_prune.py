"""`enclos prune`, and the sweep that each run makes."""
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import IS_ROOT, children_of, monitor_of, process_state, shell, wait_until


def age(*paths, days=31):
    for path in paths:
        os.utime(path, (time.time() - days * 86400,) * 2)


def prune(user, *flags):
    return user.check("enclos", "prune", *flags)


def start(user):
    front = user.start("enclos", "run", "--", *shell(
        "echo >~/cache; echo >$TMPDIR/file; echo $TMPDIR; read _; cat ~/cache $TMPDIR/file"),
        stdin=-1)
    return front, Path(front.stdout.readline().strip())


def test_old_logs_go_unless_attach_could_need_them(project, user):
    attached = project.agent("echo 1 >new").log
    project.commit()
    project.attach()
    waiting, idle, young = (project.agent(script).log for script in ("echo 2 >new", ":", ":"))
    junk = user.write(user.state / "logs/junk.enclog", "junk")
    # A run can make a file of that name.
    user.write(project.path / ".enclos/logs" / waiting.name, bytes(waiting.stat().st_size))
    age(attached, waiting, idle, junk)
    age(young, days=29)
    shown = prune(user, "--dry-run")
    assert len(user.logs()) == 5 and "Would remove 2 items" in shown
    said = prune(user)
    assert user.logs() == [waiting, young, junk] and said.splitlines()[:2] == shown.splitlines()[:2]
    assert f"{idle}  of {project.path}" in said and "Kept 2 old logs" in said
    assert "Removed 2 items and freed" in prune(user, "--unattached") and user.logs() == [young]
    age(young, days=-9)
    assert prune(user, "--older-than", "1") == "Nothing to remove.\n"
    prune(user, "--older-than", "0")
    assert not user.logs()


def test_a_link_to_a_log_is_no_copy_of_it(project, user):
    log = project.agent("echo 1 >new").log
    attached = project.path / ".enclos/logs"
    user.mkdir(attached.parent)
    for link, target in (attached, log.parent), (attached / log.name, log):
        user.mkdir(link.parent)
        user.check("ln", "-s", target, link)
        assert "Kept 1 old log " in prune(user, "--older-than", "0") and log.exists()
        link.unlink()


def test_a_home_is_emptied_but_still_marks_its_workspace(user):
    user.init_repository()
    inner, mine = user.mkdir(user.workspace / "inner"), user.write(user.home / "dir/file", "mine")
    user.check("git", "init", "-q", cwd=inner)
    home = Path(user.run(shell(f"""cd; mkdir -p a/b/c; head -c 2000000 /dev/zero >a/big
        ln -s {mine.parent} link; ln -s {mine.parent} a/b/link; chmod 0 a/b; chmod 500 a .; pwd"""),
                         cwd=inner).out.strip())
    age(*user.state.glob("homes/*"))
    assert prune(user) == "Nothing to remove.\n"
    assert "1.9 MiB" in prune(user, "--homes", "--dry-run") and (home / "a/big").exists()
    assert f"1.9 MiB  {home}  of {inner}" in prune(user, "--homes")
    assert not list(home.iterdir()) and mine.read_text() == "mine"
    assert mine.parent.stat().st_mode & 0o777 == 0o755
    assert prune(user, "--homes") == "Nothing to remove.\n"
    user.check("rm", "-rf", inner / ".git")
    assert "the workspace stays" in user.run(["true"], cwd=inner).err
    assert prune(user, "--homes") == "Nothing to remove.\n"


def test_states_go_only_when_asked_and_logins_stay(user):
    def agent(script):
        return user.run(shell(f"cd $AGENT; {script}"), "--profile", "agent").out

    user.write(user.config / "profiles/agent.yml", "state: AGENT\nlogin: AGENT/token\n")
    agent("echo secret >token; echo >history")
    prune(user, "--older-than", "0", "--homes")
    assert agent("ls") == "history\ntoken\n"
    prune(user, "--older-than", "0", "--states")
    assert agent("ls; cat token") == "token\nsecret\n"


def test_a_live_run_is_spared_and_a_dead_one_swept(user):
    live, kept = start(user)
    for sweep in lambda: prune(user), lambda: user.run(["true"]):
        front, left = start(user)
        pids = [front.pid, *children_of(front.pid), *children_of(monitor_of(front.pid))]
        for sig in signal.SIGSTOP, signal.SIGKILL:
            for pid in pids[1], pids[0]:  # The front's death would wake the monitor to clean up.
                os.kill(pid, sig)
        wait_until(lambda: not any(map(process_state, pids)))
        assert str(left) in wait_until(lambda: prune(user, "--dry-run").partition("leftover")[2])
        assert left.exists() and sweep() and not left.exists() and kept.exists()
    assert "live runs" in prune(user, "--older-than", "0", "--unattached", "--homes", "--states")
    run = user.finish(live)
    assert (run.status, run.out, user.logs()) == (0, "\n\n", [run.log])
    assert not list(user.state.glob("runs/*"))


def test_half_written_files_go_after_a_day(user):
    old, new = (user.write(user.state / "pins" / (".new-" + digit * 16), "") for digit in "1f")
    age(old, days=2)
    user.run(["true"])
    assert old.exists(), "an ordinary launch has no time to look"
    assert str(old) in prune(user) and not old.exists()
    age(user.write(old, ""), days=2)
    user.write(user.state / "runs" / ("0" * 16 + ".lock"), "")
    user.run(["true"])
    assert new.exists() and not old.exists()


def test_the_users_own_files_among_those_of_enclos_stay(user):
    names = "runs/notes/file", "runs/notes.lock", "runs/.lock", "runs/...lock", "homes/saved/file"
    mine = [user.write(user.state / name, "mine") for name in names]
    mine.append(user.write(user.config / ".new-policy.yml", "mine"))
    age(*mine)
    user.run(["true"])
    prune(user, "--older-than", "0", "--homes")
    assert [path for path in mine if not path.exists()] == []


def test_what_cannot_be_removed_is_named_and_the_rest_goes(user):
    run = user.run(shell("echo >~/cache"))
    run.log.parent.chmod(0o500)
    result = user.call("enclos", "prune", "--older-than", "0", "--homes")
    assert result.returncode == 125 and f"cannot remove {run.log}: Permission" in result.stderr
    assert "Removed 1 item " in result.stdout and not list(user.state.glob("homes/*/*"))


def test_slips_remove_nothing(user):
    user.run(["true"])
    for words in ["--older-than", "-1"], ["--older-than", "1d"], ["--older-than="], ["0"]:
        result = user.call("enclos", "prune", *words)
        assert result.returncode == 125 and "days" in result.stderr.lower() and user.logs()
    assert user.check("enclos", "prune", env={"HOME": str(user.workspace)}).startswith("Nothing")
    assert not list(user.workspace.iterdir())


def test_what_is_mounted_in_a_home_stays(user):
    if not IS_ROOT:
        pytest.skip("only root can mount")
    user.run(shell("mkdir ~/cache"))
    mount_point, = user.state.glob("homes/*/cache")
    kept = user.write(user.home / "cache/file", "")
    result = subprocess.run(["unshare", "--mount", *shell(
        f"mount --bind $1 $2 && exec setpriv --reuid {user.uid} --regid {user.uid} --clear-groups "
        "enclos prune --older-than 0 --homes", kept.parent, mount_point)],
        env=user.env, capture_output=True, text=True)
    assert kept.exists() and result.returncode and "busy" in result.stderr
