"""What is shipped, built from HEAD: each way to install, the static verifier, and aarch64.

Nothing is installed on this machine. Each installation goes into a small root of its own, which
has the package's dependencies and no checkout, and is entered in a private mount namespace.
"""
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from conftest import MAIN_JOB
from enclog import EcdsaKey, Forger, RsaKey
from harness import IS_ROOT, PROJECT, UID, User, hash_of, shell

pytestmark = pytest.mark.skipif(not IS_ROOT, reason="only root can enter the small roots")

BUILD_TIMEOUT = 1800
VERSION = re.search(r" version: '(.+)'", (PROJECT / "meson.build").read_text())[1]
TARBALL, DEB = f"enclos-{VERSION}.tar.xz", f"enclos_{VERSION}_amd64.deb"
STATIC = f"auditverify-{VERSION}-linux-x86_64"
SAMPLE = PROJECT / "tests/samples/format-1"
SAMPLE_FILES = {"added": "covered", "by-hand": "no_run", "rebased": "replayed",
                "resolved": "covered"}
ARM_LIBRARIES = ["libc6-dev", "libssl-dev", "libsodium-dev", "libprotobuf-c-dev", "libjansson-dev",
                 "libseccomp-dev", "libyaml-dev", "libcmocka-dev"]
# The caller's ccache serves the cross compiler too, if there is one.
ARM_ENV = {**os.environ, "PATH": "/usr/lib/ccache:" + os.environ["PATH"]}


def do(*argv, status=0, **options):
    result = subprocess.run(argv, capture_output=True, text=True, timeout=BUILD_TIMEOUT,
                            stdin=subprocess.DEVNULL, **options)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout


def enter(root, *argv, mounts=True, status=0, cwd="/", **env):
    """Runs a command in the root, as the unprivileged user."""
    mount = 'mount -t proc proc "$1/proc"; mount --rbind /dev "$1/dev"; ' if mounts else ""
    script = (f'set -e; {mount}root=$1; shift; '
              f'exec /usr/bin/unshare -R "$root" -w {cwd} -S {UID} -G {UID} "$@"')
    return do("/usr/bin/unshare", "--mount", "--propagation", "private",
              *shell(script, root, *argv), status=status, env={"PATH": "/usr/bin", **env})


def furnish(root):
    for name in "proc", "dev", "tmp":
        (root / name).mkdir(parents=True, exist_ok=True)
    (root / "tmp").chmod(0o1777)
    return root


def files_of(report):
    return {file["path"]: file["status"] for file in report["files"]}


@pytest.fixture(scope="module")
def dist(scratch):
    """A release, made without privilege. $ENCLOS_KEEP_CCACHE is a cache that the user can write."""
    user = User(scratch / "releaser", "/usr/bin")
    do("git", "clone", "-q", "--no-local", PROJECT, user.workspace)
    do("chown", "-R", str(UID), user.workspace)
    cache = os.environ.get("ENCLOS_KEEP_CCACHE", str(user.home / "ccache"))
    do("packaging/dist.sh", cwd=user.workspace, **user.drop,
       env={**user.env, "CCACHE_DIR": cache, "CCACHE_NOHASHDIR": "1"})
    (user.workspace / "build/dist").rename(scratch / "dist")
    shutil.rmtree(user.root)
    return scratch / "dist"


@pytest.fixture(scope="module")
def dependencies(scratch, dist):
    """What the package depends on, and the main job's own programs."""
    names = re.findall(r"(?:^|, )([\w.+-]+)", do("dpkg-deb", "--field", dist / DEB, "Depends"))
    do(PROJECT / "packaging/sysroot.sh", "amd64", scratch / "small", *names, "dash", "coreutils",
       "grep")
    return furnish(scratch / "small/root")


@pytest.fixture
def root(request, scratch, dependencies):
    root = scratch / request.node.name
    do("cp", "-a", dependencies, root)
    yield root
    shutil.rmtree(root)


def assert_the_main_job_runs(root, prefix):
    user = User(root / "person", "/usr/bin")
    user.init_repository()
    options = {"cwd": "/person/project", "HOME": "/person/home", "PATH": f"{prefix}/bin:/usr/bin"}
    screen = enter(root, *shell(f"exec 2>&1; {MAIN_JOB}"), **options)
    assert "TODO: everything" in screen and "secret" not in screen
    assert "5 programs started (5 different), 2 denials" in screen and "status 126." in screen
    assert "First" in (user.workspace / "log.txt").read_text()
    report = enter(root, "auditverify", "../run.enclog", **options)
    assert report.startswith("verified: ../run.enclog\n") and "read /person/home/token" in report
    assert enter(root, "enclos", "--version", **options) == f"enclos {VERSION}\n"
    assert "anthropic" in enter(root, "enclos", "profiles", "claude", **options)


def install_and_delete(source, root, *options):
    do("meson", "setup", "build/main", "-Dwerror=true", *options, cwd=source)
    do("meson", "install", "-C", "build/main", "--destdir", root, cwd=source)
    shutil.rmtree(source)


