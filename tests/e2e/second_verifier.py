"""A second verifier for .enclog files, written from docs/reference/log-format.md alone.

It knows only that page and the schema it links to, proto/enclog.proto. Keep it so: a rule taken
from the C sources would hide a gap in the specification.
"""
import base64
import hashlib
import re
import struct

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from cryptography.hazmat.primitives.asymmetric.utils import encode_dss_signature

PREAMBLES = tuple(b"\x89ENCLOG\r\n\x1a\n" + number for number in (b"\1", b"\2"))
CONVERTED = tuple(b"\x89ENCLOG" + ends for ends in (b"\n\x1a", b"\r\r", b"\r\n\x1a\r"))
NAMESPACE = b"enclos-run"
MIB = 1 << 20
YEAR_10000 = 253_402_300_800 * 10**6
PRIME = 2**255 - 19
ORDER_8_Y = 0x05fc536d880238b13933c6d305acdfd5f098eff289f4c345b027b2c28f95e826
SMALL_ORDER_Y = (0, 1, PRIME - 1, ORDER_8_Y, PRIME - ORDER_8_Y)
CURVES = {  # with the order of each, from SEC 2
    b"nistp256": (ec.SECP256R1, hashes.SHA256, int(
        "ffffffff00000000ffffffffffffffffbce6faada7179e84f3b9cac2fc632551", 16)),
    b"nistp384": (ec.SECP384R1, hashes.SHA384, int(
        "ffffffffffffffffffffffffffffffffffffffffffffffffc7634d81f4372ddf58"
        "1a0db248b0a77aecec196accc52973", 16)),
    b"nistp521": (ec.SECP521R1, hashes.SHA512, int(
        "1fffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff"
        "a51868783bf2f966b7fcc0148f709a5d03bb5c9b8899c47aebb6fb71e91386409", 16)),
}
KEY_TYPES = {b"ssh-ed25519": None, b"sk-ssh-ed25519@openssh.com": None,
             b"sk-ecdsa-sha2-nistp256@openssh.com": b"nistp256",
             **{b"ecdsa-sha2-" + curve: curve for curve in CURVES}}
CERTIFIED = b"-cert-v01@openssh.com"
RSA_HASHES = {b"rsa-sha2-256": hashes.SHA256, b"rsa-sha2-512": hashes.SHA512}
MAY_FOLLOW = {b"": b"H", b"H": b"C", b"C": b"ES", b"E": b"EK", b"K": b"ES"}
WITH_TEXT = ("exec", "deny", "protected", "connect", "disconnect", "change", "skipped", "flagged",
             "grant", "secret_read", "request")
WITHOUT_PID = ("pin", "protected", "change", "skipped", "flagged", "grant")
MODES = (0o100644, 0o100755, 0o120000, 0o160000)

