"""The user's other processes, terminals and shared memory are out of reach; the run's own work."""
import os
import pty
import select
import signal
import socket
from errno import EACCES, EINVAL, ENOSYS, ENOTTY, EPERM, EXDEV
from pathlib import Path

import pytest

from harness import IS_ROOT, UID, process_state, python, shell


@pytest.fixture
def neighbour(user):
    """A process of the user's in a group of its own, which anyone of the user's may trace."""
    process = user.start(*python("libc.prctl(0x59616d61, ctypes.c_long(-1)); print(); input()"),
                         stdin=-1, start_new_session=True)
    process.stdout.readline()
    return process.pid


def about(code, pid):
    return python(f"import fcntl, signal, struct\npid = {pid}\nP = '/proc/%d/' % pid\n{code}")


CHILD = "__import__('subprocess').Popen(['sleep', '60'], start_new_session=True).pid"
# Rows are: code, op, target, with P for the process's directory and N for its number.
PRYING = [
    *((f"open(P + '{name}', 'rb')", "read", "P/" + name)
      for name in ("environ", "mem", "maps", "smaps", "auxv", "pagemap", "fdinfo/0")),
    ("open(P + f'task/{pid}/environ')", "read", "P/task/N/environ"),
    ("open(P + 'personality').read()", "read", "P/personality"),
    ("open('/dev/fd/%d' % os.open(P + 'environ', os.O_PATH))", "read", "P/environ"),
    ("os.listdir(P + 'cwd')", "read", "P/cwd"),
    ("os.chdir(P + 'cwd')", "read", "P/cwd"),
    ("open(P + 'root/etc/passwd')", "read", "P/root"),
    ("syscall(SYS_process_vm_readv, pid, b := struct.pack('2Q', id(1), 1), 1, bytes(16), 0, 0)",
     "syscall", "process_vm_readv"),
    ("syscall(SYS_get_robust_list, pid, bytearray(8).hex().encode(), bytearray(8).hex().encode())",
     "syscall", "get_robust_list"),
    ("syscall(SYS_pidfd_getfd, os.pidfd_open(pid), 0, 0)", "syscall", "pidfd_getfd"),
    ("os.killpg(pid, 0)", "signal", "-N"),
    ("fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, pid)", "signal", "N"),
    ("syscall(SYS_ioprio_set, 1, pid, 2 << 13 | 7)", "syscall", "ioprio_set"),
]
# Another thread could change their aim, so they need Landlock's scope. Rows are: code, target, and
# the errno and denials without the scope.
SCOPED = [
    ("signal.pidfd_send_signal(os.pidfd_open(pid), 0)", "N", ENOSYS, []),
    ("signal.pidfd_send_signal(os.open(P, 0), 0)", "N", ENOSYS, []),
    ("fcntl.fcntl(os.pipe()[0], 15, struct.pack('2i', 2, pid))", "-N",
     EINVAL, [("syscall", "fcntl")]),
    ("fcntl.ioctl(socket.socketpair()[0], 0x8901, struct.pack('i', pid))", "N",
     EINVAL, [("syscall", "ioctl")]),
]
SCOPE_ABI = 6


@pytest.mark.parametrize("code, op, target", PRYING)
def test_another_process_is_out_of_reach_and_the_runs_own_is_not(user, neighbour, code, op, target):
    user.check(*about(code, neighbour))
    run = user.run(about(code, neighbour))
    target = target.replace("P", "/proc/N").replace("N", str(neighbour))
    assert run.status in (EACCES, EPERM) and run.denials == [(op, target)]
    run = user.run(about(code, CHILD))
    assert (run.status, run.denials) == (0, [])


@pytest.mark.parametrize("name", ["exe", "fd/0", "ns/pid"])
def test_another_processs_links_are_refused_without_a_record(user, neighbour, name):
    code = f"os.readlink(P + '{name}')"
    user.check(*about(code, neighbour))
    run = user.run(about(code, neighbour))
    assert (run.status, run.denials) == (EACCES, [])
    assert user.run(about(code, CHILD)).status == 0


