"""Only listed hosts are reached, through the proxy, and each connection is in the log."""
import os
import re
import signal
import socket
import subprocess
import time
from errno import EACCES

import pytest

from harness import monitor_of, of_type, process_state, python, shell, wait_until
from test_format import assert_both_verifiers_read_the_same
from world import BAD, GOOD, GOOD_6, PRIVATE, RESOLVER, client, echo, read_rest, read_until

ALLOW = ("--net", "*.good.test")
TRICKS = ["bad.test\0.good.test", "a.good.test\0.bad.test", "badgood.test", "good.test",
          "a.good.test@bad.test", "bad.test@a.good.test", "bad.test%00.good.test",
          "bad.test\r.good.test", "bad.test\r\n.good.test", "bad.test/.good.test",
          "bad.test#.good.test", "bad.test\\.good.test", "bad.test .good.test", "a..good.test",
          "a.good.test.bad.test", "b\xe4d.good.test", "[a.good.test]", BAD, "3405803842",
          "0xcb007142"]
AROUND = {
    "direct": (f"socket.create_connection(({BAD!r}, 443))", ("connect", f"{BAD}:443")),
    "real address": (f"socket.socket().connect(({GOOD!r}, 443))", ("connect", f"{GOOD}:443")),
    "IPv6": (f"socket.socket(socket.AF_INET6).connect(({GOOD_6!r}, 443))",
             ("connect", f"[{GOOD_6}]:443")),
    "mapped": (f"socket.socket(socket.AF_INET6).connect(('::ffff:{BAD}', 443))",
               ("connect", f"{BAD}:443")),
    "UDP": ("socket.socket(type=socket.SOCK_DGRAM).sendto(bytes(5) + b'\\1' + bytes(6) + "
            f"b'\\3bad\\0\\0\\1\\0\\1', ({RESOLVER!r}, 53))", ("connect", "bad")),
    "MPTCP": (f"socket.socket(proto=262).connect(({BAD!r}, 443))", ("syscall", "socket")),
    "Fast Open": (f"socket.socket().sendto(b'x', socket.MSG_FASTOPEN, ({BAD!r}, 443))",
                  ("connect", f"{BAD}:443")),
    "deferred Fast Open": (f"s = socket.socket(); s.setsockopt(6, 30, 1); s.connect(({BAD!r}, 443))"
                           "; s.send(b'x')", ("syscall", "setsockopt")),
}


@pytest.mark.parametrize("policy", ["net: []", "net:", "{}"])
def test_an_empty_list_allows_nothing(user, world, policy):
    server = world.serve(echo)
    command = python(f"print(os.getenv('https_proxy')); socket.socket().connect(({GOOD!r}, 443))")
    run = user.run(command, "--policy", user.write(user.root / "p.yml", policy))
    assert (run.out, run.denials, server.connections) == ("None\n", [("connect", f"{GOOD}:443")], 0)
    user.check(*command)


def test_a_listed_host_is_reached_under_one_spelling(user, world):
    world.serve(echo)
    command = client("""
        for target in sys.argv[1:]:
            with tunnel(target) as peer:
                print(ping(peer))
        """, "A.Good.Test.:443", "six.good.test:443", "both.good.test:443", f"[{GOOD_6}]:443")
    policy = user.write(user.root / "p.yml", f"net: ['*.GOOD.test.', '{GOOD_6}']")
    run = user.run(command, "--policy", policy)
    assert (run.out, run.denials, run.byte_counts) == ("ping\n" * 4, [], [(5, 5)] * 4)
    assert [(e["host"], e["port"], e["address"], e["pid"]) for e in of_type(run.events, "connect")
            ] == [(host, 443, address, run.execs[0]["pid"]) for host, address in [
                ("a.good.test", GOOD), ("six.good.test", GOOD_6), ("both.good.test", GOOD),
                (GOOD_6, GOOD_6)]]
    assert_both_verifiers_read_the_same(user, run.log, user.config / "allowed_signers")


def test_the_resolvers_search_list_cannot_change_a_name(user, world):
    world.serve(echo)
    with open(user.root / "world/resolv.conf", "a") as settings:
        settings.write("search corp.test\noptions ndots:5\n")
    run = user.run(client("for name in sys.argv[1:]: print(status(name + ':443').split()[1])",
                          "a.good.test", "missing.good.test", "short"), *ALLOW, "--net", "short")
    assert run.out.split() == ["200", "502", "200"]
    assert set(world.resolver.asked) == {"a.good.test", "missing.good.test", "short.corp.test"}
    assert user.check(*python("print(socket.gethostbyname('a.good.test'))")) == BAD + "\n"


