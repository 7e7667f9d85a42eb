"""Each cheap limit, at its value and just past it. tests/real/test_limits.py has the others."""
import os
import re
import socket
from collections import Counter
from errno import E2BIG, EDQUOT, ENOBUFS, ENOSPC

import test_code
import test_execs
from enclog import Forger, LongForger, message, mpint, sha256, SshKey
from harness import PROJECT, of_type, python, shell
from limits import (CAPS, GIB, KIB, LIMITS, MIB, capped, changes_of, descriptors, gives_up, padded,
                    render, signed, status_of, store)
from project import LINES
from test_carry import CERTIFICATE
from test_hide import OWN_SANDBOX
from test_names import QUERY, refusals
from test_profiles import write_profile
from test_suggest import forge
from world import Server, client, echo


def test_every_limit_is_tried():
    sources = [PROJECT / "tests/e2e/test_limits_quick.py", PROJECT / "tests/real/test_limits.py",
               PROJECT / "tests/e2e/test_init.py"]
    tried = re.findall(r'capped\(\s*user,\s*"(.+?)"\)', "".join(s.read_text() for s in sources))
    assert set(tried) == set(LIMITS) >= set(CAPS)


def test_the_manual_states_every_value():
    """Only the numbers count, in any row and order. A value of two limits must be there twice."""
    units = {"": 1, "KiB": KIB, "MiB": MIB, "GiB": GIB}
    _, sizes = (PROJECT / "docs/reference/limits.md").read_text().split("\n## Sizes\n")
    stated = Counter(int(digits.replace(",", "")) * units[unit]
                     for digits, unit in re.findall(r"(\d+(?:,\d{3})*)\s?([KMG]iB|)", sizes))
    missing = Counter(value for values in LIMITS.values() for value in values) - stated
    assert [(key, value) for key in LIMITS for value in LIMITS[key] if value in missing] == []


def policy(user, text):
    return "--policy", user.write(user.root / "policy.yml", text)


def run_of(user, *arguments):
    return render(user, "json", *arguments)["logs"][0]["run"]


def rule_count(user, run, *kinds):
    return sum(rule["access"] in kinds for rule in run_of(user, run.log)["rules"])


def test_rules(user):
    most, = capped(user, "policy_rules")
    room = most - rule_count(user, user.run(["true"]), "pin", "read", "write", "stream")
    flags = [f"--read={user.mkdir(user.root / str(number))}" for number in range(room + 1)]
    assert user.run(["true"], *flags[:room]).status == 0
    assert f"{most} rules" in user.refused_launch(*flags)


def test_protected_paths(user):
    """An entry that is reached through links protects each of them."""
    most, = capped(user, "protected_paths")
    room = most - rule_count(user, user.run(["true"]), "protect")
    for number in range(room):
        if number % 4:
            os.symlink(str(number - 1), user.workspace / str(number))
        else:
            user.write(user.workspace / str(number), "")
    flags = [f"--protect={number}" for number in [*range(3, room - 1, 4), room - 1]]
    run = user.run(shell(f"rm {room - 1}"), *flags)
    assert run.denials == [("remove", f"{user.workspace}/{room - 1}")]
    more = user.write(user.workspace / "more", "")
    assert f"protect {most} paths" in user.refused_launch(*flags, "--protect", more)


def test_secrets(user):
    most, words = capped(user, "secrets")
    env = {f"S{n}": " ".join(f"w{n:03}x{word:03}" for word in range(words)) for n in range(most)}
    flags = [f"--secret={name}" for name in env]
    run = user.run(["true", f"w{most - 1:03}x{words - 1:03}"], *flags, env=env)
    assert run.execs[0]["argv"] == ["true", f"<masked S{most - 1}>"]
    assert f"{most} secrets" in user.refused_launch(*flags, "--secret=T", env={**env, "T": "12345"})
    assert f"{words} words" in user.refused_launch(flags[0], env={"S0": env["S0"] + " more"})


def test_hide_patterns(user):
    most, names = capped(user, "hide_patterns")
    flags = [f"--hide=./{number}" for number in range(most - 1)] + ["--hide", "*/" * names]
    assert user.run(["touch", str(most - 2)], *flags).status == 1
    assert f"{most} patterns" in user.refused_launch(*flags, "--hide=more")
    assert f"{names} names" in user.refused_launch("--hide", "*/" * (names + 1))