def test_the_release_is_whole(dist):
    sums = dict(line.split()[::-1] for line in (dist / "SHA256SUMS").read_text().splitlines())
    assert sums == {name: hash_of(dist / name)
                    for name in (TARBALL, DEB, STATIC, STATIC + ".notices.txt")}
    assert {path.name for path in dist.iterdir()} == {*sums, "SHA256SUMS"}
    notices = (dist / f"{STATIC}.notices.txt").read_text()
    assert "Apache License" in notices and "= openssl 3" in notices and "GNU LESSER" in notices
    assert do("dpkg-deb", "--field", dist / DEB, "Version") == VERSION + "\n"
    assert do(dist / STATIC, "--version") == f"auditverify {VERSION}\n"
    assert {line.split()[1] for line in do("dpkg-deb", "-c", dist / DEB).splitlines()} == {
        "root/root"}
    do("lintian", "--fail-on", "error", "--suppress-tags", "bogus-mail-host", dist / DEB)


def test_from_the_package(dist, root):
    dpkg = ["dpkg", f"--root={root}", "--log=/dev/null", "--path-include=*"]
    do(*dpkg, "--install", dist / DEB)
    for name in ("man/man1/enclos.1.gz", "man/man1/auditverify.1.gz", "man/man5/enclos-policy.5.gz",
                 "bash-completion/completions/enclos", "zsh/vendor-completions/_enclos",
                 "fish/vendor_completions.d/enclos.fish", "doc/enclos/copyright",
                 "doc/enclos/docs/ci/github.yml", "doc/enclos/docs/guides/install.md",
                 "enclos/enclog.proto"):
        assert (root / "usr/share" / name).stat().st_size
    assert_the_main_job_runs(root, "/usr")
    do(*dpkg, "--purge", "enclos")
    assert not [*root.glob("usr/**/*enclos*"), *root.glob("usr/**/auditverify*")]


def test_from_the_tarball(dist, root, tmp_path):
    do("tar", "-xf", dist / TARBALL, "-C", tmp_path)
    install_and_delete(tmp_path / f"enclos-{VERSION}", root)
    assert_the_main_job_runs(root, "/usr/local")


def test_from_a_git_url(root, tmp_path):
    do("git", "clone", "-q", PROJECT.as_uri(), tmp_path / "enclos")
    install_and_delete(tmp_path / "enclos", root, "--prefix=/opt/enclos")
    assert_the_main_job_runs(root, "/opt/enclos")


def test_the_verifier_builds_alone(dist, tmp_path):
    do("tar", "-xf", dist / TARBALL, "-C", tmp_path)
    source = tmp_path / f"enclos-{VERSION}"
    shutil.rmtree(source / "launcher")
    install_and_delete(source, tmp_path / "root", "-Dlauncher=false")
    program, = (tmp_path / "root/usr/local/bin").iterdir()
    assert "libsodium" in (libraries := do("ldd", program)) and "seccomp" not in libraries
    assert do(program, "--signers", "allowed_signers", "run.enclog", cwd=SAMPLE).startswith(
        "verified")


def write_logs(directory):
    """The sample, and one for each algorithm of libcrypto's. Returns the verifier's arguments."""
    keys = {"ecdsa": EcdsaKey(), "rsa": RsaKey()}
    directory.mkdir(parents=True)
    shutil.copy(SAMPLE / "run.enclog", directory)
    for name, key in keys.items():
        (directory / f"{name}.enclog").write_bytes(Forger().certify(key).exec().end().encode())
    (directory / "allowed_signers").write_text((SAMPLE / "allowed_signers").read_text() + "".join(
        f"{name} {key.line}\n" for name, key in keys.items()))
    log = bytearray((SAMPLE / "run.enclog").read_bytes())
    log[-1] ^= 1
    (directory / "altered").write_bytes(log)
    return ["--format", "json", "--signers", "allowed_signers", "run.enclog", "ecdsa.enclog",
            "rsa.enclog", "altered"]


def assert_only_the_last_is_altered(report):
    assert [log["verdict"] for log in json.loads(report)["logs"]] == [*["verified"] * 3, "altered"]


def test_the_static_verifier_needs_nothing(dist, scratch):
    arguments = write_logs(root := scratch / "empty")
    shutil.copy(dist / STATIC, root / "auditverify")
    assert_only_the_last_is_altered(enter(root, "/auditverify", *arguments, mounts=False, status=1))
    elf = do("readelf", "-Wdl", dist / STATIC)
    assert "NOW PIE" in elf and "GNU_RELRO" in elf and "INTERP" not in elf and "NEEDED" not in elf


def test_the_static_verifier_loads_nothing_of_the_hosts(dist, tmp_path):
    arguments = write_logs(tmp_path / "logs")
    do("/usr/bin/strace", "-o", tmp_path / "trace", "-e", "trace=%file,%network", dist / STATIC,
       *arguments, cwd=tmp_path / "logs", env={}, status=1)
    trace = (tmp_path / "trace").read_text()
    assert '"/etc/passwd"' in trace and f'"{Path("~root").expanduser()}/.config/enclos/' in trace
    assert not re.search(r"nsswitch|nscd|openssl|\.so\b|gconv|socket\(", trace)


