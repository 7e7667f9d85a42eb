"""A small internet for the network tests: two network namespaces, a resolver and servers."""
import contextlib
import ctypes
import ipaddress
import os
import socket
import struct
import subprocess
import textwrap
import threading

from harness import python

CLONE_FS, CLONE_NEWNS, CLONE_NEWNET = 0x200, 0x20000, 0x40000000
HERE, GOOD, RESOLVER, BAD = (f"203.0.113.{number}" for number in (2, 10, 53, 66))
HERE_6, GOOD_6, SILENT_6 = "2001:db8::2", "2001:db8::10", "2001:db8::dead"
PRIVATE = "10.9.0.1"
NAMES = {"six.good.test": [GOOD_6], "both.good.test": [SILENT_6, GOOD], "missing.good.test": [],
         "inner.good.test": [PRIVATE], "loop.good.test": ["127.0.0.1"]}
libc = ctypes.CDLL(None, use_errno=True)

# What the snippets of client() can use.
CLIENT = r"""
import signal, struct, threading, time
def proxy():
    return socket.create_connection(("127.0.0.1", int(os.environ["https_proxy"].split(":")[2])))
def until(peer, end):
    data = b""
    while not data.endswith(end) and (byte := peer.recv(1)):
        data += byte
    return data
def rest(peer):
    return b"".join(iter(lambda: peer.recv(1 << 16), b""))
def ask(request):
    peer = proxy()
    peer.sendall(request)
    return peer, until(peer, b"\r\n\r\n").split(b"\r\n")[0].decode()
def status(target):
    return ask(b"CONNECT %s HTTP/1.1\r\n\r\n" % target.encode("latin-1"))[1]
def tunnel(target):
    peer, line = ask(b"CONNECT %s HTTP/1.1\r\n\r\n" % target.encode())
    assert " 200 " in line, line
    return peer
def ping(peer):
    peer.sendall(b"ping\n")
    return until(peer, b"\n").decode().strip()
"""


def client(code, *args):
    return python(CLIENT + textwrap.dedent(code), *args)


def must(result):
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def ip(commands):
    subprocess.run(["ip", "-batch", "-"], input=commands, text=True, check=True)


def in_background(function, *args):
    def run():
        with contextlib.suppress(OSError):
            function(*args)
    threading.Thread(target=run, daemon=True).start()


def echo(peer):
    while data := peer.recv(1 << 16):
        peer.sendall(data)


def read_until(peer, end=b"\r\n\r\n"):
    data = b""
    while not data.endswith(end) and (byte := peer.recv(1)):
        data += byte
    return data


def read_rest(peer):
    return b"".join(iter(lambda: peer.recv(1 << 16), b""))


class Server:
    """Calls the handler with each connection, in a thread of its own."""

    def __init__(self, listener, handler):
        self.listener, self.handler, self.connections = listener, handler, 0
        self.port = listener.getsockname()[1]
        in_background(self._accept)

    def _accept(self):
        while True:
            peer, _ = self.listener.accept()
            self.connections += 1
            in_background(self._handle, peer)

    def _handle(self, peer):
        with peer:
            self.handler(peer)

    def close(self):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()


