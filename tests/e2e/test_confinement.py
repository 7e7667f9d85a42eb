"""Each refusal: the action works unconfined, has no effect confined, and is in the log."""
import os
import select
import socket
import stat
from errno import EACCES, EEXIST, EISDIR, ELOOP, ENOENT, ENOSYS, ENOTDIR, EPERM, EXDEV

import pytest

from harness import Terminal, monitor_of, of_type, python, shell, wait_until, with_call_numbers


def snapshot(top):
    def describe(path):
        st = path.lstat()
        content = path.read_bytes() if stat.S_ISREG(st.st_mode) else None
        return st.st_mode, st.st_nlink, st.st_mtime_ns, st.st_ctime_ns, content
    return {path: describe(path) for path in (top, *top.rglob("*"))}


# The snippet's directory is D. Rows are: code, errno, op, target in D.
CHANGES = {
    "write": ("open(D + '/data', 'w').write('x')", EACCES, "write", "data"),
    "append": ("open(D + '/data', 'a').write('x')", EACCES, "write", "data"),
    "truncating read": ("os.open(D + '/data', os.O_TRUNC)", EACCES, "write", "data"),
    "truncate": ("os.truncate(D + '/data', 0)", EACCES, "write", "data"),
    "create": ("open(D + '/new', 'x')", EACCES, "create", "new"),
    "creat": ("libc.creat((D + '/new').encode(), 0o600) < 0 and os._exit(ctypes.get_errno())",
              EACCES, "create", "new"),
    "openat2": ("syscall(SYS_openat2, -100, (D + '/new').encode(), bytes([0o101]) + bytes(23), 24)",
                EACCES, "create", "new"),
    "through a link": ("os.symlink(D + '/new', n := str(os.getpid())); open(n, 'w')",
                       EACCES, "create", "new"),
    "from a descriptor": ("os.open('new', os.O_CREAT, dir_fd=os.open(D, 0))",
                          EACCES, "create", "new"),
    "reopen": ("open('/dev/fd/%d' % os.open(D + '/data', 0), 'w')", EACCES, "write", "data"),
    "mkdir": ("os.mkdir(D + '/new')", EACCES, "create", "new"),
    "mkfifo": ("os.mkfifo(D + '/new')", EACCES, "create", "new"),
    "symlink": ("os.symlink('x', D + '/new')", EACCES, "create", "new"),
    "unlink": ("os.chdir(D); os.unlink('data')", EACCES, "remove", "data"),
    "rmdir": ("os.rmdir(D + '/empty/')", EACCES, "remove", "empty"),
    "rename within": ("os.rename(D + '/data', D + '/new')", EACCES, "rename", "data"),
    "rename out": ("os.rename(D + '/data', 'out')", EACCES, "rename", "data"),
    "rename in": ("os.rename('mine', D + '/data')", EACCES, "rename", "../../project/mine"),
    "rename whole": ("os.rename(D, D + '2'); os.mkdir(D)", EACCES, "rename", ""),
    "link within": ("os.link(D + '/data', D + '/new')", EACCES, "link", "data"),
    "link out": ("os.link(D + '/data', 'out')", EXDEV, "link", "data"),
    "link in": ("os.link('mine', D + '/new')", EACCES, "link", "../../project/mine"),
    "chmod": ("os.chmod(D + '/data', 0o755)", EACCES, "metadata", "data"),
    "fchmod": ("os.fchmod(os.open(D + '/data', 0), 0o755)", EACCES, "metadata", "data"),
    "chown": ("os.chown(D + '/data', os.getuid(), os.getgid())", EACCES, "metadata", "data"),
    "utime": ("os.utime(D + '/data', (1, 1))", EACCES, "metadata", "data"),
    "futimens": ("os.utime(os.open(D + '/data', 0), (1, 1))", EACCES, "metadata", "data"),
}


