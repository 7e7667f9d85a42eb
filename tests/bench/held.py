"""Requests that the proxy reads, beside the same through a plain tunnel."""
import socket
import statistics
from pathlib import Path

from api import certify
from harness import children_of, monitor_of
from rows import Row
from world import Server, client, read_until

SIZE = 1 << 30
CONNECT = r"""
import ssl
context = ssl.create_default_context()
def connect():
    return context.wrap_socket(tunnel(sys.argv[1]), server_hostname="localhost")
def head(size):
    return b"POST / HTTP/1.1\r\nx-api-key: %s\r\nContent-Length: %d\r\n\r\n" % (
        os.environb[b"KEY"], size)
"""
FIRST_BYTE = CONNECT + r"""
peer = connect()
for _ in range(31):
    start = time.monotonic()
    peer = connect() if sys.argv[2] == "new" else peer
    peer.sendall(head(0))
    answer = peer.recv(1 << 16)
    print(time.monotonic() - start)
    while not answer.endswith(b"0\r\n\r\n"):
        answer += peer.recv(1 << 16)
"""
UPLOAD = CONNECT + r"""
block = bytes(1 << 20)
for size in 1 << 24, int(sys.argv[2]):
    peer, start = connect(), time.monotonic()
    peer.sendall(head(size))
    for _ in range(size >> 20):
        peer.sendall(block)
    peer.recv(1)
    print(time.monotonic() - start), input()
"""


def serve(user, name):
    """Returns how to start a run: with the credential held, and with a plain tunnel."""
    context, root = certify(user.root / name, ["localhost"])

    def answer(plain):
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        peer, block = context.wrap_socket(plain, server_side=True), bytearray(1 << 20)
        while head := read_until(peer):
            left = int(head.split(b"Content-Length: ")[1].split()[0])
            while left:
                left -= peer.recv_into(block, min(left, len(block)))
            peer.sendall(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n3\r\na\n\n\r\n")
            peer.sendall(b"0\r\n\r\n")

    host = f"localhost:{Server(socket.create_server(('127.0.0.1', 0)), answer).port}"
    start = "env", "KEY=held-value", f"SSL_CERT_FILE={root}", "enclos", "run"
    return host, {"held": (*start, "--credential", f"KEY={host}", "--"),
                  "a plain tunnel": (*start, "--net", host, "--secret", "KEY", "--")}


def first_byte(user, connection="used"):
    def timed(name):
        def measure():
            times = user.check(*starts[name], *client(FIRST_BYTE, host, connection)).split()
            taken[name].append(statistics.median(map(float, times)))
            if all(taken.values()):
                held, plain = map(statistics.median, taken.values())
                row.notes["later by"] = f"{1000 * (held - plain):.2f} ms; target 5 ms"
            return taken[name][-1]
        return measure

    host, starts = serve(user, connection)
    taken = {name: [] for name in starts}
    row = Row(f"first byte of a streamed answer, on a {connection} connection",
              {name: timed(name) for name in starts}, rounds=7)
    return row


def first_byte_anew(user):
    return first_byte(user, "new")


def peak_of_proxy(front):
    threads = Path(f"/proc/{monitor_of(front)}/task").iterdir()
    proxy, = {child for thread in threads for child in (thread / "children").read_text().split()
              if int(child) not in children_of(monitor_of(front))}
    return Path(f"/proc/{proxy}/status").read_text().split("VmHWM:")[1].split()[0]


def held_upload(user):
    def timed(name):
        def measure():
            front, peaks = user.start(*starts[name], *client(UPLOAD, host, str(SIZE)), stdin=-1), []
            for _ in range(2):
                seconds = float(front.stdout.readline())
                peaks.append(peak_of_proxy(front.pid))
                print(file=front.stdin, flush=True)
            front.communicate()
            row.notes[f"the proxy's peak memory, {name}"] = (
                "{} KiB after 16 MiB, {} KiB after 1 GiB".format(*peaks))
            return seconds
        return measure

    host, starts = serve(user, "upload")
    row = Row("1 GiB in one request", {name: timed(name) for name in starts}, rounds=3)
    return row
