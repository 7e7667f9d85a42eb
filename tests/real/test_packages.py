"""What is shipped, built from HEAD: each way to install, the static verifier, and aarch64.

Nothing is installed outside a scratch directory. The package and the tarball each go into a small
root with the dependencies and no checkout, which is entered in a private mount namespace.
"""
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import guest
import tutorial
from conftest import MAIN_JOB
from enclog import EcdsaKey, Forger, RsaKey
from harness import IS_ROOT, PROJECT, UID, User, hash_of, shell

pytestmark = pytest.mark.skipif(not IS_ROOT, reason="only root can enter the small roots")

BUILD_TIMEOUT = 1800
VERSION = re.search(r" version: '(.+)'", (PROJECT / "meson.build").read_text())[1]
TARBALL, DEB = f"enclos-{VERSION}.tar.xz", f"enclos_{VERSION}_amd64.deb"
STATIC = f"auditverify-{VERSION}-linux-x86_64"
ARM_DEB, ARM_STATIC = DEB.replace("amd64", "arm64"), STATIC.replace("x86_64", "aarch64")
SAMPLE = PROJECT / "tests/samples/format-1"
SAMPLE_FILES = {"added": "covered", "by-hand": "no_run", "rebased": "replayed",
                "resolved": "covered"}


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
    do("packaging/dist.sh", "amd64", "arm64", cwd=user.workspace, **user.drop,
       env={**user.env, "CCACHE_DIR": cache, "CCACHE_NOHASHDIR": "1"})
    (user.workspace / "build/dist").rename(scratch / "dist")
    shutil.rmtree(user.root)
    return scratch / "dist"


def small_root(directory, architecture, package):
    """What the package depends on, and the jobs' own programs."""
    names = re.findall(r"(?:^|, )([\w.+-]+)", do("dpkg-deb", "--field", package, "Depends"))
    do(PROJECT / "packaging/sysroot.sh", architecture, directory, *names, "dash", "coreutils",
       "grep", "make", "sed")
    return furnish(directory / "root")


@pytest.fixture(scope="module")
def dependencies(scratch, dist):
    return small_root(scratch / "small", "amd64", dist / DEB)


@pytest.fixture
def newcomer(request, scratch):
    return User(scratch / request.node.name, "/usr/bin")


def shared_clone(user):
    """A git URL of HEAD. The checkout itself may be closed to the user."""
    do("git", "clone", "-q", "--bare", "--no-local", PROJECT, user.root / "enclos.git")
    do("chown", "-R", str(UID), user.root / "enclos.git")
    return (user.root / "enclos.git").as_uri()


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
                    for name in (TARBALL, DEB, STATIC, STATIC + ".notices.txt", ARM_DEB, ARM_STATIC,
                                 ARM_STATIC + ".notices.txt")}
    assert {path.name for path in dist.iterdir()} == {*sums, "SHA256SUMS"}
    notices = (dist / f"{STATIC}.notices.txt").read_text()
    assert "Apache License" in notices and "= openssl 3" in notices and "GNU LESSER" in notices
    assert do("dpkg-deb", "--field", dist / DEB, "Version") == VERSION + "\n"
    assert do(dist / STATIC, "--version") == f"auditverify {VERSION}\n"
    assert {line.split()[1] for line in do("dpkg-deb", "-c", dist / DEB).splitlines()} == {
        "root/root"}
    do("lintian", "--fail-on", "error", "--suppress-tags", "bogus-mail-host", dist / DEB,
       dist / ARM_DEB)


def test_from_the_package(dist, root):
    dpkg = ["dpkg", f"--root={root}", "--log=/dev/null", "--path-include=*"]
    do(*dpkg, "--install", dist / DEB)
    for name in ("man/man1/enclos.1.gz", "man/man1/auditverify.1.gz", "man/man5/enclos-policy.5.gz",
                 "bash-completion/completions/enclos", "zsh/vendor-completions/_enclos",
                 "fish/vendor_completions.d/enclos.fish", "doc/enclos/copyright",
                 "doc/enclos/docs/report.png", "doc/enclos/docs/guides/install.md",
                 "enclos/enclog.proto"):
        assert (root / "usr/share" / name).stat().st_size
    assert_the_main_job_runs(root, "/usr")
    tutorial.prepare(User(root / "reader", "/usr/bin"))
    tutorial.follow(lambda line: enter(root, *shell(line), cwd="/reader/home/project",
                                       HOME="/reader/home", PATH="/reader/home/tools/bin:/usr/bin"),
                    "/reader/home")
    do(*dpkg, "--purge", "enclos")
    assert not [*root.glob("usr/**/*enclos*"), *root.glob("usr/**/auditverify*")]


def test_from_the_tarball(dist, root, tmp_path):
    do("tar", "-xf", dist / TARBALL, "-C", tmp_path)
    install_and_delete(tmp_path / f"enclos-{VERSION}", root)
    assert_the_main_job_runs(root, "/usr/local")


def test_from_a_git_url(newcomer):
    """On this machine, which has what the build needs."""
    clone = newcomer.root / "enclos"
    newcomer.check("git", "clone", "-q", shared_clone(newcomer), clone)
    newcomer.env["PATH"] = f"{newcomer.home}/.local/bin:{tutorial.prepare(newcomer)}:/usr/bin"
    do("./dev", "install", cwd=clone, env=newcomer.env, **newcomer.drop)
    shutil.rmtree(clone)
    tutorial.follow(lambda line: newcomer.check(*shell(line)), newcomer.home)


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


def test_the_ci_jobs_build_their_verifier(newcomer):
    newcomer.check("git", "clone", "-q", shared_clone(newcomer), "enclos")
    script = newcomer.workspace / "enclos/packaging/ci/get-verifier.sh"
    do(script, "cache/auditverify", cwd=newcomer.workspace, env=newcomer.env, **newcomer.drop)
    shutil.rmtree(newcomer.workspace / "enclos/verifier")
    newcomer.check(script, "cache/auditverify")
    program = newcomer.workspace / "cache/auditverify"
    assert "NEEDED" not in do("readelf", "-d", program)
    assert do(program, "--signers", "allowed_signers", "run.enclog", cwd=SAMPLE).startswith(
        "verified")


def test_the_arm64_package_installs_and_passes_doctor(dist, scratch):
    """Its dependencies are checked in a small root, and its programs run on an arm64 kernel."""
    root = small_root(scratch / "small-arm", "arm64", dist / ARM_DEB)
    do("dpkg", f"--root={root}", "--log=/dev/null", "--add-architecture", "arm64")
    do("dpkg", f"--root={root}", "--log=/dev/null", "--install", dist / ARM_DEB)
    programs = scratch / "packaged"
    programs.mkdir()
    shutil.copy(root / "usr/bin/enclos", programs)
    shutil.copy(dist / ARM_STATIC, programs / "auditverify")
    output = guest.boot("arm64-package", "arm64", "6.12", "", programs, guest.DOCTOR + """
        cd tests/samples/format-2; /opt/job/bin/auditverify --signers allowed_signers run.enclog""")
    assert "doctor: 0\nverified: run.enclog" in output, output


def test_aarch64_gives_the_same_verdicts_and_reports(dist, newcomer):
    def on_both(*arguments, **options):
        there, here = (newcomer.call(*program, *arguments, **options)
                       for program in (["qemu-aarch64", dist / ARM_STATIC], [dist / STATIC]))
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
