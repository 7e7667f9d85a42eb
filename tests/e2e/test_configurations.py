"""Cheap checks of the other ways to build. tests/real/test_packages.py does build them."""
import json
import shutil
import subprocess

import pytest

from enclog import EcdsaKey, Forger, RsaKey
from harness import PROJECT, TIMEOUT


def test_the_verifier_is_configured_without_the_launcher(tmp_path):
    source = tmp_path / "source"
    shutil.copytree(PROJECT, source, ignore=shutil.ignore_patterns(".*", "build", "launcher"))
    subprocess.run(["meson", "setup", "build", "-Dlauncher=false"], cwd=source, check=True,
                   timeout=TIMEOUT)
    rules = (source / "build/build.ninja").read_text()
    installed = json.loads((source / "build/meson-info/intro-installed.json").read_text())
    assert "verifier/main.c" in rules and "/launcher/" not in rules and "seccomp" not in rules
    assert [path for path in installed.values() if "/bin/" in path] == [
        "/usr/local/bin/auditverify"]


def test_without_a_port_the_launcher_refuses_before_it_makes_anything(user):
    program = user.copy_program(PROJECT / "build/test/tests/e2e/enclos-unported",
                                user.root / "enclos")
    home = user.mkdir(user.root / "empty")
    for words in ["run", "--", "touch", "ran"], ["run", "ls", "-h"], ["doctor"], ["why", "x"]:
        result = user.call(program, *words, env={"HOME": str(home)})
        assert result.returncode == 125 and f"'enclos {words[0]}' needs x86-64" in result.stderr
        usage = user.check("enclos", "help", words[0])
        for question in ["help", words[0]], [words[0], "-h"]:
            assert user.check(program, *question, env={"HOME": str(home)}) == usage
    assert not [*home.iterdir(), *user.workspace.iterdir()]


@pytest.mark.parametrize("make", [EcdsaKey, RsaKey])
def test_the_hosts_openssl_configuration_changes_no_verdict(user, make):
    key = make()
    log = user.write(user.root / "log", Forger().certify(key).exec().end().encode())
    signers = user.write(user.root / "signers", f"someone {key.line}\n")
    settings = user.write(user.root / "openssl.cnf", "openssl_conf = a\n[a]\n"
                          "alg_section = b\n[b]\ndefault_properties = fips=yes\n")
    user.init_repository()
    # Without --range, the verifier's own confinement would hide the file.
    report = user.report("--range", "HEAD..HEAD", "--signers", signers, log,
                         env={"OPENSSL_CONF": str(settings)})
    assert [entry["verdict"] for entry in report["logs"]] == ["verified"]
