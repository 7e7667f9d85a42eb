"""Real toolchains, each with nothing but its profile, against stand-ins for their registries."""
import base64
import hashlib
import importlib.util
import io
import json
import os
import shutil
import subprocess
import tarfile
import zipfile
from pathlib import Path

import pytest

from harness import PROJECT
from stand_in import TRUSTED, stand_in

HOSTS = ["pypi.org", "files.pythonhosted.org", "registry.npmjs.org", "index.crates.io",
         "static.crates.io", "proxy.golang.org", "repo.maven.apache.org",
         "registry.yarnpkg.com", "mirror.example.org"]
MIRROR_SETTINGS = ["/etc/pip.conf", "/etc/npmrc", "/usr/etc/npmrc", "/usr/local/etc/npmrc"]
CREDENTIALS = [".cargo/credentials.toml", ".npmrc", ".pypirc", ".netrc", ".m2/settings.xml"]
DEBIAN_MAVEN_REPOSITORY = Path("/usr/share/maven-repo")
BYTES = "application/octet-stream"
NODE = "nodejs=22"


def conda_create(prefix, package):
    if not shutil.which("micromamba"):
        pytest.skip(f"install micromamba, which gets {package} from conda-forge")
    subprocess.run(["micromamba", "create", "-qy", "--always-copy", "-p", prefix,
                    "--override-channels", "-c", "conda-forge", package], check=True)
    return prefix


def from_conda(package):
    """For what can be moved."""
    prefix = PROJECT / "build/toolchains" / package
    return prefix if (prefix / "bin").exists() else conda_create(prefix, package)


def from_npm(package):
    prefix = PROJECT / "build/toolchains" / package.replace("/", "-")
    if not (prefix / "bin").exists():
        path = f"{from_conda(NODE) / 'bin'}:{os.environ['PATH']}"
        subprocess.run(["npm", "install", "-g", "--prefix", prefix, package], check=True,
                       env={**os.environ, "PATH": path})
    return prefix


def ask_own(manager, *arguments):
    if not shutil.which(manager):
        pytest.skip(f"install {manager}: the test copies yours")
    return Path(subprocess.check_output([manager, *arguments], text=True).strip())


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def tarred(files):
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return content.getvalue()