def test_the_static_verifier_judges_a_range_with_only_git(dist, scratch):
    root = furnish(scratch / "only-git")
    for path in "/usr/bin/git", *re.findall(r"/\S+", do("ldd", "/usr/bin/git")):
        do("cp", "--parents", path, root)
    shutil.copy(dist / STATIC, root / "auditverify")
    do("git", "clone", "-qb", "topic", SAMPLE / "request.bundle", root / "request")
    do("chown", "-R", str(UID), root / "request")
    report = json.loads(enter(root, "/auditverify", "--format", "json", "--range",
                              "origin/main..HEAD", cwd="/request"))
    assert (report["verdict"], files_of(report)) == ("verified", SAMPLE_FILES)


@pytest.fixture(scope="module")
def arm(scratch):
    """Cross-compiles the working tree. Returns the start of a command line for each program."""
    build, sysroot = PROJECT / "build/aarch64", PROJECT / "build/arm64"
    if not (sysroot / "sysroot.ini").exists():
        do("packaging/sysroot.sh", "arm64", sysroot, *ARM_LIBRARIES, cwd=PROJECT)
    if not (build / "build.ninja").exists():
        do("meson", "setup", build, "--cross-file", sysroot / "sysroot.ini", "--cross-file",
           "packaging/aarch64.ini", "-Dtests=true", "-Dwerror=true", cwd=PROJECT, env=ARM_ENV)
    do("ninja", "-C", build, env=ARM_ENV)
    do("meson", "install", "-C", build, "--no-rebuild", "--destdir", scratch / "arm")
    # The checkout may be closed to the unprivileged user.
    do("cp", "-aT", sysroot / "root", scratch / "arm")
    return {program.name: ["qemu-aarch64", "-L", scratch / "arm", program]
            for program in (scratch / "arm/usr/local/bin").iterdir()}


@pytest.fixture
def newcomer(request, scratch):
    return User(scratch / request.node.name, "/usr/bin")


def test_aarch64_passes_the_unit_tests(arm):
    print(do("meson", "test", "-C", PROJECT / "build/aarch64", "--no-rebuild", "--print-errorlogs",
             "--timeout-multiplier", "5"))


def test_aarch64_refuses_to_run_and_makes_nothing(arm, newcomer):
    for words in ["run", "--", "touch", "ran"], ["doctor"], ["why", "read", "/etc"]:
        result = newcomer.call(*arm["enclos"], *words)
        assert result.returncode == 125 and f"'enclos {words[0]}' needs x86-64" in result.stderr
    assert not [*newcomer.home.iterdir(), *newcomer.workspace.iterdir()]


def test_aarch64_has_the_commands_that_need_no_run(arm, newcomer):
    def enclos(*words):
        return newcomer.check(*arm["enclos"], *words)

    log = newcomer.write(newcomer.root / "run.enclog", (SAMPLE / "run.enclog").read_bytes())
    signers = newcomer.write(newcomer.root / "signers", (SAMPLE / "allowed_signers").read_text())
    newcomer.init_repository()
    newcomer.write(newcomer.workspace / ".enclos/policy.yml", "net: [example.org]\n")
    enclos("trust")
    assert "example.org" in enclos("policy") and "anthropic" in enclos("profiles", "claude")
    assert " ssh-ed25519 " in enclos("key") and "/token" in enclos("suggest", log)
    enclos("redact", log, "1", "-o", "less.enclog")
    report = newcomer.call(*arm["auditverify"], "--signers", signers, "less.enclog")
    assert report.returncode == 5 and "the text of 1 record is withheld" in report.stdout


def test_aarch64_gives_the_same_verdicts_and_reports(arm, dist, newcomer):
    def on_both(*arguments, **options):
        there, here = (newcomer.call(*program, *arguments, **options)
                       for program in (arm["auditverify"], [dist / STATIC]))
        assert (there.returncode, there.stdout) == (here.returncode, here.stdout), there.stderr
        return there.stdout

    arguments = write_logs(logs := newcomer.root / "logs")
    assert_only_the_last_is_altered(on_both(*arguments, cwd=logs))
    # A plain char is unsigned there, which would show in what is escaped.
    forger = Forger().deny(target=bytes(range(1, 256)) + "é\u202e".encode()).end()
    (logs / "bytes").write_bytes(forger.encode())
    (logs / "forger").write_text(forger.signers_line())
    assert on_both("--events", "--signers", "allowed_signers", "run.enclog", cwd=logs)
    bundle = newcomer.write(newcomer.root / "bundle", (SAMPLE / "request.bundle").read_bytes())
    newcomer.check("git", "clone", "-qb", "topic", bundle, ".")
    assert files_of(json.loads(on_both("--format", "json", "--range", "origin/main..HEAD"))) == (
        SAMPLE_FILES)
    for name in "text", "json", "markdown", "html", "junit", "sarif", "codequality":
        assert on_both("--format", name, "--range", "origin/main..HEAD")
        assert on_both("--format", name, "--signers", "forger", "bytes", cwd=logs)
