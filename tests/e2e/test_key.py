"""The key that signs: the generated one, and the user's own through ssh-keygen."""
import os
import re
import socket
import termios
import threading

import pytest

import second_verifier
from enclog import EcdsaKey, RsaKey, TokenKey, ssh_strings
from harness import UID, Terminal, children_of, monitor_of, process_state, shell, wait_until

# A security key in software, as a library for SSH_SK_PROVIDER. Its PIN is 1234.
TOKEN = """
#include <sodium.h>
#include <string.h>
struct bytes { void *data; size_t len; };
struct enrolled { uint8_t flags; struct bytes key, handle, unused[3]; };
struct answer { uint8_t flags; uint32_t counter; struct bytes r, s; };
uint32_t sk_api_version(void) { return 0xa0000; }
int sk_load_resident_keys() { return -2; }
int sk_enroll(uint32_t type, void *challenge, size_t len, char *application, uint8_t flags,
              char *pin, void *options, struct enrolled **out) {
    *out = malloc(sizeof(**out));
    **out = (struct enrolled){flags, {malloc(32), 32}, {malloc(64), 64}};
    return crypto_sign_keypair((*out)->key.data, (*out)->handle.data);
}
int sk_sign(uint32_t type, void *data, size_t len, char *application, void *handle, size_t size,
            uint8_t flags, char *pin, void *options, struct answer **out) {
    uint8_t message[69] = {[32] = flags};
    if (!pin || strcmp(pin, "1234"))
        return -3;
    crypto_hash_sha256(message, application, strlen(application));
    crypto_hash_sha256(message + 37, data, len);
    *out = malloc(sizeof(**out));
    **out = (struct answer){flags, 0, {malloc(64), 64}};
    return crypto_sign_detached((*out)->r.data, NULL, message, sizeof(message), handle);
}
"""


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


def make_key(user, *options, name="id", passphrase="", **call):
    path = user.mkdir(user.home / ".ssh") / name
    user.check("ssh-keygen", "-q", "-a1", "-N", passphrase, "-f", path,
               *options or ["-ted25519"], **call)
    return path


def public_words(key):
    return key.with_suffix(".pub").read_text().split()[:2]


def signer_of(user, log):
    return user.report(log)["logs"][0]["key"]


def fingerprint(user, key):
    return user.check("ssh-keygen", "-lf", key).split()[1]


def leftovers(user):
    return [*user.state.glob("runs/*/header-*"), *user.state.glob("logs/.*")]


@pytest.mark.parametrize("options", [
    "-ted25519", "-tecdsa -b256", "-tecdsa -b384", "-tecdsa -b521", "-trsa -b2048 -mPEM"])
def test_each_type_of_key_signs_and_is_trusted_once(user, options):
    key = make_key(user, *options.split())
    line = user.check("enclos", "key", "--key", key)
    assert line.split()[1:] == public_words(key)
    assert not (user.config / "allowed_signers").exists()
    for name in key, key.with_suffix(".pub"):
        run = user.run(["cat"], "--quiet", "--key", name, input="for the command\n")
        assert (run.status, run.out, run.err) == (0, "for the command\n", "")
    assert signer_of(user, run.log) == fingerprint(user, key)
    assert (user.config / "allowed_signers").read_text() == line
    assert not (user.config / "key").exists() and not leftovers(user)


def test_the_users_policy_names_the_key_and_the_option_wins(user):
    first, second = make_key(user), make_key(user, name="second")
    words = public_words(first)
    first.with_suffix(".pub").unlink()
    user.write(user.config / "policy.yml", "key: ~/.ssh/id\n")
    assert user.check("enclos", "key").split()[1:] == words
    assert signer_of(user, user.run(["true"]).log) == fingerprint(user, first)
    printed = user.check("enclos", "policy")
    assert re.search(f"key: {first} .*policy.yml:1", printed)
    user.check("enclos", "policy", "--policy", user.write(user.root / "printed.yml", printed))
    assert "expose the signing key" in user.refused_launch("--key", second, "--read", first)
    first.unlink()
    assert "policy.yml:1: key ~/.ssh/id: " in user.refused_launch()
    run = user.run(["true"], "--key", first, "--key", "../home/.ssh/second")
    assert signer_of(user, run.log) == fingerprint(user, second)


def test_no_other_policy_can_name_a_key(user):
    text = f"build: no\nkey: {make_key(user)}\n"
    words = "yml:2: only your own policy can name a key"
    assert words in user.refused_launch("--policy", user.write(user.root / "more.yml", text))
    user.write(user.workspace / ".enclos/policy.yml", text)
    assert words in user.call("enclos", "trust").stderr
    assert words in user.refused_launch()
    for value in "[/a, /b]", "id", "true":
        user.write(user.config / "policy.yml", f"key: {value}\n")
        assert "policy.yml:1: key takes one path" in user.refused_launch()


