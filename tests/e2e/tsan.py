"""A pytest plugin: the tests get build/tsan's launcher, and any report of a race fails them.

    meson setup build/tsan -Db_sanitize=thread && ninja -C build/tsan launcher/enclos
    PYTHONPATH=tests/e2e setarch -R python3 -m pytest -p tsan tests/e2e/test_sockets.py
"""
import shutil

import pytest

from harness import PROJECT, User


@pytest.fixture(scope="session", autouse=True)
def sanitized_launcher(scratch, binaries, system_pins):
    reports, plain_init = scratch / "races", User.__init__
    reports.mkdir()
    reports.chmod(0o777)
    shutil.copy(PROJECT / "build/tsan/launcher/enclos", binaries)

    def init(user, *arguments, **options):
        plain_init(user, *arguments, **options)
        user.env["TSAN_OPTIONS"] = f"log_path={reports}/report report_thread_leaks=0"

    User.__init__ = init
    yield
    if text := "".join(path.read_text() for path in reports.iterdir()):
        pytest.fail(text, pytrace=False)
