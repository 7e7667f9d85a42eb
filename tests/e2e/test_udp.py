"""A run's programs send each other datagrams, and none to any other socket."""
import select
import socket
import subprocess
from errno import EACCES

import pytest

from harness import python
from test_names import refusals
from test_network import capture_during
from test_suggest import round_trip
from world import BAD, GOOD_6, HERE, RESOLVER, libc

PRELUDE = """
    import struct
    def udp(family=socket.AF_INET, address=None):
        made = socket.socket(family, socket.SOCK_DGRAM)
        made.settimeout(30)
        if address:
            made.bind(address)
        return made
"""


def program(code):
    return python(PRELUDE + code)


@pytest.fixture
def flags(user):
    """The least that gives a run UDP."""
    return ["--udp"] * (user.abi < 10)


def outside_socket(address):
    family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
    made = socket.socket(family, socket.SOCK_DGRAM)
    made.bind(address)
    return made


def has_traffic(server):
    return bool(select.select([server], [], [], 0)[0])


def assures_hosts(user, run):
    return user.report(run.log)["logs"][0]["run"]["guarantees"]["listed_hosts"]


def test_datagrams_among_own_programs_arrive_as_they_do_unconfined(user, world, flags):
    command = program(r"""
    for family, bound, aimed in ((2, "0.0.0.0", "127.0.0.1"), (2, "127.0.0.2", "127.0.0.2"),
                                 (2, "0.0.0.0", "0.0.0.0"), (10, "::", "::1"),
                                 (10, "::", "::ffff:127.0.0.1")):
        server, sender = udp(family, (bound, 8000)), udp(family)
        sender.sendto(bytes(60000), (aimed, 8000))
        sender.sendmsg([b"a", b"", b"b"], [(0, socket.IP_TOS, b"\4")], 0, (aimed, 8000))
        sender.sendto(b"nobody", (aimed, 8001))
        print(len(server.recv(65536)))
        data, source = server.recvfrom(9)
        print(server.sendto(data, source), source[0], sender.recvfrom(9))
        server.close()
    server = udp(2, ("127.0.0.1", 8000))
    address = ctypes.create_string_buffer(struct.pack("=H", 2) + b"\x1f\x40\x7f\0\0\1", 16)
    data = ctypes.create_string_buffer(b"batch")
    parts = [(ctypes.c_long * 2)(ctypes.addressof(data), size) for size in (5, 3)]
    batch = (ctypes.c_long * 16)(*(field for part in parts for field in (
        ctypes.addressof(address), 16, ctypes.addressof(part), 1, 0, 0, 0, 0)))
    print(libc.sendmmsg(server.fileno(), batch, 2, 0), batch[7::8], server.recv(9), server.recv(9))
    for data, port in (bytes(70000), 8000), (b"", 0):
        try:
            server.sendto(data, ("127.0.0.1", port))
        except OSError as error:
            print(error.errno)
    """)
    run = user.run(command, *flags)
    assert (run.out, run.denials, run.connections) == (user.check(*command), [], []), run.err
    assert assures_hosts(user, run) == (not flags)


def test_a_port_is_free_once_its_socket_is_closed(user, world, flags):
    run = user.run(program("""
    for _ in range(300):
        with udp(2, ("127.0.0.1", 8000)) as own:
            own.sendto(b"x", ("127.0.0.1", 8000))
    """), *flags)
    assert run.status == 0, run.err


@pytest.mark.parametrize("code, send", [
    ("needs_udp", "sender.sendto(b'x', address)"),
    ("connected_udp", "sender.connect(address), sender.send(b'x')")])
def test_what_landlock_cannot_confine_needs_the_option_and_the_log_says_so(user, world, code, send):
    if code == "needs_udp":
        user.env["ENCLOS_MAX_ABI"] = str(min(user.abi, 9))
    command = program(f"""
    address = "127.0.0.1", 8000
    server, sender = udp(2, address), udp()
    {send}, server.recv(1)
    """)
    assert refusals(user.run(command)) == [(code, "127.0.0.1:8000")]
    round_trip(user, command, {"udp": True})
    run = user.run(command, "--udp")
    assert not assures_hosts(user, run) and "will not assure" in run.err
    assert "Not assured" in user.check("auditverify", run.log)


