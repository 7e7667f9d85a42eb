"""Whom auditverify trusts: the signers file and the revoked keys, with ssh-keygen as the judge."""
import base64
import random
import re
from types import SimpleNamespace

import pytest

from enclog import EcdsaKey, Forger, RsaKey, SshKey, TokenKey, armour, sha256


def fingerprint(key):
    return "SHA256:" + base64.b64encode(sha256(key.blob)).decode().rstrip("=")


@pytest.fixture(scope="module")
def signed(new_user):
    """A user, and for each type of key a log and its certificate as ssh-keygen reads it."""
    user, runs = new_user(), []
    user.env["TZ"] = "UTC"
    for number, (key, options) in enumerate([
            (EcdsaKey(), {}), (RsaKey(), {}), (EcdsaKey(b"nistp384"), {}),
            (EcdsaKey(b"nistp521"), {}), (TokenKey(False), {"flags": 0}), (TokenKey(True), {}),
            (TokenKey(True), {"origin": b"https://example.org"})]):
        forger = Forger().certify(key, **options).seal()
        runs.append(SimpleNamespace(
            key=key, header=forger.frames[0].body,
            log=user.write(user.root / f"{number}.enclog", forger.encode()),
            signature=user.write(user.root / f"{number}.sig", armour(forger.frames[1].body))))
    return user, runs


def random_line(chance, key):
    options = [
        "namespaces=" + chance.choice(['"git"', '"enclos-run"', '"git,enclos-*"', '"*"', '"!git"',
                                       '"*,!enclos-ru?"', '"Enclos-run"', '"git, enclos-run"']),
        "valid-after=" + chance.choice(['"20200101"', '"202001011200Z"', '"20200101120000"']),
        "Valid-Before=" + chance.choice(['"20210101"', '"22000101Z"', '"220001010000"']),
    ]
    options = ",".join(chance.sample(options, chance.randrange(4)))
    options = chance.choice([options] * 8 + ["cert-authority", 'valid-after="22000101"'])
    name = chance.choice(["me", "you,me", '"me"', "m*", "*,!you", "!me"])
    return (chance.choice(["", "", " ", "\t", "# "]) + name + chance.choice(" \t")
            + f"{options} {key.line}" + chance.choice(["\n", " a comment\n", "\n\n"]))


def test_decisions_agree_with_ssh_keygen(signed):
    (user, runs), chance, trusted = signed, random.Random(1), []
    for run in runs * 20:
        others = [other.key for other in runs if other is not run]
        keys = chance.sample([run.key] * 3 + others[:2], chance.randrange(1, 4))
        signers = user.write(user.root / "signers", "".join(random_line(chance, k) for k in keys))
        lost = chance.sample([run.key, *others], chance.randrange(3))
        revoked = user.write(user.root / "revoked",
                             "# lost\n" + "".join(key.line + " laptop\n" for key in lost))
        theirs = user.call("ssh-keygen", "-Y", "verify", "-f", signers, "-r", revoked, "-I", "me",
                           "-n", "enclos-run", "-s", run.signature, input=run.header, errors=None)
        ours = user.call("auditverify", "--signers", signers, "--revoked", revoked, run.log)
        assert ours.returncode == (4 if theirs.returncode else 0), (signers.read_text(), theirs)
        if not theirs.returncode:
            trusted.append(run.log)
    assert len(set(trusted)) == len(runs) and 30 < len(trusted) < 110


@pytest.mark.parametrize("template, cause", [
    ("{} me@laptop", "bare public key"),
    ('me namespaces="git" {}', "namespaces do not include enclos-run"),
    ('me valid-before="20200101Z" {}', "expired at 2020-01-01"),
    ("me cert-authority {}", "cert-authority"),
])
def test_the_report_names_the_cause_and_a_line_that_works(signed, template, cause):
    user, (run, *_) = signed
    signers = user.write(user.root / "signers", template.format(run.key.line) + "\n")
    result = user.call("auditverify", "--signers", signers, run.log)
    assert result.returncode == 4 and "line 1 of" in result.stdout and cause in result.stdout
    user.write(signers, signers.read_text() + result.stdout.splitlines()[-1])
    assert user.report("--signers", signers, run.log)["verdict"] == "verified"