class Desk:
    """A user with credentials and a project in the home. Installs come before go_offline()."""

    def __init__(self, user, request):
        self.user, self.request, self.home = user, request, user.home
        self.published, self.prefix = {}, Path("/usr")
        user.workspace = user.mkdir(user.home / "src/project")
        user.init_repository()
        user.env["LANG"] = "C.UTF-8"
        for name in CREDENTIALS:
            user.write(user.home / name, "<settings/>" if ".m2" in name else "# planted", 0o600)

    def copy(self, source, target, *names):
        target = self.user.mkdir(self.home / target)
        subprocess.run(["cp", "-a", *(names or "."), target], cwd=source, check=True)
        return self.own(target)

    def create(self, target, package):
        self.user.mkdir((self.home / target).parent)
        return self.own(conda_create(self.home / target, package))

    def own(self, target):
        subprocess.run(["chown", "-hR", str(self.user.uid), target], check=True)
        return target

    def use(self, prefix, programs="bin"):
        self.prefix = prefix
        self.user.env["PATH"] = f"{prefix / programs}:{self.user.env['PATH']}"

    def write(self, files):
        for name, text in files.items():
            self.user.write(self.user.workspace / name, text)

    def answer(self, path, headers, _):
        url = headers["Host"] + path
        if url in self.published:
            content = self.published[url]
            return ("text/html" if url.endswith("/") else BYTES,
                    content.encode() if isinstance(content, str) else content)
        file = DEBIAN_MAVEN_REPOSITORY / url.removeprefix("repo.maven.apache.org/maven2/")
        return (BYTES, file.read_bytes()) if file.is_file() else None

    def go_offline(self):
        self.machine = self.request.getfixturevalue("loopback")
        self.request.addfinalizer(stand_in(self.machine, HOSTS, self.answer).close)
        for path in filter(os.path.exists, MIRROR_SETTINGS):
            self.machine.replace(path, "")

    def outside(self, script):
        result = self.user.call("bash", "-ec", script)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def inside(self, profile, script):
        """Nothing that matters may be refused."""
        run = self.user.run(["bash", "-ec", script], "--profile", profile, "--quiet")
        denials = self.user.report(run.log)["logs"][0]["run"]["denials"]
        serious = {(d["op"], d["target"]) for d in denials if d["concern"] != "harmless"}
        assert (run.status, serious) == (0, set()), run.out + run.err
        return run

    def contents(self, *names):
        return {path: path.read_bytes() for name in names for path in (self.home / name).rglob("*")
                if path.is_file()}

    def job(self, profile, script, says, hosts=()):
        """Runs the script in a login shell, as agents do. Its first line prints a version."""
        run = self.user.run(["bash", "-lec", script], "--profile", profile)
        denials = self.user.report(run.log)["logs"][0]["run"]["denials"]
        serious = {(d["op"], d["target"]) for d in denials if d["concern"] != "harmless"}
        assert (run.status, says in run.out) == (0, True), f"{run.out}{run.err}{serious}"
        print(f"\n{run.out.splitlines()[0]}: {len(run.execs)} execs, "
              f"{len(run.denials)} denials {sorted({op for op, _ in run.denials})}")
        assert serious == set()
        assert {host for host, _ in run.connections} == {*hosts}
        assert any(self.prefix in Path(event["path"]).parents for event in run.execs)
        return run


@pytest.fixture
def desk(user, request):
    yield Desk(user, request)
    for copies in ".rustup", ".pyenv", ".nvm", "miniforge3", "sdk", ".sdkman":  # gigabytes in all
        shutil.rmtree(user.home / copies, ignore_errors=True)


C_PROJECTS = {
    "make": ("make --version; make check", {"Makefile": "check: answer\n\t./answer\n"}),
    "cmake": ("cmake --version; cmake -B out; cmake --build out; ctest --test-dir out -V", {
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.13)\nproject(answer C CXX)\n"
                          "add_executable(answer answer.c)\nenable_testing()\n"
                          "add_test(NAME answer COMMAND answer)\n"}),
    "meson": ("meson --version; meson setup out; meson test -C out -v", {
        "meson.build": "project('answer', 'c')\ntest('it', executable('answer', 'answer.c'))\n"}),
    "autoconf": ("autoconf -V; autoreconf -i; ./configure; make check; cat answer.log", {
        "configure.ac": "AC_INIT([answer], [1])\nAM_INIT_AUTOMAKE([foreign])\nAC_PROG_CC\n"
                        "AC_CHECK_SIZEOF([long])\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n",
        "Makefile.am": "check_PROGRAMS = answer\nTESTS = answer\n"}),
}


@pytest.mark.parametrize("system", C_PROJECTS)
def test_c(desk, system):
    script, files = C_PROJECTS[system]
    desk.write({**files, "answer.c": '#include <stdio.h>\n'
                                     'int main(void) { printf("answer %d\\n", 6 * 7); }\n'})
    desk.go_offline()
    desk.job("c", script, "answer 42")


def pytest_wheel():
    """The pytest that runs this, with what it needs, in one wheel."""
    files = {}
    for name in "pytest _pytest py pluggy iniconfig packaging attr pygments".split():
        if spec := importlib.util.find_spec(name):
            top = Path(spec.origin).parent if spec.submodule_search_locations else Path(spec.origin)
            files.update({str(path.relative_to(top.parent)): path.read_bytes()
                          for path in [top, *top.rglob("*.py")] if path.is_file()})
    about = {"METADATA": "Metadata-Version: 2.1\nName: pytest\nVersion: 1\n", "RECORD": "",
             "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
             "entry_points.txt": "[console_scripts]\npytest = pytest:console_main\n"}
    return zipped({**files, **{f"pytest-1.dist-info/{name}": about[name] for name in about}})


