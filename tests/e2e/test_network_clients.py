"""Real clients fetch over TLS from a listed host, and fail on another."""
import datetime
import http.server
import io
import json
import ssl
import tarfile
import zipfile

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from harness import of_type, shell

HOSTS = ["a.good.test", "bad.test"]
CLIENTS = {
    "curl": 'curl -fsS --cacert ca.pem "$1/hello"',
    "curl without TLS": 'curl -fsS "http:${1#https:}/hello"',
    "git": 'git -c http.sslCAInfo=ca.pem clone -q "$1/repo.git" out && cat out/hello',
    "pip": '/usr/bin/python3 -m pip install -q --cert ca.pem --retries 0 --no-cache-dir '
           '--disable-pip-version-check -i "$1/simple" -t out hello && cat out/hello.txt',
    "npm": 'npm install -s --cafile ca.pem --registry "$1" --fetch-retries 0 --no-audit '
           '--no-update-notifier --prefix out greeting && cat out/node_modules/greeting/hello',
    "python": 'SSL_CERT_FILE=ca.pem /usr/bin/python3 -c "import urllib.request as u; '
              'print(u.urlopen(\'$1/hello\').read().decode(), end=\'\')"',
}


def make_certificate():
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "test")])
    now, day = datetime.datetime.now(datetime.timezone.utc), datetime.timedelta(1)
    certificate = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    certificate = certificate.add_extension(
        x509.SubjectAlternativeName([x509.DNSName(host) for host in HOSTS]), False
    ).add_extension(x509.BasicConstraints(True, None), True).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    return certificate.public_bytes(pem), key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())


def publish_wheel(user, site):
    directory = user.mkdir(site / "simple/hello")
    with zipfile.ZipFile(directory / "hello-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("hello.txt", "hello\n")
        for name, text in {"METADATA": "Metadata-Version: 2.1\nName: hello\nVersion: 1\n",
                           "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
                           "RECORD": ""}.items():
            wheel.writestr(f"hello-1.dist-info/{name}", text)


def publish_tarball(user, site):
    package = {"name": "greeting", "version": "1.0.0"}
    with tarfile.open(site / "greeting.tgz", "w:gz") as archive:
        for name, text in {"package.json": json.dumps(package), "hello": "hello\n"}.items():
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    user.write(site / "greeting", json.dumps({
        "name": "greeting", "dist-tags": {"latest": "1.0.0"},
        "versions": {"1.0.0": {**package, "dist": {"tarball": f"https://{HOSTS[0]}/greeting.tgz"}}}
    }))


@pytest.fixture
def site(user, world):
    site = user.write(user.root / "site/hello", "hello\n").parent
    user.check(*shell("git init -q; git add .; git -c user.name=T -c user.email=t@example.org "
                      "commit -qm 1; git clone -q --bare . repo.git; "
                      "git -C repo.git update-server-info"), cwd=site)
    publish_wheel(user, site)
    publish_tarball(user, site)
    certificate, key = make_certificate()
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(user.write(user.workspace / "ca.pem", certificate),
                        user.write(user.root / "key.pem", key))

    def serve_files(peer):
        with peer:
            http.server.SimpleHTTPRequestHandler(peer, ("", 0), None, directory=site)
    world.serve(lambda peer: serve_files(tls.wrap_socket(peer, server_side=True)))
    world.serve(serve_files, 80)


@pytest.mark.parametrize("name", CLIENTS)
def test_a_real_client(user, site, name):
    good, bad = (shell("rm -rf out; " + CLIENTS[name], f"https://{host}") for host in HOSTS)
    port = 80 if name == "curl without TLS" else 443
    assert user.check(*bad) == "hello\n"
    run = user.run(bad, "--net", f"a.good.test:{port}")
    assert run.status and ("connect", f"bad.test:{port}") in run.denials and not run.connections
    run = user.run(good, "--net", f"a.good.test:{port}")
    assert (run.status, run.out) == (0, "hello\n"), run.err
    assert set(run.connections) == {("a.good.test", port)}
    assert len(run.byte_counts) == len(run.connections) and all(map(all, run.byte_counts))
    assert not [e for e in of_type(run.events, "deny") if e["op"] == "connect"
                and not e["target"].startswith("/")]
