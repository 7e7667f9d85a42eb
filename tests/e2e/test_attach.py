"""enclos attach and enclos redact."""
import pytest

from enclog import Forger
from harness import Terminal, of_type, shell
from project import Project, edit, introduce

TOKEN = "ghp_" + "Ab1" * 12


@pytest.fixture
def run(project):
    run = project.agent(edit(1, "x"))
    project.commit()
    return run


def test_it_commits_only_the_logs_and_twice_is_harmless(project, user, run):
    user.write(project.path / ".git/hooks/pre-commit", "#!/bin/sh\nexit 1\n", 0o755)
    project.hand("echo staged >g; git add g; echo dirty >h; mkdir below; "
                 "echo '*.enclog' >.gitignore")
    status = project.hand("git status --short")
    assert "Nothing was committed" in project.attach("--dry-run") and not project.attached()
    output = project.attach(cwd=project.path / "below")
    assert output.startswith("1 of 1 files covered, against main\n")
    assert "sed -i 's/^line 1$/x/' f" in output and str(user.home) in output
    assert "warning" not in output
    assert project.hand("git show --format= --name-only").split() == [
        ".enclos/logs/.gitattributes", ".enclos/logs/" + run.log.name]
    assert project.hand("git status --short") == status
    head = project.hand("git rev-parse HEAD")
    for arguments in [], [run.log]:
        assert "Nothing to attach" in project.attach(*arguments)
    assert project.hand("git rev-parse HEAD") == head


def test_logs_survive_line_end_conversion(project, user, run):
    project.hand("git config core.autocrlf true; echo '* text eol=crlf' >.gitattributes; "
                 "git add .gitattributes; git commit -qm CRLF")
    project.attach()
    project.hand("git clone -q -c core.autocrlf=true . ../windows; cd ../windows; "
                 "git add --renormalize .; git diff --cached --exit-code")
    assert b"\r\n" in (user.root / "windows/f").read_bytes()
    assert (user.root / "windows/.enclos/logs" / run.log.name).read_bytes() == run.log.read_bytes()


def test_it_takes_this_branch_s_runs_from_any_worktree(project, user):
    project.agent("cat f")
    project.agent(edit(1, "abandoned"))
    project.hand("git checkout -q f; git switch -qc other")
    project.agent(f"{edit(2, 'other')}; git commit -qam Other")
    project.hand("git switch -q main; git worktree add -q ../linked topic")
    wanted = project.agent(f"{edit(3, 'x')}; echo 1 >LICENSE; git add .; git commit -qm Work",
                           cwd=user.root / "linked")
    project.hand("git worktree remove ../linked; git switch -q topic; git init -q ../foreign; "
                 "git -C ../foreign commit -q --allow-empty -m Foreign")
    project.agent("echo 1 >LICENSE", cwd=user.root / "foreign")
    project.attach()
    assert project.attached() == [wanted.log.name]


def test_the_same_change_elsewhere_publishes_no_other_log(project, user):
    work = "rm g; : >empty; echo 1 >{}; git add -A; git commit -qm Work"
    project.hand("git clone -q . ../sibling; git switch -q main")
    wanted = project.agent("git switch -q topic; " + work.format("public"))
    project.hand("git switch -qc secret main")
    project.agent("rm h; " + work.format("secret"))
    project.agent("echo 1 >shared", cwd=user.root / "sibling")
    project.hand("git switch -q topic; rm h; echo 1 >shared")
    project.commit()
    project.attach()
    assert project.attached() == [wanted.log.name]


@pytest.mark.parametrize("then", ["git branch -m renamed", "git switch -qc upper"])
def test_a_mere_deletion_is_found_under_another_branch_name(project, then):
    run = project.agent("rm g")
    project.hand(f"git commit -qam Work; {then}")
    project.attach()
    assert project.attached() == [run.log.name]


def test_a_second_copy_of_a_redacted_log_is_redacted(project, user):
    run = project.agent(f"{edit(1, 'x')}; git commit -qam Lower; git switch -qc upper; "
                        f"{edit(9, 'x')}; git commit -qam Upper; : private-words")
    project.hand(f"git switch -q topic; enclos redact {run.log} 1 -o ../clean; "
                 "enclos attach ../clean; git rebase -q topic upper; enclos attach")
    assert len(project.attached()) == 2 and "private-words" not in project.hand("git log -p --text")


def test_an_earlier_project_in_the_same_place_is_another(project, user):
    project.agent("echo 1 >LICENSE")
    project.hand("rm -rf .git; git init -q; git commit -q --allow-empty -m Other; "
                 "git switch -qc topic")
    project.commit()
    assert "Nothing to attach" in project.attach()


def test_it_runs_no_filter(project, user, run):
    marker = user.root / "marker"
    project.hand(f"git config filter.x.clean 'touch {marker}; cat'; "
                 "git config filter.x.required true; "
                 "echo 'g filter=x' >.gitattributes; touch -d tomorrow g; git add g")
    marker.unlink()
    project.attach()
    assert project.attached() and not marker.exists()
    project.hand("git update-index --force-write-index")
    assert marker.exists()


