"""What a long ledger costs a launch and a review, compared with one that has a single run."""
import base64
import hashlib
import os

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from harness import User
from project import Project, edit
from rows import Row, timed

RUNS = 10_000


def earlier_entries():
    for number in range(RUNS):
        run, branch = f"20260101-000000-{number:06}-abcdef", b"branch %d" % (number // 10)
        place = f"{hashlib.sha256(branch).hexdigest()[:16]} {hashlib.sha1(branch).hexdigest()}"
        yield f"begin {run} {10**15 + number} {place} -"
        yield f"end {run} {10**15 + number} {place} {'ab' * 32}"


def lengthen(project, directory):
    """Adds the entries to the list of runs, the local ledger and the witness."""
    seed, = directory.glob("*/key")
    key, stream = Ed25519PrivateKey.from_private_bytes(seed.read_bytes()), ""
    with open(directory / "runs", "a") as runs:
        for entry in earlier_entries():
            runs.write(f"\n{entry}" + " witnessed earlier" * entry.startswith("begin"))
            signature = base64.b64encode(key.sign(b"enclos-ledger\n" + entry.encode())).decode()
            stream += ("commit refs/heads/pushed\ncommitter Enclos <a@example.org> 1 +0000\n"
                       f"data <<END\n{entry} {signature} [skip ci]\nEND\n"
                       + "from refs/heads/pushed^0\n" * (not stream))
    project.hand(f"""remote=$PWD/../remote; ref=$(git -C $remote for-each-ref --format='%(refname)')
        cd {seed.parent}/git; git fast-import --quiet; git push -q $remote pushed:$ref""",
                 input=stream)


def witnessed_project(user, name, is_long):
    author = User(user.root / name, user.env["PATH"].split(":")[0])
    author.env["XDG_STATE_HOME"], author.state = str(user.state.parent), user.state
    project = Project(author)
    project.require("complete: true")
    project.hand("git init -q --bare ../remote; git remote add origin ../remote")
    known = set(user.state.glob("ledgers/*"))
    project.hand("git switch -q main; enclos run --witness origin -- true; git switch -q topic")
    if is_long:
        lengthen(project, *set(user.state.glob("ledgers/*")) - known)
    project.agent(edit(1, "x") + "; git commit -qam Work", "--witness", "origin")
    project.hand("git fetch -q origin; enclos attach")
    os.sync()
    return author


def compare(user, name, title, target, rounds, *command):
    return Row(f"{title} with a ledger of {RUNS:,} runs", {
        "long": timed(witnessed_project(user, name + "-long", True), *command),
        "a new ledger": timed(witnessed_project(user, name + "-new", False), *command),
    }, target, rounds)


def ledger_launch(user):
    """Without the pushes, whose time would hide the rest."""
    return compare(user, "launch", "launch", 1.1, 101, "enclos", "run", "--", "/bin/true")


def ledger_push(user):
    return compare(user, "push", "witnessed launch", 0, 21, "enclos", "run", "--witness", "origin",
                   "--", "/bin/true")


def ledger_review(user):
    return compare(user, "review", "review", 0, 11, "auditverify", "--range", "main..topic")