def test_own_sandboxes(user):
    """Those of threads that have ended do not count."""
    most, = capped(user, "own_sandboxes")
    user.call = lambda *argv, **options: type(user).call(user, *argv, **options)  # for the stacks
    run = user.run(python(OWN_SANDBOX + """
    threading.stack_size(1 << 16)
    def hold(ready, end):
        try:
            restrict()
        except OSError as error:
            print(error.errno)
        ready.release()
        end.wait()
    for count in int(sys.argv[1]) + 1, 10:
        ready, end = threading.Semaphore(0), threading.Event()
        threads = [threading.Thread(target=hold, args=(ready, end)) for _ in range(count)]
        for thread in threads:
            thread.start()
            ready.acquire()
        end.set()
        for thread in threads:
            thread.join()
    """, str(most)), "--hide=.env")
    assert (run.out, run.denials) == (f"{E2BIG}\n", [("syscall", "landlock_restrict_self")])


def test_policy_file(user):
    size, levels, aliases, entries, entry_size = capped(user, "policy_file")
    for make, most, words in [
        (lambda n: padded("build: no\n", n), size, f"{size >> 10} KiB"),
        (lambda n: "env: [&a A" + ", *a" * n + "]", aliases, f"{aliases} aliases"),
        (lambda n: "env:\n" + "- A\n" * n, entries, f"{entries} entries"),
        (lambda n: "env: " + "A=".ljust(n, "x"), entry_size, f"{entry_size >> 10} KiB"),
    ]:
        user.check("enclos", "policy", *policy(user, make(most)))
        assert words in user.refused_launch(*policy(user, make(most + 1)))
    for depth in levels, levels + 1:
        said = user.refused_launch(*policy(user, "read: " + "[" * (depth - 1) + "]" * (depth - 1)))
        assert (f"deeper than {levels}" in said) == (depth > levels)
    assert f"{entries} entries" in user.refused_launch(*["--env=A"] * (entries + 1))


def test_profiles(user):
    most, entries = capped(user, "profiles")
    for number in range(most + 1):
        write_profile(user, f"p{number}", "env: A")
    flags = [f"--profile=p{number}" for number in range(most + 1)]
    user.check("enclos", "policy", *flags[:most])
    assert f"{most} profiles" in user.refused_launch(*flags)
    write_profile(user, "p0", "env:\n" + "- A\n" * (entries - 1))
    user.check("enclos", "policy", *flags[:2])
    assert f"{entries} entries" in user.refused_launch(*flags[:3])


def test_names(user):
    most, host = capped(user, "names")
    write_profile(user, "p" * most, "state: " + "S" * most)
    name = (("h" * 49 + ".") * 9)[:host]
    user.check("enclos", "policy", "--profile", "p" * most, "--net", name)
    assert f"{most} " in user.refused_launch("--profile", "p" * (most + 1))
    assert f"{most} " in user.refused_launch(*policy(user, "state: " + "S" * (most + 1)))
    assert f"{host} " in user.refused_launch("--net", name + "h")


def test_login_file(user):
    most, = capped(user, "login_file")
    flags = policy(user, "state: S\nlogin: S/token")
    for size in most, most + 1:
        run = user.run(shell(f"head -c {size} /dev/zero >$S/token"), *flags)
        assert (f"it is larger than {most >> 20} MiB" in run.err) == (size > most)
        assert (user.state / "logins/S/token").stat().st_size == most