class Resolver:
    """Names below good.test lead to GOOD, unless NAMES has them, and all others to BAD."""

    def __init__(self):
        self.socket = socket.socket(type=socket.SOCK_DGRAM)
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 22)
        self.socket.bind((RESOLVER, 53))
        self.asked, self.may_answer_slow = [], threading.Event()
        in_background(self._serve)

    def _serve(self):
        while True:
            query, sender = self.socket.recvfrom(512)
            labels, at = [], 12
            while at < len(query) and query[at]:
                labels.append(query[at + 1:at + 1 + query[at]].decode("latin-1"))
                at += 1 + query[at]
            self.asked.append(".".join(labels))
            if labels[:1] == ["slow"]:
                in_background(self._answer, query[:at + 5], self.asked[-1], sender)
            else:
                self._answer(query[:at + 5], self.asked[-1], sender)

    def _answer(self, query, name, sender):
        if name.startswith("slow."):
            self.may_answer_slow.wait()
        known = NAMES.get(name, [GOOD if name.endswith(".good.test") else BAD])
        size = 4 if query[-3:-2] == b"\1" else 16
        found = [raw for raw in (ipaddress.ip_address(a).packed for a in known) if len(raw) == size]
        self.socket.sendto(
            query[:2] + struct.pack(">5H", 0x8180 if known else 0x8183, 1, len(found), 0, 0)
            + query[12:] + b"".join(b"\xc0\x0c" + query[-4:] + struct.pack(">IH", 0, size) + raw
                                    for raw in found), sender)


class Loopback:
    """Moves this thread, and so all that it starts, to a machine that has only loopback."""

    def __init__(self, directory):
        self.directory, self.cwd = directory, os.getcwd()
        self.origin = [os.open(f"/proc/thread-self/ns/{ns}", os.O_RDONLY) for ns in ("net", "mnt")]
        self.new_network()
        must(libc.unshare(CLONE_NEWNS))
        subprocess.run(["mount", "--make-rprivate", "/"], check=True)

    def new_network(self):
        must(libc.unshare(CLONE_NEWNET))
        ip("link set lo up\n")

    def replace(self, path, text):
        """Gives a file of the system other content, on this machine only."""
        stand_in = self.directory / os.path.basename(path)
        stand_in.write_text(text)
        subprocess.run(["mount", "--bind", stand_in, path], check=True)

    def leave(self):
        # A thread that shares its root with others cannot change its mount namespace.
        must(libc.unshare(CLONE_FS))
        for namespace in self.origin:
            must(libc.setns(namespace, 0))
            os.close(namespace)
        os.chdir(self.cwd)


class World(Loopback):
    """The same, but the machine has one link that leads outside."""

    def __init__(self, directory):
        super().__init__(directory)
        self.servers = []
        self.there = os.open("/proc/thread-self/ns/net", os.O_RDONLY)
        self.new_network()
        self.here = os.open("/proc/thread-self/ns/net", os.O_RDONLY)
        ip(f"link add near type veth peer name far netns /proc/{os.getpid()}/fd/{self.there}\n"
           f"addr add {HERE}/24 dev near\naddr add {HERE_6}/64 dev near nodad\n"
           f"link set near up\nroute add default via {GOOD}\n")
        with self.outside():
            ip("".join(f"addr add {one}/24 dev far\n" for one in (GOOD, RESOLVER, BAD, PRIVATE))
               + f"addr add {GOOD_6}/64 dev far nodad\nlink set far up\n")
            self.resolver = Resolver()
        self.replace("/etc/resolv.conf", f"nameserver {RESOLVER}\noptions timeout:30\n")
        self.replace("/etc/hosts", "127.0.0.1 localhost\n::1 localhost\n")
        self.replace("/etc/nsswitch.conf", "passwd: files\nhosts: files dns\n")

    @contextlib.contextmanager
    def outside(self):
        must(libc.setns(self.there, 0))
        try:
            yield
        finally:
            must(libc.setns(self.here, 0))

    def serve(self, handler, port=443, address=None):
        """Outside, on all addresses; or on this machine, if an address is given."""
        with contextlib.nullcontext() if address else self.outside():
            family = socket.AF_INET6 if ":" in (address or "::") else socket.AF_INET
            listener = socket.create_server((address or "::", port), family=family, backlog=4096,
                                            dualstack_ipv6=not address)
        self.servers.append(Server(listener, handler))
        return self.servers[-1]

    def leave(self):
        self.resolver.may_answer_slow.set()
        for server in self.servers:
            server.close()
        super().leave()
        os.close(self.here)
        os.close(self.there)