@pytest.mark.parametrize("code, target, errno, denials", SCOPED)
def test_a_signal_aimed_through_memory_or_a_descriptor(user, neighbour, code, target, errno,
                                                       denials):
    user.check(*about(code, neighbour))
    outside, inside = (user.run(about(code, pid)) for pid in (neighbour, CHILD))
    assert [(outside.status, outside.denials), (inside.status, inside.denials)] == (
        [(errno, denials)] * 2 if user.abi < SCOPE_ABI
        else [(EPERM, [("signal", target.replace("N", str(neighbour)))]), (0, [])])


def test_a_signal_to_everyone_is_refused_and_one_to_the_job_stays_inside(user):
    user.check(*python("os.kill(-1, 0)"))
    assert user.run(python("os.kill(-1, 0)")).denials == [("signal", "-1")]
    sibling = user.start("sleep", "60", process_group=0)
    run = user.run(shell("kill -TERM 0"), process_group=sibling.pid)
    assert (run.status, run.denials) == (
        (1, [("signal", "0")]) if user.abi < SCOPE_ABI else (128 + signal.SIGTERM, []))
    assert process_state(sibling.pid) == "S"


@pytest.mark.parametrize("code", [
    "s.sendto(b'x', sys.argv[1])",
    "s.sendmsg([b'x'], [], 0, sys.argv[1])",
])
def test_a_datagram_to_an_outside_socket_is_logged(user, code):
    path = user.workspace / "socket"
    command = python("s, other = socket.socketpair(type=socket.SOCK_DGRAM)\n"
                     "s.sendmsg([b'own']); print(other.recv(9))\n" + code, path)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as server:
        server.bind(str(path))
        path.chmod(0o777)
        run = user.run(command)
        assert (run.out, run.denials) == (("", [("syscall", "socketpair")]) if user.abi < 9
                                          else ("b'own'\n", [("connect", str(path))]))
        assert not select.select([server], [], [], 0)[0]
        user.check(*command)
        assert server.recv(9) == b"x"


# Rows are: the calls to get, use and remove an object.
SYSTEM_V = {
    "shm": ("syscall(SYS_shmget, KEY, 4096, FLAGS)", "syscall(SYS_shmat, ID, 0, 0)",
            "syscall(SYS_shmctl, ID, 0, 0)"),
    "sem": ("syscall(SYS_semget, KEY, 1, FLAGS)", r"syscall(SYS_semop, ID, b'\0\0\1\0\0\0', 1)",
            "syscall(SYS_semctl, ID, 0, 0)"),
    "msg": ("syscall(SYS_msgget, KEY, FLAGS)", "syscall(SYS_msgsnd, ID, b'\\1' + bytes(8), 1, 0)",
            "syscall(SYS_msgctl, ID, 0, 0)"),
}


@pytest.mark.parametrize("kind", SYSTEM_V)
def test_system_v_objects_are_the_runs_own_or_out_of_reach(user, kind):
    get, use, remove = SYSTEM_V[kind]
    create = f"KEY, FLAGS = {os.getpid()}, 0o1600\nID = {get}\n"
    theirs = int(user.check(*python(create + f"{use}; print(ID)")))
    try:
        for code in create, f"ID = {theirs}; {use}", f"ID = {theirs}; {remove}":
            run = user.run(python(code))
            assert run.status == EACCES and [name[:3] for _, name in run.denials] == [kind]
    finally:
        user.check(*python(f"ID = {theirs}; {remove}"))
    run = user.run(python(create + f"assert ID == {get}; {use}; print(); {remove}; {remove}"))
    assert (run.out, run.status, run.denials) == ("\n", 0 if kind == "shm" else EINVAL, [])
    left = user.run(python(create + "print(ID)")).out
    assert user.call(*python(f"ID = {left}{use}")).returncode == EINVAL


def test_multiprocessing_asyncio_and_pty_work(user):
    before = set(os.listdir("/dev/shm"))
    script = user.write(user.workspace / "job.py", """if __name__ == "__main__":
        import asyncio, multiprocessing, os, pty
        from multiprocessing import shared_memory
        for method in "fork", "spawn":
            context = multiprocessing.get_context(method)
            with context.Pool(2) as pool:
                print(pool.map(abs, [-1, -2]), context.Value("i", 7).value)
        made = shared_memory.SharedMemory(create=True, size=9)
        made.buf[0] = 5
        same = shared_memory.SharedMemory(made.name)
        print(same.buf[0])
        made.unlink()
        async def child():
            process = await asyncio.create_subprocess_exec("echo", "async", stdout=-1)
            print(await process.communicate(), flush=True)
        asyncio.run(child())
        pty.spawn(["sh", "-c", "stty size; echo a >/dev/tty; echo b >$(tty); chmod 600 $(tty)"])
    """)
    run = user.run(["python3", "-B", script])
    assert (run.status, run.denials) == (0, []), run.err
    assert run.out == user.check("python3", "-B", script) and run.out.endswith("0 0\na\nb\n")
    assert not [name for name in set(os.listdir("/dev/shm")) - before
                if name.startswith(("psm_", "sem.mp-", "pym-"))]


