"""Clients that know of no proxy look up listed names and connect, and nothing else leaves."""
import socket
import subprocess
from errno import EACCES
from pathlib import Path

import pytest

from harness import of_type, python, shell, wait_until
from test_network import ALLOW, capture_during
from test_suggest import round_trip, suggest
from world import BAD, GOOD, GOOD_6, PRIVATE, RESOLVER, client, echo, read_until

# Asks the run's name server by hand.
QUERY = r"""
    def query(name, kind=1):
        labels = b"".join(bytes([len(label)]) + label for label in name.split(b"."))
        return struct.pack(">6H", 7, 256, 1, 0, 0, 0) + labels + struct.pack(">BHH", 0, kind, 1)
    def status_of(peer, message):
        peer.sendall(struct.pack(">H", len(message)) + message)
        size = peer.recv(2, socket.MSG_WAITALL)
        return peer.recv(int.from_bytes(size, "big"), socket.MSG_WAITALL)[3] & 15 if size else None
"""
PING = """
    for host in sys.argv[2:]:
        try:
            print(ping(socket.create_connection((host, int(sys.argv[1])))) or "failed")
        except OSError:
            print("failed")
"""


def refusals(run):
    return [(event["code"], event["target"]) for event in of_type(run.events, "deny")]


def test_names_wildcards_and_addresses_get_the_proxys_records(user, world):
    world.serve(echo, 22)
    hosts = ["A.good.test.", "six.good.test", "exact.test", GOOD, GOOD_6, f"::ffff:{GOOD}"]
    flags = [f"--net={host}:22" for host in ("*.good.test", "exact.test", GOOD, f"[{GOOD_6}]")]
    run = user.run(["env", "-i", *client(PING, "22", *hosts)], *flags)
    assert (run.out, run.denials, run.byte_counts) == ("ping\n" * 6, [], [(5, 5)] * 6)
    assert [(e["host"], e["port"], e["address"]) for e in of_type(run.events, "connect")] == [
        ("a.good.test", 22, GOOD), ("six.good.test", 22, GOOD_6), ("exact.test", 22, BAD),
        (GOOD, 22, GOOD), (GOOD_6, 22, GOOD_6), (GOOD, 22, GOOD)]


def test_a_server_can_speak_first_to_a_client_that_does_not_block(user, world):
    world.serve(lambda peer: (peer.sendall(b"220 hello\n"), echo(peer)), 25)
    run = user.run(client(r"""
        peer = socket.create_connection(("mail.good.test", 25), timeout=30)
        print(until(peer, b"\n").decode(), ping(peer))
    """), "--net", "*.good.test:25")
    assert (run.out, run.byte_counts) == ("220 hello\n ping\n", [(5, 15)])


@pytest.mark.parametrize("flags", [(), ALLOW])
def test_an_unlisted_name_is_logged_once_and_never_leaves(user, world, flags):
    world.serve(echo)
    world.replace("/etc/resolv.conf", f"nameserver {RESOLVER}\nsearch corp.test\noptions ndots:5\n")
    command = client(PING, "443", "Bad.Test", "good.test", "short")
    run, packets = capture_during(world, lambda: user.run(command, *flags))
    assert (run.out, packets, world.resolver.asked) == ("failed\n" * 3, [], [])
    assert refusals(run) == [("name_not_listed", name)
                             for name in ("bad.test", "good.test", "short")]
    assert user.check(*command) == "ping\n" * 3 and "short.corp.test" in world.resolver.asked


def test_suggest_proposes_the_name_and_then_its_port(user, world):
    world.serve(echo), world.serve(echo, 22)
    reach = "ping(socket.create_connection(('a.good.test', %d)))"
    round_trip(user, client(reach % 443), {"net": ["a.good.test:443"]})
    round_trip(user, client(reach % 22), {"net": ["a.good.test:22"]}, "--net", "a.good.test")


@pytest.mark.parametrize("name, code", [("inner.good.test", "private_address"),
                                        ("loop.good.test", "local_address"),
                                        ("missing.good.test", "lookup_failed")])
def test_the_proxy_judges_what_a_name_leads_to(user, world, name, code):
    servers = world.serve(echo), world.serve(echo, address="127.0.0.1")
    run = user.run(client(PING, "443", name), *ALLOW)
    assert (run.out, refusals(run)) == ("failed\n", [(code, f"{name}:443")])
    assert not run.connections and not any(server.connections for server in servers)


def test_the_tls_name_must_be_the_one_that_was_looked_up(user, world):
    seen = []
    world.serve(lambda peer: seen.append(peer.recv(1 << 16)))
    run = user.run(client("""
        import ssl
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).wrap_socket(
            socket.create_connection(("a.good.test", 443)), server_hostname="bad.test")
    """), *ALLOW)
    assert (refusals(run), wait_until(lambda: seen)) == ([("other_host", "bad.test:443")], [b""])