def test_read_requests(user):
    method, path, renewal = capped(user, "read_request")
    shown, kept = capped(user, "report_requests")
    server = Server(socket.create_server(("127.0.0.1", 0)), lambda peer: [
        peer.sendall(b"HTTP/1.1 204 \r\n\r\n") for line in peer.makefile("rb") if line == b"\r\n"])
    user.write(user.state / "logins/S/f", '{"a": "access", "r": "refresh"}')
    host = f"localhost:{server.port}"
    run = user.run(client(r"""
        def status(request, peer=None):
            (peer := peer or tunnel(sys.argv[1])).sendall(request.encode())
            return until(peer, b"\r\n\r\n").split()[1].decode()
        method, path, renewal, kept = map(int, sys.argv[2:])
        for more in 0, 1:
            print(status("M" * (method + more) + " / HTTP/1.1\r\n\r\n"),
                  status(f"GET /{'p' * (path - 5 + more)} HTTP/1.1\r\n\r\n"),
                  status(f"POST /token HTTP/1.1\r\nContent-Length: {renewal + more}\r\n\r\n"
                         + "b" * (renewal + more)))
        peer = tunnel(sys.argv[1])
        peer.sendall(b"".join(b"GET /%d HTTP/1.1\r\n\r\n" % number for number in range(kept)))
        answers = peer.makefile("rb")
        assert all(answers.readline() for _ in range(2 * kept))
    """, host, *map(str, (method, path, renewal, kept))), "--net", host, *policy(user, (
        f"state: S\nlogin: S/f\ntokens: {{path: S/f, access: a, refresh: r, hosts: '{host}', "
        f"renew: '{host}/token'}}")))
    server.close()
    assert run.out.split() == ["204", "204", "403", "400", "204", "400"], run.err
    assert [event["path"][-3:] for event in of_type(run.events, "request")[1:3]] == ["ppp", "ed)"]
    data = run_of(user, run.log)
    assert (len(data["requests"]), data["counts"]["requests"]) == (kept, kept + 3)
    assert f"and {kept + 3 - shown} more requests" in user.check("auditverify", run.log)


SET_UP = "state: S\nsettings: {path: S, from: ~/mine, names: '*'}\n"


def test_agent_settings(user):
    size, levels, entries = capped(user, "agent_settings")
    flags = policy(user, SET_UP + """override: {path: S/c.json, text: '{"l": [{}]}'}""")
    for excess in 0, 1:
        user.write(user.home / "mine/a.json", '{"a": 1}'.ljust(size + excess))
        user.write(user.home / "mine/b.toml", "b." * (levels - 1 + excess) + "b = 1")
        user.write(user.home / "mine/c.json", '{"l": [%s]}' % ('{"c": 1},' * (entries + excess)))
        run = user.run(shell("cd $S; ls; grep -c c c.json"), *flags)
        assert run.out.split() == (["c.json", "0"] if excess else
                                   ["a.json", "b.toml", "c.json", str(entries)])
        assert run.err.count("the run does not get") == 2 * excess


def test_agent_files(user):
    size, levels = capped(user, "agent_files")
    for excess in 0, 1:
        user.check("rm", "-rf", user.home / "mine")
        os.truncate(user.write(user.home / "mine/large", ""), size + excess)
        user.write(user.home / ("mine/" + "d/" * (levels + excess) + "deep"), "")
        run = user.run(shell("find $S -type f | wc -l"), *policy(user, SET_UP))
        assert (int(run.out), "warning" in run.err) == (2 - 2 * excess, bool(excess))


def test_script_places(user):
    most, = capped(user, "script_places")
    for number in range(most + 1):
        user.write(user.home / f"mine/{number:03}", "#!/bin/sh\n", 0o755)
    run = user.run(shell(f"$S/{most - 1:03}; $S/{most}"), *policy(user, SET_UP))
    assert [target[-3:] for _, target in run.denials] == [str(most)]


def test_server_lacks(user):
    most, = capped(user, "server_lacks")
    servers = ",".join(f'"s{number}": {{"command": "missing"}}' for number in range(most + 1))
    user.write(user.home / "mine/a.json", '{"mcp": {%s}}' % servers)
    err = user.run(["true"], *policy(user, SET_UP)).err
    assert err.count("was not found") == most and "lack 1 more" in err


def test_key_files(user):
    generated, own = capped(user, "key_files")
    user.check("enclos", "key")
    key, = [path for path in user.config.iterdir() if b"PRIVATE" in path.read_bytes()]
    user.check("ssh-keygen", "-qted25519", "-N", "", "-f", user.home / "own")
    for path, most, flags in (key, generated, []), (user.home / "own", own,
                                                    ["--key", user.home / "own"]):
        user.write(path, path.read_text().ljust(most, "\n"), 0o600)
        assert user.run(["true"], *flags).status == 0
        user.write(path, path.read_text() + "\n", 0o600)
        assert f"{most >> 10} KiB" in user.refused_launch(*flags)