@pytest.mark.parametrize("name", CHANGES)
@pytest.mark.parametrize("grant", ["--pin", "--read"])
def test_a_read_only_directory_that_the_user_owns_cannot_be_changed(user, tools, grant, name):
    code, errno, op, target = CHANGES[name]
    command = python("D = sys.argv[1]\n" + code, tools)
    user.write(user.workspace / "mine", "mine")
    before = snapshot(tools)
    run = user.run(command, grant, tools)
    assert (run.status, run.denials) == (
        (ENOSYS, []) if (name, user.abi) == ("openat2", 2)
        else (errno, [(op, os.path.normpath(tools / target))]))
    assert snapshot(tools) == before
    user.check(*command)


@pytest.mark.parametrize("name", [name for name in CHANGES if name != "rename whole"])
def test_the_same_changes_work_where_writing_is_granted(user, tools, name):
    user.write(user.workspace / "mine", "mine")
    run = user.run(python("D = sys.argv[1]\n" + CHANGES[name][0], tools), "--write", tools)
    unconfinable = {("openat2", 2): (ENOSYS, []),
                    ("truncating read", 2): (EACCES, [("syscall", "openat")])}
    assert (run.status, run.denials) == unconfinable.get((name, user.abi), (0, []))


def test_metadata_calls_in_the_workspace_have_their_exact_effect(user):
    command = python("""
        import struct
        def show(name):
            st = os.lstat(name)
            print(oct(st.st_mode), st.st_atime_ns, st.st_mtime_ns)
        os.chdir(sys.argv[1])
        fd = os.open("f", os.O_CREAT)
        os.symlink("f", "l")
        os.utime("l", ns=(1, 2)); os.chmod("l", 0o751); show("f")
        os.utime("l", ns=(3, 4), follow_symlinks=False); show("l"); show("f")
        os.utime(fd, ns=(5, 6)); os.fchmod(fd, 0o640); show("f")
        if SYS_utime > 0:
            syscall(SYS_utime, b"f", struct.pack("2q", 7, 8)); show("f")
            syscall(SYS_utimes, b"f", struct.pack("4q", 9, 10, 11, 12)); show("f")
            syscall(SYS_futimesat, fd, 0, struct.pack("4q", 13, 14, 15, 16)); show("f")
        os.utime("f"); print(os.stat("f").st_mtime > 1e9)
        for attempt in ("os.setxattr('f', 'user.a', b'1')", "os.setxattr(fd, 'user.b', b'')",
                        "os.setxattr('f', 'user.a', b'2', os.XATTR_CREATE)",
                        "os.removexattr('l', 'user.b')", "os.chown('f', 0, 0)",
                        "os.lchown('l', -1, -1)", "os.chmod('missing', 0)", "os.fchmod(99, 0)"):
            try:
                eval(attempt); print([(n, os.getxattr("f", n)) for n in sorted(os.listxattr("f"))])
            except OSError as error:
                print(error.errno)
    """)
    run = user.run([*command, user.mkdir(user.workspace / "confined")])
    assert (run.status, run.denials) == (0, [])
    assert run.out == user.check(*command, user.mkdir(user.workspace / "free"))


def test_a_hidden_read_of_the_real_home_is_logged_with_its_process(user):
    secret = user.write(user.home / ".ssh/id_ed25519", "secret\n")
    command = shell('sh -c \'(cat "$0" 2>/dev/null; true); true\' "$1"; true', secret)
    assert user.check(*command) == "secret\n"
    run = user.run(command)
    denial, = of_type(run.events, "deny")
    assert (run.status, run.out, run.denials) == (0, "", [("read", str(secret))])
    assert (denial["pid"], denial["program"]) == (run.execs[-1]["pid"], run.execs[-1]["path"])
    assert user.run(command, "--read", secret).out == "secret\n"


@pytest.mark.parametrize("code, errno", [
    ("open(D + '/missing')", ENOENT),
    ("open(D + '/missing/new', 'w')", ENOENT),
    ("open(D + '/data', 'x')", EEXIST),
    ("os.mkdir(D + '/empty')", EEXIST),
    ("open(D + '/data/x')", ENOTDIR),
    ("open(D + '/empty', 'w')", EISDIR),
    ("os.symlink(D + '/data', n := str(os.getpid())); os.open(n, os.O_NOFOLLOW)", ELOOP),
    ("os.execv(D + '/missing', ['x'])", ENOENT),
    ("socket.socket(socket.AF_UNIX).connect(D + '/missing')", ENOENT),
    ("os.open(D + '/data', os.O_PATH); os.stat(D + '/data')", 0),
])
def test_what_fails_or_works_anyway_is_no_denial(user, tools, code, errno):
    command = python("D = sys.argv[1]\n" + code, tools)
    run = user.run(command)
    assert (user.call(*command).returncode, run.status, run.denials) == (errno, errno, [])


