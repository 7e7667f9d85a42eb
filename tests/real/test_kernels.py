"""Debian's kernels under QEMU: every claim holds there, or the launcher refuses and says why.

ENCLOS_GUEST_TESTS replaces the guest's list of tests. Its output grows in build/kernels.
"""
import re

import pytest

import guest
from conftest import CONFINEMENT

SERIES = {"6.1": 2, "6.12": 6}  # with the Landlock ABI
# Beside the confinement tests: git's jail, the guards, and the end of a run.
MORE = ("changes", "lifetime")
# Yama decides only who may trace, so with Yama off the rest would repeat itself.
TRACING = ("debug", "lifetime")


@pytest.fixture
def boot(request, binaries):
    def boot(series, parameters, script):
        name = "-".join(re.findall(r"[\w.]+", request.node.callspec.id))
        output = guest.boot(name, "amd64", series, parameters, binaries, script)
        print(output)
        assert output.startswith(series + ".")
        return output

    return boot


@pytest.mark.parametrize("yama", [0, 1], ids="yama{}".format)
@pytest.mark.parametrize("series", SERIES)
def test_every_claim_holds(boot, series, yama):
    output = boot(series, f"sysctl.kernel.yama.ptrace_scope={yama}",
                  guest.doctor_and_tests((*CONFINEMENT, *MORE) if yama else TRACING))
    assert f"ABI {SERIES[series]}," in output and f"ptrace_scope is {yama}" in output
    assert "doctor: 0" in output and "pytest: 0" in output


@pytest.mark.parametrize("parameters, reason", [
    pytest.param("sysctl.kernel.yama.ptrace_scope=2", "sysctl kernel.yama.ptrace_scope=1",
                 id="yama2"),
    pytest.param("sysctl.kernel.yama.ptrace_scope=3", "until the next boot", id="yama3"),
    pytest.param("lsm=yama", "lsm= boot parameter", id="landlock_off"),
])
@pytest.mark.parametrize("series", SERIES)
def test_the_launcher_refuses_and_says_why(boot, series, parameters, reason):
    output = boot(series, parameters, guest.DOCTOR + """
        as_user touch unconfined
        as_user enclos run -- touch confined; echo "run: $?"
        echo "left:" $(find /tmp/home /tmp/work -type f)
    """)
    doctor, _, launch = output.partition("doctor: 1\n")
    assert reason in " ".join(doctor.split()) and reason in launch
    assert launch.endswith("run: 125\nleft: /tmp/work/unconfined\n")
