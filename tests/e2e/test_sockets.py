"""A run's own servers work, and those of the machine need a grant."""
import os
import resource
import socket
import subprocess
from errno import EACCES, EAGAIN, ECONNREFUSED

import pytest

from harness import of_type, python
from world import HERE, client, echo, in_background

OWN_SERVER = """
    import asyncio
    family, address = eval(sys.argv[1])
    server = socket.socket(family)
    if address is not None:
        server.bind(address)
    server.listen()
    threading.Thread(daemon=True, target=lambda: [
        peer.sendall(peer.recv(9)) for peer, _ in iter(server.accept, None)]).start()
    for timeout in None, 30:
        peer = socket.socket(family)
        peer.settimeout(timeout)
        peer.connect(server.getsockname())
        print(ping(peer))
    peer = socket.socket(family)
    peer.setblocking(False)
    asyncio.new_event_loop().run_until_complete(
        asyncio.wait_for(asyncio.to_thread(peer.connect_ex, server.getsockname()), 30))
    peer.setblocking(True)
    print(ping(peer))
"""


@pytest.mark.parametrize("flags", [(), ("--net", "a.good.test")])
@pytest.mark.parametrize("address", [
    "2, ('0.0.0.0', 0)", "2, ('127.0.0.2', 0)", "2, None", "10, ('::', 0)", "10, ('::1', 0)",
    "1, 'relative'", "1, os.environ['TMPDIR'] + '/s'", "1, '\\0abstract'", "1, ''",
])
def test_a_run_reaches_its_own_servers(user, world, address, flags):
    run = user.run(client(OWN_SERVER, address), *flags)
    assert (run.out, run.denials, run.connections) == ("ping\n" * 3, [], []), run.err


@pytest.mark.parametrize("bind", ["s.bind(('0.0.0.0', 0))", "pass",
                                  "s = socket.socket(10); s.bind(('::', 0))"])
def test_other_hosts_cannot_reach_them(user, world, bind):
    def reach(*wrapper):
        process = user.start(*wrapper, *python(f"""
            s = socket.socket(); {bind}; s.listen()
            libc.setsockopt(s.fileno(), socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"", 0)
            print(s.getsockname()[1]); input()
        """), stdin=subprocess.PIPE)
        with world.outside(), socket.socket() as stranger:
            result = stranger.connect_ex((HERE, int(process.stdout.readline())))
        process.communicate("\n")
        return result
    assert (reach(), reach("enclos", "run", "--")) == (0, ECONNREFUSED)


def test_a_server_cannot_take_the_machines_address(user, world):
    command = python(f"socket.socket().bind(({HERE!r}, 8000))")
    user.check(*command)
    run = user.run(command)
    assert (run.status, run.denials) == (EACCES, [("bind", f"{HERE}:8000")])


@pytest.mark.parametrize("code", ["socket.socket().connect(('127.0.0.1', 9))",
                                  "socket.socket(1).connect('missing')",
                                  "socket.socket(1).connect('\\0missing')",
                                  "socket.socket(1).bind('s'); socket.socket(1).connect('s')"])
def test_where_nobody_listens_is_no_denial(user, world, code):
    command = python("os.system('rm -f s');" + code)
    run = user.run(command)
    assert (run.status, run.denials) == (user.call(*command).returncode, []) and run.status


@pytest.mark.parametrize("address", ["127.0.0.1", "::1"])
def test_a_service_on_the_machine_needs_a_grant(user, world, address):
    server = world.serve(echo, 5432, address)
    command = client(f"print(ping(socket.create_connection(({address!r}, 5432))))")
    run = user.run(command, "--net", "localhost:5433")
    assert (run.status, server.connections) == (EACCES, 0) and run.denials[0][1].endswith(":5432")
    run = user.run(command, "--net", "localhost:5432")
    assert (run.out, run.connections) == ("ping\n", [("localhost", 5432)])
    assert (of_type(run.events, "connect")[0]["address"], run.byte_counts) == (address, [(5, 5)])


@pytest.mark.parametrize("family, address", [(2, ("127.0.0.1", 8000)), (1, "\0name"), (1, "file")])
def test_a_name_that_the_run_gave_up_is_no_longer_its_own(user, world, family, address):
    process = user.start("enclos", "run", "--", *python(f"""
        with socket.socket({family}) as own:
            own.bind({address!r}); own.listen()
        os.system("rm -f file; echo"); input()
        socket.socket({family}).connect({address!r})
    """), stdin=subprocess.PIPE)
    process.stdout.readline()
    with socket.socket(family) as outside:
        outside.bind(str(user.workspace / address) if address == "file" else address)
        outside.listen()
        subprocess.run(["chmod", "-R", "a+w", user.workspace], check=True)
        run = user.finish(process)
    assert (run.status, [op for op, _ in run.denials]) == (EACCES, ["connect"])