def install_conda(desk):
    desk.use(desk.create("miniforge3/envs/work", "python=3.12"))


def install_pyenv(desk):
    root = desk.copy(ask_own("pyenv", "root"), ".pyenv", "bin", "libexec", "pyenv.d")
    # What pyenv has compiled cannot be moved.
    shutil.rmtree(desk.create(".pyenv/versions/3.12", "python=3.12") / "conda-meta")
    desk.user.write(root / "version", "3.12\n")
    desk.user.check(root / "bin/pyenv", "rehash")
    desk.use(root, "shims")


def install_uv(desk):
    desk.copy(from_conda("uv") / "bin", ".local/bin", "uv")
    desk.use(desk.home / ".local")


PIP = f"python3 -V; python3 -m venv .venv; .venv/bin/pip install --cert {TRUSTED} pytest"
UV = f"uv -V; uv venv; SSL_CERT_FILE={TRUSTED} uv pip install pytest"


@pytest.mark.parametrize("install, script", [
    (None, PIP), (install_pyenv, PIP), (install_conda, PIP), (install_uv, UV),
], ids=["system", "pyenv", "conda", "uv"])
def test_python(desk, install, script):
    if install:
        install(desk)
    wheel = "files.pythonhosted.org/packages/pytest-1-py3-none-any.whl"
    desk.published = {"pypi.org/simple/pytest/": f'<!DOCTYPE html><a href="https://{wheel}">it</a>',
                      wheel: pytest_wheel()}
    desk.write({"test_it.py": "import multiprocessing\n"
                              "def test_it(tmp_path):\n"
                              "    with multiprocessing.Pool(2) as pool:\n"
                              "        assert pool.map(abs, [-42]) == [42]\n"})
    desk.go_offline()
    desk.job("python", f"{script}; .venv/bin/pytest", "1 passed",
             ["pypi.org", "files.pythonhosted.org"])


@pytest.mark.parametrize("place", ["system", "nvm"])
def test_node(desk, place):
    if place == "nvm":
        desk.use(desk.create(".nvm/versions/node/v0", "nodejs"))
        shutil.rmtree(desk.prefix / "conda-meta")
    elif not shutil.which("npm", path=desk.user.env["PATH"]):
        pytest.skip("npm is not installed in /usr/bin")
    about = {"name": "answer", "version": "1.0.0", "bin": {"answer": "cli.js"}}
    tarball = "registry.npmjs.org/answer/-/answer-1.0.0.tgz"
    desk.published = {
        tarball: tarred({"package/package.json": json.dumps(about),
                         "package/index.js": "module.exports = 42",
                         "package/cli.js": "#!/usr/bin/env node\nconsole.log(require('.'))"}),
        "registry.npmjs.org/answer": json.dumps({
            "name": "answer", "dist-tags": {"latest": "1.0.0"},
            "versions": {"1.0.0": {**about, "dist": {"tarball": f"https://{tarball}"}}}})}
    desk.write({"package.json": json.dumps({"scripts": {"test": "answer && node --test"}}),
                "it.test.js": "require('assert').equal(require('answer'), 42)"})
    desk.user.env["NODE_EXTRA_CA_CERTS"] = TRUSTED
    desk.go_offline()
    desk.job("node", "echo node $(node -v) npm $(npm -v); npm install answer; npm test", "pass 1",
             ["registry.npmjs.org"])


