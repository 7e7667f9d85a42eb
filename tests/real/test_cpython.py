"""CPython's own suites give the same result, test by test, confined and unconfined."""
import re
import socket
from collections import Counter
from dataclasses import dataclass
from xml.etree import ElementTree

import pytest

from harness import Terminal, of_type, shell

SUITES = ["test_os", "test_subprocess", "test_signal", "test_shutil", "test_pty", "test_socket",
          "test_multiprocessing_fork"]
LONGEST_SUITE = 900

# A network namespace does not contain vsock, and need not contain these buses and fabrics either.
UNCONTAINED = ["VSOCK", "Bluetooth", "QIPCRTR", "RDS", "TIPC", "CANTest", "ISOTP", "J1939"]
IGNORE = [f"--ignore=*{family}*" for family in UNCONTAINED]

# regrtest's hook swaps sys.stderr from other threads. That crashes it when a threaded test of
# test_socket cannot make its socket, also unconfined on a kernel without UDP-Lite.
REGRTEST = """
from test.libregrtest import main, setup
setup.setup_unraisable_hook = lambda: None
main()
"""
PYTHON = ["/usr/bin/python3", "-c", REGRTEST]


@dataclass(frozen=True)
class Result:
    outcome: str
    text: str = ""


@dataclass(frozen=True)
class Refusal:
    """Explains a test whose traceback, or reason for skipping, shows the refused call."""
    suite: str
    symptom: str
    denial: tuple = None
    below_abi: float = float("inf")
    on_every_kernel: bool = True

    def explains(self, result):
        return re.search(self.symptom, result.text)


# docs/development/suites.md gives the reasons.
DENIED = r"\[Errno 13\] Permission denied"
REFUSALS = {
    "SCTP and AF_ALG": Refusal("test_socket", rf"IPPROTO_SCTP\): {DENIED}|^AF_ALG required",
                               ("syscall", "socket"), on_every_kernel=False),
    "interface names": Refusal("test_socket", "no interface with this name|ipv6_scopeid_symbolic",
                               ("syscall", "socket"), below_abi=9),
    "pidfd_send_signal": Refusal("test_signal", "kernel does not support pidfds", below_abi=6),
}


def result_of(case):
    for outcome in "error", "failure", "skipped":
        if (element := case.find(outcome)) is not None:
            return Result("skipped" if outcome == "skipped" else "failed", element.text or "")
    return Result("passed")


def uncontained_cases(user, suite, *options):
    """Lists them, and runs none."""
    cases = user.check(*PYTHON, *options, "--list-cases", suite).split()
    assert cases
    return [case for case in cases if re.search("|".join(UNCONTAINED) + "|(?i:vsock)", case)]


def run_suite(user, suite, *wrapper):
    """In a terminal and with few descriptors, since some tests are skipped otherwise."""
    report = user.workspace / "report.xml"
    terminal = Terminal(user, *shell(
        'stty rows 24 cols 80; ulimit -Sn 1024; "$@"; echo "regrtest has ended"', *wrapper,
        *PYTHON, *IGNORE, "--junit-xml", report, suite))
    screen = terminal.expect("regrtest has ended", LONGEST_SUITE)
    terminal.process.wait()
    assert report.exists(), screen
    # A case without a name had a failing subtest, and so counts as missing.
    results = {case.get("name"): result_of(case)
               for case in ElementTree.parse(report).iter("testcase") if case.get("name")}
    report.unlink()
    assert any(result.outcome == "passed" for result in results.values()), screen
    return results


def differences(unconfined, confined):
    """The confined results that differ. A test that passes in neither run shows nothing."""
    missing = Result("missing")
    pairs = {name: (unconfined.get(name, missing), confined.get(name, missing))
             for name in sorted(unconfined.keys() | confined.keys())}
    return {name: inside for name, (outside, inside) in pairs.items()
            if outside.outcome != inside.outcome and not (
                outside.outcome == "failed" and inside.outcome == "skipped")}


def tally(results):
    counts = Counter(result.outcome for result in results.values())
    return ", ".join(f"{counts[outcome]} {outcome}" for outcome in ("passed", "skipped", "failed"))


def test_cases_that_could_leave_the_namespace_are_left_out(user, loopback):
    assert any("VSOCK" in case for case in uncontained_cases(user, "test_socket"))
    assert not uncontained_cases(user, "test_socket", *IGNORE)


@pytest.mark.parametrize("suite", SUITES)
def test_a_suite_passes_confined_as_it_does_unconfined(user, loopback, suite):
    loopback.replace("/etc/hosts", f"127.0.0.1 localhost {socket.gethostname()}\n::1 localhost\n")
    loopback.replace("/etc/resolv.conf", "nameserver 127.0.0.1\n")
    assert not uncontained_cases(user, suite, *IGNORE)
    unconfined = run_suite(user, suite)
    # Its servers would wait for ever for a datagram that was refused.
    udp = ["--udp"] * (suite == "test_socket" and user.abi < 10)
    confined = run_suite(user, suite, "enclos", "run", "--build", *udp, "--")
    [log] = user.logs()
    denials = {(event["op"], event["target"]) for event in of_type(user.events(log), "deny")}
    abi = user.report(log)["logs"][0]["run"]["abi"]
    print(f"\n{suite}\n  unconfined: {tally(unconfined)}\n  confined: {tally(confined)}")

    unexplained = differences(unconfined, confined)
    for cause, refusal in REFUSALS.items():
        if refusal.suite == suite and abi < refusal.below_abi:
            explained = [name for name, result in unexplained.items() if refusal.explains(result)]
            print(f"  {cause}: {len(explained)}")
            assert explained or not refusal.on_every_kernel, f"{cause} explains nothing; remove it"
            assert not refusal.denial or refusal.denial in denials
            for name in explained:
                del unexplained[name]
    assert not unexplained, "\n".join(
        f"{name}: {result.outcome}\n{result.text}" for name, result in unexplained.items())
