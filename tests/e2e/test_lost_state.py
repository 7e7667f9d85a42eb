"""State of the user's that is damaged or gone is never passed over in silence."""
import pytest

POLICY = "# Keep the notes.\nprotect: notes\n"


@pytest.fixture
def approval(user):
    user.write(user.workspace / ".enclos/policy.yml", POLICY)
    user.write(user.workspace / "notes", "")
    user.check("enclos", "trust")
    path, = (path for path in user.state.glob("approvals/*") if not path.suffix)
    return path


@pytest.mark.parametrize("size", [0, POLICY.index("\n"), None], ids=["empty", "cut", "gone"])
def test_a_damaged_approval_does_not_let_its_policy_go(user, approval, size):
    approval.unlink() if size is None else approval.write_text(POLICY[:size])
    (user.workspace / ".enclos/policy.yml").unlink()
    assert "is damaged" in user.refused_launch()
    user.check("enclos", "trust")
    assert user.run(["true"]).status == 0


def test_an_approval_of_the_first_release_holds_and_gets_its_hash(user, approval):
    approval.with_suffix(".sha256").unlink()
    assert user.run(["touch", "notes"]).denials
    approval.write_text("")
    assert "is damaged" in user.refused_launch()


def test_an_empty_approval_of_the_first_release_refuses_nothing(user, approval):
    approval.with_suffix(".sha256").unlink()
    approval.write_text("")
    (user.workspace / ".enclos/policy.yml").unlink()
    assert user.run(["true"]).status == 0


@pytest.mark.parametrize("lost", [["key"], ["key", "allowed_signers"]])
def test_a_lost_key_is_replaced_with_a_warning(user, lost):
    assert "new one" not in user.run(["true"]).err
    for name in lost:
        (user.config / name).unlink()
    assert "a new one was made" in user.run(["true"], "--quiet").err
    assert "new one" not in user.run(["true"]).err