def install_rustup(desk):
    toolchain = ask_own("rustup", "which", "rustc").parents[1]
    desk.copy(toolchain, f".rustup/toolchains/{toolchain.name}", "bin", "lib")
    desk.user.write(desk.home / ".rustup/settings.toml",
                    f'version = "12"\ndefault_toolchain = "{toolchain.name}"\n')
    for name in "downloads", "tmp", "update-hashes":
        desk.user.mkdir(desk.home / ".rustup" / name)
    rustup = desk.user.copy_program(shutil.which("rustup"), desk.home / ".cargo/bin/rustup")
    for name in "cargo", "rustc", "rustdoc":
        rustup.with_name(name).symlink_to("rustup")
    desk.use(desk.home / ".cargo")


def rust_project(desk, index="index.crates.io", downloads="static.crates.io"):
    install_rustup(desk)
    manifest = '[package]\nname = "{}"\nversion = "1.0.0"\nedition = "2021"\n'.format
    crate = tarred({"answer-1.0.0/Cargo.toml": manifest("answer"),
                    "answer-1.0.0/build.rs": "fn main() {}",
                    "answer-1.0.0/src/lib.rs": "pub const IT: u8 = 42;"})
    desk.published = {
        f"{index}/config.json": json.dumps({"dl": f"https://{downloads}/crates"}),
        f"{index}/an/sw/answer": json.dumps({
            "name": "answer", "vers": "1.0.0", "deps": [], "features": {},
            "cksum": hashlib.sha256(crate).hexdigest()}),
        f"{downloads}/crates/answer/1.0.0/download": crate}
    desk.write({"Cargo.toml": manifest("project") + '[dependencies]\nanswer = "1"\n',
                "src/lib.rs": "//! ```\n//! assert_eq!(answer::IT, 42);\n//! ```\n"
                              "#[test] fn it() { assert_eq!(answer::IT, 42); }\n"})
    desk.go_offline()


def test_rust(desk):
    rust_project(desk)
    # cargo finds this by climbing from the workspace.
    desk.user.write(desk.home / ".cargo/config.toml", '[registry]\ntoken = "planted"\n')
    run = desk.job("rust", "cargo -V; cargo test", "1 passed",
                   ["index.crates.io", "static.crates.io"])
    assert run.out.count("1 passed") == 2


def go_sum(files):
    listing = "".join(f"{hashlib.sha256(files[name].encode()).hexdigest()}  {name}\n"
                      for name in sorted(files))
    return "h1:" + base64.b64encode(hashlib.sha256(listing.encode()).digest()).decode()


def go_project(desk):
    name, module = "example.org/answer", "module example.org/answer\n"
    files = {f"{name}@v1.0.0/go.mod": module,
             f"{name}@v1.0.0/it.go": "package answer\nconst It = 42\n"}
    desk.published = {f"proxy.golang.org/{name}/@v/v1.0.0.{kind}": content for kind, content in [
        ("info", '{"Version": "v1.0.0"}'), ("mod", module), ("zip", zipped(files))]}
    desk.write({"go.mod": f"module project\ngo 1.19\nrequire {name} v1.0.0\n",
                "go.sum": f"{name} v1.0.0 {go_sum(files)}\n"
                          f"{name} v1.0.0/go.mod {go_sum({'go.mod': module})}\n",
                "it_test.go": f'package project\nimport ("testing"; "{name}")\n'
                              "func TestIt(t *testing.T) { if answer.It != 42 { t.Fail() } }\n"})
    desk.go_offline()


@pytest.mark.parametrize("place", ["system", "home"])
def test_go(desk, place):
    if place == "home":
        desk.use(desk.copy(from_conda("go-nocgo") / "go", "sdk/go"))
    go_project(desk)
    desk.job("go", "go version; go test -v", "PASS: TestIt", ["proxy.golang.org"])


JAVA = """class It { public static void main(String[] arguments) throws Exception {
    java.io.File.createTempFile("answer", null).delete();
    System.out.println("answer " + 6 * 7); } }"""


