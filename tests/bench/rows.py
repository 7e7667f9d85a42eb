"""What is measured. Each row sets up its files as the user, and `scale` multiplies its size."""
import json
import os
import re
import shutil
import subprocess
import tarfile
import time
from dataclasses import dataclass, field

from harness import PROJECT, python, shell

FILES, FILES_PER_DIRECTORY = 20_000, 20
PACKAGES, FILES_PER_PACKAGE = 200, 50
FIRST_RELEASE = "e167356"
SPAWNS, SOURCES, RECORDS = 2000, 40, 1_000_000


@dataclass
class Row:
    title: str
    contenders: dict  # functions that return seconds: Enclos's, the baseline's, then any others
    target: float = 0
    rounds: int = 15
    notes: dict = field(default_factory=dict)  # the contenders may add to these


def timed(user, *argv, **options):
    """For a whole command. The clock is a shell's, since Python is slow to start a program."""
    script = 's=$EPOCHREALTIME; "$@" >/dev/null || exit; echo $s $EPOCHREALTIME'

    def measure():
        start, end = user.check("bash", "-c", script, "bash", *argv, **options).split()
        return float(end) - float(start)
    return measure


def tree(user, scale):
    """Small files of text, two directories deep."""
    top = user.root / f"tree-{scale}"
    if not top.exists():
        user.check(*python(f"""
            for n in range(int({FILES * scale})):
                d = n // {FILES_PER_DIRECTORY}
                os.makedirs(path := f"{top}/part{{d // 30}}/module{{d}}", exist_ok=True)
                with open(f"{{path}}/file{{n}}.c", "w") as file:
                    file.write(f"int value_{{n}} = {{n}};\\n" * 40)
        """))
    return top


def repository(user, scale):
    top = tree(user, scale)
    if not (top / ".git").exists():
        time.sleep(1.1)  # or git would doubt the index, and read files again
        user.check(*shell("git init -q && git add . && git -c gc.auto=0 -c user.name=Test "
                          "-c user.email=test@example.org commit -qm First && git gc -q"), cwd=top)
    return top


def launch(user):
    return Row("launch /bin/true outside git", {
        "enclos": timed(user, "enclos", "run", "--", "/bin/true"),
        "bwrap": timed(user, "bwrap", "--ro-bind", "/", "/", "--unshare-all", "/bin/true"),
    }, target=2, rounds=101)


def launch_in_git(user, scale=1):
    top = repository(user, scale)
    return Row(f"launch /bin/true in a clean repository of {FILES * scale:,} files", {
        "enclos": timed(user, "enclos", "run", "--", "/bin/true", cwd=top),
        "git status": timed(user, "git", "status", cwd=top),
    }, target=3, rounds=31)


def trapped_calls():
    """The calls that the monitor sees in any form. strace cannot choose by arguments."""
    table = (PROJECT / "launcher/monitor/calls/table.c").read_text()
    rows = re.findall(r"^    (?:CALL|OPEN|METADATA|SEND|TREE)\((\w+), (?!\.error)(?!.*\b(?:"
                      r"ANY_BIT|INT_EQUALS|NOT_ZERO)\()", table, re.M)
    return ",".join("?" + name for name in sorted(set(rows) - {"ioctl"}))


def workload(user, title, script, cwd, target, rounds=15, flags=()):
    """Timed from inside, since the launch has rows of its own."""
    command = ("bash", "-c", 's=$EPOCHREALTIME; sh -c "$0" >/dev/null || exit; '
               'echo $s $EPOCHREALTIME; grep RssAnon /proc/$PPID/status', script)

    def inside(*wrapper):
        start, end, _, memory, _ = user.check(*wrapper, *command, cwd=cwd).split()
        return float(end) - float(start), int(memory)

    def confined():
        seconds, memory = inside("enclos", "run", "--quiet", *flags, "--")
        log = user.logs()[-1]
        size, records = log.stat().st_size, user.report(log)["logs"][0]["run"]["counts"]["records"]
        row.notes.update({"the monitor's own memory": f"{memory / 1024:.1f} MiB",
                          "log": f"{size:,} bytes for {records:,} records"})
        return seconds
    strace = "strace", "-f", "--seccomp-bpf", "-o", user.root / "trace", "-e", trapped_calls()
    row = Row(title, {"enclos": confined, "unconfined": lambda: inside()[0],
                      "strace": lambda: inside(*strace)[0]}, target, rounds)
    return row