def test_the_users_own_proxy_carries_a_direct_client(user, world):
    heads = []

    def company_proxy(peer):
        heads.append(read_until(peer).split(b" HTTP")[0])
        peer.sendall(b"HTTP/1.1 %d X\r\n\r\n" % (403 if b"shut." in heads[-1] else 200))
        echo(peer)
    world.serve(company_proxy, 3128)
    run = user.run(client(PING, "443", "a.good.test", "shut.good.test"), *ALLOW,
                   env={"https_proxy": f"http://{PRIVATE}:3128"})
    assert (run.out, world.resolver.asked) == ("ping\nfailed\n", [])
    assert heads == [b"CONNECT a.good.test:443", b"CONNECT shut.good.test:443"]


def test_harmless_lookups_leave_no_record(user, world):
    run = user.run(python(f"""
        print(socket.gethostbyname(socket.gethostname()), socket.gethostbyname("app.localhost"))
        for address in {GOOD!r}, {GOOD_6!r}, socket.gethostbyname("a.good.test"):
            assert socket.getnameinfo((address, 1), 0)[0] == address
    """), *ALLOW)
    assert (run.status, run.out, run.denials) == (0, "127.0.0.1 127.0.0.1\n", []), run.err
    assert not world.resolver.asked


def test_a_name_in_the_machines_hosts_file(user, world):
    world.serve(echo)
    text = f"127.0.0.1 localhost own.good.test\n{PRIVATE} db.test other.test # comment\n"
    world.replace("/etc/hosts", text)
    flags = *ALLOW, "--net", "db.test"
    run = user.run(client(PING + "    print(socket.gethostbyname('own.good.test'))",
                          "443", "db.test", "other.test"), *flags)
    assert run.out == "ping\nfailed\n127.0.0.1\n" and run.connections == [("db.test", 443)]
    assert refusals(run) == [("direct_connection", f"{PRIVATE}:443")] and not world.resolver.asked
    assert user.run(shell("cp /etc/hosts . && cat hosts"), *flags).out == text
    run = user.run(python("open('/etc/hosts')"), *flags, "--without", "etc")
    assert run.status == EACCES and ("read", "/etc/hosts") in run.denials


def test_odd_queries_to_the_machines_name_server_are_answered_here(user, world):
    run, packets = capture_during(world, lambda: user.run(client(QUERY + rf"""
    peer = socket.create_connection(({RESOLVER!r}, 53))
    for message in (query(b"a.good.test"), query(b"a.good.test", 16), query(b"bad.test", 12),
                    query(b"\x1b\0.good.test"), b"hello"):
        print(status_of(peer, message))
    """), *ALLOW))
    assert (run.out.split(), packets) == (["0", "0", "3", "3", "None"], [])
    assert refusals(run) == [("lookup_type", "a.good.test"), ("name_not_listed", "bad.test"),
                             ("not_a_host", "\x1b\0.good.test"), ("not_a_host", "(not DNS)")]


def test_a_query_by_udp_is_refused_by_name(user, world):
    run = user.run(client(QUERY + f"""
    for name in b"bad.test", b"a.good.test":
        try:
            socket.socket(type=socket.SOCK_DGRAM).sendto(query(name), ({RESOLVER!r}, 53))
        except PermissionError:
            pass
    """), *ALLOW)
    assert refusals(run) == [("name_not_listed", "bad.test"), ("lookup_by_udp", "a.good.test")]
    assert not world.resolver.asked


def test_a_racing_thread_cannot_change_the_destination(user, world):
    reached = []
    world.serve(lambda peer: reached.append(peer.getsockname()[0]))
    user.compile(user.workspace / "race", f"""
        #include <arpa/inet.h>
        #include <netdb.h>
        #include <pthread.h>
        struct sockaddr_in to;
        void *flip(void *good) {{
            // One store for each turn: an emulated processor is interrupted only between turns.
            in_addr_t both[] = {{inet_addr("{BAD}"), *(in_addr_t *)good}};
            for (unsigned turn = 0;; turn++) *(volatile in_addr_t *)&to.sin_addr = both[turn % 2];
        }}
        int main(void) {{
            pthread_t thread;
            to = (struct sockaddr_in){{AF_INET, htons(443)}};
            pthread_create(&thread, 0, flip, gethostbyname("a.good.test")->h_addr);
            for (int passed = 0, refused = 0, fd; passed < 20 || refused < 20; close(fd))
                connect(fd = socket(AF_INET, SOCK_STREAM, 0), &to, sizeof(to)) ? refused++
                    : (read(fd, &thread, 1), passed++);
        }}
    """, "-pthread")
    run = user.run(["./race"], "--build", *ALLOW)
    assert set(reached) == {f"::ffff:{GOOD}"} and len(reached) == len(run.connections)
    assert set(run.denials) == {("connect", f"{BAD}:443")}