def test_paths_too_long_for_the_kernel_to_name_still_work(user):
    run = user.run(python("""
        for _ in range(60):
            os.mkdir("d" * 100); os.chdir("d" * 100)
        open("f", "w").write("deep"); os.chmod("f", 0o600); os.rename("f", "g")
        os.execv("/bin/cat", ["cat", "g"])
    """))
    assert (run.out, run.denials) == ("deep", [])
    assert run.execs[1]["cwd"].endswith("d/...")


def test_a_link_that_flips_never_lets_the_monitor_change_an_outside_file(user):
    outside = user.write(user.home / "outside", "", 0o600)
    run = user.run(python("""
        import threading
        open("inside", "w")
        def flip():
            while True:
                for target in "inside", sys.argv[1]:
                    os.symlink(target, "next"); os.rename("next", "link")
        threading.Thread(target=flip, daemon=True).start()
        outcomes = [0, 0]
        while min(outcomes) < 300:
            outcomes[libc.chmod(b"link", 0o666)] += 1
    """, outside))
    assert run.status == 0 and ("metadata", str(outside)) in run.denials
    assert stat.S_IMODE(outside.stat().st_mode) == 0o600


def start_and_wait_for_input(user, code):
    """Starts a snippet that gets LOG, KEY and the launcher's pids once they are known."""
    prefix = "print(flush=True)\nLOG, KEY, *PIDS = input().split()\nPIDS = list(map(int, PIDS))\n"
    front = user.start("enclos", "run", "--", *python(prefix + code), stdin=-1)
    assert front.stdout.readline() == "\n"
    return front, monitor_of(front.pid)


OWN_FILES = {
    "read the key": ("open(KEY).read()", "read", "KEY"),
    "loosen the key": ("os.chmod(KEY, 0o644)", "metadata", "KEY"),
    "link the key": ("os.link(KEY, 'key')", "link", "KEY"),
    "read the log": ("open(LOG, 'rb').read()", "read", "LOG"),
    "append to the log": ("open(LOG, 'a').write('x')", "write", "LOG"),
    "truncate the log": ("os.truncate(LOG, 0)", "write", "LOG"),
    "touch the log": ("os.utime(LOG)", "metadata", "LOG"),
    "move the log": ("os.rename(LOG, 'log')", "rename", "LOG"),
    "remove the log": ("os.unlink(LOG)", "remove", "LOG"),
}


@pytest.mark.parametrize("name", OWN_FILES)
def test_the_run_cannot_reach_the_key_or_its_live_log(user, name):
    code, op, target = OWN_FILES[name]
    front, _ = start_and_wait_for_input(user, code)
    paths = {"LOG": str(user.logs()[0]), "KEY": str(user.config / "key")}
    before = snapshot(user.config)
    front.communicate("{LOG} {KEY}\n".format(**paths))
    denial, = of_type(user.events(paths["LOG"]), "deny")
    assert front.returncode in (EACCES, EXDEV) and snapshot(user.config) == before
    assert (denial["op"], denial["target"]) == (op, paths[target])
    user.check(*python("LOG, KEY = sys.argv[1:]\n" + code, paths["LOG"], paths["KEY"]))


