"""Credentials that the proxy holds, and the requests that it reads."""
import base64
import gzip
import hashlib
import json
import os
import shutil
import textwrap
import threading
from pathlib import Path
from urllib.parse import quote

import pytest
import yaml

from api import Api, certify
from harness import children_of, monitor_of, of_type, shell, wait_until
from test_live import second_opinion
from world import GOOD, client, read_until

VALUE = "real/Value+0123456789abcdef"
HOST, OTHER = "api.good.test", "other.good.test"
HOLD = ("--credential", f"KEY={HOST}")
HOSTS = [HOST, OTHER, "localhost", "api.anthropic.com", "github.com", "gitlab.com"]
SECURE = r"""
import ssl
KEY = os.getenv("KEY", "").encode()
def secure(host="api.good.test"):
    return ssl.create_default_context().wrap_socket(tunnel(host + ":443"), server_hostname=host)
def send(request):
    peer = secure()
    peer.sendall(request.replace(b"$KEY", KEY))
    return peer
"""


@pytest.fixture
def api(user, world):
    context, root = certify(user.root / "authority", HOSTS)
    world.replace("/etc/ssl/certs/ca-certificates.crt", root.read_text())
    world.replace("/etc/hosts", f"127.0.0.1 localhost\n{GOOD} {' '.join(HOSTS[3:])}\n")
    user.env["KEY"] = VALUE
    api = Api(context)
    api.server = world.serve(api)
    return api


def secure(code, *args):
    return client(SECURE + textwrap.dedent(code), *args)


def curl(*arguments, path="/", host=HOST):
    return shell(f"curl -sS -m 60 {' '.join(arguments)} 'https://{host}{path}'")


def requests_of(run):
    return [(event["method"], event["path"], event["status"], event["credential"])
            for event in of_type(run.events, "request")]


def codes(run):
    return [event["code"] for event in of_type(run.events, "deny")
            if event["op"] in ("connect", "syscall") and "nscd" not in event["target"]
            and event["code"] != "glibc_probe"]


def limits(user, *rules, host=HOST):
    return "--policy", user.write(user.root / "limits.yml", f"requests: {{'{host}': {[*rules]}}}")


def statuses(user, requests, *flags):
    """Sends each on a connection of its own."""
    run = user.run(secure(r"""
        for request in sys.argv[1:]:
            print(until(send(request.encode("latin-1")), b"\n").split()[1].decode())
    """, *requests), *flags)
    return run, [int(line) for line in run.out.split()]


def get(target, fields="", method="GET"):
    return f"{method} {target} HTTP/1.1\r\n{fields}\r\n"


def test_the_value_goes_into_credential_fields_of_that_host_alone(user, api):
    fields = '-H "x-api-key: $KEY" -H "Authorization: Bearer $KEY" -H "X-Note: $KEY" -d "$KEY"'
    run = user.run(shell(f"""curl -sS {fields} "https://{HOST}/v1/a?q=$KEY&hush";
        curl -sS -u "me:$KEY" --noproxy '*' https://{HOST}/b; curl -sS https://{HOST}/c
        curl -sS {fields} --cacert /etc/ssl/certs/ca-certificates.crt https://{OTHER}/
        echo $KEY"""), *HOLD, "--net", OTHER)
    stand_in = run.out.removeprefix("fine" * 4).strip()
    first, basic, bare, other = api.seen
    assert stand_in and VALUE not in stand_in and " " not in stand_in, run.err
    assert first.headers["x-api-key"] == VALUE
    assert first.headers["Authorization"] == f"Bearer {VALUE}"
    assert (first.headers["X-Note"], first.body.decode()) == (stand_in, stand_in)
    assert first.path == f"/v1/a?q={stand_in}&hush" and not bare.headers["Authorization"]
    assert base64.b64decode(basic.headers["Authorization"].split()[1]).decode() == f"me:{VALUE}"
    assert other.headers["x-api-key"] == stand_in
    assert requests_of(run) == [("POST", "/v1/a", 200, "KEY"), ("GET", "/b", 200, "KEY"),
                                ("GET", "/c", 200, None)]
    assert VALUE.encode() not in run.log.read_bytes() and "hush" not in str(
        of_type(run.events, "request"))
    assert second_opinion(user, run) == "verified"