def test_a_refusal_names_the_host_and_the_way_out(user, world):
    world.serve(echo, 22)
    command = client("print(status('a.good.test:22'))")
    run = user.run(command, *ALLOW)
    assert re.fullmatch(r"HTTP/1.1 403 .*a.good.test:22.* --net a.good.test:22 .*\n", run.out)
    assert (run.denials, run.connections) == ([("connect", "a.good.test:22")], [])
    assert " 200 " in user.run(command, "--net", "a.good.test:22").out


@pytest.mark.parametrize("name, address, grant", [("inner.good.test", PRIVATE, "inner.good.test"),
                                                  ("loop.good.test", "127.0.0.1", "127.0.0.1")])
def test_a_wildcard_leads_only_to_public_addresses(user, world, name, address, grant):
    server = world.serve(echo, address=None if address == PRIVATE else address)
    command = client(f"print(status('{name}:443'))")
    run = user.run(command, *ALLOW)
    assert "403" in run.out and f"--net {grant}:443" in run.out
    assert (run.denials, server.connections) == ([("connect", f"{name}:443")], 0)
    assert user.run(command, *ALLOW, "--net", grant).connections == [(name, 443)]


@pytest.mark.parametrize("way", AROUND)
def test_there_is_no_way_around_the_proxy(user, world, way):
    server = world.serve(echo)
    code, denial = AROUND[way]
    run = user.run(python(code), *ALLOW)
    assert (run.status, run.denials) == (EACCES, [denial])
    assert not server.connections and not world.resolver.asked
    user.check(*python(code))
    wait_until(lambda: server.connections or world.resolver.asked)