def test_a_socket_that_landlock_cannot_confine_is_unable_to_send(user, world):
    """So it does not matter which call gets past the monitor."""
    user.env["ENCLOS_MAX_ABI"] = str(min(user.abi, 9))
    command = program("""
    import select
    events = select.poll()
    for family in 2, 10:
        own = udp(family)
        libc.shutdown(own.fileno(), socket.SHUT_RD)
        events.register(own, 0)
        print(events.poll(0) == [(own.fileno(), select.POLLHUP)])  # only if both ways are shut
        events.unregister(own)
    """)
    assert (user.run(command).out, user.check(*command)) == ("True\n" * 2, "False\n" * 2)
    for family, host in (socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1"):
        with socket.socket(family, socket.SOCK_DGRAM) as muted, pytest.raises(BrokenPipeError):
            libc.shutdown(muted.fileno(), socket.SHUT_WR)
            libc.connect(muted.fileno(), bytes(16), 16)
            muted.sendto(b"x", (host, 8000))


def test_why_answers_for_udp(user):
    def allows(*words):
        return user.call("enclos", "why", *words).returncode == 0
    assert allows("connect", "udp://localhost:8000") == (user.abi >= 10)
    assert allows("--udp", "bind", "udp://0.0.0.0:0")
    assert not allows("--udp", "--net", f"{BAD}:8000", "connect", f"udp://{BAD}:8000")


@pytest.mark.parametrize("host", ["127.0.0.53", "::1", HERE, BAD, GOOD_6])
def test_no_other_socket_is_reached(user, world, flags, host):
    if host in (BAD, GOOD_6):
        with world.outside():
            server = outside_socket((host, 8000))
    else:
        server = outside_socket((host, 8000))
    command = program(f"""
    sender, address = udp({int(server.family)}), ({host!r}, 8000)
    for attempt in (lambda: sender.sendto(b"x", address),
                    lambda: sender.sendmsg([b"x"], [], 0, address),
                    lambda: (sender.connect(address), sender.send(b"x"))):
        try:
            attempt()
        except PermissionError:
            print("refused")
    """)
    with server:
        run = user.run(command, *flags)
        assert run.out == "refused\n" * 3 and not has_traffic(server)
        assert [code for code, _ in refusals(run)] == ["outside_datagram"] * 3
        assert user.check(*command) == "" and server.recv(1)


def test_a_port_that_is_shared_with_an_outside_socket_is_not_the_runs_own(user, world, flags):
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        server.bind(("127.0.0.1", 8000))
        run = user.run(program("""
    own = udp()
    own.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    own.bind(("0.0.0.0", 8000))
    own.sendto(b"x", ("127.0.0.1", 8000))
        """), *flags)
        assert (run.status, has_traffic(server)) == (EACCES, False)


def test_other_machines_cannot_reach_a_runs_socket(user, world, flags):
    def first_datagram(*wrapper):
        process = user.start(*wrapper, *program("""
    own = udp(2, ("0.0.0.0", 8000))
    libc.connect(own.fileno(), bytes(16), 16)  # AF_UNSPEC, which also unties a socket
    print(); input()
    own.sendto(b"own", ("127.0.0.1", 8000))
    print(own.recv(9).decode())
        """), stdin=subprocess.PIPE)
        process.stdout.readline()
        with world.outside(), socket.socket(type=socket.SOCK_DGRAM) as stranger:
            stranger.sendto(b"stranger", (HERE, 8000))
        return process.communicate("\n")[0]
    assert (first_datagram(), first_datagram("enclos", "run", *flags, "--")) == (
        "stranger\n", "own\n")


def test_options_cannot_take_a_datagram_off_loopback(user, world, flags):
    command = program(f"""
    own = udp(2, ("0.0.0.0", 8000))
    route = struct.pack("i4s4x", socket.if_nameindex()[1][0], socket.inet_aton({HERE!r}))
    own.sendmsg([b"x"], [(0, 8, route)], 0, ("127.0.0.1", 8000))  # IP_PKTINFO
    udp(10).setsockopt(socket.IPPROTO_IPV6, socket.IPV6_RTHDR, bytes([0, 2, 4]) + bytes(21))
    """)
    run, packets = capture_during(world, lambda: user.run(command, *flags))
    assert (packets, refusals(run)) == ([], [("not_loopback", "setsockopt")])
    assert capture_during(world, lambda: user.call(*command))[1]


# One thread keeps changing the descriptor and the address of calls that the monitor lets continue.
RACE = r"""
    #include <arpa/inet.h>
    #include <net/if.h>
    #include <pthread.h>
    #include <string.h>
    #include <sys/un.h>
    struct sockaddr_un own = {AF_UNIX, "\0own"}, address;
    struct sockaddr_in targets[5];
    struct iovec data = {"x", 1};
    struct msghdr message = {0, 16, &data, 1};
    int local, udp;
    void *flip(void *unused) {
        for (unsigned turn = 0;; turn++) {
            dup2(turn % 2 ? udp : local, 99);
            memcpy(&address, turn % 3 ? (void *)&own : &targets[turn % 5], 16);
            message.msg_name = turn % 7 < 3 ? &address : 0;
        }
    }
    int main(int count, char **hosts) {
        pthread_t thread;
        int near = if_nametoindex("near");
        for (int i = 0; i < 4; i++)  /* The last stays AF_UNSPEC. */
            targets[i] = (struct sockaddr_in){AF_INET, htons(i < 3 ? 8000 + i : 53),
                                              inet_addr(hosts[i + 1])};
        bind(local = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0), &own, 16);
        if (local < 0)  /* below ABI 9 */
            local = socket(AF_UNIX, SOCK_STREAM, 0);
        bind(udp = socket(AF_INET, SOCK_DGRAM, 0), &(struct sockaddr_in){AF_INET, htons(8000)}, 16);
        sendto(udp, "x", 1, 0, &targets[1], 16);
        pthread_create(&thread, 0, flip, 0);
        for (int i = 0; i < 1000; i++) {
            sendto(99, "x", 1, 0, &address, 16);
            sendmsg(99, &message, 0);
            connect(99, &address, 16);
            write(udp, "x", 1);
            setsockopt(udp, SOL_SOCKET, SO_BINDTOIFINDEX, &near, sizeof(near));
            sendto(udp, "x", 1, 0, &targets[0], 16);
        }
        return recv(udp, &near, 1, MSG_DONTWAIT) != 1;
    }
"""


@pytest.mark.parametrize("below", [10, 99])
def test_a_racing_thread_gets_no_datagram_out(user, world, below):
    """ABI 9 has the unix datagram sockets that widen the race, and no rights for UDP."""
    user.env["ENCLOS_MAX_ABI"] = str(min(user.abi, below - 1, 11))
    race = [user.compile(user.workspace / "race", RACE, "-pthread"),
            "127.0.0.1", "127.0.0.1", BAD, RESOLVER]
    with outside_socket(("127.0.0.1", 8001)) as server:
        run, packets = capture_during(world, lambda: user.run(race, "--build"))
        assert (run.status, packets, has_traffic(server)) == (user.abi < 10, [], False)
        assert ("outside_datagram", "127.0.0.1:8001") in refusals(run)
        user.call(*race)
        assert has_traffic(server)