# Fields are numbered from 1 by position. A name ends in ? if optional, * if repeated, and | if
# it is a member of the message's oneof.
SCHEMA = {
    "Header": "format:u32 run_key:bytes run_id:bytes started:u64 tool_version:bytes kernel:bytes "
              "landlock_abi:u32 landlock_errata:u64 guarantees*:Guarantee principal:bytes uid:u32 "
              "workspace:bytes home:bytes rules*:Rule pins*:Pin variables*:bytes build?:bool "
              "debug?:bool secrets*:bytes git?:Git landlock_cap?:u32 own_directory?:bytes "
              "credentials*:Credential previous?:Previous witness?:Witness",
    "Previous": "run_id:bytes started:u64 head?:bytes",
    "Witness": "key:bytes commit:bytes",
    "Credential": "name:bytes hosts*:bytes",
    "Git": "head?:bytes branch?:bytes dirty:bool",
    "Rule": "access:Access path:bytes origin:bytes",
    "Pin": "path:bytes root:bytes leaves:u64",
    "Event": "time:u64 pid?:u32 commitment?:bytes exec|:Exec exit|:Exit deny|:Deny pin|:Pin "
             "load|:Use handover|:Handover protected|:Protected connect|:Connect "
             "disconnect|:Disconnect change|:Change skipped|:Skipped flagged|:Flagged "
             "grant|:Grant secret_read|:SecretRead request|:Request",
    "File": "sha256:bytes pin?:u32 path:bytes executable?:bool leaf?:u64 proof?:bytes",
    "Use": "file:u32 first_use?:File",
    "Exec": "ppid:u32 file:u32 first_use?:File scripts*:Use unconfirmed?:bool ancestor?:u32 "
            "name_at?:u32 name_is_pinned?:bool",
    "Handover": "debugger?:u32",
    "Protected": "how:How tracked:bool",
    "Change": "by_run:bool writers*:Writer by_git?:bool",
    "Writer": "program:u32 script?:u32",
    "Version": "mode:u32 id:bytes",
    "Merge": "common:Version other:Version",
    "Versions": "before:Version after:Version start?:Version merges*:Merge moved?:Version",
    "Flagged": "how:How kind:bytes",
    "SecretRead": "program?:u32",
    "Skipped": "all:bool reason:bytes",
    "Connect": "port:u32 upstream?:bool",
    "Grant": "port:u32",
    "Request": "port:u32 status?:u32 credential?:bytes",
    "Disconnect": "port:u32 sent:u64 received:u64 cut?:bool",
    "Exit": "status|:u32 signal|:u32",
    "Deny": "op:Op reason:bytes program?:u32 code?:bytes",
    "Text": "argv?:bytes cwd?:bytes target?:bytes to?:bytes key?:bytes versions?:Versions",
    "Seal": "time:u64 events:u64 command:Exit work_tree?:WorkTree",
    "WorkTree": "content:bytes changed:u64 extra_files*:Period untracked:u32",
    "Period": "start:u64 end:u64",
}
FIELDS = {name: [field.split(":") for field in text.split()] for name, text in SCHEMA.items()}
VARINTS = {"u32": range(2**32), "u64": range(2**64), "bool": range(2),
           "Guarantee": range(1, 6), "Access": range(1, 11), "Op": range(1, 14),
           "How": range(1, 5)}


class Altered(Exception):
    """Ends the check at once, since no verdict outranks it."""


class NotUnderstood(Exception):
    """Ends decoding only, since a later frame may still show that the log was altered."""


def intact(condition):
    if not condition:
        raise Altered


def understood(condition):
    if not condition:
        raise NotUnderstood


def sha256(data):
    return hashlib.sha256(data).digest()


def read_varint(data, at):
    value = 0
    for index, byte in enumerate(data[at:at + 10]):
        value |= (byte & 0x7f) << 7 * index
        if byte < 0x80:
            understood(byte or index == 0)  # a final zero is padding
            return value, at + index + 1
    raise NotUnderstood


def read_value(kind, wire_type, data, at):
    value, at = read_varint(data, at)
    if kind in VARINTS:
        understood(wire_type == 0 and value in VARINTS[kind])
        return value, at
    understood(wire_type == 2 and at + value <= len(data))
    content = data[at:at + value]
    return content if kind == "bytes" else decode(kind, content), at + value


def decode(message, data):
    """Return the fields that are present, by name. Only the one allowed encoding passes."""
    fields, found, at, previous = FIELDS[message], {}, 0, 0
    while at < len(data):
        tag, at = read_varint(data, at)
        number = tag >> 3
        understood(1 <= number <= len(fields))
        name, kind = fields[number - 1]
        value, at = read_value(kind, tag & 7, data, at)
        understood(number > previous or (number == previous and name[-1] == "*"))
        previous = number
        if name[-1] == "*":
            found.setdefault(name, []).append(value)
        else:
            found[name] = value
    understood(all(name in found for name, _ in fields if name[-1] not in "?*|"))
    oneof = [name in found for name, _ in fields if name[-1] == "|"]
    understood(not oneof or sum(oneof) == 1)
    return {name.rstrip("?*|"): value for name, value in found.items()}


def join_strings(*strings):
    return b"".join(struct.pack(">I", len(string)) + string for string in strings)


def split_strings(data, count):
    """Split `data` into exactly `count` SSH strings."""
    strings = []
    for _ in range(count):
        string, data = take_string(data)
        strings.append(string)
    intact(not data)
    return strings


def is_weak_point(point):
    y = int.from_bytes(point, "little") % 2**255
    return y >= PRIME or y in SMALL_ORDER_Y


def check_signature(key, signature, message):
    intact(not is_weak_point(key) and not is_weak_point(signature[:32]))
    try:
        Ed25519PublicKey.from_public_bytes(key).verify(signature, message)
    except (InvalidSignature, ValueError):  # ValueError: the key is not 32 bytes
        raise Altered from None


