"""An HTTPS server that stands in for public hosts, on a machine that has only loopback."""
import http.server
import socket
import ssl
import subprocess

from world import GOOD, Server, ip

TRUSTED = "/etc/ssl/certs/ca-certificates.crt"


def make_certificates(directory, hosts):
    def request(name, *options):
        subprocess.run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "1",
                        "-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.pem",
                        *options], cwd=directory, check=True, capture_output=True)

    request("authority")
    request("server", "-CA", "authority.pem", "-CAkey", "authority.key",
            "-addext", "basicConstraints=CA:FALSE",
            "-addext", "subjectAltName=" + ",".join(f"DNS:{host}" for host in hosts))


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def read_body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        body = b""
        while chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]:
            body += chunk
        return body

    def do_GET(self):
        found = self.server(self.path.partition("?")[0], self.headers, self.read_body())
        kind, content = found or ("application/json", b"{}")
        self.send_response(426 if self.headers["Upgrade"] else 200 if found else 404)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    do_POST = do_HEAD = do_GET

    def log_message(self, *_):
        pass


def stand_in(loopback, hosts, answer):
    """answer(path, headers, body) gives a content type and the content, or None for 404."""
    directory = loopback.directory
    make_certificates(directory, hosts)
    ip(f"addr add {GOOD}/32 dev lo\n")
    loopback.replace("/etc/hosts", f"127.0.0.1 localhost\n{GOOD} {' '.join(hosts)}\n")
    loopback.replace(TRUSTED, (directory / "authority.pem").read_text())
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(directory / "server.pem", directory / "server.key")

    def serve(peer):
        with tls.wrap_socket(peer, server_side=True) as secure:
            Handler(secure, ("", 0), answer)

    return Server(socket.create_server((GOOD, 443)), serve)
