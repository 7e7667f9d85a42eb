"""--secret."""
import re

from harness import python, shell

SECRET = "sk-hunter2/0123456789"


def test_a_secret_is_passed_but_is_nowhere_in_the_log(user):
    lines = "-----BEGIN-----\nfirstlineofkey\nsecondlineofkey\n"
    script = """
        echo $TOKEN; /bin/echo "Bearer ${TOKEN}x$TOKEN" $PEM >/dev/null
        mkdir -p $TOKEN; cp /bin/true $TOKEN/t; echo : >$TOKEN/s; sh $TOKEN/s; (cd $TOKEN; ./t)
        mv $TOKEN/s "/$(echo $PEM)"; touch "/$(echo $PEM)"; true "$1"
    """
    run = user.run(shell(script, SECRET), "--secret", "TOKEN", "--secret", "PEM", "--secret",
                   "UNSET", "--build", env={"TOKEN": SECRET, "PEM": lines})
    assert run.out == SECRET + "\n" and "UNSET: it is not set" in run.err
    assert not re.search(b"hunter2|lineofkey", run.log.read_bytes())
    assert run.execs[1]["argv"][1] == "Bearer <masked TOKEN>x<masked TOKEN>"
    assert f"{user.workspace}/<masked TOKEN>/t" in [event["path"] for event in run.execs]
    assert any("<masked PEM>" in target for _, target in run.denials)
    assert user.report(run.log)["logs"][0]["run"]["secrets"] == ["TOKEN", "PEM"]
    assert re.search("Secrets +TOKEN, PEM.*rotate", user.check("auditverify", run.log))


def test_a_secret_that_is_a_whole_path_leaves_the_log_valid(user):
    script = user.write(user.workspace / "hunter2/script", ":")
    run = user.run(python("os.execv('/bin/sh', ['sh', os.environ['T']])"), "--secret", "T",
                   env={"T": str(script)})
    assert run.execs[1]["script"]["path"] == "/<masked T>"


def test_a_secret_that_cannot_be_kept_out_stops_the_launch(user):
    assert "too short" in user.refused_launch("--secret", "T", env={"T": "ab"})
    assert "must state" in user.refused_launch("--secret", "T", env={"T": "project"})
    assert "hunter2" not in user.refused_launch("--secret", "T=hunter2")


def test_a_secret_in_a_host_name_is_masked_in_lower_case_too(user):
    run = user.run(shell("curl -s https://$TOKEN.bad.test"), "--secret", "TOKEN",
                   "--net", "a.good.test", env={"TOKEN": "AbCdEfGh12345"})
    assert run.denials == [("connect", "<masked TOKEN>.bad.test:443")]
    assert b"abcdefgh12345" not in run.log.read_bytes().lower()
