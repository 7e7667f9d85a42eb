"""No change to a log is verified. The sanitized verifier and the second one must both say so."""
import base64
import json
import random
from dataclasses import replace
from types import SimpleNamespace

import pytest

import second_verifier
from enclog import (HEAD_SIZE, PREAMBLE, EcdsaKey, Forger, Frame, RsaKey, TokenKey, join, message,
                    relink, split, version)
from harness import VERDICTS, shell


def judge(user, signers, logs, compared=None, alike=()):
    """Returns auditverify's entry for each log, once the second verifier agrees."""
    directory = user.mkdir(user.root / f"logs-{len(list(user.root.iterdir()))}")
    for number, log in enumerate(logs):
        (directory / f"{number:06}.enclog").write_bytes(log)
    result = user.call("auditverify-asan", "--format", "json", "--signers",
                       user.write(directory / "signers", signers), directory)
    assert "Sanitizer" not in result.stderr and "runtime error" not in result.stderr, result.stderr
    report = json.loads(result.stdout)
    assert (VERDICTS[result.returncode], len(report["logs"])) == (report["verdict"], len(logs))
    keys = [base64.b64decode(line.split()[2]) for line in signers.splitlines()]
    for number in random.Random(1).sample(range(len(logs)), min(compared or 10**6, len(logs))):
        entry = report["logs"][number]
        verdicts = {second_verifier.verify(logs[number], keys)[0], entry["verdict"]}
        assert len(verdicts) == 1 or verdicts == set(alike), (number, entry, verdicts)
    return report["logs"]


@pytest.fixture(scope="module")
def real(new_user):
    """Two real logs by one signer, of at least two epochs each."""
    user = new_user()
    script = shell('(: <"$1") 2>&-; sleep 0.7; : <"$1"', user.write(user.home / "secret", ""))
    log, other = (user.run(script).log.read_bytes() for _ in range(2))
    signers = user.check("enclos", "key")
    assert [frame.kind for frame in split(log)].count(b"K") >= 2
    assert judge(user, signers, [log, other])[0]["verdict"] == "verified"
    return SimpleNamespace(log=log, frames=split(log), other=split(other),
                           judge=lambda *args: judge(user, signers, *args))


def record_at_each_offset(frames):
    records, seq = [None] * len(PREAMBLE), 0
    for frame in frames:
        seq += frame.kind == b"E"
        records += [seq if frame.kind == b"E" else None] * len(frame.encode())
    return records


