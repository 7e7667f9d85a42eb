"""Reports say what the agent chose to run, and how that ended."""
import json
import shlex

import pytest

from harness import python, shell
from project import edit

AGENT = """
    import json, subprocess
    for argv in json.loads(sys.argv[1]):
        subprocess.run(argv, stdout=subprocess.DEVNULL)
"""
TYPED = """echo 'a "b"' | grep -q $HOME"""
WRAPPED = {
    "claude": f"source /dev/null || true && eval {shlex.quote(TYPED)} < /dev/null && pwd -P >| out",
    "gemini": "shopt -u promptvars nullglob; f=out\n(\n  trap 'jobs -p > \"$f\"' EXIT\n"
              f"{TYPED}\n)\n__code=$?\nexit $__code",
    "codex": f"__CODEX_SNAPSHOT_0=1\n\nexec '/bin/bash' -c {shlex.quote(TYPED)}",
    "opencode": TYPED,
}


def commands(user, run):
    return [(each["command"], each.get("status"), each["count"])
            for each in user.report(run.log)["logs"][0]["run"]["commands"]]


def as_agent(user, *children):
    """Agents are known by their names."""
    rest = python(AGENT, json.dumps(children))[1:]
    return user.run(["bash", "-c", 'exec -a claude /usr/bin/python3 "$@"', "-", *rest])


@pytest.mark.parametrize("agent", WRAPPED)
def test_a_command_is_shown_as_the_model_typed_it(user, agent):
    run = as_agent(user, ["git", "--version"], ["sh", "-c", "enclos status --hook SessionStart"],
                   ["bash", "-c", "\n SNAPSHOT_FILE=x; id"], ["bash", "-c", WRAPPED[agent]],
                   ["sh", "-c", "command -v zed"], ["sh", "-c", "ps -o ppid=,command= -p 1"],
                   ["touch", "x"])
    assert commands(user, run)[0] == (TYPED, 1, 1)
    assert [text for text, *_ in commands(user, run)[2:]] == ["touch x"]


def test_a_command_cannot_pass_for_housekeeping(user):
    typed = ["enclos status --hook SessionStart; id", "\n SNAPSHOT_FILE=x; id"]
    run = as_agent(user, ["sh", "-c", typed[0]],
                   ["bash", "-c", f": && eval {shlex.quote(typed[1])} && pwd -P >| out"])
    assert [text for text, *_ in commands(user, run)[1:]] == typed


def test_failures_come_first_however_many_commands_there_are(project, user):
    key = user.write(user.home / ".ssh/id_rsa", "")
    user.copy_program("/bin/true", project.path / "tool")
    project.commit()
    run = project.agent(f"""
        for n in $(seq 150); do env true $n; done; ./tool; {edit(1, 'x')}
        ls later || :; (cd .; cat {key} || :; :); touch later; ls later; git commit -qam Work
    """, "--build")
    assert commands(user, run)[:2] == [(f"cat {key}", 1, 1), ("ls later", 2, 1)]
    preview = project.attach().split("names of variables\n")[1].splitlines()
    assert preview[0].endswith(f"exit 1: cat {key}")
    assert preview[1].endswith("exit 2, later exit 0: ls later")
    for format in "text", "markdown":
        text = user.check("auditverify", "--range", "main..topic", "--format", format)
        assert text.splitlines()[0].endswith("; 1 attempt on credentials")
        assert text.replace("`", "").split("Commands\n")[1].lstrip(" \n-").startswith("Exit 1: cat")
        assert "(--build): tool" in text.replace("`", "")
    assert f"Commands: 159, 2 failed\n  exit 1: cat {key}\n" in user.check("auditverify", run.log)


def test_repeats_are_folded_and_withheld_text_stays_so(user):
    run = user.run(shell("ls; ls; ls secret; :"))
    assert commands(user, run)[::2] == [("ls secret", 2, 1), ("ls", 0, 2)]
    user.check("enclos", "redact", run.log, "1", str(run.execs[-1]["seq"]), "-o", "log")
    assert "secret\"" not in json.dumps(user.report("log")["logs"][0]["run"]["commands"])
