"""Certificates and revocation lists decide as `ssh-keygen -Y verify` does."""
import base64
import random
import textwrap

import pytest

from enclog import split
from harness import shell

CERTIFICATES = {  # the key's type, its authority, and how it is certified
    "plain": ("ed25519", "ed25519", "-n me,you -z 5"),
    "curve": ("ecdsa", "rsa", "-n me -z 77 -O force-command=x"),
    "rsa": ("rsa", "ecdsa", "-n you -V -1d:+1d"),
    "nobody": ("ed25519", "ed25519", "-z 6"),
    "host": ("ed25519", "ed25519", "-h -n me"),
    "expired": ("ed25519", "ecdsa", "-n me -V -2d:-1d"),
    "early": ("ed25519", "rsa", "-n me -V +1d:+2d"),
}
AUTHORITIES = ["ca-ed25519", "ca-rsa", "ca-ecdsa"]


@pytest.fixture(scope="module")
def signed(new_user):
    user, logs = new_user(), {}
    for name in AUTHORITIES:
        user.check(*shell(f"ssh-keygen -qN '' -t {name[3:]} -f ~/{name}"))
    for name, (kind, authority, options) in CERTIFICATES.items():
        user.check(*shell(f"ssh-keygen -qN '' -t {kind} -f ~/{name} && "
                          f"ssh-keygen -qs ~/ca-{authority} -I id-{name} {options} ~/{name}.pub"))
        logs[name] = user.run(["true"], "--key", user.home / f"{name}-cert.pub").log
        header, signature, *_ = split(logs[name].read_bytes())
        user.write(user.home / f"{name}.header", header.body)
        user.write(user.home / f"{name}.sig", "\n".join([
            "-----BEGIN SSH SIGNATURE-----",
            *textwrap.wrap(base64.b64encode(signature.body).decode()),
            "-----END SSH SIGNATURE-----\n"]))
    return user, logs


def compare(signed, signers, revoked="/dev/null"):
    """Returns the names of the certificates that both trust."""
    user, logs = signed
    path = user.write(user.home / "signers", signers)
    report = user.report("--signers", path, "--revoked", revoked, *logs.values(),
                         program="auditverify-asan")
    ours = {name for name, log in zip(logs, report["logs"]) if log["verdict"] == "verified"}
    theirs = user.call(*shell(f"""for name; do for who in me you; do
        ssh-keygen -qY verify -f signers -r {revoked} -I $who -n enclos-run -s $name.sig \\
            <$name.header && echo $name; done; done""", *logs), cwd=user.home).stdout
    assert ours == set(theirs.split()), signers
    return ours


def public(signed, name):
    return (signed[0].home / f"{name}.pub").read_text()


def test_signers_lines(signed):
    chance, trusted = random.Random(1), set()
    for _ in range(25):
        lines = [" ".join([chance.choice(["me", "you", "*", "*,!me", "m?,y*"]),
                           chance.choice(["cert-authority"] * 4 + [
                               "", 'cert-authority,namespaces="git"',
                               'cert-authority,valid-before="20200101"']),
                           public(signed, chance.choice(AUTHORITIES * 3 + ["plain", "rsa-cert"]))])
                 for _ in range(3)]
        trusted |= compare(signed, "".join(lines))
    assert trusted == {"plain", "curve", "rsa"}


@pytest.mark.parametrize("authority, lines, revoked", [
    ("ca-ed25519", "serial: 5", "plain"), ("ca-ed25519", "serial: 1-4\nserial: 6-9000", ""),
    ("ca-rsa", "serial: 2-9000", "curve"), ("ca-ed25519", "serial: 77", ""),
    ("ca-rsa", "".join(f"serial: {n}\n" for n in range(61, 99, 2)), "curve"),
    ("ca-rsa", "".join(f"serial: {n}\n" for n in range(60, 99, 2)), ""),
    ("ca-ecdsa", "id: id-rsa", "rsa"), ("none", "id: id-plain", "plain"),
    ("none", "key: {curve}", "curve"), ("none", "sha1: {rsa}", "rsa"),
    ("none", "sha256: {ca-ed25519}", "plain"), (None, "{ca-rsa}", "curve"),
    (None, "{plain-cert}", "plain"), (None, "{rsa}", "rsa")])
def test_revocations(signed, authority, lines, revoked):
    user = signed[0]
    path = user.write(user.home / "revoked", lines.format_map(
        {key.stem: key.read_text() for key in user.home.glob("*.pub")}))
    if authority:
        user.check(*shell(f"cd; ssh-keygen -qkf krl -s {authority}{'.pub' * (authority != 'none')} "
                          "revoked && mv krl revoked"))
    signers = "".join(f"* cert-authority {public(signed, name)}" for name in AUTHORITIES)
    assert compare(signed, signers, path) == {"plain", "curve", "rsa"} - {revoked}


def test_a_damaged_krl_verifies_nothing(signed):
    user, logs = signed
    user.check(*shell("cd; ssh-keygen -qkf cut rsa.pub; truncate -s -3 cut"))
    assert "damaged KRL" in user.report("--revoked", user.home / "cut", logs["plain"])["reason"]


def test_the_report_names_the_principal_or_the_cause(signed):
    user, logs = signed
    path = user.write(user.home / "signers", "".join(
        f"y*,m* cert-authority {public(signed, name)}" for name in AUTHORITIES))
    report = dict(zip(logs, user.report("--signers", path, *logs.values())["logs"]))
    assert (report["plain"]["signer"], report["rsa"]["signer"]) == ("me", "you")
    assert "has expired" in report["expired"]["reason"] and "signers_line" not in report["expired"]


def test_a_certificate_that_its_authority_did_not_sign_is_none(signed):
    user = signed[0]
    kind, text, *_ = public(signed, "plain-cert").split()
    forged = base64.b64encode(base64.b64decode(text).replace(b"\3you", b"\3boo")).decode()
    path = user.write(user.home / "forged-cert.pub", f"{kind} {forged}\n")
    assert "signature is wrong" in user.refused_launch("--key", path)


def test_no_run_reaches_a_certificate_s_private_key(signed):
    user = signed[0]
    assert "key" in user.refused_launch("--key", user.home / "plain-cert.pub", "--read",
                                        user.home / "plain")