def test_lines_with_keys_that_cannot_sign_are_named(signed):
    user, (run, *_) = signed
    keys = [SshKey(b"ssh-dss", b"1"), RsaKey(1024), SshKey(b"ssh-ed25519", b"short"),
            SshKey(b"ssh-ed25519-cert-v01@openssh.com"), run.key]
    signers = user.write(user.root / "signers", "".join(f"me {key.line}\n" for key in keys))
    result = user.call("auditverify-asan", "--signers", signers, run.log)
    notes = result.stderr.splitlines()
    assert result.returncode == 0 and len(notes) == 4
    for number, words in enumerate(["'ssh-dss'", "2048 to 16384 bits", "damaged", "damaged"]):
        assert f"line {number + 1} of" in notes[number] and words in notes[number]


@pytest.mark.parametrize("template, encoding", [
    ("{key}", "utf-8"),
    ("# lost\r\n\r\n  {key} laptop\r\n", "utf-16"),
    ('me,you namespaces="git" {key}\n', "utf-8-sig"),
    ("{fingerprint} # was replaced by {other}\n", "utf-8"),
    ("256 {fingerprint} me@laptop (ECDSA)\n", "utf-8"),
])
def test_a_revoked_key_is_untrusted_and_not_offered(signed, template, encoding):
    user, (run, other, *_) = signed
    text = template.format(key=run.key.line, fingerprint=fingerprint(run.key), other=other.key.line)
    signers = user.write(user.root / "signers", f"me {run.key.line}\nyou {other.key.line}\n")
    revoked = user.write(user.root / "list", text.encode(encoding))
    for flags in [], ["--format=json"], ["--events"]:
        for trusted in signers, "/dev/null":
            result = user.call("auditverify", "--signers", trusted, "--revoked", revoked, *flags,
                               run.log)
            output = result.stdout + result.stderr
            assert result.returncode == 4 and "revoked" in output and run.key.line not in output
    user.check("auditverify-asan", "--signers", signers, "--revoked", revoked, other.log)


@pytest.mark.parametrize("script, words", [
    ("echo me@example.org", "line 1 of .* names no key"),
    ("echo; cut -c-60 id.pub", "line 2 of .* damaged key"),
    ("echo SHA256:abcd", "damaged fingerprint"),
    ("ssh-keygen -E md5 -lf id", "names no key"),
    ("tr '\\n' ' ' <id.pub; cat id.pub", "more than one key"),
    ("tr -d '\\n' <id.pub; cat id.pub", "without its type"),
    ("gzip <id.pub", "not text"),
])
def test_a_list_that_is_not_understood_verifies_nothing(user, first_use, script, words):
    user.check("sh", "-c", f"ssh-keygen -qN '' -t ed25519 -f id; ({script}) >list")
    signers = first_use.user.config / "allowed_signers"
    result = user.call("auditverify-asan", "--signers", signers, "--revoked", "list", first_use.log)
    assert (result.returncode, result.stdout) == (2, "")
    assert re.search(words + ".*one key to a line", result.stderr)


def test_the_users_own_list_counts_unless_another_is_named(user):
    log = user.run(["true"]).log
    own = user.write(user.config / "revoked_keys", user.check("enclos", "key"))
    assert user.report(log)["logs"][0]["revoked"] is True
    assert user.report("--signers", user.config / "allowed_signers", log)["verdict"] == "untrusted"
    assert user.report("--revoked", "/dev/null", log)["verdict"] == "verified"
    assert user.report("--revoked", "missing", log)["verdict"] == "unreadable"
    own.unlink()
    own.symlink_to(user.workspace / "list")
    assert "cannot read the revoked keys" in user.report(log)["reason"]
    user.write(user.workspace / "list", "")
    assert "the list of revoked keys" in user.refused_launch()