def capture_during(world, action):
    """tcpdump's lines for what leaves the machine. One last connection shows that it sees all."""
    capture = subprocess.Popen(["tcpdump", "-lni", "near", "--immediate-mode", "not (arp or icmp6 "
                                "or dst net ff00::/8)"], text=True,
                               stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    try:
        assert any("listening on" in line for line in capture.stderr)
        result, lines = action(), []
        socket.socket().connect_ex((GOOD, 9))
        while f"> {GOOD}.9:" not in (line := capture.stdout.readline()):
            assert line
            lines.append(line)
        return result, lines
    finally:
        capture.kill()
        capture.communicate()


def test_no_packet_leaves_for_a_refused_attempt(user, world):
    world.serve(echo)
    around = [code for code, _ in AROUND.values()] + [
        f"socket.socket().connect(({BAD!r}, proxy().getpeername()[1]))",
        "socket.gethostbyname('bad.test')"]
    command = client(f"""
        for name in {TRICKS!r}:
            print(status(name + ":443").split()[1])
        print(ask(b"GET http://bad.test/ HTTP/1.1\\r\\n\\r\\n")[1].split()[1])
        for code in {around!r}:
            try:
                exec(code)
            except OSError:
                print("failed")
    """)
    run, packets = capture_during(world, lambda: user.run(command, *ALLOW))
    assert (packets, world.resolver.asked, run.connections) == ([], [], [])
    assert re.fullmatch(rf"(40[03]\n){{{len(TRICKS) + 1}}}(failed\n){{{len(around)}}}", run.out)
    assert [op for op, _ in run.denials[:len(TRICKS)]] == ["connect"] * len(TRICKS)
    assert run.denials[0][1] == "bad.test\0.good.test:443"
    assert run.denials[len(TRICKS):][:len(AROUND) + 1] == [
        ("connect", "bad.test:80"), *(denial for _, denial in AROUND.values())]
    assert run.denials[len(TRICKS) + len(AROUND) + 1][1].startswith(BAD)
    _, packets = capture_during(world, lambda: user.check(*python(around[-1] + ";" + around[0])))
    assert "bad.test" in packets[0] and any(BAD + ".443" in packet for packet in packets)


@pytest.mark.parametrize("code, is_probe", [
    ("for _ in range(200): socket.getaddrinfo('localhost', 80)", True),
    ("threading.Thread(target=socket.getaddrinfo, args=('localhost', 80)).start()", True),
    ("socket.socket(socket.AF_INET, socket.SOCK_DGRAM)", False),
    ("socket.socket(socket.AF_INET6, socket.SOCK_DGRAM)", False),
])
def test_sorting_addresses_is_told_from_other_udp(user, world, code, is_probe):
    run = user.run(client(code))
    assert run.status == 0
    assert set(run.denials) == ({("syscall", "socket (glibc probe)")} if is_probe else set())
    user.check(*client(code))


def test_byte_counts_equal_what_the_server_saw_and_an_upload_is_marked(user, world):
    seen = []

    def answer_after_the_end(peer):
        seen.append(len(read_rest(peer)))
        peer.sendall(bytes(3_000_001))
    world.serve(answer_after_the_end)
    run = user.run(client("""
        for host, size in ("a", 0), ("a", 1), ("b", 7_000_003):
            peer = tunnel(host + ".good.test:443")
            peer.sendall(bytes(size))
            peer.shutdown(socket.SHUT_WR)
            print(len(rest(peer)))
        status("bad.test:443")
    """), *ALLOW)
    assert run.out == "3000001\n" * 3 and seen == [0, 1, 7_000_003]
    assert sorted(run.byte_counts) == [(size, 3_000_001) for size in seen]
    report = user.check("auditverify", run.log)
    assert re.search(r"b.good.test:443  1 connection, 6.7 MiB sent, 2.9 MiB received \(LARGE.*\n"
                     r"  a.good.test:443  2 connections, 1 B sent, 5.7 MiB received\n", report)
    assert "connect bad.test:443" in report
    hosts = user.report(run.log)["logs"][0]["run"]["hosts"]
    assert [(h["host"], h["connections"], h["sent"], h["large_upload"]) for h in hosts] == [
        ("a.good.test", 2, 1, False), ("b.good.test", 1, 7_000_003, True)]


def test_no_byte_flows_before_the_record_is_written(user, world):
    seen = []
    server = world.serve(lambda peer: seen.append(peer.recv(9)))
    process = user.start("enclos", "run", *ALLOW, "--", *client(r"""
        peer = proxy(); print(); input()
        peer.sendall(b"CONNECT a.good.test:443 HTTP/1.1\r\n\r\nearly"); rest(peer)
    """), stdin=subprocess.PIPE)
    process.stdout.readline()
    monitor = monitor_of(process.pid)
    os.kill(monitor, signal.SIGSTOP)
    try:
        # Until one thread has taken the signal, the others still write records.
        wait_until(lambda: {process_state(tid)
                            for tid in os.listdir(f"/proc/{monitor}/task")} <= {"T", None})
        print(file=process.stdin, flush=True)
        wait_until(lambda: server.connections)
        time.sleep(0.3)
        assert not seen
    finally:
        os.kill(monitor, signal.SIGCONT)
    assert (user.finish(process).connections, seen) == ([("a.good.test", 443)], [b"early"])


def test_another_process_cannot_use_the_proxy(user, world):
    server = world.serve(echo)
    code = "print(repr(status('a.good.test:443')))"
    process = user.start("enclos", "run", *ALLOW, "--", *client(
        "print(os.environ['https_proxy']); input();" + code), stdin=subprocess.PIPE)
    outsider = user.call(*client(code), env={"https_proxy": process.stdout.readline().strip()})
    assert outsider.stdout == "''\n" or re.search("ConnectionReset|BrokenPipe", outsider.stderr)
    assert not server.connections and not world.resolver.asked
    run = user.finish(process)
    assert " 200 " in run.out and run.connections == [("a.good.test", 443)]


def keep_alive(requests):
    def handle(peer):
        while head := read_until(peer):
            requests.append(head + (read_until(peer, b"0\r\n\r\n") if b"chunked" in head else b""))
            peer.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
    return handle


@pytest.mark.parametrize("second, denial", [
    ("GET http://bad.test/ HTTP/1.1", "bad.test:80"),
    ("GET http://a.good.test/ HTTP/1.1\r\nHost: bad.test", "bad.test"),
    ("GET / HTTP/1.1\r\nHost: bad.test", "(no host)"),
    ("PUT http://a.good.test/ HTTP/1.1\r\nContent-Length: 0\r\nTransfer-Encoding: chunked",
     "a.good.test"),
    ("GET http://me:password@a.good.test/ HTTP/1.1", "(user)@a.good.test"),
])
def test_each_request_on_a_connection_is_checked(user, world, second, denial):
    requests = []
    world.serve(keep_alive(requests), 80)
    run = user.run(client(r"""
        peer, line = ask(b"PUT http://a.good.test/1 HTTP/1.1\r\nProxy-Connection: x\r\n"
                         b"Transfer-Encoding: chunked\r\n\r\n02;x\r\nab\r\n0\r\n\r\n")
        for request in "GET http://b.good.test?2 HTTP/1.1", sys.argv[1]:
            peer.sendall(request.encode() + b"\r\n\r\n")
            print(until(peer, b"\r\n\r\n").split()[1].decode()[0])
    """, second), "--net", "*.good.test:80")
    assert (run.out, run.denials) == ("2\n4\n", [("connect", denial)])
    assert requests == [b"PUT /1 HTTP/1.1\r\nHost: a.good.test\r\nTransfer-Encoding: chunked\r\n"
                        b"\r\n2\r\nab\r\n0\r\n\r\n",
                        b"GET /?2 HTTP/1.1\r\nHost: b.good.test\r\n\r\n"]
    assert run.connections == [("a.good.test", 80), ("b.good.test", 80)]
    assert run.byte_counts == [(len(request), 38) for request in requests]


@pytest.mark.parametrize("name, denials", [("A.good.test", []),
                                           ("bad.test", [("connect", "bad.test:443")]),
                                           ("b.good.test", [("connect", "b.good.test:443")])])
def test_the_tls_name_must_be_the_tunnels_host(user, world, name, denials):
    seen = []
    world.serve(lambda peer: seen.append(peer.recv(1 << 16)))
    run = user.run(client("""
        import ssl
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).wrap_socket(tunnel("a.good.test:443"),
                                                            server_hostname=sys.argv[1])
    """, name), *ALLOW)
    wait_until(lambda: seen)
    assert run.denials == denials and ("ACCESS_DENIED" in run.err) == bool(denials)
    assert seen == [b""] if denials else name.encode() in seen[0]


def test_the_users_own_proxy_is_used(user, world):
    heads = []

    def company_proxy(peer):
        heads.append(read_until(peer))
        peer.sendall(b"HTTP/1.1 %d X\r\n\r\n" % (407 if b"shut." in heads[-1] else 200))
        echo(peer)
    world.serve(company_proxy, 3128)
    direct = world.serve(echo)
    url = "http://me:p%40ss@inner.good.test:3128"
    env = {"HTTPS_PROXY": url, "http_proxy": url, "no_proxy": "x, .near.good.test"}
    run = user.run(client(r"""
        print(ping(tunnel("a.good.test:443")), ping(tunnel("near.good.test:443")))
        print(ask(b"GET http://a.good.test/x HTTP/1.1\r\n\r\n")[1], status("bad.test:443")[:12])
        print(status("shut.good.test:443"), os.environ)
    """), *ALLOW, "--net", "a.good.test:80", env=env)
    assert run.out.startswith("ping ping\nHTTP/1.1 200 X HTTP/1.1 403\nHTTP/1.1 502 ")
    assert "answered 407" in run.out and "p%40" not in run.out and direct.connections == 1
    assert [head.split(b" HTTP")[0] for head in heads] == [
        b"CONNECT a.good.test:443", b"GET http://a.good.test/x", b"CONNECT shut.good.test:443"]
    assert all(b"Proxy-Authorization: Basic bWU6cEBzcw==\r\n" in head for head in heads)
    assert set(world.resolver.asked) == {"inner.good.test", "near.good.test"}
    first = of_type(run.events, "connect")[0]
    assert (first["host"], first["address"], first["upstream"]) == ("a.good.test", PRIVATE, True)
    assert b"p%40" not in run.log.read_bytes()


def test_an_endless_answer_of_the_users_proxy_is_explained(user, world):
    def company_proxy(peer):
        read_until(peer)
        peer.sendall(b"HTTP/1.1 200 X\r\nA: ".ljust(64 * 1024, b"a"))
    world.serve(company_proxy, 3128)
    run = user.run(client('print(status("a.good.test:443"))'), *ALLOW,
                   env={"https_proxy": "http://inner.good.test:3128"})
    assert run.out.startswith("HTTP/1.1 502 ") and "limit of 64 KiB" in run.out


@pytest.mark.parametrize("flags, env, words", [
    (("--net", ""), {}, "--net"), (("--net", "*"), {}, r"\*.example.org"),
    (("--net", "https://example.org/"), {}, "not a URL"), (("--net", "a:0"), {}, "1 to 65535"),
    (("--net", "a,b"), {}, "on its own"), (("--net", "bücher.test"), {}, "xn--"),
    (("--socket", "missing"), {}, "missing"), (("--socket", "/etc/passwd"), {}, "not a socket"),
    (ALLOW, {"https_proxy": "socks5://me:secret@a:1"}, "(?s)^(?!.*secret).*https_proxy"),
])
def test_a_bad_grant_is_explained(user, flags, env, words):
    assert re.search(words, user.refused_launch(*flags, env=env))


def test_the_variables_are_set_only_with_a_host(user):
    command = shell("env | grep -i _proxy | cut -d= -f1 | LC_ALL=C sort")
    assert user.run(command, env={"https_proxy": "http://a:1"}).out == ""
    assert user.run(command, *ALLOW).out.split() == [
        "HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"]
