"""One stream on loopback, through the run's proxy and through socat."""
import socket

from harness import wait_until
from rows import Row
from world import Server, client

SIZE = 2 << 30
STREAM = f"""
def give(peer):
    block = bytes(1 << 20)
    for _ in range({SIZE} >> 20):
        peer.sendall(block)
    peer.shutdown(socket.SHUT_WR)
    peer.recv(1)
def take(peer):
    block = bytearray(1 << 20)
    assert sum(iter(lambda: peer.recv_into(block), 0)) == {SIZE}
"""
TIMED = STREAM + """
peer = eval(sys.argv[1])
start = time.monotonic()
eval(sys.argv[2])(peer)
print(time.monotonic() - start)
"""


def is_listening(port):
    with open("/proc/net/tcp") as table:
        return f":{port:04X} 00000000:0000 0A" in table.read()


def start_socat(user, target, *flags):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    user.start("socat", *flags, f"TCP-LISTEN:{port},bind=127.0.0.1,reuseaddr,fork", f"TCP:{target}")
    wait_until(lambda: is_listening(port))
    return f"socket.create_connection(('127.0.0.1', {port}))"


def contenders(user, ours, theirs):
    functions = {"socket": socket}
    exec(STREAM, functions)
    server = Server(socket.create_server(("127.0.0.1", 0)), functions[theirs])
    target = f"127.0.0.1:{server.port}"

    def timed(connect, *wrapper):
        return lambda: float(user.check(*wrapper, *client(TIMED, connect, ours)))
    return {"enclos": timed(f"tunnel({target!r})", "enclos", "run", "--net", target, "--"),
            "socat": timed(start_socat(user, target)),
            "socat -b 131072": timed(start_socat(user, target, "-b", "131072"))}


def download(user):
    return Row("2 GiB from a server through a tunnel", contenders(user, "take", "give"), rounds=7)


def upload(user):
    return Row("2 GiB to a server through a tunnel", contenders(user, "give", "take"), rounds=7)