def test_a_resolv_conf_that_links_into_run_is_no_refusal(user, world):
    if "overlay" not in Path("/proc/filesystems").read_text():
        pytest.skip("this kernel has no overlay file system")
    world.serve(echo)
    subprocess.run(["sh", "-ec", """
        mount -t tmpfs -o mode=755 none /run; cd /run; mkdir resolve upper work
        cp /etc/resolv.conf /etc/hosts /etc/nsswitch.conf upper
        mv upper/resolv.conf resolve/stub; echo private >resolve/other
        ln -s ../run/resolve/stub upper/resolv.conf
        mount -t overlay -o lowerdir=/etc,upperdir=upper,workdir=work none /etc"""], check=True)
    run = user.run(shell('cat /etc/resolv.conf; "$@"', *client(PING, "443", "a.good.test")), *ALLOW)
    assert (run.out, run.denials) == (user.check("cat", "/etc/resolv.conf") + "ping\n", [])
    assert user.check("cat", "/run/resolve/other")
    assert user.run(["cat", "/run/resolve/other"]).denials == [("read", "/run/resolve/other")]
    run = user.run_meanwhile(
        lambda: subprocess.run("cd /run/resolve; cp stub new; mv new stub", shell=True, check=True),
        then="cat /etc/resolv.conf")
    assert refusals(run) == [("rule_replaced", "/run/resolve/stub")]


@pytest.mark.parametrize("host, given, code, way_out", [
    ("127.0.0.2", "localhost:8000", "other_loopback", "127.0.0.2:8000"),
    ("0.0.0.0", "127.0.0.2:8000", "outside_service", "localhost:8000"),
    (GOOD, "a.good.test:8000", "direct_connection", f"{GOOD}:8000"),
    ("a.good.test", "a.good.test", "host_not_listed", "a.good.test:8000"),
])
def test_a_hint_is_an_option_that_is_not_given_and_helps(user, world, host, given, code, way_out):
    world.serve(echo, 8000), world.serve(echo, 8000, "0.0.0.0")
    command = client(PING, "8000", host)
    run = user.run(command, "--net", given)
    assert [found for found, _ in refusals(run)] == [code]
    assert suggest(user).lines == {"net": [way_out]}
    flags = "--net", given, "--net", way_out
    assert user.run(command, *flags).out == "ping\n"
    user.check("enclos", "why", *flags, "connect", f"{host}:8000")


@pytest.mark.heavy
def test_c_ares_asks_the_runs_name_server(user, world):
    version = user.call(*shell("node -p process.versions.ares")).stdout.strip()
    if not version or [int(part) for part in version.split(".")] < [1, 28]:
        pytest.skip("it takes a Node.js with c-ares 1.28")
    run = user.run(["node", "-e", """for (const name of ['a.good.test', 'bad.test'])
        dns.promises.resolve4(name).then(() => console.log(name), () => {})"""], *ALLOW)
    assert (run.out, world.resolver.asked) == ("a.good.test\n", [])
    assert ("name_not_listed", "bad.test") in refusals(run)


def greet_like_sshd(peer):
    peer.sendall(b"SSH-2.0-StandIn\r\n")
    read_until(peer, b"\n")
    peer.shutdown(socket.SHUT_WR)
    peer.recv(1 << 16)


def refuse_like_postgres(peer):
    peer.recv(1 << 16)
    peer.sendall(b"E\0\0\0\x15SFATAL\0MStandIn\0\0")


def answer_http(peer):
    read_until(peer)
    peer.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 7\r\n\r\nStandIn")


CLIENTS = {
    "ssh": (greet_like_sshd, 'ssh -v -F none -p 8000 "$1" 2>&1'),
    "psql": (refuse_like_postgres, 'psql "host=$1 port=8000 user=u sslmode=disable" 2>&1'),
    "node": (answer_http,
             'node -e "fetch(\'http://$1:8000\').then(r => r.text()).then(console.log)"'),
    "java": (answer_http,
             'java -XX:-UsePerfData -XX:TieredStopAtLevel=1 Get.java "http://$1:8000"'),
}
JAVA = """class Get { public static void main(String[] url) throws Exception {
    new java.net.URL(url[0]).openStream().transferTo(System.out); } }"""


@pytest.mark.heavy
@pytest.mark.parametrize("name", CLIENTS)
def test_a_real_client_that_ignores_the_proxy(user, world, name):
    handler, script = CLIENTS[name]
    if user.call(*shell(f"command -v {name}")).returncode:
        pytest.skip(f"{name} is not installed")
    world.serve(handler, 8000)
    user.write(user.workspace / "Get.java", JAVA)
    run = user.run(shell(script, "a.good.test"), "--net", "*.good.test:8000")
    assert "StandIn" in run.out and run.connections == [("a.good.test", 8000)], run.out + run.err
    run = user.run(shell(script, "bad.test"), "--net", "*.good.test:8000")
    assert "StandIn" not in run.out and ("name_not_listed", "bad.test") in refusals(run)
    assert set(world.resolver.asked) == {"a.good.test"}
