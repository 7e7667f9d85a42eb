"""The launcher under AddressSanitizer and ThreadSanitizer, with all of its threads busy."""
import shutil
import socket

import pytest

from faults import THOROUGH
from harness import PROJECT
from world import Server, client, echo

RUNTIMES = {"sanitized": b"libasan", "tsan": b"libtsan"}


def use_build(user, build):
    """Makes that build the user's enclos. Returns the directory that its reports go to."""
    reports, directory = user.mkdir(user.root / "reports"), user.mkdir(user.root / build)
    program = directory / "instrumented"
    shutil.copy(PROJECT / "build" / build / "launcher/enclos", program)
    assert RUNTIMES[build] in program.read_bytes()
    # The sanitizers' fixed address ranges clash with the randomization of newer kernels.
    user.write(directory / "enclos", f'#!/bin/sh\nexec setarch -R {program} "$@"\n', 0o755)
    user.env["PATH"] = f"{directory}:{user.env['PATH']}"
    user.env["ASAN_OPTIONS"] = f"log_path={reports}/address detect_leaks=0"
    user.env["TSAN_OPTIONS"] = f"log_path={reports}/thread report_thread_leaks=0"
    return reports


@pytest.mark.parametrize("hides", [[], ["--hide", ".env"]], ids=["plain", "hiding"])
@pytest.mark.parametrize("build", RUNTIMES)
def test_every_kind_of_record_from_many_threads_at_once(user, tools, loopback, build, hides):
    reports = use_build(user, build)
    user.init_repository()
    user.copy_program("/bin/true", user.workspace / "built")
    server = Server(socket.create_server(("127.0.0.1", 0)), echo)
    rounds = 40 if THOROUGH else 5
    mix = client("""
        import subprocess
        from concurrent.futures import ThreadPoolExecutor
        def work(number):
            subprocess.run(["./built"], check=True)
            subprocess.run([sys.argv[1]], check=True, stdout=subprocess.DEVNULL)
            open(f"file-{number}", "w").close()
            os.close(os.open(f"/dev/shm/mix-{os.getpid()}-{number}", os.O_CREAT | os.O_RDWR))
            for end in os.openpty():
                os.close(end)
            assert libc.mkdir(b"/refused", 0) < 0
            with socket.create_server(("127.0.0.1", 0)) as own:
                socket.create_connection(own.getsockname()).close()
            socket.gethostbyname(f"{number}.good.test")
            assert not libc.gethostbyname(b"bad.test")
            with socket.socket(type=socket.SOCK_DGRAM) as own:
                own.bind(("127.0.0.1", 0))
                own.sendmsg([b"x"], [], 0, own.getsockname())
            with tunnel(f"localhost:{sys.argv[2]}") as peer:
                assert ping(peer) == "ping"
        list(ThreadPoolExecutor(8).map(work, range(int(sys.argv[3]))))
    """, tools / "bin/tool", str(server.port), str(8 * rounds))
    run = user.run(mix, "--build", "--pin", tools, "--net", f"localhost:{server.port}",
                   "--net", "*.good.test", "--udp", *hides)
    server.close()
    assert not "".join(path.read_text() for path in reports.iterdir())
    assert run.status == 0 and "Sanitizer" not in run.err, run.err
    counts = (run.denials.count(("create", "/refused")), len(run.changes), len(run.byte_counts))
    assert counts == (8 * rounds,) * 3 and len(run.execs) == 1 + 16 * rounds
