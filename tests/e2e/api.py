"""Servers with TLS for the tests of held credentials."""
import datetime
import http.server
import json
import ssl
import threading
from types import SimpleNamespace
from urllib.parse import parse_qsl

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

PEM = serialization.Encoding.PEM


def certify(directory, hosts, days=1):
    """Gives a server's context, and the file of the authority that has signed for it."""
    def issue(name, key, extension):
        def named(text):
            return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])
        now = datetime.datetime.utcnow()
        return x509.CertificateBuilder(
            named(directory.name), named(name), key.public_key(), x509.random_serial_number(),
            now - datetime.timedelta(2), now + datetime.timedelta(days)
        ).add_extension(extension, False).sign(authority, hashes.SHA256()).public_bytes(PEM)

    authority, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    directory.mkdir()
    root, own = directory / "root.pem", directory / "server.pem"
    root.write_bytes(issue(directory.name, authority, x509.BasicConstraints(True, None)))
    own.write_bytes(
        issue("server", key, x509.SubjectAlternativeName(map(x509.DNSName, hosts)))
        + key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(own)
    return context, root


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def read_body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        body = b""
        while chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]:
            body += chunk
        return body

    def reply(self, status, content=b"", **fields):
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **fields}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    def do_GET(self):
        self.body = self.read_body()
        self.server.seen.append(SimpleNamespace(
            method=self.command, path=self.path, headers=self.headers, body=self.body))
        self.server.answer(self)

    do_POST = do_HEAD = do_PUT = do_DELETE = do_GET

    def log_message(self, *_):
        pass


class Api:
    """A handler for World.serve(). `answer` gets each request's Handler."""

    def __init__(self, context=None, answer=lambda request: request.reply(200, b"fine")):
        self.context, self.answer, self.seen = context, answer, []

    def __call__(self, peer):
        with self.context.wrap_socket(peer, server_side=True) if self.context else peer as stream:
            Handler(stream, ("", 0), self)


class Accounts:
    """An OAuth server that accepts each refresh token once, and an API that needs its login."""

    def __init__(self):
        self.lock, self.renewals, self.refusals = threading.Lock(), 0, 0
        self.oldest, self.meanwhile = 0, lambda: None

    def tokens(self):
        return {"access_token": f"real-access-{self.renewals:04}", "expires_in": 3600,
                "refresh_token": f"real-refresh-{self.renewals:04}", "scope": "user:inference"}

    def renew(self, request):
        is_json = request.body.startswith(b"{")
        form = json.loads(request.body) if is_json else dict(parse_qsl(request.body.decode()))
        with self.lock:
            is_good = form.get("refresh_token") == self.tokens()["refresh_token"]
            self.renewals += is_good
            self.refusals += not is_good
            answer = self.tokens() if is_good else {"error": "invalid_grant"}
        self.meanwhile()
        request.reply(200 if is_good else 400, json.dumps(answer).encode(),
                      Content_Type="application/json")

    def accepts(self, request):
        return any(request.headers["Authorization"] == f"Bearer real-access-{number:04}"
                   for number in range(self.oldest, self.renewals + 1))

    def __call__(self, request):
        if request.path.endswith("/token"):
            self.renew(request)
        else:
            request.reply(200 if self.accepts(request) else 401, b"{}")