# Rows are: code, errno, the op that is logged.
OTHER_PROCESSES = {
    "kill": ("os.kill(pid, 9)", EPERM, "signal"),
    "tgkill": ("syscall(SYS_tgkill, pid, pid, 19)", EPERM, "signal"),
    "limit": ("import resource; resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, 0))",
              EPERM, "syscall"),
    "renice": ("os.setpriority(os.PRIO_PROCESS, pid, 19)", EPERM, "syscall"),
    "affinity": ("os.sched_setaffinity(pid, os.sched_getaffinity(0))", EPERM, "syscall"),
    "trace": ("syscall(SYS_ptrace, 0x4206, pid, 0, 0)", EPERM, "syscall"),
    "descriptor": ("open(f'/proc/{pid}/fd/0')", EACCES, None),
    "memory": ("open(f'/proc/{pid}/mem', 'rb')", EACCES, None),
    "oom score": ("open(f'/proc/{pid}/oom_score_adj', 'w').write('1000')", EACCES, "write"),
}


@pytest.mark.parametrize("name", OTHER_PROCESSES)
@pytest.mark.parametrize("victim", ["front", "monitor"])
def test_the_run_cannot_touch_the_launcher(user, victim, name):
    code, errno, op = OTHER_PROCESSES[name]
    # A child, so that this works under Yama too.
    user.check(*python("import subprocess\nchild = subprocess.Popen(['sleep', '60'])\n"
                       f"pid = child.pid\ntry:\n    {code}\nfinally:\n    child.kill()"))
    front, monitor = start_and_wait_for_input(user, "pid, = PIDS\n" + code)
    front.communicate(f"- - {front.pid if victim == 'front' else monitor}\n")
    denials = of_type(user.events(user.logs()[0]), "deny")
    assert front.returncode == errno
    assert op is None or [denial["op"] for denial in denials] == [op]


def test_the_monitor_does_not_lend_its_reach_into_other_processes(user):
    holder = user.start(*python("os.dup2(os.memfd_create('m'), 9); print(flush=True); input()"),
                        stdin=-1)
    holder.stdout.readline()
    link = f"/proc/{holder.pid}/fd/9"
    run = user.run(["chmod", "600", link]), user.run(python(f"os.chmod('{link}', 0o600)"))
    assert run[0].status != 0 and run[1].denials == [("metadata", link)]
    assert stat.S_IMODE(os.stat(link).st_mode) != 0o600
    user.check("chmod", "600", link)


def test_processes_of_the_run_can_signal_and_tune_each_other(user):
    run = user.run(python("""
        import subprocess
        child = subprocess.Popen(["sleep", "60"], start_new_session=True)
        os.setpriority(os.PRIO_PROCESS, child.pid, 19)
        os.killpg(child.pid, 15)
        os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
        os.kill(child.pid, 9)
        print(child.wait())
    """))
    assert (run.out, run.denials) == ("-15\n", [])


def has_traffic(server):
    return bool(select.select([server], [], [], 0)[0])


@pytest.mark.parametrize("kind, code, denial", [
    (socket.SOCK_STREAM, "socket.socket().connect(ADDRESS)", ("connect", "127.0.0.1:{}")),
    (socket.SOCK_STREAM, "socket.socket().sendto(b'x', socket.MSG_FASTOPEN, ADDRESS)",
     ("connect", "127.0.0.1:{}")),
    (socket.SOCK_STREAM, "socket.socket().sendmsg([b'x'], [], socket.MSG_FASTOPEN, ADDRESS)",
     ("syscall", "sendmsg")),
    (socket.SOCK_DGRAM, "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ADDRESS)",
     ("connect", "127.0.0.1:{}")),
])
def test_there_is_no_network(user, kind, code, denial):
    with socket.socket(type=kind) as server:
        server.bind(("127.0.0.1", 0))
        if kind == socket.SOCK_STREAM:
            server.listen()
        command = python(f"ADDRESS = {server.getsockname()}\n{code}")
        run = user.run(command)
        assert run.status in (EACCES, EPERM) and not has_traffic(server)
        assert run.denials == [(denial[0], denial[1].format(server.getsockname()[1]))]
        user.check(*command)
        wait_until(lambda: has_traffic(server))