@pytest.mark.parametrize("prepare, flags, words", [
    ("", "--key ~/.ssh/id --read ~/.ssh", "expose the signing key"),
    ("", "--key ~/.ssh/id.pub --pin ~/.ssh", "expose the signing key"),
    ("ln -s .ssh/id ~/link", "--key ~/link --read ~/.ssh/id", "expose the signing key"),
    ("cp ~/.ssh/id .", "--key id", "move the key to ~/.ssh"),
    ("cp ~/.ssh/id.pub .", "--key id.pub", "replace the signing key"),
    ("", "--key ~/.ssh/id --write ~/.ssh/id.pub", "replace the signing key"),
    ("ln -s ~/.ssh keys", "--key keys/id", "through a link"),
    ("", "--key ~/.ssh/id.pbu", "did you mean 'id.pub'"),
    ("", "--key ~/.ssh", "not a regular file"),
    ("echo text >~/notes", "--key ~/notes", "no public key"),
    ("ssh-keygen -qt rsa -b1024 -N '' -f ~/old", "--key ~/old", "2048 to 16384 bits"),
    ("chmod 644 ~/.ssh/id", "--key ~/.ssh/id", "UNPROTECTED PRIVATE KEY"),
    ("rm ~/.ssh/id", "--key ~/.ssh/id.pub", "ssh-add -l"),
    ("ssh-keygen -qpa1 -N secret -f ~/.ssh/id", "--key ~/.ssh/id", "incorrect passphrase"),
])
def test_a_key_that_is_exposed_or_cannot_sign_stops_the_launch(user, prepare, flags, words):
    make_key(user)
    user.check(*shell(prepare))
    # No terminal, and a passphrase on standard input that is the command's and not ssh-keygen's.
    assert words in user.refused_launch(*flags.split(), input="secret\n", start_new_session=True)
    assert not (user.config / "allowed_signers").exists() and not leftovers(user)


def test_a_line_that_the_user_limited_is_not_overruled(user):
    key = make_key(user)
    text = f'me valid-before="20200101" {" ".join(public_words(key))}\n'
    signers = user.write(user.config / "allowed_signers", text)
    user.run(["true"], "--key", key, verdict="untrusted")
    assert signers.read_text() == text


def test_ssh_agent_signs_and_the_run_cannot_have_it(user):
    key, address = make_key(user), user.root / "agent"
    user.start("ssh-agent", "-Da", address).stdout.readline()
    user.env["SSH_AUTH_SOCK"] = str(address)
    user.check("ssh-add", key)
    key.unlink()
    flags = "--key", key.with_suffix(".pub")
    run = user.run(["ssh-add", "-l"], *flags, "--env", "SSH_AUTH_SOCK", "--read", key.parent)
    assert run.status != 0 and ("connect", str(address)) in run.denials
    assert signer_of(user, run.log) == fingerprint(user, flags[1])
    assert "through your ssh-agent" in user.refused_launch(*flags, "--socket", address)
    assert user.run(["ssh-add", "-l"], "--env", "SSH_AUTH_SOCK", "--socket", address).status == 0


def mock_agent(user, key, sign):
    """Serves one client. Returns the flags that use it, and the list of what it signs."""
    listener, requests = socket.socket(socket.AF_UNIX), []
    user.env["SSH_AUTH_SOCK"] = address = str(user.root / "agent")
    listener.bind(address)
    listener.listen()
    os.chown(address, UID, -1)

    def serve():
        with listener, listener.accept()[0] as client, client.makefile("rb") as stream:
            while request := stream.read(int.from_bytes(stream.read(4), "big")):
                reply = b"\x0c\0\0\0\1" + ssh_strings(key.blob, b"")  # the list of keys
                if request[0] == 13:
                    requests.append(second_verifier.split_strings(request[1:-4], 2)[1])
                    reply = b"\x0e" + ssh_strings(sign(requests[-1]))
                client.sendall(ssh_strings(reply))
    threading.Thread(target=serve, daemon=True).start()
    return ["--key", user.write(user.home / "agent.pub", key.line + "\n")], requests


@pytest.mark.parametrize("make, options", [
    (EcdsaKey, {"choose": max, "pad": b"\0"}),
    (lambda: TokenKey(False), {}),
    (lambda: TokenKey(True), {"choose": max}),
    (lambda: TokenKey(True), {"origin": b"https://example.org"}),
])
def test_an_agent_is_asked_once_and_its_answer_put_in_normal_form(user, make, options):
    key = make()
    flags, requests = mock_agent(user, key, lambda data: key.sign(data, **options))
    log = user.run(["true"], *flags).log
    assert second_verifier.verify(log.read_bytes(), [key.blob])[0] == "verified"
    assert len(requests) == 1


