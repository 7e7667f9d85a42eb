"""Debuggers and sanitizers: refused by default, handed their targets with --debug."""
import os
import signal
from errno import EACCES, EPERM

import pytest

from harness import monitor_of, hash_of, of_type, process_state, python, shell, wait_until

TOOLS = {
    "strace": (["strace", "-f", "-e", "trace=execve", "sh", "-c", "/bin/echo ran; true"],
               'execve("/bin/echo", ["/bin/echo", "ran"]'),
    "gdb": (["gdb", "-q", "-batch", "-ex", "break twice", "-ex", "run", "-ex", "set var n=21",
             "-ex", "continue", "./t"], "result 42"),
    "gdb, attaching": (shell("./t wait & sleep 0.2; gdb -q -nx -batch -ex bt -p $!"), "in main ("),
    "LeakSanitizer": (["./leak"], "Direct leak of 77 byte"),
}
ATTACH = """
import subprocess, time
def attach(pid):
    syscall(SYS_ptrace, 0x4206, pid, 0, 0)
"""


@pytest.fixture(scope="module")
def debugger(new_user):
    user = new_user()
    user.compile(user.workspace / "t", """
        int twice(int n) { return 2 * n; }
        int main(int argc) {
            prctl(0x59616d61, -1L); /* PR_SET_PTRACER_ANY, for Yama */
            if (argc > 1) sleep(100);
            printf("result %d\\n", twice(1));
        }""", "-g")
    user.compile(user.workspace / "leak", """
        void *volatile kept;
        void *lose(void *unused) { kept = __builtin_malloc(77); return kept = 0; }
        int main(void) { long t; pthread_create(&t, 0, lose, 0); pthread_join(t, 0); }
        """, "-fsanitize=address")
    return user


@pytest.mark.parametrize("name", TOOLS)
def test_tools_work_only_with_debug(debugger, name):
    command, sign = TOOLS[name]
    run = debugger.run(command, "--build")
    assert sign not in run.out + run.err and "--debug lets" in run.err
    assert "syscall" in dict(run.denials) and not of_type(run.events, "handover")
    run = debugger.run(command, "--build", "--debug")
    assert sign in run.out + run.err and of_type(run.events, "handover")
    assert "syscall" not in dict(run.denials) and "warning: open" not in run.err
    report = debugger.check("auditverify", run.log)
    assert "--debug: " in report.splitlines()[1]
    assert "every program started" in report.split("Not assured")[1]


def test_execs_after_a_handover_are_logged_as_attempts_and_still_judged(user):
    script = user.write(user.workspace / "s", "")
    user.copy_program("/bin/echo", user.workspace / "t")
    run = user.run(["strace", "-fo", "/dev/null", *shell("sh s a ''; ./t ran")], "--debug")
    strace, outer, inner = run.execs
    assert [event["confirmed"] for event in run.execs] == [True, False, False]
    assert (inner["argv"], inner["ppid"], inner["sha256"], inner["script"]["path"]) == (
        ["sh", "s", "a", ""], outer["pid"], hash_of("/bin/sh"), str(script))
    assert {"pid": outer["pid"], "debugger": strace["pid"]}.items() <= of_type(
        run.events, "handover")[-1].items()
    assert (run.out, run.denials) == ("", [("exec", f"{user.workspace}/t")])
    guarantees = user.report(run.log)["logs"][0]["run"]["guarantees"]
    assert not guarantees["all_execs"] and guarantees["isolation"]


def test_debug_alone_takes_no_guarantee_away(user):
    run = user.report(user.run(["true"], "--debug").log)["logs"][0]["run"]
    assert run["debug"] and run["guarantees"]["all_execs"] and run["guarantees"]["hashed_code"]


def test_an_untraced_child_is_announced_and_its_exec_logged(user):
    command = python("syscall(SYS_clone, 0x800011, 0, 0, 0, 0) or "
                     "os.execv('/bin/echo', ['e']); os.wait()")
    run = user.run(command)
    assert (run.out, len(run.execs), run.denials) == ("", 1, [("syscall", "clone")])
    run = user.run(command, "--debug")
    assert [event["debugger"] for event in of_type(run.events, "handover")] == [None]
    assert (run.out, run.execs[1]["argv"], run.execs[1]["confirmed"]) == ("\n", ["e"], False)


@pytest.mark.parametrize("code, errno, op", [
    ("attach(int(sys.argv[1]))", EPERM, "syscall"),
    ("attach(os.getppid())", EPERM, "syscall"),
    ("syscall(SYS_ptrace, 0, 0, 0, 0)", EPERM, "syscall"),
    ("open(f'/proc/{sys.argv[1]}/mem', 'r+b')", EACCES, "write"),
    ("open(f'/proc/{os.getppid()}/mem', 'r+b')", EACCES, "write"),
    ("open(f'/proc/{subprocess.Popen([\"sleep\", \"9\"]).pid}/mem', 'r+b')", EACCES, "write"),
])
def test_debug_reaches_nothing_outside_and_no_traced_process(user, code, errno, op):
    outside = user.start("sleep", "60")
    run = user.run(python(ATTACH + code, str(outside.pid)), "--debug")
    assert (run.status, [op for op, _ in run.denials]) == (errno, [op])
    assert not of_type(run.events, "handover")


@pytest.mark.parametrize("ending", ["exit", "front", "monitor"])
def test_handed_over_processes_die_with_the_run(user, ending):
    """The debugger is its target's child and never waits, so it holds back the target's death."""
    front = user.start("enclos", "run", "--debug", "--", *python(ATTACH + f"""
if {ending == "exit"} and os.fork():
    input(); os._exit(0)
os.setsid(); syscall(SYS_prctl, 0x59616d61, -1) if os.path.exists("/proc/sys/kernel/yama") else 0
if not os.fork():
    attach(os.getppid()); print(os.getppid(), os.getpid(), flush=True)
time.sleep(600)
"""), stdin=-1)
    pids = front.stdout.readline().split()
    assert len(pids) == 2 and all(map(process_state, pids))
    if ending != "exit":
        os.kill(front.pid if ending == "front" else monitor_of(front.pid), signal.SIGKILL)
    front.communicate("\n", timeout=30)
    wait_until(lambda: not any(map(process_state, pids)))