def test_rsa_keys(user):
    """The signature is no good, so a key whose size passes gets as far as "altered"."""
    fewest, most = capped(user, "rsa_bits")
    words = f"{fewest} to {most} bits"
    for bits in fewest - 1, fewest, most, most + 1:
        key = SshKey(b"ssh-rsa", mpint(65537), mpint((1 << bits) - 1))
        key.sign = lambda data: b"\0\0\0\14rsa-sha2-512\0\0\0\1\1"
        arguments = signed(user, Forger().certify(key).exec())
        if fewest <= bits <= most:
            assert user.report(*arguments)["verdict"] == "altered"
            continue
        assert words in gives_up(user, *arguments)
        assert words in user.refused_launch("--key", user.write(user.home / "k.pub", key.line))


def test_a_change_to_git_s_configuration(user):
    most, = capped(user, "git_config_change")
    user.init_repository()
    config = (user.workspace / ".git/config").read_text()
    for excess in 0, 1:
        user.write(user.workspace / "new", config + "#" * (most + excess - len(config)))
        run = user.run(shell("cp new .git/config.lock; mv .git/config.lock .git/config"))
        assert (run.status, len(run.denials)) == (excess, excess)


def test_branches_searched_for_unsigned_commits(user):
    most, = capped(user, "unsigned_branches")
    user.init_repository()
    user.check("git", "config", "commit.gpgsign", "true")
    old = user.check(*shell("GIT_COMMITTER_DATE=2001-01-01T00:00 git -c user.name=A -c user.email=a"
                            " commit-tree -m Old HEAD^{tree}")).strip()
    user.check("git", "update-ref", "refs/remotes/origin/old", old)
    for excess in 0, 1:
        run = user.run(shell(f"seq -f 'create refs/heads/{excess}-%g {old}' {most + excess} | "
                             "git update-ref --stdin"))
        assert ("may be unsigned" in run.err) == bool(excess)
        user.check(*shell("git branch --list '0-*' | xargs -r git branch -qD"))


def test_kept_descriptors(user):
    most, = capped(user, "kept_descriptors")
    with open("/dev/null") as null:
        fds = [os.dup(null.fileno()) for _ in range(most + 1)]
    flags = [f"--fd={fd}" for fd in fds]
    assert user.run(["true"], *flags[1:], pass_fds=fds).status == 0
    assert f"{most} descriptors" in user.refused_launch(*flags, pass_fds=fds)
    for fd in fds:
        os.close(fd)


def test_the_search_for_dropped_variables(user):
    size, arguments = capped(user, "variable_search")
    user.write(user.workspace / "script", "$SECOND")
    for excess in 0, 1:
        user.write(user.workspace / "Makefile", "$FIRST".ljust(size + excess))
        said = user.run(["false", *["x"] * (arguments - 2 + excess), "script"],
                        env={"FIRST": "1", "SECOND": "2"}).err
        assert ("FIRST" in said, "SECOND" in said) == (not excess, not excess)


def test_git_settings(user):
    size, _, ignores = capped(user, "git_settings")
    for excess in 0, 1:
        value = "x" * (size if excess else size - 200)  # The rest of the listing counts too.
        user.write(user.home / ".gitconfig", f"[a]\nb = {value}\n")
        user.write(user.home / ".config/git/ignore", padded("", ignores + excess))
        said = user.run(["true"], env={"GIT_CONFIG_NOSYSTEM": "1"}).err
        assert (f"answer is larger than {size >> 20} MiB" in said) == bool(excess)
        assert (f"ignore is larger than {ignores >> 20} MiB" in said) == bool(excess)


def test_settings_of_package_and_version_managers(user):
    size, extends, mirrors = capped(user, "manager_settings")
    lines = "".join(f"@s{n}:registry=https://m{n}.example.org\n" for n in range(mirrors + 1))
    shim = user.write(user.home / ".volta/bin/volta-shim", "", 0o755)
    shim.with_name("node").symlink_to(shim)
    for excess in 0, 1:
        user.write(user.home / ".npmrc", padded(lines, size + excess))
        run = user.run(shell("cat ~/.npmrc"), "--profile", "node")
        assert run.out.count("\n") == (0 if excess else mirrors)
        assert (f"larger than {size >> 20} MiB" if excess else f"first {mirrors}") in run.err
        names = ["package.json", *map(str, range(extends + excess))]
        for name, following in zip(names, names[1:]):
            user.write(user.workspace / name, '{"volta": {"extends": "%s"}}' % following)
        user.write(user.workspace / names[-1], '{"volta": {"node": "1.2.3"}}')
        said = user.refused_launch("--tool", "node",
                                   env={"PATH": f"{shim.parent}:{user.env['PATH']}"})
        assert ("1.2.3" in said) != excess


