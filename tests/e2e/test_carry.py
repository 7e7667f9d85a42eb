"""The user's package caches, mirrors and certificates. tests/real has the real package managers."""
import os
import shutil

import pytest
import yaml

from harness import python, shell
from test_tools import wish

CERTIFICATE = "-----BEGIN CERTIFICATE-----\nQ0VSVA==\n-----END CERTIFICATE-----\n"
KEY = "-----BEGIN PRIVATE KEY-----\naHVudGVyMg==\n-----END PRIVATE KEY-----\n"
CONTENT = ".npm/_cacache/content-v2"


def naming(user, *tools, **more):
    return wish(user, *tools, optional=True, **more)


def snapshot(top):
    return {path: (path.is_file() and path.read_bytes(), path.stat().st_ctime_ns)
            for path in top.rglob("*")}


@pytest.fixture
def cache(user):
    for name in "a/b/one", "a/b/two", "a/c/three":
        user.write(user.home / CONTENT / name, name + "\n")
    user.write(user.home / ".npm/_logs/debug", "hunter2")
    return user.home / CONTENT


def in_cache(user, script, *flags):
    return user.run(shell(f"set -e; c=~/{CONTENT}; {script}"), *(flags or naming(user, "npm")))


def test_a_run_reads_the_users_cache_and_changes_only_its_own_view(user, cache):
    before = snapshot(cache)
    run = in_cache(user, "cat $c/a/b/one; echo more >>$c/a/b/one; chmod 600 $c/a/b/two; "
                         "ln $c/a/b/two linked; echo more >>linked; rm $c/a/c/three; "
                         "mkdir $c/a/c/new; echo new >$c/a/c/new/x; cat $c/a/b/one $c/a/c/*/x")
    assert (run.out.split(), run.denials) == (["a/b/one", "a/b/one", "more", "new"], [])
    run = user.run(shell('cat "$1"; echo >>"$1"; ln "$1" x; cat "$2"', cache / "a/b/one",
                         user.home / ".npm/_logs/debug"), *naming(user, "npm"))
    assert run.out == "a/b/one\n" and [op for op, _ in run.denials] == ["write", "link", "read"]
    assert snapshot(cache) == before


def test_a_later_run_sees_what_the_user_has_added_changed_and_pruned(user, cache):
    in_cache(user, "echo more >>$c/a/b/one")
    user.write(cache / "a/b/four", "four\n")
    user.write(cache / "a/b/one", "newer\n")
    shutil.rmtree(cache / "a/c")
    run = in_cache(user, "cat $c/a/b/four $c/a/b/one; mkdir $c/a/c; echo own >$c/a/c/three")
    assert (run.status, run.out, run.denials) == (0, "four\nnewer\n", [])


@pytest.mark.parametrize("flags", [["--build"], ["--profile", "node", "--without", "caches"]])
def test_a_run_that_does_not_get_the_cache_finds_no_links_in_its_way(user, cache, flags):
    in_cache(user, "echo own >$c/a/b/own")
    run = in_cache(user, "cat $c/a/b/own; find $c -type l; echo >$c/a/b/one", *flags)
    assert (run.status, run.out, run.denials) == (0, "own\n", [])
    assert in_cache(user, "cat $c/a/b/two").out == "a/b/two\n"


def test_a_cache_that_runs_can_write_is_not_shared(user, cache):
    user.mkdir(user.workspace / "cache/_cacache").joinpath("content-v2").symlink_to(cache)
    user.env["npm_config_cache"] = str(user.workspace / "cache")
    assert str(cache) not in user.check("enclos", "policy", *naming(user, "npm"))


def test_links_that_a_run_makes_get_nothing_copied_in_or_out(user, cache):
    victim = user.mkdir(user.home / "victim")
    (cache / "a/escape").symlink_to(user.home / ".npm/_logs")
    before = snapshot(user.home / ".npm")
    run = user.run(python("""
        import threading
        real, victim = sys.argv[1:]
        own = os.environ["HOME"] + "/.npm"
        os.symlink(real + "/_logs", own + "/_logs")
        content, done = own + "/_cacache/content-v2/a", False
        def swap():
            while not done:
                for target in victim, real + "/_cacache/content-v2/a":
                    try:
                        os.rename(content, own + "/old" + os.urandom(8).hex())
                        os.symlink(target, content)
                    except OSError:
                        pass
        def attempt(path):
            try:
                with open(path, "a+") as file:
                    file.write("changed"), file.seek(0), print(file.read())
            except OSError:
                pass
        for name in "_logs/debug", "_cacache/content-v2/../../_logs/debug":
            attempt(f"{own}/{name}")
        attempt(content + "/escape/debug")
        threading.Thread(target=swap).start()
        for _ in range(300):
            attempt(content + "/b/one")
        done = True
    """, user.home / ".npm", victim), *naming(user, "npm"))
    assert run.status == 0 and "changed" in run.out and "hunter2" not in run.out
    assert ("write", str(user.home / ".npm/_logs/debug")) in run.denials
    assert snapshot(user.home / ".npm") == before and os.listdir(victim) == []


