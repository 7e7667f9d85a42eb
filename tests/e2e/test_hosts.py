"""What a log says about its host: a capped ABI, and the advisories that apply."""
import re

import pytest
import yaml

from enclog import Forger
from harness import PROJECT, python

ALL_ERRATA = 2**32 - 1
FORMATS = ("text", "markdown", "html", "junit", "codequality", "sarif")


def forged(user, version=b"1.0.0", abi=6, errata=ALL_ERRATA):
    forger = Forger({5: version, 7: abi, 8: errata})
    return ("--signers", user.write(user.root / "signers", forger.signers_line()),
            user.write(user.root / "log.enclog", forger.exec().end().encode()))


def advisories(user, program, arguments):
    report = user.report(*arguments, program=program)
    found = [advisory["id"] for advisory in report["logs"][0]["run"]["advisories"]]
    assert report["verdict"] == "verified"
    for name in FORMATS:
        output = user.check(program, "--format", name, *arguments)
        assert sorted(set(re.findall(r"TEST-\d|(?:CVE|ENCLOS)-[-\d]+", output))) == found, name
    return found


@pytest.mark.parametrize("errata, found", [
    (0, ["CVE-2025-68736"]), (0b1011, ["CVE-2025-68736"]), (0b100, []), (ALL_ERRATA, [])])
def test_a_kernel_without_a_fix_that_matters_gets_a_warning(user, errata, found):
    assert advisories(user, "auditverify-asan", forged(user, errata=errata)) == found


@pytest.mark.parametrize("version, abi, found", [
    (b"0.0.4", 2, []), (b"0.0.5", 2, ["TEST-1"]), (b"0.0.9-1", 2, ["TEST-1"]), (b"0.0.10", 2, []),
    (b"89.9", 2, []), (b"90.0.0", 2, ["TEST-2"]), (b"100", 2, ["TEST-2"]),
    (b"0.0.1", 3, ["TEST-3"]), (b"0.0.1", 4, []), (b"unknown", 4, ["TEST-1", "TEST-2"]),
])
def test_an_affected_version_gets_a_warning(user, version, abi, found):
    assert advisories(user, "auditverify-advised", forged(user, version, abi)) == found


def test_logs_of_the_first_release_get_its_advisories(user):
    assert "ENCLOS-2026-1" in advisories(user, "auditverify", forged(user, b"0.1.0"))
    assert advisories(user, "auditverify", forged(user, b"0.2.0")) == []


def test_the_security_page_lists_every_advisory():
    page = (PROJECT / "docs/security/advisories.md").read_text()
    listed = re.findall(r"^\| (CVE-\S+|ENCLOS-\S+) ", page, re.M)
    known = yaml.safe_load((PROJECT / "verifier/advisories.yml").read_text())
    assert listed == [advisory["id"] for advisory in known] and len(set(listed)) == len(listed)


def test_a_cap_is_announced_and_recorded(user):
    assert user.report(user.run(["true"]).log)["logs"][0]["run"]["abi_cap"] is None
    run = user.run(["true"], "--quiet", env={"ENCLOS_MAX_ABI": "2"})
    header = user.report(run.log)["logs"][0]["run"]
    assert (header["abi"], header["abi_cap"]) == (2, 2) and "ENCLOS_MAX_ABI" in run.err
    assert "ABI 2 (capped)" in user.check("auditverify", run.log)
    assert "capped at ABI 2" in user.check("auditverify", "--format=markdown", run.log)
    required = user.write(user.root / "require.yml", "min_abi: 3")
    assert user.report("--require", required, run.log)["verdict"] == "rejected"


@pytest.mark.parametrize("first_abi, code", [
    (3, "os.truncate(sys.argv[1], 0)"), (4, "socket.socket().bind(('127.0.0.1', 0))"),
    (6, "os.kill(int(sys.argv[2]), 0)"),
])
def test_a_cap_takes_rights_out_of_the_ruleset(user, first_abi, code):
    if user.report(user.run(["true"]).log)["logs"][0]["run"]["abi"] < first_abi:
        pytest.skip("this kernel lacks the right")
    command = python(code, user.write(user.home / "file", ""), str(user.start("sleep", "60").pid))
    results = [user.call("landlock-only", "--", *command, env={"ENCLOS_MAX_ABI": str(cap)})
               for cap in (first_abi - 1, first_abi)]
    assert results[0].returncode == 0 and "PermissionError" in results[1].stderr


@pytest.mark.parametrize("cap", ["1", "0", "12", "-2", "two", "2 ", "4294967298"])
def test_a_bad_cap_is_refused(user, cap):
    assert "ENCLOS_MAX_ABI is not a number" in user.refused_launch(env={"ENCLOS_MAX_ABI": cap})