def test_certificates(user):
    size, entries = capped(user, "certificates")
    for excess in 0, 1:
        file = user.write(user.home / "ca.pem", padded(CERTIFICATE, size + excess))
        for number in range(entries + excess):
            user.write(user.home / f"certs/{number}", "")
        run = user.run(["env"], env={"SSL_CERT_FILE": file, "SSL_CERT_DIR": user.home / "certs"})
        assert run.err.count("too large") == 2 * excess == 2 - run.out.count("SSL_CERT")


def test_searched_paths(user):
    most, = capped(user, "hook_search_path")
    for size in most, most + 1:
        run = user.run(python("""
            left = int(sys.argv[1]) - len(os.getcwd())
            while left:
                name = "d" * (left - 1 if left < 250 else 200)
                os.makedirs(name, exist_ok=True); os.chdir(name)
                left -= len(name) + 1
        """, str(size)), verdict="verified" if size == most else "rejected")
        assert [how for how, _ in run.protected] == ["hidden"] * (size - most)


def test_path_in_a_pin(user):
    most, = capped(user, "pin_path")
    for size in most, most + 1:
        top = user.mkdir(user.root / str(size))
        user.check(*python("""
            left = int(sys.argv[1])
            while left > 250:
                os.mkdir("d" * 199); os.chdir("d" * 199); left -= 200
            open("f" * left, "w")
        """, str(size)), cwd=top)
        result = user.call("enclos", "pin", top)
        assert (result.returncode != 0) == (f"{most} bytes" in result.stderr) == (size > most)


def test_built_files(user):
    most, = capped(user, "unpinned_file")
    test_code.test_a_built_file_too_large_to_hash_is_refused_at_once(user)
    os.truncate(user.write(user.workspace / "script", "echo ran; exit\n"), most + 1)
    for command in ["sh", "script"], python("libc.mmap(0, 1, 5, 2, os.open('t', 0), 0)"):
        run = user.run(command, "--build")
        assert not run.out and f"{most >> 30} GiB" in of_type(run.events, "deny")[0]["reason"]


def test_terminals(user):
    most, = capped(user, "terminals")
    run = user.run(python("""
        for count in range(1, 999):
            os.open("/dev/ptmx", os.O_RDWR | os.O_NOCTTY); print(count)
    """))
    assert (run.status, run.out.split()[-1]) == (ENOSPC, str(most))


def test_own_entries(user):
    most = capped(user, "own_entries")
    run = user.run(python("""
        import itertools, shutil, subprocess
        def execute(path):
            subprocess.call(shutil.copy("/bin/true", path))
        for place, make in itertools.product(["/tmp", "/dev/shm"], [os.mkdir, os.mkfifo, execute]):
            try:
                for count in range(999):
                    make(f"{place}/{make.__name__}-{os.getpid()}-{count}")
            except OSError as error:
                print(count, error.errno)
    """), "--build")
    assert run.out.splitlines() == [f"{count} {EDQUOT}" for count in most]
    assert [event["code"] for event in of_type(run.events, "deny")] == ["too_many_entries"] * 6


def test_grants(user):
    most, = capped(user, "grants")
    statuses = []
    run = user.run_meanwhile(lambda: statuses.extend(
        user.call("enclos", "allow", f"h{number}.test").returncode for number in range(most + 1)))
    assert statuses == [0] * most + [125] and len(of_type(run.events, "grant")) == most