def install_sdkman(desk):
    """The JDK comes with conda-forge's Maven."""
    source = from_conda("maven")
    for name, part in ("maven", "opt/maven"), ("java", "lib/jvm"):
        version = desk.user.mkdir(desk.home / f".sdkman/candidates/{name}/1")
        # conda has moved the JDK's own libraries out of it.
        subprocess.run(["cp", "-rL", "--preserve=mode", source / part, "-T", version],
                       check=True)
        version.with_name("current").symlink_to(version)
        desk.use(version.with_name("current"))
    desk.prefix = version


def trust_stand_in(desk):
    java = Path(shutil.which("java", path=desk.user.env["PATH"])).resolve()
    store = desk.machine.directory / "store"
    subprocess.run(["keytool", "-importcert", "-noprompt", "-file", TRUSTED, "-keystore", store,
                    "-storetype", "JKS", "-storepass", "changeit"], check=True, capture_output=True)
    subprocess.run(["mount", "--bind", store, java.parents[1] / "lib/security/cacerts"], check=True)


def maven_plugin(name):
    versions = DEBIAN_MAVEN_REPOSITORY.glob(f"org/apache/maven/plugins/maven-{name}-plugin/*.*")
    return (f"<plugin><artifactId>maven-{name}-plugin</artifactId>"
            f"<version>{max(versions).name}</version></plugin>")


@pytest.mark.parametrize("place", ["system", "sdkman"])
def test_javac(desk, place):
    if place == "sdkman":
        install_sdkman(desk)
    desk.write({"It.java": JAVA})
    desk.go_offline()
    desk.job("java", "javac -version; javac It.java; java It", "answer 42")


def maven_project(desk):
    plugins = "".join(map(maven_plugin, ["resources", "compiler", "surefire"]))
    desk.write({
        "pom.xml": "<project><modelVersion>4.0.0</modelVersion><groupId>test</groupId>"
                   "<artifactId>project</artifactId><version>1</version><properties>"
                   "<maven.compiler.source>11</maven.compiler.source>"
                   "<maven.compiler.target>11</maven.compiler.target></properties>"
                   "<dependencies><dependency><groupId>junit</groupId>"
                   "<artifactId>junit</artifactId><version>4.x</version></dependency>"
                   f"</dependencies><build><plugins>{plugins}</plugins></build></project>",
        "src/test/java/ItTest.java": "public class ItTest { @org.junit.Test public void it() {"
                                     "org.junit.Assert.assertEquals(42, 6 * 7); } }"})
    desk.go_offline()
    trust_stand_in(desk)


@pytest.mark.parametrize("place", ["system", "sdkman"])
def test_maven(desk, place):
    if place == "sdkman":
        install_sdkman(desk)
    maven_project(desk)
    desk.job("java", "mvn -B -v; mvn -B -ntp test", "Tests run: 1, Failures: 0",
             ["repo.maven.apache.org"])


def test_gradle(desk):
    source, = from_conda("gradle").glob("share/gradle-*")
    desk.use(desk.copy(source, ".sdkman/candidates/gradle/1"))
    desk.write({"build.gradle": "plugins { id 'application' }\napplication { mainClass = 'It' }\n",
                "settings.gradle": "",
                "src/main/java/It.java": JAVA})
    desk.go_offline()
    command = ["gradle", "--no-daemon", "--rerun-tasks", "run", "--gradle-user-home"]
    assert "answer 42" in desk.user.check(*command, "outside")
    run = desk.user.run([*command, "inside"], "--profile", "gradle")
    assert "answer 42" in run.out, run.err


def install_node(desk, target):
    # A copy of conda's node would still read this in the original.
    (from_conda(NODE) / "ssl/openssl.cnf").unlink(missing_ok=True)
    prefix = desk.copy(from_conda(NODE), target)
    shutil.rmtree(prefix / "conda-meta")
    return prefix


def node_version(prefix):
    return subprocess.check_output([prefix / "bin/node", "-p", "process.versions.node"]).decode()


