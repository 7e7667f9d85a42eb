"""Prints each row's median time as a ratio of its baselines', from interleaved rounds."""
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
import tunnel  # noqa: E402
from harness import User  # noqa: E402

ROUNDS = 7
ROWS = [tunnel.download, tunnel.upload]


def measure(row, user):
    """A row gives functions that return seconds: first Enclos's, then the baselines'."""
    contenders = row(user)
    rounds = [[timed() for timed in contenders.values()] for _ in range(1 + ROUNDS)][1:]
    ours, *others = map(statistics.median, zip(*rounds))
    print(f"{row.__doc__}: {ours:.3f} s")
    for name, theirs in zip(list(contenders)[1:], others):
        print(f"    {ours / theirs:.2f} x {name} ({theirs:.3f} s)")


def main(build):
    with tempfile.TemporaryDirectory(prefix="enclos-bench-", dir="/tmp") as name:
        scratch = Path(name)
        scratch.chmod(0o755)
        for program in "launcher/enclos", "verifier/auditverify":
            shutil.copy(Path(build, program), scratch)
        user = User(scratch / "user", scratch)
        try:
            for row in ROWS:
                measure(row, user)
        finally:
            user.stop_started()


if __name__ == "__main__":
    main(sys.argv[1])
