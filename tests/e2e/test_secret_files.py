"""Files that look like secrets: named at an agent's launch, and recorded when they are read."""
import shlex

from harness import of_type, python, shell
from test_format import assert_both_verifiers_read_the_same
from test_profiles import write_profile

KEY = "-----BEGIN PRIVATE KEY-----\n"
SECRETS = {".env": "A=1\n", "api/.env.local": "A=1\n", "it's [1]/tls.pem": KEY}
OTHERS = {".env.example": "A=\n", "ca.pem": "-----BEGIN CERTIFICATE-----\n", "empty/.env": "",
          ".npmrc": "fund=false\n", "node_modules/x/.env": "A=1\n", "tests/tracked.key": KEY}


def plant(project):
    for path, text in {**SECRETS, **OTHERS, ".gitignore": ".env\nnode_modules\n"}.items():
        project.user.write(project.path / path, text)
    project.hand("git add tests .gitignore; git commit -qm Tests")


def reads(user, run):
    return [event["path"].removeprefix(f"{user.workspace}/")
            for event in of_type(run.events, "secret_read")]


def test_an_agents_launch_names_them_and_the_line_hides_them(project, user):
    plant(project)
    write_profile(user, "agent", "state: AGENT_HOME\n")
    assert "--hide" not in user.run(["true"]).err
    here = project.path / "api"
    said = user.run(["true"], "--profile", "agent", cwd=here).err
    assert f": {', '.join(SECRETS)}\n" in said
    line, = (line for line in said.splitlines() if "add: --hide" in line)
    run = user.run(shell("cat ../.env .env.local ../it*/*"), "--profile", "agent",
                   *shlex.split(line.partition("add: ")[2]), cwd=here)
    assert (run.out, len(run.denials), reads(user, run)) == ("", 3, []) and "add:" not in run.err


def test_each_is_recorded_once_and_listed_to_rotate(project, user):
    plant(project)
    run = user.run(shell("cat .env .env; grep -r A . >/dev/null; cat /etc/ssl/certs/*.pem"),
                   "--secret", "API_KEY", env={"API_KEY": "not-in-any-path"})
    assert sorted(reads(user, run)) == sorted(SECRETS)
    assert of_type(run.events, "secret_read")[0]["program"].endswith("/cat")
    facts = user.report(run.log)["logs"][0]["run"]
    assert facts["secrets"] == ["API_KEY"] and facts["counts"]["secret_reads"] == 3
    assert facts["secret_files"][0] == f"{user.workspace}/.env"
    assert any("rotate" in line and ".env" in line and "API_KEY" in line
               for line in run.err.splitlines())
    assert "API_KEY, .env" in user.check("auditverify", run.log)
    for format in "markdown", "html":
        assert "api/.env.local" in user.check("auditverify", "--format", format, run.log)
    assert_both_verifiers_read_the_same(user, run.log, user.config / "allowed_signers")
    seq = of_type(run.events, "secret_read")[0]["seq"]
    user.check("enclos", "redact", run.log, str(seq), "-o", "../copy")
    assert user.report("../copy")["logs"][0]["run"]["secret_files"][0] is None


def test_no_requirement_rejects_a_read(project, user):
    project.require("secrets: []\nread: []\n")
    plant(project)
    assert reads(user, project.agent("cat .env; echo 1 >>f")) == [".env"]
    project.hand("git commit -qam Work")
    assert project.propose()["f"] == "covered"


def test_another_name_is_recorded_too(user):
    for path in "a.key", "b.key", "c.key", "d.key", "settings":
        user.write(user.workspace / path, KEY)
    outside = user.write(user.home / ".aws/credentials", KEY)
    user.check("ln", "-s", "settings", ".env")
    run = user.run(shell("mv a.key x; ln b.key y; ln -s c.key z; echo >>d.key; cat x y z .env $1",
                         outside), "--read", outside.parent, "--hide", "other")
    assert reads(user, run) == ["a.key", "b.key", "c.key", "settings", str(outside)]


def test_what_the_run_made_is_no_secret(project, user):
    plant(project)
    run = project.agent("""mkdir new; cp .env.example new/.env; sed -i s/=/=1/ new/.env
        echo B=2 >>new/.env; mv new newer; echo x >t; mv t a.key; echo y >$TMPDIR/b.key
        cat newer/.env a.key $TMPDIR/b.key""")
    assert reads(user, run) == []


def test_it_becomes_one_when_the_user_fills_it_in(user):
    process = user.start("enclos", "run", "--", *shell(
        "(echo A= >.env); cat .env; read _; cat .env"), stdin=-1)
    assert process.stdout.readline() == "A=\n"
    user.check(*python("import time; time.sleep(0.05); open('.env', 'w').write('A=1')"))
    assert reads(user, user.finish(process)) == [".env"]
