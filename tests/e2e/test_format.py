"""The log is a public contract: other tools read it, and so must every later version."""
import base64
import json
import os
import re
import textwrap

import pytest

import second_verifier
from enclog import split
from harness import PROJECT, shell
from project import introduce

FORMATS = ["format-1", "format-2"]


def test_ssh_keygen_accepts_the_certificate(first_use):
    user = first_use.user
    header, certificate, *_ = split(first_use.log.read_bytes())
    lines = ["-----BEGIN SSH SIGNATURE-----",
             *textwrap.wrap(base64.b64encode(certificate.body).decode()),
             "-----END SSH SIGNATURE-----", ""]
    command = ["ssh-keygen", "-Y", "verify", "-f", user.config / "allowed_signers",
               "-I", user.check("enclos", "key").split()[0], "-n", "enclos-run",
               "-s", user.write(user.root / "header.sig", "\n".join(lines))]
    assert user.check(*command, input=header.body, errors=None).startswith(b'Good "enclos-run"')
    assert user.call(*command, input=header.body + b"x", errors=None).returncode != 0


def test_protoc_decodes_the_records_with_the_installed_schema(first_use, binaries):
    def decode(name, body):
        return first_use.user.check("protoc", f"--decode=enclog.{name}", "enclog.proto", input=body,
                                    errors=None, cwd=binaries.parent / "share/enclos").decode()
    header, _, event, *_, seal = split(first_use.log.read_bytes())
    assert f'workspace: "{first_use.user.workspace}"' in decode("Header", header.body)
    shell = os.path.relpath(os.path.realpath("/bin/sh"), "/usr")
    assert f'path: "{shell}"' in decode("Event", event.body)
    assert r'argv: "sh\000-c\000git log' in decode("Text", event.opening[16:])
    assert "status: 126" in decode("Seal", seal.body[:-64])


def as_text(value):
    if isinstance(value, list):
        return [as_text(item) for item in value]
    return value.decode() if isinstance(value, bytes) else value


def assert_both_verifiers_read_the_same(user, log, signers):
    key = base64.b64decode(signers.read_text().split()[2])
    verdict, theirs = second_verifier.verify(log.read_bytes(), [key])
    ours = user.events(log, "--signers", signers)
    assert verdict == "verified" and len(theirs) == len(ours) > 5
    for their, our in zip(theirs, ours):
        assert {name: as_text(value) for name, value in their.items()} == {
            name: our[name].removeprefix("sha256:") if name == "root" else our[name]
            for name in their}
    assert second_verifier.verify(log.read_bytes(), [])[0] == "untrusted"


def test_a_verifier_written_from_the_specification_agrees(first_use):
    user = first_use.user
    assert_both_verifiers_read_the_same(user, first_use.log, user.config / "allowed_signers")


def clone_sample(user, version):
    bundle = (PROJECT / "tests/samples" / version / "request.bundle").read_bytes()
    user.check("git", "clone", "-qb", "topic", user.write(user.root / "bundle", bundle), ".")


@pytest.mark.parametrize("version", FORMATS)
def test_the_sample_request_of_each_format_is_still_covered(user, version):
    """It has trust files, requirements, attached logs and carried content."""
    clone_sample(user, version)
    report = user.report("--range", "origin/main..HEAD")
    assert report["verdict"] == "verified"
    assert {file["path"]: file["status"] for file in report["files"]} == {
        "added": "covered", "by-hand": "no_run", "rebased": "replayed", "resolved": "covered"}
    for log in user.workspace.glob(".enclos/logs/*.enclog"):
        assert_both_verifiers_read_the_same(user, log, user.workspace / ".enclos/allowed_signers")


@pytest.mark.parametrize("version", FORMATS)
def test_the_sample_of_each_format_still_reads(user, version):
    log, signers, events = (
        user.write(user.root / name, (PROJECT / "tests/samples" / version / name).read_bytes())
        for name in ("run.enclog", "allowed_signers", "events.jsonl"))
    assert_both_verifiers_read_the_same(user, log, signers)
    then = [json.loads(line) for line in events.read_text().splitlines()]
    now = user.events(log, "--signers", signers)
    assert len(then) == len(now)
    assert all(old.items() <= new.items() for old, new in zip(then, now))


def test_the_newest_sample_has_each_kind_of_record():
    """But for two: a changed protected path has a log rejected, and a new pin needs an upgrade."""
    schema = (PROJECT / "proto/enclog.proto").read_text()
    kinds = re.findall(r"^ {4}\w+ (\w+) = ", schema.partition("oneof kind {")[2].partition("}")[0],
                       re.M)
    events = (PROJECT / "tests/samples" / FORMATS[-1] / "events.jsonl").read_text().splitlines()
    assert set(kinds) - {json.loads(line)["type"] for line in events} == {"protected", "pin"}


def test_a_new_run_continues_the_work_of_format_1(user):
    introduce(user)
    clone_sample(user, "format-1")
    user.run(shell("echo 1 | tee -a rebased resolved; mv added moved; git add .; git commit -m X"))
    user.check("enclos", "attach", "--base", "origin/main")
    signers = (user.workspace / ".enclos/allowed_signers").read_text() + user.check("enclos", "key")
    report = user.report("--range", "origin/main..HEAD", "--signers",
                         user.write(user.root / "signers", signers))
    assert report["verdict"] == "verified"
    assert {file["path"]: file["status"] for file in report["files"]} == {
        "moved": "covered", "by-hand": "no_run", "rebased": "replayed", "resolved": "covered"}
    assert {bool(log["run"]["advisories"]) for log in report["logs"]} == {True, False}


@pytest.mark.parametrize("version", FORMATS)
def test_a_redacted_copy_keeps_its_format(user, version):
    log, signers = (
        user.write(user.root / name, (PROJECT / "tests/samples" / version / name).read_bytes())
        for name in ("run.enclog", "allowed_signers"))
    user.check("enclos", "redact", log, "1", "-o", "copy")
    assert user.events("copy", "--signers", signers, status=5)[0]["withheld"]