def test_heads_and_hellos(user, world):
    most, *_ = capped(user, "proxy_head")
    world.serve(echo)
    run = user.run(client(r"""
        def vector(width, data):
            return len(data).to_bytes(width, "big") + data
        for size in int(sys.argv[1]), int(sys.argv[1]) + 1:
            print(ask(b"CONNECT a.good.test:443 HTTP/1.1\r\n"
                      + b"A: ".ljust(size - 4, b"a") + b"\r\n\r\n")[1].split()[1])
            padding = b"\0\x15" + vector(2, bytes(size - 56))
            hello = b"\x16\3\1" + vector(2, b"\1" + vector(3, bytes(35) + b"\0\2\0\0\1\0"
                                                           + vector(2, padding)))
            peer = tunnel("a.good.test:443")
            peer.sendall(hello)
            print(len(hello) - size, peer.recv(1)[0])
    """, str(most)), "--net", "a.good.test")
    assert run.out.split() == ["200", "0", "22", "400", "0", "21"], run.err
    head, hello = (event["reason"] for event in run.events if event["type"] == "deny")
    assert "fields" in head and "hello" in hello
    assert all(f"limit of {most // 1024} KiB" in reason for reason in (head, hello))


def test_denied_host(user, world):
    most, = capped(user, "denied_host")
    run = user.run(client("[status(host) for host in sys.argv[1:]]", "h" * most, "h" * (most + 1)),
                   "--net", "a.good.test")
    whole, cut = [target for _, target in run.denials]
    assert (whole, len(cut)) == ("h" * most, most) and cut.endswith("(shortened)")


def test_names_looked_up(user, loopback):
    most, = capped(user, "names_looked_up")
    run = user.run(client(QUERY + f"""
    peer = socket.create_connection(("127.0.0.1", 53))
    print(*(status_of(peer, query(b"%d.good.test" % n)) for n in [*range({most} + 1), 0]))
    """), "--net", "*.good.test")
    assert run.out.split() == ["0"] * most + ["2", "0"]
    assert refusals(run) == [("too_many_names", f"{most}.good.test")]


def test_hosts_file(user, loopback):
    most, = capped(user, "hosts_file")
    for size in most, most + 1:
        loopback.replace("/etc/hosts", padded("127.0.0.1 localhost\n", size))
        run = user.run(client("print('a.good.test' in open('/etc/hosts').read())\n"
                              "socket.gethostbyname('a.good.test')"), "--net", "a.good.test")
        assert (run.status, run.out) == (0, f"{size == most}\n")


def test_datagram_control(user, loopback):
    most, = capped(user, "datagram_control")
    run = user.run(client(f"""
        for size in {most}, {most} + 1:
            print(socket.socket(type=socket.SOCK_DGRAM).sendmsg(
                [b"x"], [(0, 0, bytes(size - socket.CMSG_LEN(0)))], 0, ("127.0.0.1", 8000)))
    """), "--udp")
    assert (run.out, run.status) == ("1\n", ENOBUFS)


def test_untracked_files(project, user):
    most, = capped(user, "untracked_file")
    run = project.agent(f"truncate -s {most + 1} large")
    skipped, = of_type(run.events, "skipped")
    assert skipped["path"] == "large" and f"{most >> 20} MiB" in skipped["reason"]


