"""The table in docs/reference/limits.md, from which the tests of limits take their values and their caps."""
import json
import re
import resource

from enclog import LongForger
from harness import PROJECT, shell

UNITS = {"": 1, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30}
USUAL_CAP = "256 MiB"


def numbers(text):
    return [int(digits.replace(",", "")) * UNITS[unit]
            for digits, unit in re.findall(r"(\d+(?:,\d{3})*) ?([KMG]iB|)", text)]


def table():
    """The limit and the cap of each input."""
    section = (PROJECT / "docs/reference/limits.md").read_text().split("\n## Sizes\n")[1].split("\n## ")[0]
    rows = [[cell.strip() for cell in line.split("|")[1:-1]]
            for line in section.splitlines() if line.startswith("| ")][1:]
    return [(name, limit, cap or USUAL_CAP) for name, limit, _, cap in rows]


def capped(user, row):
    """Puts all that the user starts under the row's cap, and returns the numbers of its limit."""
    (limit, cap), = [rest for name, *rest in table() if name == row]
    size, = numbers(cap)
    prefix = "prlimit", f"--data={size}"
    user.call = lambda *argv, **options: type(user).call(user, *prefix, *argv, **options)
    user.start = lambda *argv, **options: type(user).start(user, *prefix, *argv, **options)
    probe = user.check(*shell("ulimit -Hd"))
    assert int(probe) * 1024 == size
    return numbers(limit)


def descriptors():
    return resource.getrlimit(resource.RLIMIT_NOFILE)[1]


def padded(text, size):
    """Filled up with comments."""
    lines, rest = divmod(size - len(text), 64)
    return text + "\n" * rest + ("#" * 63 + "\n") * lines


def gives_up(user, *arguments):
    """The message of a call of auditverify that must end in exit 2."""
    result = user.call("auditverify", *arguments)
    assert result.returncode == 2, result.stderr
    return result.stdout + result.stderr


def signed(user, *forgers):
    """Ends the logs, and returns the arguments that have auditverify check and trust them."""
    signers = user.write(user.root / "signers", "".join(one.signers_line() for one in forgers))
    return ["--signers", signers, *(user.write(user.root / f"{at}.enclog", one.end().encode())
                                    for at, one in enumerate(forgers))]


def render(user, format, *arguments):
    """The report, whatever the verdict on authentic logs."""
    result = user.call("auditverify", "--format", format, *arguments)
    assert result.returncode in (0, 5), result.stdout[:300] + result.stderr
    return json.loads(result.stdout) if format == "json" else result.stdout


def store(project, contents):
    """Puts blobs into the repository, and returns their ids."""
    stream = "".join(f"blob\nmark :{mark}\ndata {len(text)}\n{text}\nget-mark :{mark}\n"
                     for mark, text in enumerate(contents, 1))
    return [bytes.fromhex(line)
            for line in project.hand("git fast-import --quiet", input=stream).split()]


def changes_of(path, pairs):
    forger = LongForger()
    for old, new in pairs:
        forger.change(path, old, new)
    return forger


def status_of(user, path, forger):
    report = render(user, "json", "--range", "main..topic", *signed(user, forger))
    return {file["path"]: file["status"] for file in report["files"]}[path]
