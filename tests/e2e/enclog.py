"""Takes logs apart and forges new ones, as someone with or without the keys could."""
import base64
import hashlib
import struct
import textwrap
from dataclasses import dataclass, replace
from functools import reduce
from operator import xor

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.asymmetric.utils import decode_dss_signature

from second_verifier import CURVES

MAGIC, FORMAT = b"\x89ENCLOG\r\n\x1a\n", 2
PREAMBLE = MAGIC + bytes([FORMAT])
HEAD_SIZE = 14
NAMESPACE = b"enclos-run"


def sha256(data):
    return hashlib.sha256(data).digest()


@dataclass(frozen=True)
class Frame:
    kind: bytes
    body: bytes
    opening: bytes = b""
    link: bytes = b""

    def encode(self):
        head = self.kind + struct.pack(">II", len(self.body), len(self.opening))
        return head + bytes([reduce(xor, head, 0xff)]) + self.link + self.body + self.opening


def split(data):
    frames, at = [], len(PREAMBLE)
    while at < len(data):
        kind, body_size, opening_size, _, link = struct.unpack_from(">cIIB4s", data, at)
        body = at + HEAD_SIZE
        at = body + body_size + opening_size
        frames.append(Frame(kind, data[body:body + body_size], data[body + body_size:at], link))
    return frames


def join(frames, preamble=PREAMBLE):
    return preamble + b"".join(frame.encode() for frame in frames)


def chain_after(frames, start=sha256(PREAMBLE)):
    return reduce(lambda chain, frame: sha256(chain + frame.kind + frame.body), frames, start)


def relink(frames, preamble=PREAMBLE):
    """Repairs all that can be repaired without a key."""
    chain, linked = sha256(preamble), []
    for frame in frames:
        chain = sha256(chain + frame.kind + frame.body)
        linked.append(replace(frame, link=chain[:4]))
    return linked


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(fields):
    """Encodes {field number: int, bytes, a list of those, or None}."""
    out = b""
    for number, values in sorted(fields.items()):
        for value in values if isinstance(values, list) else [values]:
            if isinstance(value, int):
                out += varint(number << 3) + varint(value)
            elif value is not None:
                out += varint(number << 3 | 2) + varint(len(value)) + value
    return out


def version(blob, mode=0o100644):
    return message({1: 0, 2: b""} if blob is None else {1: mode, 2: blob})


def ssh_strings(*parts):
    return b"".join(struct.pack(">I", len(part)) + part for part in parts)


def public(key):
    return key.public_key().public_bytes(serialization.Encoding.Raw, serialization.PublicFormat.Raw)


