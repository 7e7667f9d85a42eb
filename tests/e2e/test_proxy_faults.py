"""Under contention the proxy fails closed, and recovers."""
import os
import resource
import signal
import socket
import struct
import subprocess
import threading
from pathlib import Path

import pytest

from harness import monitor_of, of_type, wait_until
from world import client, echo

ALLOW = ("--net", "*.good.test")


@pytest.fixture
def many_descriptors():
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (before[1], before[1]))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, before)


def start(user, code, **options):
    return user.start("enclos", "run", *ALLOW, "--", *client(code), stdin=subprocess.PIPE,
                      **options)


def proxy_of(process):
    monitor = monitor_of(process.pid)
    children = "".join(map(Path.read_text, Path(f"/proc/{monitor}").glob("task/*/children")))
    return next((int(pid) for pid in children.split()
                 if Path(f"/proc/{pid}/comm").read_text() == "enclos-proxy\n"), None)


def test_a_thousand_connections_at_once(user, world, many_descriptors):
    server = world.serve(echo)
    run = user.run(client(r"""
        peers = [proxy() for _ in range(1000)]
        for peer in peers:
            peer.sendall(b"CONNECT a.good.test:443 HTTP/1.1\r\n\r\n")
        print({until(peer, b"\r\n\r\n").split()[1] for peer in peers}, set(map(ping, peers)))
    """), *ALLOW)
    assert (run.out, server.connections) == ("{b'200'} {'ping'}\n", 1000), run.err
    assert (len(run.connections), run.byte_counts) == (1000, [(5, 5)] * 1000)


def test_stalled_clients_and_an_idle_stream_hold_up_nobody(user, world):
    world.serve(echo)
    run = user.run(client(r"""
        idle, stalled = tunnel("a.good.test:443"), [proxy() for _ in range(50)]
        for peer in stalled:
            peer.sendall(b"CONNECT a.good.test:443 HTTP/1.1\r\nHo")
        print(ping(tunnel("b.good.test:443")))
        print({rest(peer).split()[1] for peer in stalled}, ping(idle))
        print(ask(b"CONNECT a.good.test:443 HTTP/1.1\r\nA: " + b"a" * 70000)[1].split()[1])
    """), *ALLOW)
    assert (run.out, len(run.connections)) == ("ping\n{b'408'} ping\n400\n", 2), run.err


def test_a_server_that_hangs_resets_or_is_missing(user, world):
    def reset(peer):
        peer.recv(1)
        peer.sendall(b"part")
        peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    done = threading.Event()
    world.serve(echo)
    world.serve(lambda peer: done.wait(), 1)
    world.serve(reset, 2)
    run = user.run(client(r"""
        hung = tunnel("a.good.test:1")
        threading.Thread(target=hung.sendall, args=[bytes(1 << 27)], daemon=True).start()
        peer = tunnel("a.good.test:2")
        peer.send(b"x")
        try:
            print(until(peer, b"part")); rest(peer)
        except ConnectionResetError:
            print("reset")
        print(status("a.good.test:3"), status("missing.good.test:443")[:12], sep="\n")
        print(ping(tunnel("a.good.test:443")))
        os._exit(0)
    """), *ALLOW, *(f"--net=a.good.test:{port}" for port in (1, 2, 3)))
    done.set()
    assert run.out.splitlines() == [
        "b'part'", "reset", "HTTP/1.1 502 Enclos: cannot reach a.good.test:3: Connection refused",
        "HTTP/1.1 502", "ping"], run.err
    assert [port for _, port in run.connections] == [1, 2, 443] and len(run.byte_counts) == 3
    assert max(run.byte_counts)[0] < 1 << 25
    assert run.denials == [("connect", "missing.good.test:443")]
    assert "had not taken all" in run.err


def test_the_server_may_speak_and_close_first(user, world):
    seen = []

    def greet(peer):
        peer.sendall(b"hello")
        peer.shutdown(socket.SHUT_WR)
        seen.append(peer.recv(9))
    world.serve(greet)
    run = user.run(client("peer = tunnel('a.good.test:443'); print(rest(peer)); peer.send(b'bye')"),
                   *ALLOW)
    assert (run.out, run.byte_counts) == ("b'hello'\n", [(3, 5)])
    assert wait_until(lambda: seen) == [b"bye"]


def test_a_slow_resolver_delays_only_its_own_names(user, world):
    world.serve(echo)
    process = start(user, r"""
        slow = [proxy() for _ in range(20)]
        for peer in slow:
            peer.sendall(b"CONNECT slow.good.test:443 HTTP/1.1\r\n\r\n")
        print(ping(tunnel("a.good.test:443")))
        print({until(peer, b"\n").split()[1] for peer in slow})
    """)
    assert process.stdout.readline() == "ping\n"
    world.resolver.may_answer_slow.set()
    assert user.finish(process).out == "{b'200'}\n"


def test_descriptors_run_out_and_come_back(user, world):
    world.serve(echo)
    run = user.run(client(r"""
        peers = [ask(b"CONNECT a.good.test:443 HTTP/1.1\r\n\r\n") for _ in range(150)]
        print(sorted({line.split()[1] for _, line in peers}), ping(peers[0][0]))
        print(sum(" 200 " in line for _, line in peers) + 1)
        del peers
        while " 503 " in status("a.good.test:443"):
            time.sleep(0.01)
    """), *ALLOW, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (200, 200)))
    assert run.out == f"['200', '503'] ping\n{len(run.connections)}\n", run.err
    assert len(run.byte_counts) == len(run.connections)


def test_a_killed_proxy_loses_no_record_and_is_replaced(user, world):
    world.serve(echo)
    process = start(user, """
        peer = tunnel("a.good.test:443")
        print(ping(peer)); input()
        try:
            rest(peer)
        except ConnectionResetError:
            print(ping(tunnel("b.good.test:443")), status("bad.test:443")[:12])
    """)
    assert process.stdout.readline() == "ping\n"
    os.kill(proxy_of(process), signal.SIGKILL)
    assert any("the proxy died" in line for line in process.stderr)
    run = user.finish(process)
    assert run.out == "ping HTTP/1.1 403\n"
    assert [(e["host"], e["sent"], e["cut"]) for e in of_type(run.events, "disconnect")] == [
        ("a.good.test", 5, True), ("b.good.test", 5, False)]


def test_the_proxy_is_confined_and_out_of_the_runs_reach(user, world):
    process = start(user, "print(); os.kill(int(input()), 9)")
    process.stdout.readline()
    pid = proxy_of(process)
    status = Path(f"/proc/{pid}/status").read_text()
    assert "Seccomp:\t2" in status and "NoNewPrivs:\t1" in status
    assert not [link for link in Path(f"/proc/{pid}/fd").iterdir()
                if str(user.home) in os.readlink(link)]
    process.stdin.write(str(pid))
    assert user.finish(process).denials == [("signal", str(pid))]
    assert not Path(f"/proc/{pid}").exists()