def test_it_shows_the_old_lines_that_earlier_content_would_publish(project):
    project.hand(f"{edit(30, 'private remark')}; {edit(35, TOKEN)}; git commit -qam Oops")
    project.agent(f"{edit(1, 'x')}; git commit -qam Work")
    project.hand("git revert --no-edit HEAD~; git reset -q --soft main; git commit -qm Squashed")
    output = project.attach("--dry-run")
    assert output.count("private remark") == 1 and TOKEN not in output
    assert "an earlier version of f has what looks like a credential" in output


def test_it_works_on_the_main_branch_from_the_first_commit(user):
    introduce(user)
    user.check("git", "init", "-q")
    user.run(shell("echo 1 >f; git add f; git commit -qm First"))
    assert user.check("enclos", "attach").startswith("1 of 1 files covered")
    user.run(shell("echo 2 >g; git add g; git commit -qm Second"))
    assert "Committed 1 log" in user.check("enclos", "attach")
    assert "Nothing to attach" in user.check("enclos", "attach")


def test_it_says_when_the_base_does_not_trust_the_author(project, user, run):
    project.on_main("git rm -q .enclos/allowed_signers")
    assert user.check("enclos", "key") in project.attach()


def test_commits_are_signed_if_git_is_set_to(project, user, run):
    project.hand(f"git config gpg.format ssh; git config user.signingKey {user.config}/key; "
                 "git config commit.gpgSign true")
    project.attach()
    assert "SSH SIGNATURE" in project.hand("git cat-file commit HEAD")


def test_a_credential_is_warned_of_and_can_be_withheld(project, user):
    project.require("withheld: true\n")
    user.write(project.path / ".git/job", f"/bin/true --header 'Authorization: Bearer {TOKEN}'")
    run = project.agent(f"{edit(1, 'x')}; . .git/job; git commit -qam Work")
    seq, = [event["seq"] for event in run.execs if TOKEN in str(event["argv"])]
    output = project.attach()
    assert f"record {seq} has what looks like a credential" in output and TOKEN not in output
    advice = output.split("to withhold that text: ")[1].splitlines()[0]
    project.hand(f"git reset -q --keep HEAD~; {advice.replace('FILE', '../clean')}")
    assert "credential" not in project.attach("../clean")
    assert "Nothing to attach" in project.attach()
    assert TOKEN not in project.hand("git log -p --text topic")
    assert project.statuses() == {"f": "covered"}
    assert "1 record withheld" in user.check("auditverify", "--range", "main..topic")


def test_a_redacted_copy_replaces_the_attached_log(project, user, run):
    project.attach()
    user.check("enclos", "redact", run.log, "1", "-o", "../clean")
    assert "earlier commit still holds" in project.attach("../clean")
    assert project.attached() == [run.log.name]
    assert project.review()["logs"][0]["failed"][0]["requirement"] == "withheld"


def test_redacting_withholds_exactly_those_records(project, user, run):
    change, = of_type(run.events, "change")
    user.check("enclos", "redact", run.log, "1-2", str(change["seq"]), "-o", "../clean")
    events = user.events("../clean", status=5)
    assert [event["seq"] for event in events if event.get("withheld")] == [1, change["seq"]]
    assert [event for event in events if not event.get("withheld")] == run.events[1:-1]
    assert bytes.fromhex(change["new"]) not in (user.root / "clean").read_bytes()


@pytest.mark.parametrize("arguments, words", [
    ("LOG 999 -o out", "no record 999"), ("LOG 2 -o out", "no text"), ("LOG 0 -o out", "number"),
    ("LOG 3-1 -o out", "number"), ("LOG 1", "-o OUT"), ("LOG 1 -o", "-o needs a value"),
    ("LOG 1 -o LOG", "original"), ("LOG 1 -o .", "regular file"), ("f 1 -o out", "not a log"),
    ("LOG 1 -o no/out", "No such file"), ("missing 1 -o out", "enclos logs"),
])
def test_redact_refuses_and_loses_nothing(project, user, run, arguments, words):
    content = run.log.read_bytes()
    result = user.call("enclos", "redact", *arguments.replace("LOG", str(run.log)).split())
    assert result.returncode == 125 and words in result.stderr
    assert run.log.read_bytes() == content and not project.hand("git status --short")