def mpint(number):
    return number.to_bytes(number.bit_length() // 8 + 1, "big")


def armour(signature):
    return "\n".join(["-----BEGIN SSH SIGNATURE-----",
                      *textwrap.wrap(base64.b64encode(signature).decode()),
                      "-----END SSH SIGNATURE-----", ""])


class SshKey:
    """Signs as an agent would. The options of sign() make it unusual, or wrong."""

    def __init__(self, kind, *fields):
        self.kind, self.blob = kind, ssh_strings(kind, *fields)
        self.line = f"{kind.decode()} {base64.b64encode(self.blob).decode()}"


class RsaKey(SshKey):
    HASHES = {b"ssh-rsa": hashes.SHA1, b"rsa-sha2-256": hashes.SHA256,
              b"rsa-sha2-512": hashes.SHA512}

    def __init__(self, bits=2048):
        self.private = rsa.generate_private_key(65537, bits)
        super().__init__(b"ssh-rsa", mpint(65537),
                         mpint(self.private.public_key().public_numbers().n))

    def sign(self, data, scheme=b"rsa-sha2-512", edit=bytes):
        return ssh_strings(
            scheme, edit(self.private.sign(data, padding.PKCS1v15(), self.HASHES[scheme]())))


class EcdsaKey(SshKey):
    def __init__(self, name=b"nistp256"):
        curve, self.hash, self.order = CURVES[name]
        self.private = ec.generate_private_key(curve())
        self.fields = name, self.private.public_key().public_bytes(
            serialization.Encoding.X962, serialization.PublicFormat.UncompressedPoint)
        super().__init__(b"ecdsa-sha2-" + name, *self.fields)

    def value(self, data, choose=min, pad=b""):
        r, s = decode_dss_signature(self.private.sign(data, ec.ECDSA(self.hash())))
        return ssh_strings(pad + mpint(r), mpint(choose(s, self.order - s)))

    def sign(self, data, **options):
        return ssh_strings(self.kind, self.value(data, **options))


class TokenKey(SshKey):
    """A security key, in software."""

    def __init__(self, ecdsa):
        if ecdsa:
            inner = EcdsaKey()
            kind, fields, self.value = inner.kind, inner.fields, inner.value
        else:
            inner = Ed25519PrivateKey.generate()
            kind, fields, self.value = b"ssh-ed25519", [public(inner)], inner.sign
        super().__init__(b"sk-" + kind + b"@openssh.com", *fields, b"ssh:")

    def sign(self, data, flags=1, origin=None, extensions=b"", kind=b"get", **options):
        scheme, state, rest = self.kind, struct.pack(">BI", flags, 7), b""
        if origin:
            data = b'{"type":"webauthn.%s","challenge":"%s","origin":"%s"}' % (
                kind, base64.urlsafe_b64encode(data).rstrip(b"="), origin)
            scheme, rest = b"webauthn-" + scheme, ssh_strings(origin, data, extensions)
        value = self.value(sha256(b"ssh:") + state + extensions + sha256(data), **options)
        return ssh_strings(scheme, value) + state + rest


def certificate(key, header, **options):
    purpose = ssh_strings(NAMESPACE, b"", b"sha256")
    signature = key.sign(b"SSHSIG" + purpose + ssh_strings(sha256(header)), **options)
    return Frame(b"C", b"SSHSIG\0\0\0\1" + ssh_strings(key.blob) + purpose + ssh_strings(signature))


class Forger:
    """A signer who signs anything. Its one pin, /opt, holds the one file "tool"."""

    CONTENT = sha256(b"content")

    def __init__(self, header=None, namespace=NAMESPACE, key_type=b"ssh-ed25519", path=b"tool",
                 format=FORMAT):
        self.preamble = MAGIC + bytes([format])
        self.identity, self.keys = Ed25519PrivateKey.generate(), [Ed25519PrivateKey.generate()]
        self.public_key = ssh_strings(key_type, public(self.identity))
        self.file = {1: self.CONTENT, 2: 0, 3: path, 4: 1, 5: 0, 6: b""}
        self.pin = {1: b"/opt", 2: sha256(b"\0x" + self.CONTENT + path), 3: 1}
        body = message({1: format, 2: public(self.keys[0]), 3: b"id", 4: 10**15, 5: b"0",
                        6: b"6.1", 7: 2, 8: 0, 10: b"forger", 11: 1, 12: b"/w", 13: b"/h",
                        15: message(self.pin), **(header or {})})
        purpose = ssh_strings(namespace, b"", b"sha256")
        signature = self.identity.sign(b"SSHSIG" + purpose + ssh_strings(sha256(body)))
        self.frames = [Frame(b"H", body), Frame(b"C", b"SSHSIG\0\0\0\1"
                       + ssh_strings(self.public_key) + purpose
                       + ssh_strings(ssh_strings(key_type, signature)))]

    def certify(self, key, **options):
        self.frames[1] = certificate(key, self.frames[0].body, **options)
        return self

    def signers_line(self):
        return f"forger ssh-ed25519 {base64.b64encode(self.public_key).decode()}\n"

    def event(self, fields, text=None):
        opening = b"" if text is None else bytes(16) + message(text)
        commitment = sha256(opening) if opening else None
        self.frames.append(Frame(b"E", message({1: 5, 2: 7, 3: commitment, **fields}), opening))
        return self

    def exec(self, file=None, fields=None, text=None):
        body = {1: 1, 2: 0, 3: message({**self.file, **(file or {})}), **(fields or {})}
        return self.event({4: message(body)}, {1: b"tool\0", 2: b"/w", **(text or {})})

    def deny(self, fields=None, target=b"/secret"):
        return self.event({6: message({1: 1, 2: b"reason", **(fields or {})})}, {3: target})

    def change(self, path, old, new, versions=None, fields=None, source=None):
        return self.event({2: None, 13: message({1: 1, **(fields or {})})}, {
            3: path, 4: source,
            6: message({1: version(old), 2: version(new), **(versions or {})})})

    def exit(self, fields=None):
        return self.event({5: message({1: 0}), **(fields or {})})

    def _chain(self):
        return chain_after(self.frames, sha256(self.preamble))

    def _sign(self, kind, payload):
        signed = NAMESPACE + kind + self._chain() + payload
        self.frames.append(Frame(kind, payload + self.keys[-1].sign(signed)))

    def checkpoint(self):
        next_key = Ed25519PrivateKey.generate()
        self._sign(b"K", public(next_key))
        self.keys.append(next_key)
        return self

    def seal(self, fields=None):
        count = sum(frame.kind == b"E" for frame in self.frames)
        self._sign(b"S", message({1: 9, 2: count, 3: message({1: 0}), **(fields or {})}))
        return self

    def end(self):
        return self.checkpoint().seal()

    def encode(self):
        return join(relink(self.frames, self.preamble), self.preamble)


class LongForger(Forger):
    """Ends each epoch by itself, and hashes no frame twice."""

    hashed, chain = 0, sha256(PREAMBLE)

    def _chain(self):
        self.chain = chain_after(self.frames[self.hashed:], self.chain)
        self.hashed = len(self.frames)
        return self.chain

    def event(self, fields, text=None):
        if len(self.frames) - self.hashed >= 1000:
            self.checkpoint()
        return super().event(fields, text)