def build(user, scale=1):
    top = user.mkdir(user.root / f"build-{scale}")
    headers = "".join(f"#include <{name}.h>\n" for name in ("stdio", "stdlib", "string", "math"))
    for n in range(SOURCES * scale):
        user.write(top / f"{n}.c", headers + "".join(f"""
            double f{n}_{f}(const char *text, double *cells, int count) {{
                double sum = strlen(text);
                for (int i = 0; i < count; i++)
                    if (cells[i] > {f}) sum += sqrt(cells[i]) * i;
                    else printf("%s %d\\n", text, i + atoi(text));
                return sum;
            }}""" for f in range(25)))
    user.write(top / "Makefile", "CFLAGS = -O2 -g -fPIC\n"
               "all.so: $(patsubst %.c,%.o,$(wildcard *.c))\n\t$(CC) -shared -o $@ $^\n")
    return workload(user, f"parallel build of {SOURCES * scale} C files",
                    f"make -B -j{len(os.sched_getaffinity(0))} CC=gcc", top, 1.05, rounds=9)


def spawns(user, scale=1):
    script = f"i=0; while [ $i -lt {SPAWNS * scale} ]; do /bin/true; i=$((i + 1)); done"
    return workload(user, f"{SPAWNS * scale:,} spawns from a shell", script, user.workspace, 1.35,
                    rounds=9)


def nested_directories(user):
    code = "for _ in range(1000): os.mkdir('abcdefghij'); os.chdir('abcdefghij')"
    return workload(user, "1,000 nested directories, made and removed",
                    f'/usr/bin/python3 -c "import os\n{code}"; rm -r abcdefghij', user.workspace, 0)


def git_status(user, scale=1):
    return workload(user, f"git status in {FILES * scale:,} files", "git status",
                    repository(user, scale), 1.7, rounds=21)


def grep(user, scale=1):
    return workload(user, f"grep -r in {FILES * scale:,} files",
                    "grep -r --exclude-dir=.git absent .; [ $? = 1 ]", repository(user, scale), 2.5)


def grep_hiding(user):
    return workload(user, f"grep -r in {FILES:,} files, with --hide",
                    "grep -r --exclude-dir=.git absent .; [ $? = 1 ]", repository(user, 1), 0,
                    flags=("--hide", ".env"))


def first_release(user):
    """Builds 0.1.0, which inferred changes from snapshots, and returns its launcher."""
    top = user.root / "first-release"
    if not top.exists():
        top.mkdir()
        subprocess.run(["sh", "-ec", f"git -C {PROJECT} archive {FIRST_RELEASE} | tar -x; "
                        "meson setup build; ninja -C build launcher/enclos"],
                       cwd=top, check=True, stdout=subprocess.DEVNULL)
    return top / "build/launcher/enclos"


def beside_first_release(user, title, command, cwd, undo, target):
    """Whole runs, since the two do their work at different times."""
    def contender(*wrapper):
        measure = timed(user, *wrapper, *command, cwd=cwd)

        def afresh():
            user.check(*shell(f"{undo}; sync"), cwd=cwd)
            return measure()
        return afresh
    run = "run", "--quiet", "--"
    return Row(title, {"enclos": contender("enclos", *run),
                       "0.1.0": contender(first_release(user), *run)}, target, rounds=5)