def under_mise(desk, config='[tools]\nnode = "22"\n'):
    version = node_version(from_conda(NODE)).strip()
    desk.use(desk.copy(from_conda("mise"), "sdk/mise"))
    install_node(desk, f"sdk/data/installs/node/{version}")
    desk.user.env.update(MISE_DATA_DIR=str(desk.home / "sdk/data"), MISE_OFFLINE="1")
    desk.write({"mise.toml": config})
    desk.go_offline()
    desk.outside("mise trust; mise reshim")
    desk.use(desk.home / "sdk/data", "shims")


WHICH_NODE = "node -p process.execPath; npm -v"


@pytest.mark.parametrize("start", ["", 'eval "$(mise activate bash)";'], ids=["shims", "activated"])
def test_mise(desk, start):
    under_mise(desk)
    desk.user.env["PATH"] = desk.outside(f'{start} printf %s "$PATH"')
    run = desk.inside("node", WHICH_NODE)
    assert run.out == desk.outside(WHICH_NODE) and "/installs/node/22" in run.out
    assert "enclos: warning" not in run.err


def test_mise_names_a_version_that_is_missing(desk):
    under_mise(desk)
    desk.write({"mise.toml": '[tools]\nnode = "18"\n'})
    assert "node 18" in desk.user.refused_launch("--tool", "node")
    assert desk.user.run(["true"], "--profile", "node").err.count("node 18") == 1
    desk.write({"mise.toml": ""})
    assert "warning" not in desk.user.run(["true"], "--profile", "node").err


def test_mise_runs_and_pins_nothing_that_the_workspace_names(desk):
    under_mise(desk)
    mark = desk.user.workspace / "ran"
    desk.write({"mise.toml": f"[tools]\nnode = \"{{{{exec(command='touch {mark}; echo 22')}}}}\""})
    assert "mise" in desk.user.refused_launch("--tool", "node") and not mark.exists()
    desk.outside("node -v")
    assert mark.exists()
    other = desk.user.write(desk.home / "other/bin/node", "#!/bin/sh\necho other\n", 0o755)
    desk.write({"mise.toml": f'[tools]\nnode = "path:{other.parents[1]}"\n'})
    assert desk.outside("node") == "other\n"
    assert "not among its installs" in desk.user.refused_launch("--tool", "node")


def test_fnm(desk):
    desk.use(desk.copy(from_conda("fnm"), "sdk/fnm"))
    version = node_version(from_conda(NODE)).strip()
    install_node(desk, f"sdk/data/node-versions/v{version}/installation")
    desk.user.env["FNM_DIR"] = str(desk.home / "sdk/data")
    desk.write({".node-version": "22\n"})
    desk.go_offline()
    desk.user.env["PATH"] = desk.outside(
        'eval "$(fnm env --shell bash)"; fnm use >&2; printf %s "$PATH"')
    run = desk.inside("node", WHICH_NODE)
    assert run.out == desk.outside(WHICH_NODE) and "/node-versions/v22" in run.out


def npm_packages(host, *names):
    published = {}
    for name in names:
        about, url = {"name": name, "version": "1.0.0"}, f"{host}/{name}/-/{name}-1.0.0.tgz"
        published[url] = tarred({"package/package.json": json.dumps(about),
                                 "package/index.js": f"console.log('it is {name}')"})
        sha512 = base64.b64encode(hashlib.sha512(published[url]).digest()).decode()
        dist = {"tarball": f"https://{url}", "integrity": f"sha512-{sha512}",
                "shasum": hashlib.sha1(published[url]).hexdigest()}
        published[f"{host}/{name}"] = json.dumps({
            "name": name, "dist-tags": {"latest": "1.0.0"},
            "time": {"1.0.0": "2020-01-01T00:00:00.000Z"},
            "versions": {"1.0.0": {**about, "dist": dist}}})
    return published