@pytest.mark.parametrize("name", ["docker.sock", "@bus"])
def test_an_outside_unix_socket_needs_a_grant(user, world, name):
    name = name if name[0] == "@" else str(user.root / name)
    address = name.replace("@", "\0")
    command = client(f"s = socket.socket(1); s.connect({address!r}); print(ping(s))")
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(address)
        server.listen()
        if name[0] != "@":
            os.chmod(name, 0o777)
        in_background(lambda: echo(server.accept()[0]))
        run = user.run(command, "--socket", "@other")
        assert (run.status, run.denials) == (EACCES, [("connect", name)])
        run = user.run(command, "--socket", name)
    assert (run.out, run.denials, run.connections) == ("ping\n", [], [(name, 0)])
    assert f"{name}  1 connection\n" in user.check("auditverify", run.log)


def test_only_a_connection_that_can_be_made_is_recorded(user, world):
    path = user.root / "socket"
    command = python("""
        peers = [socket.socket(1, socket.SOCK_STREAM | socket.SOCK_NONBLOCK) for _ in range(2)]
        print(*(peer.connect_ex(sys.argv[1]) for peer in peers))
    """, path)
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(path))
        server.listen(0)
        run = user.run(command, "--socket", path)
        assert (run.out, run.connections, run.denials) == (f"{EACCES} {EACCES}\n", [], [])
        path.chmod(0o777)
        run = user.run(command, "--socket", path)
    assert (run.out, run.connections) == (f"0 {EAGAIN}\n", [(str(path), 0)])


def test_a_service_gets_no_connection_that_the_log_lacks(user, world):
    server = world.serve(echo, 5432, "127.0.0.1")
    command = client("""
        peers = [socket.socket() for _ in range(150)]
        connected = [peer for peer in peers if not peer.connect_ex(("127.0.0.1", 5432))]
        print(len(list(map(ping, connected))))
    """)
    run = user.run(command, "--net", "localhost:5432",
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (200, 200)))
    assert 0 < int(run.out) == server.connections == len(run.connections) < 150


def test_a_server_that_is_starting_or_ending_is_no_stranger(user, world):
    run = user.run(client("""
        for number in range(200):
            path = f"s{number}"
            if not os.fork():
                server = socket.socket(1); server.bind(path); server.listen()
                server.accept()
                os._exit(0)
            while socket.socket(1).connect_ex(path):
                pass
            while not socket.socket(1).connect_ex(path):
                pass
            os.wait()
    """))
    assert (run.status, run.denials) == (0, [])


def test_a_link_to_an_outside_socket_is_not_the_runs_own(user, world):
    path = user.workspace / "outside"
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(path))
        server.listen()
        os.chown(path, os.stat(user.workspace).st_uid, -1)
        run = user.run(python("""
            own = socket.socket(1); own.bind("own")
            os.rename("outside", "own"); own.listen()
            socket.socket(1).connect("own")
        """))
    assert (run.status, run.denials) == (EACCES, [("connect", str(user.workspace / "own"))])


FULL_BACKLOG = """
    server = socket.socket(int(sys.argv[1]))
    server.bind("s" if server.family == 1 else ("127.0.0.1", 0))
    server.listen(0)
    def connect():
        peer = socket.socket(server.family)
        peer.connect(server.getsockname())
        return peer
    first = connect()
"""


@pytest.mark.parametrize("family", ["1", "2"])
def test_blocked_connects_stall_nothing_and_take_signals(user, world, family):
    """There are more of them than the monitor has descriptors for."""
    run = user.run(client(FULL_BACKLOG + """
    for _ in range(40):
        threading.Thread(target=connect, daemon=True).start()
    time.sleep(0.2)
    def give_up(*_):
        print(os.system("cat /etc/hosts >/dev/null"))
        os._exit(3)
    signal.signal(signal.SIGALRM, give_up)
    signal.setitimer(signal.ITIMER_REAL, 0.5)
    connect()
    """, family), preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (200, 200)))
    assert (run.status, run.out, run.denials) == (3, "0\n", [])


def test_a_blocked_connect_ends_when_there_is_room(user, world):
    run = user.run(client(FULL_BACKLOG + """
    signal.signal(signal.SIGALRM, lambda *_: None)
    signal.siginterrupt(signal.SIGALRM, False)
    signal.setitimer(signal.ITIMER_REAL, 0.05, 0.05)
    threading.Timer(0.5, server.accept).start()
    print(connect().getpeername())
    """, "1"))
    assert run.out == "s\n"