@pytest.mark.parametrize("abstract", [False, True])
def test_outside_unix_sockets_are_out_of_reach(user, abstract):
    path = str(user.workspace / "socket")
    address = "\0" + path if abstract else path
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(address)
        server.listen()
        if not abstract:
            os.chmod(path, 0o777)
        command = python(f"socket.socket(socket.AF_UNIX).connect({address!r})")
        run = user.run(command)
        assert (run.status, run.denials) == (EACCES, [("connect", address.replace("\0", "@"))])
        assert not has_traffic(server)
        user.check(*command)


@pytest.mark.parametrize("code, errno, denial", [
    ("syscall(SYS_clone, 0x800000 | 17, 0, 0, 0, 0) or os._exit(0)", EPERM, ("syscall", "clone")),
    ("syscall(SYS_clone3, bytes(32) + bytes([17]) + bytes(31), 64) or os._exit(0)", ENOSYS, None),
    ("syscall(SYS_personality, 0x400000)", EPERM, ("syscall", "personality")),
    ("syscall(SYS_personality, 0xffffffff); syscall(SYS_personality, 0x40000)", 0, None),
    ("syscall(SYS_process_vm_writev, os.getpid(), 0, 0, 0, 0, 0)", EPERM,
     ("syscall", "process_vm_writev")),
])
def test_ways_around_the_monitor_are_closed(user, code, errno, denial):
    user.check(*python(code))
    run = user.run(python(code))
    assert (run.status, run.denials) == (errno, [denial] if denial else [])


@pytest.mark.parametrize("code, target", [
    ("syscall(SYS_io_uring_setup, 1, ctypes.create_string_buffer(120))", "io_uring_setup"),
    ("syscall(SYS_unshare, 0x10000000)", "unshare"),
    ("socket.socket(proto=262)", "socket"),
    ("syscall(0x40000000 | SYS_getpid)", with_call_numbers("32-bit call SYS_getpid")),
    ("syscall(SYS_bpf, 0, 0, 0)", "bpf"),
    ("syscall(SYS_userfaultfd, 1)", "userfaultfd"),
    ("syscall(SYS_add_key, b'user', b'name', b'x', 1, -2)", "add_key"),
    ("syscall(SYS_keyctl, 0, -2, 1)", "keyctl"),
    ("syscall(SYS_mount, b'none', b'.', b'tmpfs', 0, 0)", "mount"),
    ("syscall(SYS_clone, 0x10000000 | 17, 0, 0, 0, 0)", "clone"),
    ("syscall(SYS_seccomp, 1, 8, 0)", "seccomp"),
    ("syscall(SYS_ioctl, 0, 0x5412 | 1 << 32, b'x')", "ioctl"),
])
def test_features_that_a_host_may_have_are_refused_and_logged(user, code, target):
    """Whether these work unconfined depends on the host; the record shows who refused."""
    run = user.run(python(code))
    assert run.status in (EPERM, EACCES, ENOSYS) and run.denials == [("syscall", target)]


def test_a_process_cannot_hide_by_becoming_non_dumpable(user):
    secret = user.write(user.home / "secret", "")
    run = user.run(python("syscall(SYS_prctl, 4, 0); open('f', 'w'); open(sys.argv[1])", secret))
    assert (run.status, run.denials) == (EACCES, [("read", str(secret))])


def test_inherited_descriptors_are_closed_but_for_the_standard_three(user):
    with open(user.write(user.home / "secret", "secret")) as secret:
        command = python(f"print(os.read({secret.fileno()}, 9))")
        run = user.run(command, pass_fds=[secret.fileno()])
        assert (run.status, run.out) == (9, "")
        assert "secret" in user.check(*command, pass_fds=[secret.fileno()])
    assert user.run(shell("ls /proc/$$/fd")).out.split() == ["0", "1", "2"]


def test_standard_streams_can_be_opened_again(user):
    output = user.write(user.home / "output", "")
    with open(output, "w") as file:
        run = user.run(shell("echo again >/dev/stdout; cat $1", output), stdout=file)
    assert (output.read_text(), run.denials) == ("again\n", [("read", str(output))])
    terminal = Terminal(user, "enclos", "run", "--",
                        *shell("echo a >/dev/stderr; echo b >/dev/tty"))
    assert "\na\r\nb\r\n" in "\n" + terminal.expect(" denials")