CACHES = ".npm", ".cache", ".local/share/pnpm", ".yarn"
CLIENTS = {
    "npm": ("npm install --no-audit", "npm ci --offline", "node"),
    **{f"pnpm@{version}": ("pnpm add", "pnpm install --offline", "node")
       for version in ("9", "10", "11", "12")},
    "yarn@1": ("yarn add", "yarn install --offline", "node"),
    "@yarnpkg/cli-dist@4": ("yarn add", "YARN_ENABLE_NETWORK=0 yarn install", "yarn node"),
}


def node_project(desk, client):
    desk.use(install_node(desk, "sdk/node"))
    if client != "npm":
        desk.use(desk.copy(from_npm(client), "sdk/client"))
    desk.write({"package.json": '{"name": "project"}'})
    desk.go_offline()
    desk.user.env["NODE_EXTRA_CA_CERTS"] = TRUSTED


@pytest.mark.parametrize("client", CLIENTS)
def test_node_caches(desk, client):
    add, install, node = CLIENTS[client]
    node_project(desk, client)
    for host in "registry.npmjs.org", "registry.yarnpkg.com":
        desk.published.update(npm_packages(host, "one", "two", "three", "four"))
    desk.outside(f"{add} one")
    before = desk.contents(*CACHES)
    assert "it is one" in desk.inside("node", f"{node} -e 'require(\"one\")'").out
    assert "it is two" in desk.inside("node", f"{add} two; {node} -e 'require(\"two\")'").out
    assert desk.contents(*CACHES) == before
    assert "it is two" in desk.outside(f"{add} three; {node} -e 'require(\"two\")'")
    if client == "pnpm@12":  # The user's index replaces the run's, and lacks what the run added.
        desk.outside("rm -r node_modules; pnpm install")
    before, published, desk.published = desk.contents(*CACHES), desk.published, {}
    run = desk.inside("node", f"rm -rf node_modules .pnp.* .yarn; {install}; "
                              f"{node} -e 'require(\"one\"); require(\"two\"); require(\"three\")'")
    assert "it is three" in run.out and desk.contents(*CACHES) == before
    desk.published = published
    assert "it is one" in desk.outside(f"{add} four; {node} -e 'require(\"one\")'")


def python_packages(host, *names):
    published = {}
    for name in names:
        url = f"{host}/packages/{name}-1-py3-none-any.whl"
        about = {"METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n", "RECORD": "",
                 "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"}
        published[url] = zipped({f"{name}.py": f"print('it is {name}')",
                                 **{f"{name}-1.dist-info/{part}": about[part] for part in about}})
        published[f"{host}/simple/{name}/"] = f'<!DOCTYPE html><a href="https://{url}">it</a>'
    return published


def test_uv_cache(desk):
    install_uv(desk)
    desk.published = python_packages("pypi.org", "one", "two")
    desk.go_offline()
    desk.user.env["SSL_CERT_FILE"] = TRUSTED
    desk.outside("uv venv; uv pip install one; rm -r .venv")
    before = desk.contents(".cache")
    run = desk.inside("python", "uv venv; uv pip install --offline one; uv pip install two; "
                                "uv pip install --reinstall one; "
                                ".venv/bin/python -c 'import one, two'")
    assert run.out == "it is one\nit is two\n" and desk.contents(".cache") == before


def test_cargo_cache(desk):
    rust_project(desk)
    desk.outside("cargo fetch")
    before = desk.contents(".cargo/registry")
    assert desk.inside("rust", "cargo check --offline").connections == []
    desk.inside("rust", "cargo update")
    assert desk.contents(".cargo/registry") == before


def test_go_cache(desk):
    desk.use(desk.copy(from_conda("go-nocgo") / "go", "sdk/go"))
    go_project(desk)
    desk.outside("go mod download")
    before = desk.contents("go")
    assert desk.inside("go", "go list -deps -test").connections == []
    assert desk.contents("go") == before