@pytest.mark.parametrize("sign", [lambda key, data: key.sign(data + b"x"),
                                  lambda key, data: key.sign(data, scheme=b"ssh-rsa")])
def test_a_bad_signature_stops_the_launch(user, sign):
    key = RsaKey()
    flags, requests = mock_agent(user, key, lambda data: sign(key, data))
    assert "cannot sign with" in user.refused_launch(*flags) and len(requests) == 1


def descendants(pid):
    return [each for child in children_of(pid) for each in (child, *descendants(child))]


def await_prompt(terminal):
    """ssh-keygen misses a signal that comes between its prompt and its read."""
    terminal.expect("passphrase")
    wait_until(lambda: "R" not in map(process_state, descendants(terminal.process.pid)))


def echoes(terminal):
    return bool(termios.tcgetattr(terminal.master)[3] & termios.ECHO)


@pytest.fixture
def locked(user):
    """The start of a command line that asks for a passphrase."""
    user.env["TMPDIR"] = str(user.mkdir(user.root / "tmp"))
    user.env["DISPLAY"] = ":none"  # The terminal is preferred even where there is a desktop.
    return f"enclos run --key {make_key(user, passphrase='sesame')}"


def test_a_passphrase_is_asked_on_the_terminal_and_input_is_left_alone(user, locked):
    terminal = Terminal(user, "sh", "-c", f"echo piped | {locked} -- tr a-z A-Z")
    terminal.expect("passphrase")
    assert not user.logs()
    terminal.type("sesame\n")
    assert "sesame" not in terminal.expect("PIPED")
    assert terminal.process.wait() == 0 and user.report(*user.logs())["verdict"] == "verified"


@pytest.mark.parametrize("how, status", [("ctrl-c", 130), ("terminate", 143), ("wrong", 125)])
def test_a_prompt_that_is_given_up_leaves_nothing_behind(user, locked, how, status):
    terminal = Terminal(user, *locked.split(), "--net", "example.org", "--", "touch", "ran")
    await_prompt(terminal)
    monitor = monitor_of(terminal.process.pid)
    others = children_of(monitor)
    assert not echoes(terminal)
    if how == "terminate":
        terminal.process.terminate()
    else:
        terminal.type("\x03" if how == "ctrl-c" else "wrong\n")
    terminal.expect("nothing was run")
    assert terminal.process.wait() == status and echoes(terminal)
    assert not any(map(process_state, others)) and not user.logs() and not leftovers(user)
    assert not [*user.workspace.iterdir(), *(user.root / "tmp").iterdir()]


def test_the_job_can_be_stopped_at_the_prompt_or_start_in_the_background(user, locked):
    terminal = Terminal(user, "env", "PS1=prompt>", "bash", "--norc", "-ib")
    for start, stop in ("\n", "\x1a"), (" &\n", None):
        terminal.type(f"{locked} --quiet -- expr 1200 + 34{start}")
        if stop:
            await_prompt(terminal)
            terminal.type(stop)
        terminal.expect("Stopped")
        terminal.type("fg; echo status=$?\n")
        terminal.expect("passphrase")
        terminal.type("sesame\n")
        assert "1234" in terminal.expect("status=0")


def test_a_killed_launcher_takes_its_prompt_along(user, locked):
    terminal = Terminal(user, "sh", "-c", f"{locked} -- true; read _")
    terminal.expect("passphrase")
    front, = children_of(terminal.process.pid)
    monitor = monitor_of(front)
    others = [monitor, *children_of(monitor)]
    os.kill(front, 9)
    wait_until(lambda: not any(map(process_state, others)))
    assert not user.logs() and not leftovers(user)


def test_a_security_key_asks_for_its_pin_and_a_touch(user):
    if tuple(map(int, re.findall(r"\d+", user.call("ssh", "-V").stderr)[:2])) < (9, 1):
        pytest.skip("the mock security key needs OpenSSH 9.1")
    user.env["SSH_SK_PROVIDER"] = str(
        user.compile(user.root / "token.so", TOKEN, "-shared", "-fPIC", "-lsodium"))
    key = make_key(user, "-ted25519-sk", "-Overify-required", input="1234\n",
                   start_new_session=True)
    terminal = Terminal(user, "enclos", "run", "--key", key, "--", "true")
    terminal.expect("Enter PIN")
    terminal.type("1234\n")
    terminal.expect("Confirm user presence")
    assert terminal.process.wait() == 0
    assert user.report(*user.logs())["logs"][0]["signer"]
    assert signer_of(user, *user.logs()) == fingerprint(user, key)