def test_files_open_for_writing(project, user):
    most, = capped(user, "open_for_writing")
    most = min(most, descriptors() // 4)
    run = user.run(python(f"""
        import resource
        resource.setrlimit(resource.RLIMIT_NOFILE, ({descriptors()}, {descriptors()}))
        for number in range({most} + 1):
            os.write(os.open(str(number), os.O_WRONLY | os.O_CREAT), b"x")
    """))
    assert [path for path, one in run.changes.items() if not one["by_run"]] == [str(most)]
    assert len(run.changes) == most + 1 and "too many files open" in run.err


def test_programs_of_a_change(project, user):
    most, = capped(user, "change_writers")
    run = project.agent(f"for n in $(seq {most + 1}); do echo 'echo >>f' >~/$n; sh ~/$n; done")
    assert len(run.changes["f"]["written_by"]) == most


def statuses_once_attached(project):
    """Not with the sanitized verifier, which cannot start under a cap."""
    project.attach()
    return {file["path"]: file["status"]
            for file in render(project.user, "json", "--range", "main..topic")["files"]}


def test_moves_in_a_row(project, user):
    _, most = capped(user, "moves")
    project.agent(f"mv f f1; mv g g0; for n in $(seq {most - 1}); do mv f$n f$((n + 1)); done; "
                  f"for n in $(seq {most}); do mv g$((n - 1)) g$n; done")
    project.commit()
    assert statuses_once_attached(project) == {
        "f": "covered", f"f{most}": "covered", "g": "covered", f"g{most}": "edited_before"}


def test_commits_that_explain_a_conflict(project, user):
    most, = capped(user, "conflict_commits")
    project.agent("echo run | tee -a f g; git commit -qam Run")
    project.hand(f"git switch -q main; echo 0 >>g; git commit -qam Main; for n in $(seq {most}); "
                 "do echo $n | tee -a f g; git commit -qam Main; done; git switch -q topic")
    project.agent("git merge -q main || sed -i '/^[<=>]/d' f g; git commit -qam Merge")
    assert statuses_once_attached(project) == {"f": "covered", "g": "edited_before"}


def test_text_of_a_record(user):
    most, = capped(user, "record_text")
    test_execs.test_arguments_up_to_the_kernels_limit_are_logged_whole(user)
    for size, verdict in (most, "verified"), (most + 1, "altered"):
        forger = Forger().deny(target=b"x" * (size - 21))
        assert len(forger.frames[-1].opening) == size
        assert user.call("auditverify", *signed(user, forger)).stdout.startswith(verdict)


def test_lists_of_keys(project, user):
    most, = capped(user, "key_lists")
    log = user.run(["true"]).log
    stranger = Forger().signers_line()
    strangers = stranger * (most // len(stranger) - 2)
    for flag, text in ("--signers", strangers + user.check("enclos", "key")), (
            "--revoked", strangers.replace("forger ", "")):
        user.check("auditverify", flag, user.write(user.root / "keys", padded(text, most)), log)
        keys = user.write(user.root / "keys", padded(text, most + 1))
        assert f"{most >> 20} MiB" in gives_up(user, flag, keys, log)
    project.on_main(f"cp {keys} .enclos/allowed_signers")
    assert f"{most >> 20} MiB" in gives_up(user, "--range", "main..topic")


def test_requirements(user):
    size, entries, pattern = capped(user, "requirements_file")
    log = user.run(["true"]).log
    for make, most, words in [
        (lambda n: padded("exempt: a\n", n), size, f"{size >> 10} KiB"),
        (lambda n: "exempt:\n" + "- a\n" * n, entries, f"{entries} entries"),
        (lambda n: "exempt: " + "a" * n, pattern, "is no path"),
    ]:
        user.check("auditverify", "--require", user.write(user.root / "r.yml", make(most)), log)
        assert words in gives_up(user, "--require", user.write(user.root / "r.yml", make(most + 1)),
                                 log)


def test_the_requirements_of_a_commit(project, user):
    size, _, _ = capped(user, "requirements_file")
    project.require(padded("exempt: a\n", size))
    user.check("auditverify", "--range", "main..topic")
    project.require(padded("exempt: a\n", size + 1))
    assert f"{size >> 20} MiB" in gives_up(user, "--range", "main..topic")


def test_changes_of_one_file(project, user):
    most, = capped(user, "changes_per_file")
    project.hand("echo new >new; git add new; git commit -qm New")
    head, = store(project, ["new\n"])
    for count in most, most + 1:
        ids = [None, *(sha256(b"%d" % number)[:20] for number in range(count - 1)), head]
        status = status_of(user, "new", changes_of(b"new", zip(ids, ids[1:])))
        assert (status == "covered") == (count == most)


def test_remaining_diffs(project, user):
    most, size = capped(user, "remaining_diffs")
    for number in range(most + 1):
        user.write(project.path / f"{number:04}", LINES if number else "x" * size)
    project.commit()
    first, *_, last, past = render(user, "json", "--range", "main..topic")["files"]
    assert re.fullmatch(r"\n\(\d+ more bytes\)\n", first["diff"][size:])
    assert "line 40" in last["diff"] and "diff" not in past and past["reason"]


def test_unpinned_files_in_a_report(user):
    most, = capped(user, "report_unpinned")
    forger = Forger({17: 1})

    def use(number):
        return {1: number, 2: message({1: sha256(b"%d" % number), 3: b"/w/%d" % number})}
    for number in range(0, 3 * (most + 1), 3):
        forger.event({4: message({1: 1, 2: number, 3: use(number)[2],
                                  4: message(use(number + 1))})}, {1: b"a\0", 2: b"/w"})
        forger.event({8: message(use(number + 2))})
    arguments = signed(user, forger)
    assert render(user, "text", *arguments).count("and 1 more; --format json") == 3
    report = run_of(user, *arguments)
    assert [len(report[key]) for key in ("programs", "scripts", "libraries")] == [most + 1] * 3


def test_hosts_in_a_report(user):
    shown, kept = capped(user, "report_hosts")
    forger = LongForger()
    for number in range(kept + 1):
        forger.event({11: message({1: 443})}, {3: b"h%d.test" % number, 4: b"192.0.2.1"})
    arguments = signed(user, forger)
    assert f"at least {kept - shown} more" in render(user, "text", *arguments)
    report = run_of(user, *arguments)
    assert (len(report["hosts"]), report["counts"]["connections"]) == (kept, kept + 1)


def test_denials_in_a_report(user):
    shown, in_summary, usual, late_kinds = capped(user, "report_denials")
    kept = usual + late_kinds
    forger = LongForger()
    for number in range(kept + 1):
        forger.deny(target=b"/d%d/f" % number)
    arguments = signed(user, forger)
    assert f"and {kept + 1 - shown} more" in render(user, "text", *arguments)
    assert f"and {kept + 1 - in_summary} more" in render(user, "markdown", *arguments)
    report = run_of(user, *arguments)
    assert (len(report["denials"]), report["counts"]["ungrouped_denials"]) == (kept, 1)


def test_protected_changes_in_a_report(user):
    shown, kept = capped(user, "report_protected")
    forger = LongForger()
    for number in range(2 * (kept + 1)):
        forger.event({2: None, 10: message({1: 1, 2: number % 2})}, {3: b"/%d" % number})
    arguments = signed(user, forger)
    assert f"and {2 * (kept + 1) - shown} more" in render(user, "text", *arguments)
    report = run_of(user, *arguments)
    assert (len(report["protected"]), report["counts"]["protected"]) == (2 * kept, 2 * kept + 2)


def test_suggested_lines(user):
    most, = capped(user, "suggest_lines")
    log = forge(user, [("net", f"h{number}.test:443") for number in range(most + 1)])
    text = user.check("enclos", "suggest", log)
    assert text.count("\n  - ") == most and "too many lines" in text


def test_suggested_paths(user):
    size, levels = capped(user, "suggest_path")
    for excess in 0, 1:
        long = f"{user.home}/{('d' * 199 + '/') * 4}".ljust(size + excess, "f")
        deep = f"{user.home}/{'d/' * (levels - len(user.home.parts))}{'e/' * excess}f"
        for path in long, deep:
            user.write(user.root / path, "")
            text = user.check("enclos", "suggest", forge(user, [("read", path)]))
            assert ("\n  - " in text) != bool(excess), text


def test_suggested_links(user):
    """A file that ~/.config links to is as dangerous to write as what is in there."""
    levels, _ = capped(user, "suggest_links")
    for depth in levels, levels + 1:
        target = user.write(user.root / f"dotfiles{depth}/unit", "")
        os.symlink(target, user.mkdir(user.home / ".config" / ("d/" * (depth - 2))) / "link")
        text = user.check("enclos", "suggest", forge(user, [("write", target)]))
        assert ("\n  - " in text) == (depth > levels), text


def test_commands(user):
    most, size = capped(user, "report_commands")
    forger = LongForger().exec()
    for number in range(most + 1):
        forger.event({1: 5, 2: 100 + number, 4: message({1: 7, 2: 0})},
                     {1: b"cc\0%d\0%s\0" % (number, b"x" * size * (not number)), 2: b"/w"})
    commands = run_of(user, *signed(user, forger))["commands"]
    assert len(commands) == most and commands[1]["command"].count("x") == size - len("cc 0 ")


def test_ledgers(user, project):
    most, = capped(user, "ledgers")
    create = "sed 's|.*|create refs/remotes/a/enclos/ledger/x& HEAD|' | git update-ref --stdin"
    project.hand(f"seq {most} | {create}")
    assert user.report("--range", "main..topic")["verdict"] == "verified"
    project.hand(f"echo 0 | {create}")
    assert f"{most} ledgers" in gives_up(user, "--range", "main..topic")