@pytest.mark.parametrize("script, arguments, words", [
    ("head -c -1 $LOG >../cut", ["../cut"], "incomplete"),
    ("cp $LOG ../a; cp $LOG ../b", ["../a", "../b"], "same run"),
    ("mkdir ../outside; ln -s ../../outside .enclos/logs", [], "link is in the way"),
    (": >.git/index.lock", [], "index.lock"),
    ("git rev-parse main >.git/MERGE_HEAD", [], "merge is in progress"),
    ("git rebase -q -x false main || true", [], "rebase is in progress"),
    ("git config user.name ''", [], "cannot commit"),
    ("true", ["--base", "mian"], "no such commit"),
])
def test_attach_refuses_and_leaves_the_branch_alone(project, user, run, script, arguments, words):
    head = project.hand(f"{script}; git rev-parse HEAD", env={"LOG": str(run.log)})
    result = user.call("enclos", "attach", *arguments)
    assert result.returncode == 125 and words in result.stderr
    assert project.hand("git rev-parse HEAD") == head and not list(user.root.glob("outside/*"))
    assert not list(project.path.glob(".enclos/logs/*"))


def test_attach_outside_git_says_so(user):
    result = user.call("enclos", "attach")
    assert result.returncode == 125 and "not a git repository" in result.stderr


def test_a_run_id_is_no_path(user):
    project = Project(user)
    project.attach(user.write(user.root / "log", Forger({3: b"../../x"}).seal().encode()))
    name, = project.attached()
    assert len(name) == len(".enclog") + 32


@pytest.mark.parametrize("required, script, verdict, reason", [
    ("covered: true", "true", "verified", ""),
    ("", "git init -q dist/r; git -C dist/r config core.hooksPath .h", "rejected",
     "requirement protected_changes fails"),
    ("protected_changes: true", "git init -q dist/r; git -C dist/r config core.hooksPath .h",
     "verified", ""),
    ("forbid: /root", "ls /root || true", "rejected", "requirement forbid fails"),
    ("coverd: true", "true", "unreadable", "coverd"),
])
def test_the_author_is_told_the_reviewer_s_verdict(project, required, script, verdict, reason):
    project.require(required)
    project.hand("echo dist >>.git/info/exclude")
    run = project.user.call("enclos", "run", "--", *shell(f"{script}; {edit(1, 'x')}"))
    project.commit()
    preview, report = project.attach(), project.review()
    assert report["verdict"] == verdict
    assert f"verdict on this log: {verdict}\n" in run.stderr and reason in run.stderr
    assert f"The reviewer's verdict: {verdict}\n" in preview and reason in preview
    if "range" in report:
        assert preview.startswith(f"{report['range']['covered']} of 1 files covered")


@pytest.mark.parametrize("on_main, verdict", [
    ("enclos key >.enclos/revoked_keys", "untrusted"),
    ("sed -i 's/ ssh-/ valid-before=\"20200101\"&/' .enclos/allowed_signers", "untrusted"),
    ("echo 'covered: true' >.enclos/require.yml", "rejected"),
])
def test_attach_foretells_distrust_and_missing_coverage(project, run, on_main, verdict):
    project.on_main(on_main)
    project.hand("echo hand >>h; git commit -qam Hand")
    assert f"The reviewer's verdict: {verdict}\n" in project.attach()
    assert project.review()["verdict"] == verdict


def test_a_run_that_is_still_open_is_named(project, user):
    def attach():
        project.hand(f"{edit(1, 'x')}; git commit -qam Work")
        previews.append(project.attach())
    previews = []
    log = user.run_meanwhile(attach).log
    assert f"Run {log.stem} is still open" in previews[0] and "Nothing to" not in previews[0]
    assert "still open" not in project.attach()


@pytest.mark.parametrize("answer, status", [("", 1), ("no", 1), ("y", 0)])
def test_a_terminal_is_asked_before_a_credential_is_committed(project, user, answer, status):
    project.agent(f"{edit(1, 'x')}; git commit -qam Work; : ghp_{'a1B2' * 9}")
    terminal = Terminal(user, "enclos", "attach")
    terminal.expect("[y/N]")
    assert not project.attached()
    terminal.type(answer + "\n")
    terminal.expect("Nothing was committed" if status else "Committed 1 log")
    assert terminal.process.wait() == status and len(project.attached()) == 1 - status


@pytest.mark.parametrize("index", ["", "--sparse-index"])
def test_it_works_in_a_partial_and_sparse_clone(project, user, index):
    clone = user.root / "partial"
    project.on_main("mkdir in out; echo 1 >in/a; echo 2 >out/a")
    project.hand(f"git config uploadpack.allowFilter true; git clone -q -b main --filter=blob:none "
                 f"--sparse file://$PWD {clone}; cd {clone}; git sparse-checkout set {index} in; "
                 "git remote set-head origin main; git switch -qc work")
    run = project.agent("echo 3 >>in/a; git commit -qam Work", cwd=clone)
    preview = project.attach(cwd=clone)
    assert preview.startswith("1 of 1 files covered") and "Committed 1 log" in preview
    assert "verdict: unknown" in preview and "partial clone" in run.err
    project.hand(preview.split("fetch it with '")[1].split("'")[0], cwd=clone)
    assert "verdict: verified" in project.attach(cwd=clone)
    assert not project.hand("git status -s; git push -q origin work", cwd=clone)
    assert project.statuses(range="main..work") == {"in/a": "covered"}