def take_string(data):
    end = 4 + int.from_bytes(data[:4], "big")
    intact(end <= len(data))
    return data[4:end], data[end:]


def positive(mpint):
    number = int.from_bytes(mpint, "big", signed=True)
    intact(number > 0 and len(mpint) == number.bit_length() // 8 + 1)
    return number


def check_ecdsa(name, curve_name, point, signature, message):
    curve, hash_type, order = CURVES[name]
    r, s = map(positive, split_strings(signature, 2))
    intact(curve_name == name and point[:1] == b"\4" and 2 * s < order)
    key = ec.EllipticCurvePublicKey.from_encoded_point(curve(), point)
    key.verify(encode_dss_signature(r, s), message, ec.ECDSA(hash_type()))


def check_rsa(signer, signed, message):
    exponent, modulus = map(positive, split_strings(signer, 3)[1:])
    intact(1 < exponent < 2**64 and exponent % 2)
    if not 2048 <= modulus.bit_length() <= 16384:
        return None
    scheme, signature = split_strings(signed, 2)
    intact(scheme in RSA_HASHES and len(signature) == (modulus.bit_length() + 7) // 8)
    key = rsa.RSAPublicNumbers(exponent, modulus).public_key()
    key.verify(signature, message, padding.PKCS1v15(), RSA_HASHES[scheme]())
    return signer


def token_message(application, is_webauthn, trailer, message):
    intact(len(trailer) >= 5 and b"\0" not in application)
    extensions = b""
    if is_webauthn:
        origin, client_data, extensions = split_strings(trailer[5:], 3)
        challenge = base64.urlsafe_b64encode(message).rstrip(b"=")
        intact(client_data.startswith(
            b'{"type":"webauthn.get","challenge":"%s","origin":"%s"' % (challenge, origin)))
        intact(not {*origin} & {*b'"\0'} and trailer[0] & 0xc0 == (0x80 if extensions else 0))
        message = client_data
    else:
        intact(len(trailer) == 5)
    return sha256(application) + trailer[:5] + extensions + sha256(message)


def certified_key(signer):
    """Return the key that an SSH certificate is for. Its authority is a matter of trust."""
    name, rest = take_string(signer)
    plain = name.removesuffix(CERTIFIED) + b"@openssh.com" * name.startswith(b"sk-")
    key, rest = join_strings(plain), take_string(rest)[1]
    for _ in range(1 + (b"ed25519" not in name) + name.startswith(b"sk-")):
        field, rest = take_string(rest)
        key += join_strings(field)
    return key


def check_ssh_signature(signer, signed, message):
    if signer[4:4 + int.from_bytes(signer[:4], "big")].endswith(CERTIFIED):
        return check_ssh_signature(certified_key(signer), signed, message) and signer
    if signer.startswith(join_strings(b"ssh-rsa")):
        return check_rsa(signer, signed, message)
    kind = next((kind for kind in KEY_TYPES if signer.startswith(join_strings(kind))), None)
    if kind is None:
        return None
    curve, on_token = KEY_TYPES[kind], kind.startswith(b"sk-")
    _, *fields = split_strings(signer, 2 + bool(curve) + on_token)
    scheme, rest = take_string(signed)
    signature, trailer = take_string(rest)
    intact(scheme == kind or (on_token and curve and scheme == b"webauthn-" + kind))
    intact(on_token or not trailer)
    if on_token:
        message = token_message(fields.pop(), scheme != kind, trailer, message)
    if curve:
        check_ecdsa(curve, *fields, signature, message)
    else:
        check_signature(*fields, signature, message)
    return signer


def check_certificate(body, header):
    """Return the signer in SSH wire form, or None if its key is not supported."""
    intact(body.startswith(b"SSHSIG\0\0\0\1"))
    signer, namespace, reserved, hash_name, signed = split_strings(body[10:], 5)
    intact(namespace == NAMESPACE and not reserved and hash_name in (b"sha256", b"sha512"))
    digest = hashlib.new(hash_name.decode(), header).digest()
    try:
        return check_ssh_signature(signer, signed,
                                   b"SSHSIG" + join_strings(NAMESPACE, b"", hash_name, digest))
    except (InvalidSignature, ValueError):  # ValueError: the point is not on the curve
        raise Altered from None


def check_proof(file, pin):
    """RFC 9162, section 2.1.3.2."""
    index, last, proof = file["leaf"], pin["leaves"] - 1, file["proof"]
    intact(index <= last and len(proof) % 32 == 0)
    node = sha256(b"\0" + (b"x" if file["executable"] else b"f") + file["sha256"] + file["path"])
    for at in range(0, len(proof), 32):
        intact(last > 0)
        if index & 1 or index == last:
            node = sha256(b"\1" + proof[at:at + 32] + node)
            while index and not index & 1:
                index, last = index >> 1, last >> 1
        else:
            node = sha256(b"\1" + node + proof[at:at + 32])
        index, last = index >> 1, last >> 1
    intact(last == 0 and node == pin["root"])


def is_label(text):
    return len(text) <= 512 and b"\0" not in text


def is_plain(path):
    return len(path) <= 4096 and b"\0" not in path and not {b"", b".", b".."} & {*path.split(b"/")}


def is_pin(pin):
    return len(pin["root"]) == 32 and pin["path"][:1] == b"/" and is_plain(pin["path"][1:])


def is_version(version):
    size = len(version["id"])
    return version["mode"] in MODES and size in (20, 32) or version["mode"] == size == 0


def open_text(opening):
    """Return the Text, or None if it is withheld."""
    if not opening:
        return None
    understood(len(opening) >= 16)
    return decode("Text", opening[16:])


class Content:
    """The rules about what the messages say.

    Once a message is decoded, `intact` comes before `understood`, as in the table of verdicts.
    """

    def __init__(self, format):
        self.format, self.run_key = format, None
        self.files, self.records = [], []
        self.rejected = False
        self.time = 0

    def read_header(self, body):
        header = decode("Header", body)
        understood(header["format"] == self.format and len(header["run_key"]) == 32)
        self.run_key, self.started = header["run_key"], header["started"]
        self.build, self.debug = header.get("build"), header.get("debug")
        self.pins = header.get("pins", [])
        self.directories = {pin["path"] for pin in self.pins}
        self.own_pin = header.get("own_directory"), 1
        understood(self.format > 1 or
                   not header.keys() & {"own_directory", "credentials", "previous", "witness"})
        if previous := header.get("previous"):
            understood(is_label(previous["run_id"]) and previous["started"] < YEAR_10000)
            understood(len(previous.get("head", bytes(20))) in (20, 32))
        if witness := header.get("witness"):
            understood(len(witness["key"]) == 32 and len(witness["commit"]) in (20, 32))
        intact(self.started < YEAR_10000)
        understood(all(is_label(header[name]) for name in ("run_id", "tool_version", "kernel")))
        understood(len(self.pins) <= 1000 and all(map(is_pin, self.pins)))
        understood(self.format > 1 or all(rule["access"] < 9 for rule in header.get("rules", [])))
        git = header.get("git", {})
        understood(len(git.get("head", bytes(20))) in (20, 32))
        understood(b"\0" not in git.get("branch", b""))

    def read_event(self, body, opening):
        event = decode("Event", body)
        self.advance(event["time"])
        intact(not opening or sha256(opening) == event.get("commitment"))
        kind = next(name for name in event if name not in ("time", "pid", "commitment"))
        record = {"seq": len(self.records) + 1, "type": kind}
        record.update(getattr(self, "read_" + kind)(event[kind], opening))
        understood(("pid" in event) == (kind not in WITHOUT_PID))
        understood(("commitment" in event) == (kind in WITH_TEXT))
        if "pid" in event:
            record["pid"] = event["pid"]
        if "commitment" in event:
            understood(len(event["commitment"]) == 32)
            self.rejected |= not opening
        self.records.append(record)

    def read_exec(self, call, opening):
        program, scripts = self.use_code(call), call.get("scripts", [])
        for script in scripts:
            self.use_file(script)
        intact(self.debug or not call.get("unconfirmed"))
        understood(len(scripts) <= 2)
        understood(self.format > 1 or not call.keys() & {"ancestor", "name_at", "name_is_pinned"})
        argv, text = None, open_text(opening)
        if text is not None:
            understood(text.keys() == {"argv", "cwd"} and text["argv"].endswith(b"\0"))
            argv = text["argv"].split(b"\0")[:-1]
        return {**program, "argv": argv}

    def use_file(self, use):
        if "first_use" in use:
            intact(use["file"] == len(self.files))
            self.define_file(use["first_use"])
        intact(use["file"] < len(self.files))
        return self.files[use["file"]]

    def use_code(self, use):
        file = self.use_file(use)
        intact(self.build or file["origin"] == "pinned")
        return file

    def define_file(self, file):
        path, stated = file["path"], file.keys() & {"pin", "executable", "leaf", "proof"}
        understood(len(stated) in (0, 4))
        if stated:
            intact(file["pin"] < len(self.pins))
            pin = self.pins[file["pin"]]
            check_proof(file, pin)
            understood(is_plain(path))
            path = pin["path"] + b"/" + path
        else:
            understood(path[:1] == b"/" and len(path) <= 8192 and b"\0" not in path)
        understood(len(file["sha256"]) == 32)
        self.files.append({"path": path, "sha256": file["sha256"].hex(),
                           "origin": "pinned" if stated else "built"})

    def read_load(self, use, _opening):
        return self.use_code(use)

    def read_handover(self, handover, _opening):
        intact(self.debug)
        return handover

    def read_exit(self, how, _opening):
        return how

    def read_deny(self, deny, opening):
        if "program" in deny:
            self.use_code({"file": deny["program"]})
        understood(is_label(deny["reason"]))
        if "code" in deny:
            understood(self.format > 1 and re.fullmatch(rb"[a-z_]{1,512}", deny["code"]))
        text = open_text(opening)
        understood(text is None or text.keys() - {"to"} == {"target"})
        return {"target": None if text is None else text["target"]}

    def read_protected(self, change, opening):
        text = open_text(opening)
        understood(text is None or text.keys() - {"key"} == {"target"})
        self.rejected |= not change["tracked"]
        return {"path": None if text is None else text["target"]}

    def read_change(self, change, opening):
        writers = change.get("writers", [])
        for writer in writers:
            for number in writer.values():
                self.use_file({"file": number})
        understood(len(writers) <= 16)
        understood(("by_git" if change["by_run"] else "writers") not in change)
        understood(self.format > 1 or change.keys() == {"by_run"})
        text = open_text(opening)
        if text is None:
            return {"path": None}
        understood(text.keys() - {"key", "to"} == {"target", "versions"})
        versions = text["versions"]
        understood(("to" in text) == ("moved" in versions))
        understood(self.format > 1 or "to" not in text)
        merges = versions.pop("merges", [])
        understood(len(merges) <= 4)
        understood(all(is_version(one) for group in (versions, *merges) for one in group.values()))
        return {"path": text["target"], "by_run": change["by_run"],
                "old": versions["before"]["id"].hex() or None,
                "new": versions["after"]["id"].hex() or None}

    def read_skipped(self, skipped, opening):
        text = open_text(opening)
        understood(is_label(skipped["reason"]))
        understood(text is None or text.keys() - {"key"} == {"target"})
        return {"path": text and text["target"], **skipped}

    def read_flagged(self, flagged, opening):
        text = open_text(opening)
        understood(self.format > 1 and is_label(flagged["kind"]))
        understood(text is None or text.keys() == {"target"})
        return {"path": text and text["target"], "kind": flagged["kind"]}

    def read_secret_read(self, read, opening):
        if "program" in read:
            self.use_code({"file": read["program"]})
        text = open_text(opening)
        understood(self.format > 1 and (text is None or text.keys() == {"target"}))
        return {"path": text and text["target"]}

    def read_connect(self, connect, opening):
        text = open_text(opening)
        understood(connect["port"] < 65536 and (text is None or text.keys() == {"target", "to"}))
        return {"host": text and text["target"], "address": text and text["to"]}

    def read_grant(self, grant, opening):
        text = open_text(opening)
        understood(self.format > 1 and grant["port"] < 65536)
        understood(text is None or text.keys() == {"target"})
        return {"host": text and text["target"], **grant}

    def read_request(self, request, opening):
        text = open_text(opening)
        understood(self.format > 1 and request["port"] < 65536 and request.get("status", 0) < 1000)
        understood(is_label(request.get("credential", b"")))
        understood(text is None or text.keys() == {"target", "to", "key"})
        return {"host": text and text["target"], "path": text and text["to"]}

    def read_disconnect(self, disconnect, opening):
        text = open_text(opening)
        understood(disconnect["port"] < 65536 and (text is None or text.keys() == {"target"}))
        return {"host": text and text["target"], **disconnect}

    def read_pin(self, pin, _opening):
        intact(pin["path"] in self.directories or (pin["path"], pin["leaves"]) == self.own_pin)
        understood(is_pin(pin))
        self.pins.append(pin)
        return {"path": pin["path"], "root": pin["root"].hex()}

    def read_seal(self, payload):
        seal = decode("Seal", payload)
        self.advance(seal["time"])
        intact(seal["events"] == len(self.records))
        if tree := seal.get("work_tree"):
            understood(self.format > 1 and len(tree["content"]) == 32)
            understood(len(tree.get("extra_files", [])) <= 16)

    def advance(self, time):
        intact(self.time <= time and self.started + time < YEAR_10000)
        self.time = time


def frames(data):
    """Yield (kind, body, opening, chain before it) for each whole frame. A cut is no error."""
    chain, at, previous = sha256(data[:12]), 12, b""
    while previous != b"S":
        if len(data) < at + 14:
            return
        kind, body_size, opening_size, guard, link = struct.unpack_from(">cIIB4s", data, at)
        for byte in data[at:at + 9]:
            guard ^= byte
        intact(guard == 0xff)
        intact(body_size <= MIB and opening_size <= (16 * MIB if kind == b"E" else 0))
        start, at = at + 14, at + 14 + body_size + opening_size
        if len(data) < at:
            return
        body = data[start:start + body_size]
        after = sha256(chain + kind + body)
        intact(link == after[:4] and kind in MAY_FOLLOW[previous])
        yield kind, body, data[start + body_size:at], chain
        chain, previous = after, kind
    intact(at == len(data))


class Log:
    """The rules about epochs and signatures, which hold whether or not content is understood."""

    def __init__(self, format):
        self.content = Content(format)
        self.header = self.signer = self.key = None
        self.decoding, self.unreadable, self.sealed = True, False, False
        self.epoch_events = self.epoch_bytes = self.signed_records = 0

    def read_frame(self, kind, body, opening, chain):
        if kind == b"H":
            self.header = body
        elif kind == b"C":
            self.signer = check_certificate(body, self.header)
            self.read_content(self.content.read_header, self.header)
            self.key, self.unreadable = self.content.run_key, not self.decoding
        elif kind == b"E":
            intact(self.epoch_events < 1000 and self.epoch_bytes < MIB)
            self.epoch_events += 1
            self.epoch_bytes += len(body) + len(opening)
            self.read_content(self.content.read_event, body, opening)
        else:
            self.read_signed(kind, body[:-64], body[-64:], chain)

    def read_signed(self, kind, payload, signature, chain):
        intact(len(signature) == 64 and (kind == b"S" or len(payload) == 32))
        check_signature(self.key, signature, NAMESPACE + kind + chain + payload)
        if kind == b"S":
            self.read_content(self.content.read_seal, payload)
            self.sealed = True
        else:
            self.key = payload
        self.epoch_events = self.epoch_bytes = 0
        self.signed_records, self.unreadable = len(self.content.records), not self.decoding

    def read_content(self, reader, *parts):
        try:
            if self.decoding:
                reader(*parts)
        except NotUnderstood:
            self.decoding = False


def judge(log, data, trusted_keys):
    if not data.startswith(PREAMBLES):
        return "altered" if data.startswith(CONVERTED) else "unreadable"
    try:
        for frame in frames(data):
            log.read_frame(*frame)
            if frame[0] == b"C" and (log.unreadable or log.signer is None):
                break
    except Altered:
        return "altered"
    if log.unreadable or log.signer is None or len(data) > 1024 * MIB:
        return "unreadable"
    if log.signer not in trusted_keys:
        return "untrusted"
    if not log.sealed:
        return "incomplete"
    return "rejected" if log.content.rejected else "verified"


def verify(data, trusted_keys):
    """Return the verdict, and the records that were signed and understood before any fault.

    `trusted_keys` holds public keys in SSH wire form.
    """
    log = Log(int.from_bytes(data[11:12], "big"))
    verdict = judge(log, data, trusted_keys)
    return verdict, log.content.records[:log.signed_records]