def test_maven_cache(desk):
    def pom(version, more=""):
        return (f"<project><modelVersion>4.0.0</modelVersion><groupId>test</groupId>{more}"
                f"<artifactId>{'child' if more else 'parent'}</artifactId>"
                f"<version>{version}</version><packaging>pom</packaging></project>")

    def validate(version):
        desk.write({"pom.xml": pom(1, "<parent><groupId>test</groupId><artifactId>parent"
                                      f"</artifactId><version>{version}</version></parent>")})
        return "mvn -B validate"

    desk.published = {f"repo.maven.apache.org/maven2/test/parent/{n}/parent-{n}.pom": pom(n)
                      for n in (1, 2)}
    desk.go_offline()
    trust_stand_in(desk)
    desk.outside(f'MAVEN_OPTS="-Duser.home=$HOME" {validate(1)}')
    before = desk.contents(".m2")
    assert desk.inside("java", validate(1)).connections == []
    assert desk.inside("java", validate(2)).connections != []
    assert desk.contents(".m2") == before


MIRROR = "mirror.example.org"


def company_authority(desk):
    """Only this file, which has a key in it too, vouches for the stand-in."""
    desk.machine.replace(TRUSTED, "")
    return desk.user.write(desk.home / "company.pem", "".join(
        (desk.machine.directory / f"authority.{kind}").read_text() for kind in ("key", "pem")))


def uses_only_the_mirror(desk, profile, script):
    run = desk.inside(profile, f'{script}; ! grep -Rs "hunter[2]" ~ "$TMPDIR" && '
                               '! grep -Rs "PRIVATE KEY" "$TMPDIR/.certificates"')
    assert {host for host, _ in run.connections} == {MIRROR}
    assert b"hunter2" not in run.log.read_bytes()


@pytest.mark.parametrize("client", ["npm", "pnpm@10", "pnpm@11", "pnpm@12", "yarn@1"])
def test_npm_mirror(desk, client):
    node_project(desk, client)
    del desk.user.env["NODE_EXTRA_CA_CERTS"]
    desk.published = npm_packages(f"{MIRROR}/npm", "one", "two")
    login = "" if client == "pnpm@11" else "me:hunter2@"  # which it does not take
    desk.user.write(desk.home / ".npmrc", f"registry=https://{login}{MIRROR}/npm/\n"
                    f"//{MIRROR}/own/:_authToken=hunter2\ncafile={company_authority(desk)}\n")
    desk.outside(f"{CLIENTS[client][0]} one")
    desk.outside("rm -rf node_modules *lock*")
    uses_only_the_mirror(desk, "node", f"{CLIENTS[client][0]} two")


def test_pip_mirror(desk):
    desk.published = python_packages(MIRROR, "one")
    desk.go_offline()
    desk.user.write(desk.home / ".config/pip/pip.conf",
                    f"[global]\nindex-url = https://me:hunter2@{MIRROR}/simple\n"
                    f"cert = {company_authority(desk)}\n")
    uses_only_the_mirror(desk, "python", "python3 -m venv .venv; .venv/bin/pip install one")


def test_uv_mirror(desk):
    install_uv(desk)
    desk.published = python_packages(MIRROR, "one", "two")
    desk.go_offline()
    desk.user.env.update(UV_DEFAULT_INDEX=f"https://me:hunter2@{MIRROR}/simple",
                         SSL_CERT_FILE=str(company_authority(desk)))
    desk.outside("uv venv; uv pip install one")
    uses_only_the_mirror(desk, "python", "uv pip install two")


def test_cargo_mirror(desk):
    rust_project(desk, MIRROR, MIRROR)
    desk.user.write(desk.home / ".cargo/config.toml",
                    f'[source.crates-io]\nreplace-with = "company"\n[registries.company]\n'
                    f'index = "sparse+https://{MIRROR}/"\ntoken = "hunter2"\n'
                    f'[http]\ncainfo = "{company_authority(desk)}"\n')
    uses_only_the_mirror(desk, "rust", "cargo check")