def edit_row(user, scale, how, script):
    top = user.root / f"edited-{scale}"
    if not top.exists():
        user.check("git", "clone", "-q", repository(user, scale), top)
    return beside_first_release(
        user, f"edit {FILES * scale:,} tracked files {how}", shell(script), top,
        "git checkout -q .; sleep 1.1; git update-index -q --refresh", 1.5)


def edit_in_place(user, scale=1):
    code = ("import pathlib\nfor path in pathlib.Path().glob('part*/*/*'): "
            "path.write_text(path.read_text().replace('int', 'long'))")
    return edit_row(user, scale, "in place", f'/usr/bin/python3 -c "{code}"')


def edit_by_renaming(user, scale=1):
    return edit_row(user, scale, "with sed -i", "git ls-files | xargs sed -i s/int/long/")


def npm_install(user, scale=1):
    """From packages on the disk, so that no network hides the cost."""
    top, packages = user.mkdir(user.root / f"npm-{scale}"), PACKAGES * scale
    for number in range(packages):
        source = user.root / "package"
        user.write(source / "package.json", f'{{"name": "p{number}", "version": "1.0.0"}}')
        for n in range(FILES_PER_PACKAGE):
            user.write(source / f"lib{n % 4}/{n}.js", f"exports.v{n} = {number};\n" * 100)
        with tarfile.open(top / f"p{number}.tgz", "w:gz") as archive:
            archive.add(source, "package")
    user.write(top / "package.json", json.dumps(
        {"dependencies": {f"p{number}": f"file:p{number}.tgz" for number in range(packages)}}))
    user.check(*shell("echo node_modules >.gitignore && git init -q && git add . && git "
                      "-c user.name=Test -c user.email=test@example.org commit -qm First"), cwd=top)
    return beside_first_release(
        user, f"npm install of {packages * FILES_PER_PACKAGE:,} files into an ignored directory",
        ("npm", "install", "--offline", "--no-audit", "--no-fund", "--no-package-lock"), top,
        "rm -rf node_modules", 1.1)


def pinned_directory(user, scale):
    """There is no /usr of ten times the size."""
    return "/usr" if scale is None else tree(user, scale)


def first_pin(user, scale=None):
    top, state = pinned_directory(user, scale), user.root / "other-state"
    pin = timed(user, "enclos", "pin", top, env={"XDG_STATE_HOME": str(state)})
    listing = user.root / "listing"
    with open(listing, "wb") as file:
        user.call("find", top, "-type", "f", "-readable", "-print0", stdout=file)

    def afresh():
        shutil.rmtree(state, ignore_errors=True)
        return pin()
    return Row(f"first pin of {listing.read_bytes().count(0):,} files in {top}", {
        "enclos": afresh,
        "openssl dgst": timed(user, "xargs", "-0", "-a", listing, "openssl", "dgst", "-sha256"),
    }, target=0.65, rounds=3)


def pin_again(user, scale=None):
    top = pinned_directory(user, scale)
    return Row(f"pin {top} again", {
        "enclos": timed(user, "enclos", "pin", top),
        # It fails if the user cannot enter some directory.
        "find": timed(user, *shell("find $1 -printf '%p %s %C@\\n' || true", top)),
    }, target=1, rounds=7)


def verify(user, scale=None):
    """The growth is measured up to this row's size."""
    count = RECORDS * (scale or 10) // 10
    user.check("enclos", "run", "--quiet", "--", *python(f"""
        for n in range({count}):
            libc.mkdir(b"{user.home}/refused-%d" % (n % 1000), 0)
    """))
    log = user.logs()[-1].rename(user.root / "large.enclog")
    peak = user.check("time", "-f%M", "auditverify", log, stderr=subprocess.STDOUT).split()[-1]
    return Row(f"verify {count:,} records", {
        "auditverify": timed(user, "auditverify", log),
        "openssl dgst": timed(user, "openssl", "dgst", "-sha256", log),
    }, target=10, rounds=7, notes={"peak memory": f"{int(peak) / 1024:.1f} MiB",
                                   "log": f"{log.stat().st_size:,} bytes"})