@pytest.mark.parametrize("line", ["storeDir: {}/v3\n", '  "storeDir": "{}/v10",\n'])
def test_pnpm_sees_the_runs_store_and_leaves_the_users_name(user, line):
    text = "before\n" + line.format("/somewhere/store") + "after\n"
    record = user.write(user.workspace / "node_modules/.modules.yaml", text)
    user.copy_program("/bin/dash", user.workspace / "pnpm")
    script = 'while IFS= read -r l; do t="$t$l\n"; done <$0; printf %s "$t"; printf %s "$t"new >$0'
    run = user.run(shell('echo $HOME; ./pnpm -c "$1" "$2"; cat "$2"', script, record), "--build")
    home, _, seen = run.out.partition("\n")
    assert seen == text.replace("/somewhere", f"{home}/.local/share/pnpm") + text + "new"
    assert record.read_text() == text + "new"


def hosts(user, *flags):
    run = user.run(["true"], *flags)
    return {rule["path"]: rule["origin"] for rule in user.report(run.log)["logs"][0]["run"]["rules"]
            if rule["access"] == "net" and "example" in rule["path"]}


@pytest.fixture
def mirrors(user):
    user.write(user.home / ".npmrc", "registry=https://me:hunter2@npm.example.org/all/\n"
               "@own:registry = http://own.example.org:8080\n"
               "//npm.example.org/:_authToken=hunter2\n"
               "//own.example.org:8080/:_authToken=${TOKEN}\n"
               "@bad:registry=https://x.org/?hunter2\n")
    user.write(user.home / ".config/pip/pip.conf", "[global]\n"
               "index_url: https://pip.example.org/s\n"
               "extra-index-url =\n  https://hunter2@a.example.org\n  https://b.example.org\n")
    user.write(user.home / ".cargo/config.toml", '[source.crates-io]\nreplace-with = "own"\n'
               '[source.other]\nreplace-with = "vendored"\n[source.vendored]\ndirectory = "/v"\n'
               '[registries]\n'
               'own = { token = "hunter2", index = "sparse+https://c.example.org/" }\n')
    return "--profile=node", "--profile=python", "--profile=rust"


def test_mirrors_come_along_without_their_credentials(user, mirrors):
    home = user.home
    assert hosts(user, *mirrors) == {
        "npm.example.org:443": f"{home}/.npmrc:1", "own.example.org:8080": f"{home}/.npmrc:2",
        "pip.example.org:443": f"{home}/.config/pip/pip.conf:2",
        "a.example.org:443": f"{home}/.config/pip/pip.conf:3",
        "b.example.org:443": f"{home}/.config/pip/pip.conf:3",
        "c.example.org:443": f"{home}/.cargo/config.toml:8"}
    run = user.run(shell("echo own=1 >>~/.npmrc; cat ~/.npmrc ~/.cargo/config.toml; echo; "
                         "env | grep ^PIP | sort"), *mirrors, "--secret=TOKEN",
                   env={"TOKEN": "t0ken!"})
    assert run.out.splitlines() == [
        "registry=https://npm.example.org/all/", "@own:registry=http://own.example.org:8080",
        "//own.example.org:8080/:_authToken=${TOKEN}", "own=1", "",
        'registries.own.index = "sparse+https://c.example.org/"',
        'source.crates-io.replace-with = "own"',
        "PIP_EXTRA_INDEX_URL=https://a.example.org https://b.example.org",
        "PIP_INDEX_URL=https://pip.example.org/s"]
    assert "hunter2" not in run.err + user.check("enclos", "policy", *mirrors)
    assert f"{home}/.npmrc:3" in run.err and f"{home}/.npmrc:5" in run.err
    assert user.run(shell("cat ~/.npmrc ~/.cargo/config.toml")).out == "own=1\n"


def test_a_mirror_is_listed_only_in_place_of_a_listed_registry(user, mirrors):
    assert hosts(user, *naming(user, "npm", "cargo", "python3")) == {}
    assert hosts(user, *mirrors, "--without", "mirrors") == {}
    flags = naming(user, "npm", net="npm.example.org")
    assert user.run(shell("cat ~/.npmrc"), *flags).out == "registry=https://npm.example.org/all/\n"
    planted = user.write(user.workspace / "npmrc", "registry=https://planted.example.org\n")
    (user.home / ".npmrc").unlink()
    (user.home / ".npmrc").symlink_to(planted)
    assert hosts(user, "--profile", "node") == {}


