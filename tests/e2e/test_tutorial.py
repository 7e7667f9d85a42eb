"""docs/tutorial.md, once Enclos is installed. tests/real/test_packages.py also installs it."""
import os
import shutil
import subprocess
from pathlib import Path

import tutorial
from harness import IS_ROOT, TIMEOUT, shell


def take_picture(page, directory):
    subprocess.run([shutil.which("chromium"), "--headless", "--disable-gpu", "--no-first-run",
                    "--disable-background-networking", "--disable-component-update",
                    "--hide-scrollbars", *["--no-sandbox"] * IS_ROOT, "--window-size=1000,720",
                    f"--user-data-dir={page.parent}/chromium",
                    f"--screenshot={Path(directory).resolve()}/report.png", page.as_uri()],
                   check=True, timeout=TIMEOUT, capture_output=True)


def test_the_tutorial(user):
    user.env["PATH"] = f"{tutorial.prepare(user)}:{user.env['PATH']}"
    assert not user.config.exists()
    tutorial.follow(lambda line: user.check(*shell(line)), user.home)
    if directory := os.environ.get("ENCLOS_SCREENSHOTS"):
        page = user.check("auditverify", "--range", "main..HEAD", "--format", "html")
        take_picture(user.write(user.root / "page.html",
                                page.replace(str(user.home), "/home/demo")), directory)
