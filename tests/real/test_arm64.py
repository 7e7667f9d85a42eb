"""The working tree, cross-compiled, on Debian's arm64 kernel under QEMU.

ENCLOS_GUEST_TESTS replaces the guest's list of tests. Its output grows in build/kernels.
"""
import shutil

import pytest

import guest
from conftest import CONFINEMENT, once
from guest import output_of
from harness import PROJECT

BUILD, SYSROOT = PROJECT / "build/aarch64", PROJECT / "build/arm64"
LIBRARIES = ("libc6-dev libssl-dev libsodium-dev libprotobuf-c-dev libjansson-dev libseccomp-dev "
             "libyaml-dev libcmocka-dev").split()
# What rests on the processor, in two parts of about the same length.
FIRST = ("invisible", "code", "confinement", "debug", "denials", "differential", "execs",
         "lifetime", "signer", "tutorial")
PARTS = {"first": FIRST,
         "second": (*(name for name in CONFINEMENT if name not in FIRST), "changes")}


@pytest.fixture(scope="module")
def programs(scratch):
    def build():
        if not (SYSROOT / "sysroot.ini").exists():
            output_of(PROJECT / "packaging/sysroot.sh", "arm64", SYSROOT, *LIBRARIES)
        if not (BUILD / "build.ninja").exists():
            output_of("meson", "setup", BUILD, "--cross-file", SYSROOT / "sysroot.ini",
                      "--cross-file", "packaging/aarch64.ini", "-Dtests=true", "-Dwerror=true",
                      "-Ddebug=false", cwd=PROJECT)
        output_of("meson", "install", "-C", BUILD, "--quiet", "--destdir", scratch / "arm")
        directory = scratch / "arm/usr/local/bin"
        shutil.copy(directory / "auditverify", directory / "auditverify-asan")
        for name in "landlock-only", "auditverify-advised":
            shutil.copy(BUILD / "tests/e2e" / name, directory)
        return str(directory)

    return once(scratch / "arm.txt", build)


@pytest.mark.parametrize("part", PARTS)
def test_every_claim_holds(programs, part):
    output = guest.boot(f"arm64-{part}", "arm64", "6.12", "sysctl.kernel.yama.ptrace_scope=1",
                        programs, guest.doctor_and_tests(PARTS[part]))
    print(output)
    assert output.splitlines()[0].endswith(" aarch64")
    assert "doctor: 0" in output and "pytest: 0" in output


def test_the_unit_tests_pass(programs, tmp_path):
    tests = [path for path in (BUILD / "tests/unit").glob("test_*") if path.is_file()]
    for path in tests:
        shutil.copy(path, tmp_path)
    tmp_path.chmod(0o755)
    output = guest.boot("arm64-unit", "arm64", "6.12", "", tmp_path, guest.AS_USER + """
        for test in /opt/job/bin/*; do as_user "$test"; echo "status: $?"; done""")
    assert output.count("status: 0\n") == len(tests) > 0, output