def test_reports_keep_held_apart_from_exposed_and_fold_requests(user, api):
    user.env["OPEN"] = "exposed-value"
    run = user.run(shell(f"""for n in 1 2 3; do curl -H "x-api-key: $KEY" -d a https://{HOST}/a?$n
        done; curl -H "x-api-key: $OPEN" https://{HOST}/b"""), *HOLD, "--secret", "OPEN")
    data, text = user.report(run.log)["logs"][0]["run"], user.check("auditverify", run.log)
    assert (data["secrets"], data["credentials"]) == (
        ["OPEN"], [{"name": "KEY", "hosts": [f"{HOST}:443"]}])
    assert [(line["method"], line["path"], line["count"], line["credential"])
            for line in data["requests"]] == [("POST", "/a", 3, "KEY"), ("GET", "/b", 1, "OPEN")]
    assert f"POST {HOST}:443/a, 3 times, with KEY" in text and "only stand-ins" in text
    require = user.write(user.root / "require.yml", "secrets: [OPEN]")
    assert user.report("--require", require, run.log)["verdict"] == "verified"


def is_resident(pid, start, size):
    """Runtimes reserve far more than they touch."""
    with open(f"/proc/{pid}/pagemap", "rb", 0) as pages:
        return any(flags & 0xc0 for flags in os.pread(
            pages.fileno(), size // 4096 * 8, start // 4096 * 8)[7::8])


def memory_has(pid, value):
    with open(f"/proc/{pid}/mem", "rb", 0) as memory:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            start, end = (int(number, 16) for number in line.split()[0].split("-"))
            for at in range(start, end, 1 << 24) if line.split()[1][:2] == "rw" else ():
                size = min(end - at, (1 << 24) + len(value))
                if is_resident(pid, at, size) and value in os.pread(memory.fileno(), size, at):
                    return True
    return False


@pytest.mark.parametrize("flags, is_there", [(HOLD, False), (("--secret", "KEY", *HOLD), True)])
def test_the_value_is_in_no_variable_file_or_memory_of_the_run(user, api, flags, is_there):
    api.answer = lambda request: request.reply(200, str(request.headers).encode())
    front = user.start("enclos", "run", *flags, "--", *secure(r"""
        print(rest(send(b"GET / HTTP/1.0\r\nx-api-key: $KEY\r\n\r\n"))[:12], flush=True)
        os.system("cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline >found 2>&-; cp -r $TMPDIR tmp")
        print(flush=True), input()
    """), stdin=-1)
    assert "200" in front.stdout.readline() and front.stdout.readline()
    in_memory = any(memory_has(pid, VALUE.encode()) for pid in children_of(monitor_of(front.pid)))
    run = user.finish(front)
    in_files = user.call("grep", "-rqF", VALUE, user.workspace, user.state).returncode == 0
    assert (in_memory, in_files, api.seen[0].headers["x-api-key"]) == (is_there, is_there, VALUE)
    assert user.call("grep", "-r", "PRIVATE KEY", user.workspace / "tmp").returncode == 1
    assert user.report(run.log)["logs"][0]["run"]["secrets"] == ["KEY"] * is_there


def test_another_credential_is_refused_and_logged(user, api):
    basic = base64.b64encode(b"me:theirs").decode()
    mixed = base64.b64encode(b"enclos-held-KEY:theirs").decode()
    foreign = [get("/", f"{field}\r\n") for field in (
        "x-api-key: theirs", "X_API_KEY: theirs", "Authorization: Bearer theirs",
        "Cookie: s=theirs",
        f"Authorization: Basic {basic}", f"Authorization: Basic {mixed}", "PRIVATE-TOKEN: theirs",
        "x-api-key: $KEY\r\nAuthorization: token theirs", "Authorization: Bearer $KEY, theirs")
    ] + [get("/?a=1&access%5Ftoken=theirs")]
    assert statuses(user, foreign, "--net", HOST)[1] == [200] * len(foreign)
    api.seen.clear()
    run, answers = statuses(user, foreign, *HOLD)
    assert (answers, api.seen) == ([403] * len(foreign), [])
    assert codes(run) == ["other_credential"] * len(foreign)
    assert user.report(run.log)["logs"][0]["run"]["denials"][0]["concern"] == "credential"


def test_requests_limits_methods_and_paths_as_the_server_reads_them(user, api):
    allowed = [get("/repos/a/b?x=/../"), get("/%72epos/a%2Fb"), get("/issues", method="POST")]
    unlisted = [get("/admin"), get("/repos/a", method="DELETE"), get("/repos%2Fa"), get("/Repos/a"),
                get("/issues/1", method="POST"), get("/admin?/repos/a")]
    ambiguous = [get(target) for target in (
        "/repos/../admin", "/repos/%2e%2E/admin", "/repos/..%2fadmin", "/repos/..;/admin",
        "/repos/%252e%252e/admin", "/repos/..\\admin", "/repos//a", "/repos/%zz", "/repos/a%00",
        "/repos/a#b", f"https://{HOST}/admin", "/repos/a?_method=DELETE")
    ] + [get("/repos/a", "X-HTTP-Method-Override: DELETE\r\n")]
    run, answers = statuses(user, allowed + unlisted + ambiguous, "--net", HOST,
                            *limits(user, "GET /repos/*", "POST /issues"))
    assert answers == [200] * 3 + [403] * len(unlisted) + [400] * len(ambiguous)
    assert codes(run) == (["request_not_listed"] * len(unlisted)
                          + ["ambiguous_request"] * len(ambiguous))
    assert [line[:2] for line in requests_of(run)] == [
        ("GET", "/repos/a/b"), ("GET", "/repos/a%2Fb"), ("POST", "/issues")]
    assert len(api.seen) == 3 and f"{HOST}:443 for DELETE /repos/a" in run.err
    assert statuses(user, allowed[:1], "--net", HOST, *limits(user))[1] == [403]


def test_requests_with_two_readings_are_refused(user, api):
    posts = [get("/", fields, "POST") + "0\r\n\r\n" for fields in (
        "Content-Length: 5\r\nTransfer-Encoding: chunked\r\n", "Content-Length: +5\r\n",
        "Content-Length: 5\r\nContent-Length: 0\r\n", "Transfer-Encoding: gzip, chunked\r\n",
        "Transfer-Encoding : chunked\r\n", "A: b\r\n Content-Length: 5\r\n", "A: b\rC: d\r\n")]
    others = [get("/", f"Host: {OTHER}\r\n"), "PRI * HTTP/2.0\r\n\r\n", get("/a/../b"),
              get("/", "Upgrade: websocket\r\n"), get("/", "A: " + "a" * 70000 + "\r\n")]
    run, answers = statuses(user, posts + others, *HOLD)
    assert (answers, api.seen) == ([400] * len(posts) + [403, 400, 400, 426, 400], [])
    assert codes(run) == ["malformed_request"] * len(posts) + [
        "other_host", "not_a_request", "ambiguous_request", "websocket", "request_too_long"]


def test_a_limit_holds_without_tls_too_and_the_value_is_not_sent_in_clear(user, world, api):
    world.serve(plain := Api(), port=80)
    run = user.run(shell(f"""for way in '' "--noproxy {HOST}" -p; do for path in ok no; do
        curl -so /dev/null -w '%{{http_code}} ' $way http://{HOST}/$path; done; done
        curl -s -H "x-api-key: $KEY" http://{HOST}/ok
    """), "--credential", f"KEY={HOST}:80", *limits(user, "GET /ok", host=f"{HOST}:80"))
    assert run.out.startswith("200 403 " * 3) and "only over TLS" in run.out
    assert [(request.path, request.headers["x-api-key"]) for request in plain.seen] == [
        ("/ok", None)] * 3


def test_a_service_of_this_machine_gets_it_and_the_run_cannot_take_its_place(user, world, api):
    server = world.serve(plain := Api(), port=0, address="127.0.0.1")
    hold = "--credential", f"KEY=localhost:{server.port}"
    run = user.run(shell(f'curl -sS -H "x-api-key: $KEY" http://127.0.0.1:{server.port}/'), *hold)
    assert run.out == "fine", run.err
    assert plain.seen[0].headers["x-api-key"] == VALUE
    world.servers.pop().close()
    listen = client("socket.create_server(('127.0.0.1', int(sys.argv[1])))", str(server.port))
    assert user.run(listen, "--net", f"localhost:{server.port}").status == 0
    assert codes(user.run(listen, *hold)) == ["held_port"]


def test_an_echo_does_not_hand_over_the_value(user, api):
    def echo(request):
        sent = request.headers["Authorization"]
        request.wfile.write(f"HTTP/1.1 401 {sent}\r\nSet-Cookie: a=b\r\n"
                            f"Location: /{quote(VALUE, '')}"
                            "\r\nTransfer-Encoding: chunked\r\n\r\n".encode())
        for byte in f"<{sent}|{VALUE}|real".encode():
            request.wfile.write(b"1\r\n%c\r\n" % byte)
        request.wfile.write(f"0\r\nTrailer-Note: {sent}\r\n\r\n".encode())

    api.answer = echo
    for option in '-H "Authorization: Bearer $KEY"', '-u "me:$KEY"':
        out = user.run(curl("-i", option), *HOLD).out
        sent = api.seen[-1].headers["Authorization"].split()[1].rstrip("=")
        assert out.endswith(f"|{'*' * len(VALUE)}|real") and "Cookie" not in out
        assert sent not in out and "0123456789" not in out


def test_a_compressed_answer_is_not_asked_for_nor_passed_on(user, api):
    api.answer = lambda request: request.reply(200, gzip.compress(VALUE.encode()),
                                               Content_Encoding="gzip")
    assert user.run(curl("--compressed"), "--net", HOST).out == VALUE
    run = user.run(curl("--compressed"), *HOLD)
    assert api.seen[-1].headers["Accept-Encoding"] == "identity" and "compressed" in run.out
    assert (codes(run), requests_of(run)) == (["answer_compressed"], [("GET", "/", 200, None)])


@pytest.mark.parametrize("hosts, days, is_known, cause", [
    ([HOST], 1, False, "issuer"), ([OTHER], 1, True, "mismatch"), ([HOST], -1, True, "expired")])
def test_a_server_that_fails_its_check_gets_nothing(user, api, hosts, days, is_known, cause):
    api.context, root = certify(user.root / "second", hosts, days)
    run = user.run(curl('-H "x-api-key: $KEY"'), *HOLD,
                   env={"SSL_CERT_FILE": str(root)} if is_known else {})
    assert (api.seen, codes(run), requests_of(run)) == ([], ["server_untrusted"], [])
    assert cause in run.out


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"])
def test_the_users_own_authority_counts(user, api, variable):
    api.context, root = certify(user.root / "second", [HOST])
    (root.parent / "0123abcd.0").symlink_to(root)
    value = root.parent if variable == "SSL_CERT_DIR" else root
    assert user.run(curl(), *HOLD, env={variable: str(value)}).out == "fine"


def test_a_client_that_does_not_trust_the_proxy_is_explained(user, api):
    run = user.run(curl("--cacert /etc/ssl/certs/ca-certificates.crt"), *HOLD)
    assert (run.status, codes(run)) == (60, ["proxy_untrusted"]) and "$SSL_CERT_FILE" in run.err


@pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")
def test_node_and_a_run_without_tmpdir_trust_the_proxy(user, api):
    fetch = f"fetch('https://{HOST}/', {{headers: {{'x-api-key': process.env.KEY}}}})"
    run = user.run(["node", "-e", f"{fetch}.then(a => a.text()).then(console.log)"], *HOLD,
                   "--without", "tmpdir")
    assert (run.out, api.seen[0].headers["x-api-key"]) == ("fine\n", VALUE), run.err


def test_an_answer_streams_and_a_request_without_one_is_recorded(user, api):
    go_on = threading.Event()

    def answer(request):
        if request.path == "/stream":
            request.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
                                b"3\r\none\r\n")
        go_on.wait()

    api.answer = answer
    front = user.start("enclos", "run", *HOLD, "--", *secure(r"""
        print(until(send(b"GET /stream HTTP/1.1\r\n\r\n"), b"one")[-3:].decode())
        silent = send(b"DELETE /silent HTTP/1.1\r\nx-api-key: $KEY\r\n\r\n")
        input()
    """), stdin=-1)
    assert front.stdout.readline() == "one\n"
    wait_until(lambda: len(api.seen) == 2)
    run = user.finish(front)
    go_on.set()
    assert requests_of(run) == [("GET", "/stream", 200, None), ("DELETE", "/silent", None, "KEY")]
    assert "warning" not in run.err


def test_large_bodies_and_many_requests_pass_on_one_connection(user, api):
    data = os.urandom(3 << 20)
    user.write(user.workspace / "data", data)
    api.answer = lambda request: request.reply(200, request.body)
    each = f"--data-binary @data https://{HOST}/"
    run = user.run(shell(f"curl -s {each} --next -s -H 'Transfer-Encoding: chunked' {each} "
                         f"--next -sIo /dev/null https://{HOST}/ --next -s {each} | sha256sum"),
                   *HOLD)
    assert run.out.split()[0] == hashlib.sha256(data * 3).hexdigest()
    (sent, received), = run.byte_counts
    assert min(sent, received) > 3 * len(data) and len(requests_of(run)) == 4


@pytest.mark.parametrize("sent, status, said", [
    (b"", 0, "closed the connection"), (b"SSH-2.0\r\n\r\n", 0, "malformed"),
    (b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf", 56, "half"),
    (b"HTTP/1.0 200 OK\r\n\r\nwhole", 0, "whole")])
def test_a_servers_failure_is_told_or_shown(user, api, sent, status, said):
    def answer(request):
        request.wfile.write(sent)
        request.close_connection = True

    api.answer = answer
    run = user.run(curl(), *HOLD)
    assert said in run.out and bool(run.status) == bool(status), run.err


def test_an_upstream_proxy_and_a_late_grant_keep_it_working(user, world, api):
    def upstream(peer):
        asked.append(read_until(peer).split()[1])
        peer.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        api(peer)

    asked = []
    world.serve(upstream, port=3128)
    user.env["https_proxy"] = f"http://{GOOD}:3128"
    run = user.run_meanwhile(lambda: user.check("enclos", "allow", OTHER), *HOLD,
                             then=f'curl -sS -H "x-api-key: $KEY" https://{HOST}/')
    assert (run.out, asked) == ("fine", [f"{HOST}:443".encode()])
    assert api.seen[0].headers["x-api-key"] == VALUE and not api.server.connections


def test_an_agents_key_is_held_by_default_also_for_a_gateway(user, world, api):
    def sent_to(url, *flags, **env):
        run = user.run(shell(f'curl -so /dev/null -H "x-api-key: $ANTHROPIC_API_KEY" {url}; env'),
                       "--profile", "claude", *flags, env={"ANTHROPIC_API_KEY": VALUE, **env})
        return (api.seen + plain.seen).pop().headers["x-api-key"] == VALUE, VALUE in run.out

    world.serve(plain := Api(), port=80)
    gateway = f"https://{HOST}/v1"
    assert sent_to("https://api.anthropic.com") == (True, False)
    assert sent_to("https://api.anthropic.com", "--secret", "ANTHROPIC_API_KEY") == (True, True)
    assert sent_to(gateway, "--net", HOST, ANTHROPIC_BASE_URL=gateway) == (True, False)
    assert sent_to(gateway, "--net", HOST, "--env", f"SHOP_BASE_URL={gateway}") == (False, False)
    user.write(user.home / ".claude/settings.json",
               f'{{"env": {{"ANTHROPIC_BASE_URL": "{gateway}"}}}}')
    assert sent_to(gateway, "--net", HOST) == (True, False)
    assert sent_to(f"http://{HOST}", "--net", f"{HOST}:80",
                   ANTHROPIC_BASE_URL=f"http://{HOST}") == (True, True)


def test_a_gateway_gets_only_its_own_key_and_a_placeholder_is_left_alone(user):
    def passed(*flags, command=(), **env):
        keys = {"ANTHROPIC_API_KEY": VALUE, "OPENAI_API_KEY": VALUE.upper(), **env}
        run = user.run([*shell("env"), *command], *flags, "--net", "plain.test:80", env=keys)
        return [name for name in keys if f"{name}={keys[name]}\n" in run.out and "KEY" in name]

    for name, expected in ("ollama", []), ("openai", ["OPENAI_API_KEY"]):
        user.write(user.home / ".config/opencode/opencode.json", json.dumps({"provider": {
            name: {"npm": "openai-compatible", "options": {"baseURL": "http://plain.test/v1"}}}}))
        assert passed("--profile", "opencode") == expected
    for key, expected in ("OTHER", []), ("OPENAI_API_KEY", ["OPENAI_API_KEY"]):
        assert passed("--profile", "codex", command=[
            'model_providers.a.base_url="http://plain.test"', f"model_providers.a.env_key={key}"
        ]) == expected
    assert passed("--profile", "claude", "--net", "localhost:1", ANTHROPIC_API_KEY="ollama",
                  ANTHROPIC_BASE_URL="http://localhost:1") == ["ANTHROPIC_API_KEY"]


def test_a_project_keeps_its_own_authority_for_other_hosts(user, api):
    api.context, root = certify(user.root / "second", [OTHER])
    user.init_repository()
    user.check("git", "config", "http.sslCAInfo",
               user.write(user.workspace / "ca", root.read_text()))
    user.run(shell(f"git ls-remote https://{OTHER}/a; SSL_CERT_FILE=ca curl https://{OTHER}/b"),
             *HOLD, "--net", OTHER)
    assert {request.path[:2] for request in api.seen} == {"/a", "/b"}


def test_a_client_learns_when_its_connection_is_over(user, world, api):
    world.serve(lambda peer: api.context.wrap_socket(peer, server_side=True).unwrap(), port=444)
    world.serve(Api(), port=80)
    run = user.run(secure(r"""
        idle = ssl.create_default_context().wrap_socket(tunnel(sys.argv[1] + ":444"),
                                                        server_hostname=sys.argv[1])
        print(idle.recv(1), rest(ask(b"GET http://%s/ HTTP/1.1\r\n\r\n" % sys.argv[1].encode())[0]))
        os.system(f"curl -si http://{sys.argv[1]}/")
    """, HOST), "--credential", f"KEY={HOST}:444", "--credential", f"KEY={HOST}:80")
    assert run.out.startswith("b'' b'fine'") and "Connection: close" in run.out, run.err


@pytest.mark.parametrize("profile, variable, host", [
    ("github", "GH_TOKEN", "github.com"), ("gitlab", "GITLAB_TOKEN", "gitlab.com")])
def test_git_pushes_and_clones_over_https(user, api, profile, variable, host):
    def serve_git(request):
        sent = base64.b64decode((request.headers["Authorization"] or "Basic ").split(" ")[1])
        if not sent.endswith(f":{VALUE}".encode()):
            return request.reply(401, WWW_Authenticate='Basic realm="git"')
        path, _, query = request.path.partition("?")
        head, _, body = user.check("git", "http-backend", input=request.body, errors=None, env={
            "GIT_PROJECT_ROOT": str(user.root), "GIT_HTTP_EXPORT_ALL": "1", "REMOTE_USER": "me",
            "REQUEST_METHOD": request.command, "PATH_INFO": path, "QUERY_STRING": query,
            "CONTENT_TYPE": request.headers["Content-Type"] or ""}).partition(b"\r\n\r\n")
        request.reply(200, body, Content_Type=head.decode().split("Content-Type: ")[1].split()[0])

    api.answer = serve_git
    user.write(user.workspace / "large", os.urandom(2 << 20))
    user.init_repository()
    user.check("git", "init", "-q", "--bare", "-b", "main", user.root / "r.git")
    work = shell(f"git push -q https://{host}/r.git main && git clone -q https://{host}/r.git "
                 "$TMPDIR/copy && cmp large $TMPDIR/copy/large")
    assert user.run(work, "--profile", profile).status != 0
    run = user.run(work, "--profile", profile, env={variable: VALUE})
    assert run.status == 0, run.err
    assert ("POST", "/r.git/git-receive-pack", 200, variable) in requests_of(run)


def test_a_value_that_reaches_the_run_anyway_is_not_called_held(user):
    run = user.run(["echo", VALUE], *HOLD, env={"KEY": VALUE})
    data = user.report(run.log)["logs"][0]["run"]
    assert (data["secrets"], data["credentials"]) == (["KEY"], []) and "single quotes" in run.err
    assert VALUE.encode() not in run.log.read_bytes()


@pytest.mark.parametrize("given, advice", [
    ("KEY", "VAR=HOST"), ("UNSET=a.test", "export it"), ("KEY=*.a.test", "wildcard"),
    ("KEY=https://a.test/x", "not a host"), ("KEY=ghp_" + "A1" * 18, "not the value"),
    ("credentials: [KEY]", "{VARIABLE: [HOST"), ("requests: {a.test: [/x]}", "a method and a path"),
    ("requests: {a.test: [get /x]}", "capitals"), ("requests: {a.test: ['GET /x?y']}", "query"),
    ("requests: {a.test: }", "GET /path"), ("requests: {a.test: [GET /a/../b]}", "'..'")])
def test_bad_input_names_the_way_out(user, given, advice):
    flags = (("--policy", user.write(user.root / "p.yml", given)) if ": " in given
             else ("--credential", given))
    said = user.refused_launch(*flags, env={"KEY": VALUE})
    assert advice in said and "A1A1" not in said


def test_the_printed_policy_reads_back(user):
    text = "credentials: {A: [a.test, b.test], B: a.test}\nrequests: {a.test: [GET /*], b.test: []}"
    printed = user.check("enclos", "policy", "--policy", user.write(user.root / "p.yml", text))
    again = user.check("enclos", "policy", "--policy", user.write(user.root / "q.yml", printed))
    for policy in map(yaml.safe_load, (printed, again)):
        assert policy["credentials"] == {"A": ["a.test", "b.test"], "B": ["a.test"]}
        assert policy["requests"] == {"a.test": ["GET /*"], "b.test": []}
        assert policy["net"] == ["a.test:443", "b.test:443"]
