import pytest


def test_the_key_is_made_once_and_openssh_can_read_it(user):
    line = user.check("enclos", "key")
    assert user.check("enclos", "key") == line == (user.config / "allowed_signers").read_text()
    assert user.check("ssh-keygen", "-yf", user.config / "key").split()[:2] == line.split()[1:]


def test_a_key_from_ssh_keygen_signs(user):
    key = user.mkdir(user.config) / "key"
    user.check("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "me@example.org", "-f", key)
    user.write(user.config / "allowed_signers", "me " + key.with_suffix(".pub").read_text())
    assert user.report(user.run(["true"]).log)["logs"][0]["signer"] == "me"


def test_signers_that_were_there_first_are_kept(user, new_user):
    colleague = new_user().check("enclos", "key")
    signers = user.write(user.config / "allowed_signers", colleague.strip())
    own = user.check("enclos", "key")
    assert signers.read_text() == colleague + own


def test_first_runs_that_start_together_share_one_key_and_one_pin(user, tools):
    runs = [user.start("enclos", "run", "--pin", tools, "--", "true") for _ in range(10)]
    assert [run.wait() for run in runs] == [0] * 10
    logs = user.report(user.state / "logs")["logs"]
    assert [log["verdict"] for log in logs] == ["verified"] * 10
    assert (user.config / "allowed_signers").read_text().count("\n") == 1


@pytest.mark.parametrize("harm, advice", [
    ("chmod 640 key", "chmod 600"),
    ("truncate -s 200 key", "damaged"),
    ("mv key ~/key; ln -s ~/key key", "symbolic link"),
])
def test_a_key_in_doubt_is_neither_used_nor_replaced(user, harm, advice):
    user.check("enclos", "key")
    user.check("sh", "-c", harm, cwd=user.config)
    before = (user.config / "key").read_bytes()
    assert advice in user.refused_launch()
    assert (user.config / "key").read_bytes() == before
