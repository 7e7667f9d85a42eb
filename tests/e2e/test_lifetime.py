"""How a run ends, and what is left of it."""
import os
import resource
import signal
import time
from pathlib import Path

import pytest

from harness import Terminal, monitor_of, of_type, process_state, python, shell, wait_until

# Prints TMPDIR, then the pids of a daemon and of the command itself.
DAEMON = 'echo $TMPDIR; (setsid sh -c "echo \\$\\$; exec sleep 600" &) | head -1; echo $$; '


def start_with_daemon(user, *flags):
    front = user.start("enclos", "run", *flags, "--", *shell(DAEMON + "exec sleep 600"),
                       start_new_session=True)
    temporary, *pids = (front.stdout.readline().strip() for _ in range(3))
    assert all(map(process_state, pids))
    return front, Path(temporary), [*pids, monitor_of(front.pid)]


def sleeps_signed(user):
    events = user.events(user.logs()[0], status=3)
    return sum(event["argv"][0] == "sleep" for event in of_type(events, "exec"))


@pytest.mark.parametrize("victim", ["front", "monitor", "job"])
def test_after_sigkill_nothing_is_left_and_the_log_is_incomplete(user, victim):
    copy = user.write(user.root / "copy.enclog", "the log of an earlier run")
    front, temporary, pids = start_with_daemon(user, "--log", copy)
    wait_until(lambda: sleeps_signed(user) == 2)
    os.kill({"front": front.pid, "monitor": pids[-1], "job": -front.pid}[victim], signal.SIGKILL)
    assert "incomplete" in front.communicate()[1]
    wait_until(lambda: not any(map(process_state, pids)))
    assert front.returncode == (125 if victim == "monitor" else -9)
    assert sleeps_signed(user) == 2 and not temporary.exists()
    assert copy.read_bytes() == user.logs()[0].read_bytes()
    report = user.call("auditverify", copy)
    assert report.stdout.startswith("incomplete") and "/usr/bin/sleep" in report.stdout
    assert " incomplete " in user.check("enclos", "logs")


def test_killing_front_and_monitor_at_once_still_ends_the_run(user):
    front, temporary, pids = start_with_daemon(user)
    for sig in signal.SIGSTOP, signal.SIGKILL:
        os.kill(pids[-1], sig)
        os.kill(front.pid, sig)
    wait_until(lambda: not any(map(process_state, pids)))
    assert user.report(user.logs()[0])["verdict"] == "incomplete"
    temporary.rmdir()


def test_what_outlives_the_command_is_killed_and_logged(user):
    run = user.run(shell(DAEMON))
    daemon = int(run.out.split()[1])
    assert run.status == 0 and not process_state(daemon)
    assert [event["signal"] for event in of_type(run.events, "exit")
            if event["pid"] == daemon] == [15]


def test_children_of_the_shell_that_became_enclos_are_spared(user):
    front = user.start(*shell("sleep 600 >&- 2>&- & echo $!; exec enclos run -- sh -c 'exit 125'"))
    bystander = int(front.communicate()[0])
    alive = process_state(bystander)
    os.kill(bystander, signal.SIGKILL)
    assert front.returncode == 125 and alive


@pytest.mark.parametrize("sig", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
def test_signals_to_the_launcher_reach_the_command_and_the_log_is_sealed(user, sig):
    front, _, pids = start_with_daemon(user, "--quiet")
    front.send_signal(sig)
    assert front.wait() == 128 + sig and not any(map(process_state, pids))
    assert user.report(user.logs()[0])["logs"][0]["run"]["signal"] == sig


def test_a_run_whose_log_cannot_be_written_ends_and_nothing_runs_unlogged(user):
    result = user.call("enclos", "run", "--", *shell("while :; do /bin/echo ran; done"),
                       preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000)))
    assert result.returncode == 125 and "size limit" in result.stderr
    assert user.report(user.logs()[0])["verdict"] == "incomplete"
    assert 0 < result.stdout.count("ran") <= user.logs()[0].read_bytes().count(b"/bin/echo\0ran")


def test_a_record_is_written_before_the_program_runs(user):
    front = user.start("enclos", "run", "--", *shell("read x; exec echo marker-$x"), stdin=-1)
    front.stdin.write("1\n")
    front.stdin.flush()
    assert front.stdout.readline() == "marker-1\n"
    assert b"echo\0marker-1\0" in user.logs()[0].read_bytes()


def test_the_launcher_stops_and_continues_with_the_command(user):
    front, _, (_, command, _) = start_with_daemon(user)
    for _ in range(20):
        os.kill(int(command), signal.SIGSTOP)
        wait_until(lambda: process_state(front.pid) == "T")
        os.kill(int(command), signal.SIGCONT)
        wait_until(lambda: process_state(front.pid) == "S")
    front.terminate()
    assert front.wait() == 143


def test_a_signal_to_the_whole_job_arrives_once(user):
    front = user.start("enclos", "run", "--", *python("""
        import signal
        counted, counter = os.pipe2(os.O_NONBLOCK)
        signal.signal(signal.SIGUSR1, lambda *_: os.write(1, b"\\n"))
        signal.signal(signal.SIGUSR2, lambda *_: os._exit(len(os.read(counted, 99)) - 1))
        signal.set_wakeup_fd(counter)
        print(flush=True)
        while True:
            os.read(0, 1)
    """), start_new_session=True, stdin=-1)
    for _ in range(10):
        front.stdout.readline()
        os.killpg(front.pid, signal.SIGUSR1)
        time.sleep(0.02)
    front.send_signal(signal.SIGUSR2)
    assert front.wait() == 10


def test_ctrl_c_stops_the_script_that_called_enclos(user):
    terminal = Terminal(user, "bash", "-c", "enclos run -- sh -c 'echo ready; read x'; exit 7")
    terminal.expect("ready")
    terminal.type("\x03")
    terminal.expect("log: ")
    assert terminal.process.wait() == -signal.SIGINT