def test_nothing_comes_along_that_the_project_would_reject(user, mirrors, cache):
    require = user.write(user.workspace / ".enclos/require.yml", "forbid: [~/.npm]\nnet: "
                         "[registry.npmjs.org, registry.yarnpkg.com, 'own.example.org:8080']\n")
    run = user.run(shell("cat ~/.npmrc"), "--profile", "node")
    assert run.out == "@own:registry=http://own.example.org:8080\n"
    assert "--without mirrors" in run.err and "--without caches" in run.err
    assert user.report("--require", require, run.log)["verdict"] == "verified"


def test_only_cargo_and_yarn_are_spared_the_refusal_of_the_users_settings(user, mirrors):
    cargo, npm = user.home / ".cargo/config.toml", user.home / ".npmrc"
    for path in user.home / "kit/cargo", user.home / "kit/node", user.workspace / "cargo":
        user.copy_program("/bin/cat", path)
    for name in "yarn.js", "other.js":
        user.write(user.workspace / name, "")
    flags = "--build", "--pin", user.home / "kit"
    run = user.run(shell('"$3"/cargo "$1" && "$3"/node yarn.js "$2"', cargo, npm,
                         user.home / "kit"), *flags)
    assert (run.status, run.out, run.denials) == (0, "", [])
    run = user.run(shell('./cargo "$1"; "$3"/node other.js "$2"; "$3"/cargo "$2"', cargo, npm,
                         user.home / "kit"), *flags)
    assert (run.out, run.denials) == ("", [("read", str(path)) for path in (cargo, npm, npm)])
    run = user.run([user.home / "kit/cargo", cargo], *flags, "--read", cargo)
    assert run.out == cargo.read_text()


def test_a_package_of_uv_has_no_links_once_it_is_read(user):
    user.write(user.home / ".cache/uv/archive-v0/id/package/module.py", "text\n")
    run = user.run(shell("cd ~/.cache/uv; cat $PWD/archive-v0/id/*/*; find . -type l"),
                   *naming(user, "uv"))
    assert (run.out, run.denials) == ("text\n", [])


def test_certificates_come_along_and_keys_do_not(user):
    bundle = user.write(user.home / "company.pem", KEY + CERTIFICATE + "hunter2\n" + KEY)
    user.write(user.home / "certs/key.pem", KEY)
    (user.home / "certs/0123abcd.0").symlink_to(bundle)
    names = ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE",
             "GIT_SSL_CAINFO", "PIP_CERT", "CARGO_HTTP_CAINFO"]
    user.env.update(dict.fromkeys(names, str(bundle)), SSL_CERT_DIR=f"{user.home}/certs:/etc")
    job = shell(f'cat ${" $".join(names)} ${{SSL_CERT_DIR%:/etc}}/*; cat "$1"', bundle)
    for flags in [], ["--profile", "node"]:
        run = user.run(job, *flags)
        assert (run.out, run.denials) == (CERTIFICATE * 8, [("read", str(bundle))])
    show = shell("echo $SSL_CERT_FILE")
    assert user.run(show, "--env", "SSL_CERT_FILE=own").out == "own\n"
    assert user.run(show, "--read", bundle).out == f"{bundle}\n"
    assert user.run(show, "--without", "variables").out == "\n"
    run = user.run(show, env={"SSL_CERT_FILE": f"{user.home}/certs/key.pem"})
    assert run.out == "\n" and "SSL_CERT_FILE" in run.err


def test_the_policy_shows_what_comes_along(user, mirrors, cache):
    policy = yaml.safe_load(user.check("enclos", "policy", "--profile", "node"))
    assert str(cache) in policy["read"] and "npm.example.org:443" in policy["net"]


def test_a_mirror_that_a_client_wrote_back_does_not_outlast_the_users_setting(user):
    flags = naming(user, "npm", net=["registry.npmjs.org"])
    user.write(user.home / ".npmrc", "registry=https://old.test/\n")
    assert "old.test" in user.run(shell('text=$(cat ~/.npmrc); printf "%s\\nown=1\\n" "$text" | '
                                        'tee ~/.npmrc'), *flags).out
    user.write(user.home / ".npmrc", "registry=https://new.test/\n")
    assert user.run(shell("cat ~/.npmrc"), *flags).out == "registry=https://new.test/\nown=1\n"
    assert user.run(shell("cat ~/.npmrc")).out == "own=1\n"


def test_certificates_are_not_copied_through_a_link_that_a_run_could_have_made(user):
    private, link = user.write(user.home / "me.crt", CERTIFICATE), user.workspace / "ca.pem"
    link.symlink_to(private)
    show = shell('cat "$SSL_CERT_FILE"')
    assert user.run(show, env={"SSL_CERT_FILE": str(private)}).out == CERTIFICATE
    run = user.run(show, env={"SSL_CERT_FILE": str(link)})
    assert run.out == "" and "is not copied" in run.err