def test_every_flipped_bit_is_noticed_and_its_record_named(real):
    def flip(bit):
        log = bytearray(real.log)
        log[bit // 8] ^= 1 << bit % 8
        return bytes(log)
    records = record_at_each_offset(real.frames)
    for bit, entry in enumerate(real.judge([flip(bit) for bit in range(8 * len(real.log))], 2000)):
        assert entry["verdict"] == ("altered" if bit // 8 >= len(PREAMBLE) else "unreadable"), bit
        assert "run" not in entry and entry["signer"] is None
        assert records[bit // 8] in (None, entry.get("record")), (bit, entry)


def test_a_log_cut_at_any_byte_shows_only_what_is_signed(real):
    certified = len(join(real.frames[:2]))
    checkpoints = [len(join(real.frames[:at + 1])) for at, frame in enumerate(real.frames)
                   if frame.kind == b"K"]
    for size, entry in enumerate(real.judge([real.log[:size] for size in range(len(real.log))])):
        assert entry["verdict"] == ("incomplete" if size >= certified else "unreadable")
        if size >= certified:
            signed = split(real.log[:max((end for end in checkpoints if end <= size), default=0)])
            assert entry["run"]["counts"]["records"] == sum(f.kind == b"E" for f in signed)


def rearrangements(frames, other):
    for at, frame in enumerate(frames):
        before, after = frames[:at], frames[at + 1:]
        yield before + [frame, frame] + after
        for end in range(at + 1, len(frames)):
            yield before + frames[end:]
            yield before + [frames[end], *frames[at + 1:end], frame] + frames[end + 1:]
        for index, foreign in enumerate(other):
            yield before + [foreign] + after
            yield before + [foreign, frame] + after
            if at or index:
                yield before + other[index:]


@pytest.mark.parametrize("repair", [list, relink])
def test_frames_cannot_be_dropped_swapped_repeated_or_transplanted(real, repair):
    logs = [repair(frames) for frames in rearrangements(real.frames, real.other)]
    assert len(logs) > 300
    for frames, entry in zip(logs, real.judge(list(map(join, logs)))):
        # An unsigned event in the seal's place is what a crash leaves too.
        assert entry["verdict"] == "altered" or (
            entry["verdict"] == "incomplete" and frames[-1].kind == b"E" and repair is relink)


def test_text_cannot_be_moved_between_records_or_added(real):
    events = [at for at, frame in enumerate(real.frames) if frame.kind == b"E"]
    logs = [join([*real.frames[:at], replace(real.frames[at], opening=source.opening),
                  *real.frames[at + 1:]])
            for at in events for source in real.frames + real.other
            if source.opening and source is not real.frames[at]]
    assert {entry["verdict"] for entry in real.judge(logs)} == {"altered"}


def test_nothing_may_follow_the_seal(real):
    extras = [b"\n", bytes(HEAD_SIZE), real.frames[-1].encode(), real.log]
    assert {entry["verdict"] for entry in real.judge([real.log + x for x in extras])} == {"altered"}


def test_a_repaired_chain_is_caught_at_the_next_signature(real):
    frames = list(real.frames)
    at = max(at for at, frame in enumerate(frames) if b"--read" in frame.body)
    frames[at] = replace(frames[at], body=frames[at].body.replace(b"--read", b"--fine"))
    entry, = real.judge([join(relink(frames))])
    epoch_start = max(index for index in range(at) if frames[index].kind == b"K")
    assert entry["verdict"] == "altered"
    assert entry["record"] == 1 + sum(frame.kind == b"E" for frame in frames[:epoch_start])


def with_stolen_key(keep):
    """Someone who holds the current key rewinds the log to its first frames, and ends it there."""
    forger = Forger().exec().checkpoint().deny().checkpoint()
    del forger.frames[keep:]
    return forger.end() if forger.frames[-1].kind == b"E" else forger.seal()


def many_exits(count):
    forger = Forger()
    for _ in range(count):
        forger.exit()
    return forger


def with_frame(frame):
    forger = Forger()
    forger.frames.append(frame)
    return forger


def with_key_of_small_order():
    """RFC 8032 alone accepts this one signature for every message."""
    neutral = (1).to_bytes(32, "little")
    forger = Forger({2: neutral})
    seal = message({1: 9, 2: 0, 3: message({1: 0})})
    forger.frames.append(Frame(b"S", seal + neutral + bytes(32)))
    return forger


def repin(forger, changes=None):
    return forger.event({2: None, 7: message({**forger.pin, **(changes or {})})})


def protected(forger, changes=None, text=None):
    return forger.event({2: None, 10: message({1: 1, 2: 0, **(changes or {})})},
                        {3: b"/w/hook", **(text or {})})


def connect(forger, fields=None, text=None):
    return forger.event({11: message({1: 443, **(fields or {})})},
                        {3: b"example.org", 4: b"192.0.2.1", **(text or {})})


def disconnect(forger, text=None):
    return forger.event({12: message({1: 443, 2: 2**64 - 1, 3: 0})},
                        {3: b"example.org", **(text or {})})


def skipped(forger, fields=None, text=None):
    return forger.event({2: None, 14: message({1: 0, 2: b"why", **(fields or {})})},
                        {3: b"big", **(text or {})})


FLAGGED = {2: None, 15: message({1: 1, 2: b"editor"})}
WRITER = message({1: 0, 2: 0})
MERGE = message({1: version(None), 2: version(bytes(32))})
BUILD, DEBUG = {17: 1}, {18: 1}
UNPINNED = {2: None, 3: b"/w/t", 4: None, 5: None, 6: None}


def unpinned_use(number, path=b"/w/t"):
    return message({1: number, 2: message({1: Forger.CONTENT, 3: path})})


# A signer may be hostile, or newer. Each row is correctly signed.
FORGERIES = {
    "verified": {
        "plain": lambda: Forger().exec().deny({3: 0}).exit().end(),
        "no events": lambda: Forger().seal(),
        "full epoch": lambda: many_exits(1000).end(),
        "pinned again": lambda: repin(Forger()).exec({2: 1}).end(),
        "built": lambda: Forger(BUILD).exec(UNPINNED).event({8: unpinned_use(1)}).end(),
        "scripts": lambda: Forger().exec(fields={4: [unpinned_use(1), message({1: 0})]}).end(),
        "tracked hook": lambda: protected(Forger({19: [b"TOKEN"]}), {2: 1}).end(),
        "huge uploads": lambda: disconnect(disconnect(connect(Forger(), {2: 1}))).end(),
        "a flagged file": lambda: Forger().event(FLAGGED, {3: b"/w/.envrc"}).end(),
        "format 1": lambda: Forger(format=1).exec().change(b"f", None, bytes(20)).end(),
        "a move, with its writer": lambda: Forger().exec().change(
            b"f", None, bytes(20), {5: version(bytes(20))}, {2: WRITER}, b"g").end(),
        "changes": lambda: skipped(Forger({20: message({1: bytes(20), 2: b"main", 3: 1})}).change(
            b"f", None, bytes(20), {3: version(None), 4: [MERGE] * 4})).end(),
        "handed over": lambda: Forger(DEBUG).event({9: b""}).exec(fields={5: 1}).end(),
    },
    "altered": {
        "a writer that never ran": lambda: Forger().change(
            b"f", None, bytes(20), fields={2: WRITER}).end(),
        "built program unannounced": lambda: Forger().exec(UNPINNED).end(),
        "built library unannounced": lambda: Forger({17: 0}).event({8: unpinned_use(0)}).end(),
        "script passed off as a library":
            lambda: Forger().exec(fields={4: unpinned_use(1)}).event({8: message({1: 1})}).end(),
        "unknown script": lambda: Forger().exec(fields={4: message({1: 1})}).end(),
        "handover unannounced": lambda: Forger(BUILD).event({9: b""}).end(),
        "attempt unannounced": lambda: Forger().exec(fields={5: 1}).end(),
        "tail cut with a stolen key": lambda: with_stolen_key(4),
        "epoch signed with a later key": lambda: with_stolen_key(5),
        "all cut with a stolen key": lambda: with_stolen_key(2),
        "unsigned gap before the seal": lambda: Forger().exec().checkpoint().exit().seal(),
        "empty epoch": lambda: Forger().checkpoint().seal(),
        "overfull epoch": lambda: many_exits(1001).end(),
        "oversized epoch": lambda: Forger().deny(target=bytes(1 << 20)).exit().end(),
        "key of small order": with_key_of_small_order,
        "signature for git": lambda: Forger(namespace=b"git").seal(),
        "other hash": lambda: Forger().exec({1: bytes(32)}).end(),
        "other path": lambda: Forger().exec({3: b"other"}).end(),
        "other mode": lambda: Forger().exec({4: 0}).end(),
        "other leaf": lambda: Forger().exec({5: 2**64 - 1}).end(),
        "longer proof": lambda: Forger().exec({6: bytes(32)}).end(),
        "unknown pin": lambda: Forger().exec({2: 1}).end(),
        "no proof": lambda: Forger().exec(fields={3: None}).end(),
        "file defined twice": lambda: Forger().exec().exec().end(),
        "unknown program": lambda: Forger().deny({3: 0}).end(),
        "pin of a new directory": lambda: repin(Forger(), {1: b"/home"}).end(),
        "time runs back": lambda: Forger().exit().exit({1: 4}).end(),
        "time overflows": lambda: Forger().exit({1: 2**64 - 1}).end(),
        "wrong count": lambda: Forger().exit().checkpoint().seal({2: 2}),
        "unknown frame": lambda: with_frame(Frame(b"X", b"")).seal(),
        "short checkpoint": lambda: with_frame(Frame(b"K", b"x")).seal(),
        "unknown, then broken": lambda: Forger().exit({99: 1}).checkpoint().checkpoint().seal(),
    },
    "unreadable": {
        "newer header": lambda: Forger({99: 1}).seal(),
        "newer format": lambda: Forger({1: 3}).seal(),
        "newer guarantee": lambda: Forger({9: [2, 99]}).seal(),
        "newer field": lambda: Forger().exit({99: 1}).end(),
        "code that is no word": lambda: Forger().deny({4: b"Read!"}).end(),
        "empty code": lambda: Forger().deny({4: b""}).end(),
        "code in format 1": lambda: Forger(format=1).deny({4: b"no_read_rule"}).end(),
        "newer op": lambda: Forger().deny({1: 99}).end(),
        "newer text": lambda: Forger().exec(text={99: b""}).end(),
        "newer seal": lambda: Forger().seal({99: 1}),
        "newer key type": lambda: Forger(key_type=b"ssh-future").seal(),
        "short run key": lambda: Forger({2: b"x"}).seal(),
        "no kind": lambda: Forger().event({}).end(),
        "no pid": lambda: Forger().exit({2: None}).end(),
        "empty exit": lambda: Forger().exit({5: b""}).end(),
        "exec without commitment": lambda: Forger().exec().event({4: message({1: 1, 2: 0})}).end(),
        "unended argv": lambda: Forger().exec(text={1: b"tool"}).end(),
        "newer change": lambda: protected(Forger(), {1: 99}).end(),
        "change with a second path": lambda: protected(Forger(), text={4: b"/x"}).end(),
        "short head": lambda: Forger({20: message({1: bytes(19), 3: 0})}).seal(),
        "short blob id": lambda: Forger().change(b"f", None, bytes(19)).end(),
        "mode of a tree": lambda: Forger().change(
            b"f", None, None, {2: version(bytes(20), 0o40000)}).end(),
        "id without a mode": lambda: Forger().change(
            b"f", None, None, {3: version(bytes(20), 0)}).end(),
        "seventeen writers": lambda: Forger().exec().change(
            b"f", None, bytes(20), fields={2: [WRITER] * 17}).end(),
        "writers of someone else's change": lambda: Forger().exec().change(
            b"f", None, bytes(20), fields={1: 0, 2: WRITER}).end(),
        "an edit that is a checkout": lambda: Forger().change(
            b"f", None, bytes(20), fields={3: 1}).end(),
        "a move of nothing": lambda: Forger().change(b"f", None, bytes(20), source=b"g").end(),
        "a move from nowhere": lambda: Forger().change(
            b"f", None, bytes(20), {5: version(bytes(20))}).end(),
        "a flagged file in format 1": lambda: Forger(format=1).event(FLAGGED, {3: b"/f"}).end(),
        "writers in format 1": lambda: Forger(format=1).exec().change(
            b"f", None, bytes(20), fields={2: WRITER}).end(),
        "a move in format 1": lambda: Forger(format=1).change(
            b"f", None, bytes(20), {5: version(bytes(20))}, source=b"g").end(),
        "a header of an older format": lambda: Forger({1: 1}).end(),
        "five merges": lambda: Forger().change(b"f", None, bytes(20), {4: [MERGE] * 5}).end(),
        "change without versions": lambda: Forger().event({2: None, 13: b"\10\1"}, {3: b"f"}).end(),
        "versions elsewhere": lambda: skipped(
            Forger(), text={6: message({1: version(None), 2: version(None)})}).end(),
        "long reason": lambda: skipped(Forger(), {2: b"x" * 513}).end(),
        "port out of range": lambda: connect(Forger(), {1: 65536}).end(),
        "connect without an address": lambda: connect(Forger(), text={4: None}).end(),
        "disconnect with an address": lambda: disconnect(Forger(), {4: b"::1"}).end(),
        "half a proof": lambda: Forger(BUILD).exec({**UNPINNED, 5: 0}).end(),
        "relative built path": lambda: Forger(BUILD).event({8: unpinned_use(0, b"t")}).end(),
        "three scripts": lambda: Forger().exec(fields={4: [message({1: 0})] * 3}).end(),
        "path that leaves the pin": lambda: Forger(path=b"../home/x").exec().end(),
    },
    "rejected": {
        "planted hook": lambda: protected(protected(Forger(), {2: 1}), text={5: b"a.b"}).end(),
    },
    "incomplete": {
        "no seal": lambda: Forger().exec().checkpoint(),
        "unknown but unsigned": lambda: Forger().exec().checkpoint().exit({99: 1}),
    },
}


@pytest.mark.parametrize("verdict", FORGERIES)
def test_what_a_signer_signs_is_still_checked(user, verdict):
    forgers = {name: make() for name, make in FORGERIES[verdict].items()}
    entries = judge(user, "".join(forger.signers_line() for forger in forgers.values()),
                    [forger.encode() for forger in forgers.values()])
    assert {name: entry["verdict"] for name, entry in zip(forgers, entries)} == dict.fromkeys(
        forgers, verdict)


def test_random_signed_damage_gets_the_same_verdict_from_both_verifiers(user):
    rng, logs, signers = random.Random(2), [], ""
    for _ in range(1500):
        forger = repin(Forger(BUILD).exec().deny({3: 0})).event({8: unpinned_use(1)}).exit()
        at = rng.randrange(2, len(forger.frames))
        body = bytearray(forger.frames[at].body)
        body[rng.randrange(len(body))] ^= 1 << rng.randrange(8)
        forger.frames[at] = replace(forger.frames[at], body=bytes(body))
        logs.append(forger.end().encode())
        signers += forger.signers_line()
    # One bit can break two rules, and then the specification allows either verdict.
    entries = judge(user, signers, logs, alike=("altered", "unreadable"))
    assert {entry["verdict"] for entry in entries} == {"verified", "altered", "unreadable"}


@pytest.fixture(scope="module")
def keys():
    keys = SimpleNamespace(rsa=RsaKey(), short=RsaKey(2047), p256=EcdsaKey(),
                           p384=EcdsaKey(b"nistp384"), p521=EcdsaKey(b"nistp521"),
                           sk_ecdsa=TokenKey(True), sk_ed25519=TokenKey(False))
    keys.signers = "".join(f"{name} {key.line}\n" for name, key in vars(keys).items())
    return keys


def test_a_certificate_has_one_form_for_each_type_of_key(user, keys):
    web = {"origin": b"https://example.org"}
    cases = [
        ("verified", keys.rsa, {}), ("verified", keys.rsa, {"scheme": b"rsa-sha2-256"}),
        ("altered", keys.rsa, {"scheme": b"ssh-rsa"}),
        ("altered", keys.rsa, {"edit": lambda value: b"\0" + value}),
        ("unreadable", keys.short, {}),
        *((verdict, key, options) for key in (keys.p256, keys.p384, keys.p521, keys.sk_ecdsa)
          for verdict, options in [("verified", {}), ("altered", {"choose": max}),
                                   ("altered", {"pad": b"\0"})]),
        ("verified", keys.sk_ed25519, {}), ("verified", keys.sk_ed25519, {"flags": 0}),
        ("altered", keys.sk_ed25519, web), ("verified", keys.sk_ecdsa, web),
        ("verified", keys.sk_ecdsa, {**web, "flags": 0x81, "extensions": b"\xa0"}),
        ("altered", keys.sk_ecdsa, {**web, "extensions": b"\xa0"}),
        ("altered", keys.sk_ecdsa, {**web, "flags": 0x81}),
        ("altered", keys.sk_ecdsa, {**web, "flags": 0x41}),
        ("altered", keys.sk_ecdsa, {**web, "kind": b"create"}),
        ("altered", keys.sk_ecdsa, {"origin": b'a","b":"c'}),
    ]
    logs = [Forger().certify(key, **options).seal().encode() for _, key, options in cases]
    entries = judge(user, keys.signers, logs)
    assert [entry["verdict"] for entry in entries] == [verdict for verdict, *_ in cases]
    assert "2048 to 16384 bits" in entries[4]["reason"]


def test_no_byte_of_a_certificate_is_free_before_a_checkpoint_covers_it(user, keys):
    chance, logs = random.Random(2), []
    forgers = [Forger().certify(key) for key in (keys.rsa, keys.p521, keys.sk_ed25519)]
    forgers.append(Forger().certify(keys.sk_ecdsa, origin=b"o", flags=0x81, extensions=b"\xa0"))
    for header, whole in (forger.frames for forger in forgers):
        bodies = [whole.body[:at] + bytes([byte ^ 1 << chance.randrange(8)]) + whole.body[at + 1:]
                  for at, byte in enumerate(whole.body)]
        logs += [join(relink([header, Frame(b"C", body)])) for body in bodies]
    entries = judge(user, keys.signers, [forger.encode() for forger in forgers] + logs)
    assert {entry["verdict"] for entry in entries[:len(forgers)]} == {"incomplete"}
    assert {entry["verdict"] for entry in entries[len(forgers):]} == {"altered", "unreadable"}
