"""The check of the direction of includes, tests/layers.py."""
import subprocess
import sys

import pytest

from harness import PROJECT


def check(top, path, included):
    (top / path).parent.mkdir(parents=True)
    (top / path).write_text(f'#include <stdio.h>\n#include "{included}"\n')
    result = subprocess.run([sys.executable, "-B", PROJECT / "tests/layers.py", top],
                            capture_output=True, text=True)
    return result.returncode, result.stderr


@pytest.mark.parametrize("path, included", [
    ("audit/a.c", "audit/b.h"), ("audit/summary/a.c", "audit/b.h"),
    ("verifier/report/a.c", "common/b.h"),
])
def test_an_include_may_point_down_or_sideways(tmp_path, path, included):
    assert check(tmp_path, path, included) == (0, "")


@pytest.mark.parametrize("path, included", [
    ("common/a.h", "audit/b.h"), ("audit/reader.c", "audit/summary/words.h"),
    ("audit/review/review.c", "verifier/report/text.h"), ("verifier/main.c", "launcher/state/b.h"),
    ("launcher/main.c", "verifier/report/text.h"), ("audit/a.c", "audit/../verifier/b.h"),
    ("verifier/a.c", "audit/unlisted/b.h"),
])
def test_an_include_may_not_point_up_or_to_the_other_program(tmp_path, path, included):
    status, complaint = check(tmp_path, path, included)
    assert status == 1 and f"{path}: it includes {included}" in complaint


@pytest.mark.parametrize("path", ["launcher/unlisted/a.c", "audit/unlisted/a.c"])
def test_a_directory_must_be_listed(tmp_path, path):
    status, complaint = check(tmp_path, path, "common/b.h")
    assert status == 1 and f"{path}: it is in no layer" in complaint
