"""The limits that take long to reach. The large trees are one small tree, mounted many times."""
import os
import re
import resource
import shutil
import socket
import subprocess
import threading
from dataclasses import replace
from pathlib import Path

import pytest

import harness
import world as network
from browser import Browser
from enclog import PREAMBLE, Forger, LongForger, chain_after, message, sha256, version
from harness import monitor_of, of_type, python, shell, wait_until
from limits import (capped, changes_of, descriptors, gives_up, render, signed, status_of, store)
from test_profiles import write_profile
from test_sockets import FULL_BACKLOG
from test_suggest import forge
from world import client, libc, must

MS_BIND = 0x1000
ALLOW = ("--net", "*.good.test")


@pytest.fixture(autouse=True)
def patience(monkeypatch):
    monkeypatch.setattr(harness, "TIMEOUT", 900)


def fill(user, top, count, make=Path.touch, each=2000):
    """Makes exactly that many entries below the top. It needs the mounts of `loopback`."""
    model = user.mkdir(user.root / f"model-{make.__name__}-{each}")
    for number in range(len(os.listdir(model)), each - 1):
        make(model / str(number))
    for number in range(count // each):
        place = user.mkdir(top / f"d{number}")
        must(libc.mount(bytes(model), bytes(place), None, MS_BIND, None))
    for number in range(count % each):
        make(user.mkdir(top) / f"e{number}")
    return top


def test_directories_in_the_writable_places(user, loopback):
    most, = capped(user, "hook_search_entries")
    fill(user, user.workspace, most - 100, Path.mkdir)
    run = user.run(shell("mkdir $(seq 100)"), verdict="rejected")
    assert run.protected == [("hidden", str(user.workspace))]
    assert f"more than {most} directories" in user.refused_launch()


def test_protected_files_in_the_writable_places(user, loopback):
    most, = capped(user, "hook_search_entries")
    top = fill(user, user.workspace / "top", most - 2000)
    assert user.run(["true"], "--protect", top).status == 0
    fill(user, top / "more", 1000)
    assert f"more than {most} directories" in user.refused_launch("--protect", top)


def test_hidden_files(user, loopback):
    most, entries = capped(user, "hidden_files")
    top = user.mkdir(user.home / "top")
    user.check(*shell(f"seq {most - 1} | xargs touch"), cwd=top)
    assert user.run(["true"], "--hide", top).status == 0
    user.write(top / "more", "")
    assert f"hide {most} files" in user.refused_launch("--hide", top)
    wide = fill(user, user.home / "wide", entries + 2000)
    assert f"among {entries}" in user.refused_launch("--hide", wide / "**/.env")


def test_search_for_secrets(user):
    entries, named, start = capped(user, "secret_search")
    write_profile(user, "agent", "state: AGENT_HOME\n")
    for number in range(named):
        user.write(user.workspace / f"{number}.key", "x")
    user.write(user.workspace / "early.pem", "PRIVATE KEY".rjust(start))
    user.write(user.workspace / "late.pem", "PRIVATE KEY".rjust(start + 1))
    user.write(user.workspace / "deep/.env", "x")
    assert "9.key and 2 more" in user.run(["true"], "--profile=agent").err
    user.check(*shell(f"seq {entries - named - 3} | xargs touch"))
    assert "9.key and 1 more" in user.run(["true"], "--profile=agent").err


def test_secret_names_that_a_run_gives(user):
    most, = capped(user, "secret_names")
    run = user.run(shell(f"for n in $(seq 0 {most}); do echo >$n.key; done; cat 0.key 1.key"))
    assert [event["path"] for event in of_type(run.events, "secret_read")] == [
        f"{user.workspace}/0.key"]


def test_git_configurations(user):
    """Each has only harmless keys, so it counts only if it is not compared by key."""
    most, size = capped(user, "git_configurations")
    make = python("""
        for number in range(int(sys.argv[1])):
            os.makedirs(f"{number}/.git")
            open(f"{number}/.git/config", "w").write(
                f"[user]\\nname = {number}\\n".ljust(int(sys.argv[2]), "#"))
    """)
    for count, length, counted in (most + 1, 0, 1), (1, size, 0), (1, size + 1, 1):
        run = user.run([*make, str(count), str(length)], cwd=user.mkdir(user.root / str(length)),
                       verdict="rejected" if counted else "verified")
        assert len(run.protected) == counted


def test_hooks_that_are_looked_up(project, user):
    most, = capped(user, "hook_lookups")
    project.hand(f"mkdir hooks; for n in $(seq {most + 1}); do cp /bin/true hooks/$n; done; "
                 "git add -A; git commit -qm Hooks; git switch -q main; mkdir hooks; "
                 "touch hooks/old; git add -A; git commit -qm Old; git config core.hooksPath hooks")
    run = project.agent("git switch -q topic", verdict="rejected")
    added = [one["tracked"] for one in of_type(run.events, "protected") if one["how"] == "added"]
    assert sorted(added) == [False] + [True] * most


def test_entries_in_a_pin(user, loopback):
    most, = capped(user, "pin_entries")
    top = fill(user, user.root / "top", most)
    try:
        assert str(most) in user.check("enclos", "pin", top, stderr=subprocess.STDOUT)
        (top / "more").touch()
        result = user.call("enclos", "pin", top)
        assert result.returncode and f"more than {most} entries" in result.stderr
    finally:
        shutil.rmtree(user.state)


@pytest.fixture
def all_descriptors():
    resource.setrlimit(resource.RLIMIT_NOFILE, (descriptors(), descriptors()))


def test_connections_at_once(user, world, all_descriptors):
    most, spare = capped(user, "proxy_connections")
    most, held = min(most, descriptors() // 2 - spare), []
    world.serve(lambda peer: held.append(peer.dup()))
    run = user.run(client("""
        peers = [tunnel("a.good.test:443") for _ in range(int(sys.argv[1]))]
        print(until(proxy(), b"\\n").decode())
        for peer in peers:
            peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    """, str(most)), *ALLOW)
    assert re.match(f"HTTP/1.1 503 .* {most} connections", run.out), run.err
    assert len(run.connections) == most


def test_waiting_for_the_proxy(user, world):
    """Each wait is counted in steps of 5 s, and all go on at once."""
    head, first = capped(user, "proxy_seconds")
    connect, _ = capped(user, "proxy_connect")
    world.serve(network.echo)
    with world.outside():
        full = socket.create_server((network.GOOD, 80), backlog=0)
    with full, socket.create_connection((network.GOOD, 80)):
        run = user.run(client(r"""
            peers = [proxy(), tunnel("a.good.test:443"), proxy(), proxy()]
            start = time.monotonic()
            for peer, text in zip(peers, [b"CONN", b"\x16\3\1", b"CONNECT a.good.test:80 "
                                          b"HTTP/1.1\r\n\r\n", b""]):
                peer.sendall(text)
            for peer in peers:
                print(peer.recv(12).hex(), int(time.monotonic() - start + 1) // 5 * 5)
        """), *ALLOW, "--net", "a.good.test:80")
    assert run.out.splitlines() == [f"{b'HTTP/1.1 408'.hex()} {head}", f"15030300020231 {head}",
                                    f"{b'HTTP/1.1 504'.hex()} {connect}", f" {first}"], run.err


def test_addresses_of_a_host(user, world, monkeypatch):
    _, most = capped(user, "proxy_connect")
    closed = [f"203.0.113.{100 + number}" for number in range(most)]
    with world.outside():
        network.ip("".join(f"addr add {one}/24 dev far\n" for one in [*closed, "203.0.113.127"]))
        server = socket.create_server(("203.0.113.127", 443))
    monkeypatch.setitem(network.NAMES, "at.good.test", [*closed[1:], "203.0.113.127"])
    monkeypatch.setitem(network.NAMES, "past.good.test", [*closed, "203.0.113.127"])
    with server:
        run = user.run(client("print(status('at.good.test:443'), status('past.good.test:443'))"),
                       *ALLOW)
    assert re.findall(r"HTTP/1.1 (\d+)", run.out) == ["200", "502"], run.err


def test_last_bytes(user, world):
    capped(user, "final_upload_seconds")
    done = threading.Event()
    world.serve(lambda peer: done.wait())
    run = user.run(client("""
        peer = tunnel("a.good.test:443"); peer.settimeout(1); peer.sendall(bytes(1 << 26))
    """), *ALLOW)
    done.set()
    assert "had not taken all" in run.err and of_type(run.events, "disconnect")[0]["cut"]


def test_blocked_connects(user, loopback, all_descriptors):
    """The monitor has a timer for each call that it is making."""
    most = min(*capped(user, "blocked_connects"), descriptors() // 8)
    process = user.start("enclos", "run", "--", *client(FULL_BACKLOG + """
    threading.stack_size(1 << 16)
    free = socket.socket(1); free.bind("free"); free.listen()
    for _ in range(int(sys.argv[2])):
        threading.Thread(target=connect, daemon=True).start()
    print(); input()
    further = threading.Thread(target=socket.socket(1).connect, args=["free"], daemon=True)
    further.start(); further.join(2)
    print(further.is_alive())
    server.accept(); further.join()
    os._exit(0)
    """, "1", str(most)), stdin=subprocess.PIPE)
    assert process.stdout.readline() == "\n"
    monitor = monitor_of(process.pid)
    wait_until(lambda: Path(f"/proc/{monitor}/timers").read_text().count("ID:") >= most)
    run = user.finish(process)
    assert (run.status, run.out) == (0, "True\n"), run.err


def skipped_all(run):
    skipped, = of_type(run.events, "skipped")
    assert skipped["all"] and skipped["detail"] in run.err
    return skipped["detail"]


def test_files_in_a_snapshot(project, user, loopback):
    most, = capped(user, "snapshot_files")
    fill(user, project.path / "top", most // 2000 * 2001, each=2001)
    assert not of_type(project.agent("true").events, "skipped")
    user.write(project.path / "more", "")
    assert f"more than {most} files" in skipped_all(project.agent("true"))


def test_waiting_for_a_snapshot(project, user):
    seconds, _ = capped(user, "snapshot_git")
    project.hand("echo '* filter=slow' >.gitattributes; git config filter.slow.clean 'sleep 999'")
    assert skipped_all(project.agent("true")) == f"git took more than {seconds} s"


def test_waiting_for_git_settings(user):
    _, seconds, _ = capped(user, "git_settings")
    user.write(user.home / ".gitconfig", "[include]\npath = pipe\n")
    user.check("mkfifo", user.home / "pipe")
    assert f"took more than {seconds} s" in user.run(["true"]).err


def test_waiting_for_a_range(project, user):
    seconds, _ = capped(user, "range_git")
    project.hand("mkfifo .git/pipe; git config include.path pipe")
    assert f"git took more than {seconds} s" in gives_up(user, "--range", "main..topic")


def tree_of(project, entries):
    kinds = {"100644": "blob", "040000": "tree"}
    return project.hand("git mktree", input="".join(
        f"{mode} {kinds[mode]} {id}\t{name}\n" for name, (mode, id) in entries.items()))


def many_files(project, count, name="{}", content=""):
    """A tree's entries for that many files, in thousands that share one tree."""
    file = "100644", project.hand("git hash-object -w --stdin", input=content)
    thousand = "040000", tree_of(project, {name.format(n): file for n in range(1000)})
    return {**{f"d{n}": thousand for n in range(count // 1000)},
            **{name.format(n): file for n in range(count % 1000)}}


def propose(project, entries, below=()):
    """Makes "topic" add the entries to a main branch that is empty."""
    for name in reversed(below):
        entries = {name: ("040000", tree_of(project, entries))}
    base = project.hand(f"git commit-tree -m Base {tree_of(project, {})}")
    head = project.hand(f"git commit-tree -m Head -p {base} {tree_of(project, entries)}")
    project.hand(f"git update-ref refs/heads/main {base}; git update-ref refs/heads/topic {head}")
    return "--range", "main..topic"


def test_output_for_a_snapshot(project, user):
    _, size = capped(user, "snapshot_git")
    propose(project, many_files(project, size // 3000 + 1), ["d" * 249] * 12)
    project.hand("rm .git/index; git -c index.version=4 read-tree topic")
    assert skipped_all(project.agent("true")) == f"git's answer is larger than {size >> 20} MiB"


def test_output_for_a_range(project, user):
    _, size = capped(user, "range_git")
    arguments = propose(project, many_files(project, size // 3100), ["d" * 249] * 12)
    assert f"larger than {size >> 20} MiB" in gives_up(user, *arguments)


def test_written_files(project, user):
    most, = capped(user, "files_and_steps")
    run = project.agent(f"mkdir 0; (cd 0; touch $(seq 2000)); for n in $(seq {most // 2000 - 4}); "
                        "do mv $((n - 1)) $n; done; echo >early; for n in $(seq $n $((n + 4))); "
                        "do mv $n $((n + 1)); done; echo >late")
    assert (run.changes["early"]["by_run"], run.changes["late"]["by_run"]) == (True, False)
    assert f"reached {most} files" in run.err


def test_kept_content(project, user):
    size, versions = capped(user, "filter_content")
    project.hand("echo '*.txt text' >.gitattributes")
    run = project.agent(f"for n in $(seq {versions + 1}); do printf '%s\\r\\n' $n >a.txt; "
                        "git add a.txt; done")
    assert [one["by_run"] for one in of_type(run.events, "change")] == [False] + [True] * 63
    run = project.agent("printf '1\\r\\n' >early.txt; for n in $(seq 16); do "
                        f"yes $n | head -c {size // 16 - 1} >big; "
                        "rm big; done; seq -f '%g\r' 99 >late.txt; echo 1 >plain.txt")
    assert {path: one["by_run"] for path, one in run.changes.items()} == {
        "early.txt": True, "late.txt": False, "plain.txt": True}


def test_created_files(project, user):
    most, = capped(user, "unwatched_files")
    run = project.agent(f"cd $TMPDIR; echo 1 >old; seq {most} | xargs touch; echo 1 >new; "
                        f"seq -f x%g {most - 1} | xargs touch; mv old new {project.path}")
    assert (run.changes["old"]["by_run"], run.changes["new"]["by_run"]) == (False, True)


def test_changes_outside_the_diff(project, user):
    most, _ = capped(user, "moves")
    project.hand("echo 1 >new; git add new; git commit -qm New")
    blob = bytes.fromhex(project.hand("git rev-parse HEAD:new"))
    for others, covered in (most - 1, True), (most, False):
        forger = LongForger()
        for number in range(others):
            forger.change(b"other%d" % number, None, blob)
        forger.change(b"old", None, blob)
        forger.change(b"new", None, blob, {5: version(blob)}, source=b"old")
        report = render(user, "json", "--range", "main..topic", *signed(user, forger))
        assert report["files"][0]["covered"] == covered


def large_log(user, size, target=lambda number: b"/"):
    """Exactly that size. Its denials' targets are mostly zeros, and those are holes in the file."""
    forger, piece, chain = Forger(), 8 << 20, sha256(PREAMBLE)
    path, at, count = user.write(user.root / "large.enclog", PREAMBLE), len(PREAMBLE), size // piece
    forger._chain = lambda: chain_after(forger.frames, chain)

    def deny(number, length):
        forger.deny(target=target(number).ljust(length, b"\0")).checkpoint()
        return forger.seal({2: count}) if number == count - 1 else forger
    with open(path, "r+b") as file:
        for number in range(count):
            deny(number, piece)
            if number == count - 1:
                excess = at + sum(len(frame.encode()) for frame in forger.frames) - size
                del forger.frames[:], forger.keys[-1]
                deny(number, piece - excess)
            for frame in forger.frames:
                chain = chain_after([frame], chain)
                data = replace(frame, link=chain[:4]).encode()
                os.pwrite(file.fileno(), data[:4096], at)
                at += len(data)
            forger.frames.clear()
    return "--signers", user.write(user.root / "signers", forger.signers_line()), path


def test_size_of_a_log(user):
    most, = capped(user, "log_size")
    assert user.check("auditverify", *large_log(user, most)).startswith("verified")
    assert f"{most >> 20} MiB" in gives_up(user, *large_log(user, most + 1))


def test_a_log_in_memory(project, user):
    most, = capped(user, "log_in_memory")
    arguments = large_log(user, most, lambda number: b"/%d/" % number)
    assert user.check("auditverify", *arguments).startswith("verified")
    os.truncate(arguments[-1], most + 1)
    blob = project.hand(f"git -c core.compression=1 hash-object -w {arguments[-1]}")
    arguments = propose(project, {"a.enclog": ("100644", blob)}, [".enclos", "logs"])
    assert f"{most >> 20} MiB that a log" in gives_up(user, *arguments)


def test_logs_in_one_call(project, user, loopback):
    most, = capped(user, "logs_per_call")
    *trust, log = signed(user, Forger().exec())
    logs = user.mkdir(user.root / "logs")
    must(libc.mount(b"tmpfs", bytes(logs), b"tmpfs", 0, None))
    shutil.copy(log, logs / "0.enclog")
    for number in range(1, most):
        os.link(logs / "0.enclog", logs / f"{number}.enclog")
    assert f"{most} logs checked" in render(user, "markdown", *trust, logs)
    assert f"more than {most} logs" in gives_up(user, *trust, logs, log)
    arguments = propose(project, many_files(project, most + 1, "{}.enclog"), [".enclos", "logs"])
    assert f"more than {most} logs" in gives_up(user, *arguments)


def test_files_in_a_range(project, user):
    most, = capped(user, "range_files")
    assert f"0 of {most} files" in user.check(
        "auditverify", *propose(project, many_files(project, most)))
    assert f"more than {most} files" in gives_up(
        user, *propose(project, many_files(project, most + 1)))


def rebased(project, user, series, filler="", head=1):
    """The status of a file whose runs all began at other content than the base's."""
    def text(*marks):
        return "".join(f"{n} {'x' if n in marks else '-'}\n\n\n" for n in range(99)) + filler
    user.write(user.root / "base", text())
    project.on_main(f"cp {user.root}/base f")
    project.hand("git reset -q --hard main")
    user.write(project.path / "f", text(head))
    project.commit()
    pairs = [(text(2), text(1, 2))] + [pair(text) for pair in series]
    ids = store(project, [content for pair in pairs for content in pair])
    return status_of(user, "f", changes_of(b"f", zip(ids[::2], ids[1::2])))


def unrelated(count):
    """Series that do not apply to the base, and come after the one that does."""
    return [lambda text, n=n: (f"a{n}\n" + text()[400:], f"b{n}\n" + text()[400:])
            for n in range(count)]


@pytest.mark.parametrize("excess", [0, 1])
@pytest.mark.parametrize("what", ["count", "size", "total"])
def test_versions_for_replaying(project, user, what, excess):
    most, size, total = capped(user, "replay_versions")
    series, length = {"count": (most // 2 - 2 + excess, 1000), "size": (0, size + excess),
                      "total": (total // size // 2 - 2 + excess, size - 100)}[what]
    lines = sum(len(f"{n} -\n\n\n") for n in range(99))
    assert rebased(project, user, unrelated(series), "f" * (length - lines)) == (
        "not_replayed" if excess else "replayed")


def test_merges_for_replaying(project, user):
    """Each side of a merge that no run explains is searched for, among series that conflict."""
    assert capped(user, "replay_merges")[0] == 2000, "the history is made for that"
    project.hand("echo other >f; git commit -qam Other")
    ids = store(project, [f"{number}\n" for number in range(420)])
    for merges, status in (0, "edited"), (5, "not_replayed"):
        forger = changes_of(b"f", [ids[n:n + 2] for n in range(399) if n % 2 == 0 or n > 360])
        for at in range(400, 400 + 4 * merges, 4):
            forger.change(b"f", ids[at], ids[at + 1], {4: message(
                {1: version(ids[at + 2]), 2: version(ids[at + 3])})})
        assert status_of(user, "f", forger) == status


def test_content_for_replaying(project, user):
    """Each series applies to any state and makes new content, and none leads to the head."""
    assert capped(user, "replay_merges")[1] == 512 << 20, "the runs are made for that"
    series = [lambda text, n=n: (text(n), text(n, 50 + n)) for n in range(3, 29, 2)]
    assert rebased(project, user, series, "f" * ((8 << 20) - 1000), head=98) == "not_replayed"


def test_items_of_a_summary(project, user):
    most, text, markdown = capped(user, "summary_items")
    arguments = propose(project, many_files(project, most + 1))
    assert f"and {most + 1 - text} more" in render(user, "text", *arguments)
    assert f"and {most + 1 - markdown} more" in render(user, "markdown", *arguments)
    assert "<p>1 more are left out" in render(user, "html", *arguments)


def test_records_in_the_page(user):
    most, each, _ = capped(user, "html_records")
    forger, count = Forger(), most // each
    for number in range(count):
        forger.deny(target=b"/" * (each + 1))
        if number % 400 == 399:
            forger.checkpoint()
    page = render(user, "html", *signed(user, forger))
    records = page.partition('<script id="records"')[2].partition("</script>")[0]
    omitted = int(re.search(r'"omitted":(\d+)', records)[1])
    assert most < len(records) < most + 2 * each and "/" * each not in records
    assert omitted and records.count('["deny"') + omitted == count


def test_timelines_in_the_page(user):
    *_, most = capped(user, "html_records")
    page = render(user, "html", *signed(user, *(Forger().exec() for _ in range(most + 1))))
    browser = Browser(user.root / "chromium")
    try:
        browser.open(user.write(user.root / "page.html", page))
        assert browser.texts("#timeline > p")[most:] == ["1 more runs are left out."]
    finally:
        browser.close()


def test_targets_of_suggest(user):
    most, = capped(user, "suggest_targets")
    log = forge(user, [("net", f"h{number}.test:443") for number in range(most + 1)])
    text = user.check("enclos", "suggest", log)
    assert f"only {most} targets" in text and f"h{most}.test" in text


def test_entries_that_suggest_searches(user, loopback):
    each, in_all = capped(user, "suggest_search")
    tops = [fill(user, user.root / f"top{n:02}", each) for n in range(in_all // each)]

    def proposed(*paths):
        text = user.check("enclos", "suggest", forge(user, [("read", path) for path in paths]))
        return text.count("\n  - "), "too large to search" in text
    assert proposed(*tops) == (len(tops), False)
    assert proposed(*tops, fill(user, user.root / "top99", 1)) == (len(tops), True)
    (tops[0] / "more").touch()
    assert proposed(tops[0]) == (0, True)


def test_search_for_links(user, loopback):
    _, most = capped(user, "suggest_links")
    target = user.write(user.root / "dotfiles/unit", "")
    log = forge(user, [("write", target)])
    for name in "ab":
        top = user.mkdir(user.home / ".config" / name).parent
    first, last = top.iterdir()
    fill(user, first, most - 3)
    os.symlink(target, last / "link")
    assert "\n  - " not in user.check("enclos", "suggest", log)
    (first / "more").touch()
    assert "\n  - " in user.check("enclos", "suggest", log)


def test_entries_of_a_cache(user):
    places = ".cache/yarn/v6", ".local/share/pnpm/store/v10/files"
    for most, place in zip(capped(user, "cache_directory"), places):
        for excess in 0, 1:
            directory = user.mkdir(user.home / place / str(excess))
            for number in range(most + excess):
                os.link(user.write(user.home / "empty", "") if not number else directory / "0",
                        directory / str(number))
            run = user.run(shell(f"echo >~/{place}/{excess}/new; ls ~/{place}/{excess}"),
                           "--profile", "node")
            assert run.out.count("\n") == (1 if excess else most + 1)


def test_agent_set_up(user):
    entries, size = capped(user, "agent_set_up")
    text = "state: S\nsettings: {path: S, from: ~/mine, names: tree}"
    flags = "--policy", user.write(user.root / "policy.yml", text)
    tree = user.home / "mine/tree"
    for count, each in (entries - 1, 0), (32, size // 32):
        user.check("rm", "-rf", tree)
        for number in range(count):
            os.truncate(user.write(tree / str(number), ""), each)
        for is_past in False, True:
            run = user.run(shell("ls $S/tree | wc -l"), *flags)
            assert ("only a part" in run.err) == is_past
            assert int(run.out) >= count
            user.write(tree / "more", "1")