@pytest.fixture
def their_memory(user):
    path = user.write(Path(f"/dev/shm/enclos-test-{os.getpid()}"), "theirs")
    yield path
    for left in path.parent.glob(path.name + "*"):
        left.unlink()


@pytest.mark.parametrize("code, op", [
    ("open(T).read()", "read"), ("open(T, 'w')", "write"), ("os.truncate(T, 0)", "write"),
    ("os.unlink(T)", "remove"), ("os.chmod(T, 0o666)", "metadata"), ("os.link(T, T + 'x')", "link"),
    ("os.rename(T, T + 'x')", "rename"), ("open(T + 'x', 'w'); os.rename(T + 'x', T)", "rename"),
])
def test_another_programs_shared_memory_is_out_of_reach(user, their_memory, code, op):
    command = python("T = sys.argv[1]\n" + code, their_memory)
    run = user.run(command)
    assert run.status == (EXDEV if op == "link" else EACCES)
    assert [op for op, _ in run.denials] == [op]
    assert their_memory.read_text() == "theirs" and their_memory.stat().st_mode & 0o777 == 0o644
    user.check(*command)


def test_the_runs_shared_memory_behaves_as_files_do_and_goes_with_it(user, their_memory):
    command = shell("umask 027; echo one >$1a; echo two >>$1a; ln $1a $1b; mv $1b $1c; rm $1a; "
                    "test -w $1c && test -w /dev/shm && stat -c %a $1c && cat $1c", their_memory)
    run = user.run(command)
    assert (run.out, run.denials) == ("640\none\ntwo\n", [])
    assert list(their_memory.parent.glob(their_memory.name + "*")) == [their_memory]


def test_the_users_other_terminal_is_out_of_reach_even_under_a_number_that_was_the_runs(user):
    front = user.start("enclos", "run", "--", *python("""
        for fd in os.openpty():
            os.close(fd)
        print()
        os.write(os.open(input(), os.O_WRONLY), b"x")
    """), stdin=-1)
    front.stdout.readline()
    master, slave = pty.openpty()
    os.fchown(slave, UID, -1)
    name = os.ttyname(slave)
    front.communicate(name + "\n")
    assert front.returncode == EACCES and not select.select([master], [], [], 0)[0]
    assert [event["target"] for event in user.events(user.logs()[0]) if "op" in event] == [name]
    user.check(*shell("printf x >$1", name))
    assert os.read(master, 9) == b"x"


def test_a_device_that_may_only_be_read_cannot_be_controlled(user):
    _, slave = pty.openpty()
    os.fchown(slave, UID, -1)
    name = os.ttyname(slave)
    command = python("import fcntl; fd = os.open(sys.argv[1], os.O_NOCTTY)\n"
                     "os.set_inheritable(fd, True); fcntl.ioctl(fd, 0x5414, bytes([9] * 8))", name)
    run = user.run(command, "--read", name)
    assert (run.status, run.denials) == (EACCES, [("write", name)])
    assert os.get_terminal_size(slave) == (0, 0)
    assert user.run(command, "--write", name).status == 0 and os.get_terminal_size(slave) != (0, 0)


@pytest.mark.skipif(not IS_ROOT, reason="making a device takes root")
def test_a_device_outside_dev_needs_its_own_rule(user, tools):
    os.mknod(tools / "zero", 0o020644, os.makedev(1, 5))
    command = python("import fcntl; fcntl.ioctl(os.open(sys.argv[1], 0), 0x5401, bytes(64))",
                     tools / "zero")
    if user.call(*command).returncode != ENOTTY:
        pytest.skip("this filesystem allows no devices")
    assert user.run(command, "--read", tools).denials == [("read", f"{tools}/zero")]
    assert user.run(command, "--read", tools / "zero").denials == [("write", f"{tools}/zero")]
