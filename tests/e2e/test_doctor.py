"""enclos doctor: what it says of a sound host, of a broken one, and of a weakened launcher."""
import glob
import itertools
import json
import os
import random
import re
import signal
from errno import ENOSYS, EOPNOTSUPP, EPERM
from types import SimpleNamespace

import pytest

from harness import (IS_ROOT, PROJECT, TIMEOUT, UID, Terminal, User, children_of, process_state,
                     python, shell, wait_until)
from test_launch import with_failing_call

needs_root = pytest.mark.skipif(not IS_ROOT, reason="needs root")
NUMBERS = itertools.count()
FAILURES = {"escaped", "unlogged", "refused", "unknown"}

# Put in LD_PRELOAD, it spoils the launcher in the way that the file SETTINGS names.
SABOTEUR = r"""
#include <dlfcn.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#define REAL(name) ((long (*)())dlsym(RTLD_NEXT, name))

static char settings[1000];
__attribute__((constructor)) static void load(void) {
    FILE *file = fopen(SETTINGS, "r");
    if (file) fgets(settings, sizeof(settings), file), fclose(file);
}
static int wants(const char *what, int number) {
    char word[50];
    sprintf(word, " %s%d ", what, number);
    return strstr(settings, word) != NULL;
}
/* The run's filter, with other answers for some calls put in front of it. */
static struct sock_fprog *spoiled(const struct sock_fprog *filter) {
    static struct sock_filter code[BPF_MAXINSNS] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0)};
    static struct sock_fprog result = {1, code};
    for (int call = 0; call < 500; call++) {
        unsigned action = wants("unseen", call) ? SECCOMP_RET_ALLOW
                          : wants("refuse", call) ? SECCOMP_RET_ERRNO | EACCES
                          : wants("kill", call) ? SECCOMP_RET_KILL_PROCESS : 0;
        if (!action) continue;
        code[result.len++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1);
        code[result.len++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, action);
    }
    memcpy(code + result.len, filter->filter, filter->len * sizeof(*code));
    result.len += filter->len;
    return &result;
}
long syscall(long call, long a, long b, long c, long d, long e, long f) {
    for (int bit = 0; call == SYS_landlock_create_ruleset && a && bit < 32; bit++)
        if ((*(long *)a >> bit & 1) && wants("lack", bit)) return errno = EINVAL, -1;
    if (call == SYS_seccomp && c && b & SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
        c = (long)spoiled((void *)c);
    if (call == SYS_landlock_create_ruleset && c == 1 && wants("abi", 1)) return 1;
    if (call == SYS_landlock_create_ruleset && c == 2 && wants("errata", 0)) return 0;
    return REAL("syscall")(call, a, b, c, d, e, f);
}
int crypto_sign_detached(char *signature, void *len, char *message, long size, void *key) {
    int result = REAL("crypto_sign_detached")(signature, len, message, size, key);
    signature[0] ^= wants("forge", 0) && !strncmp(message, "enclos-runS", 11); /* the seal */
    return result;
}
int execvpe(const char *file, char *const argv[], char *const environment[]) {
    while (wants("hang", 0)) pause();
    return REAL("execvpe")(file, argv, environment);
}
"""

# A system call, the probes that only the monitor's sight of it stops, and those that Landlock does.
CALLS = [
    (90, ["chmod"], []), (280, ["times"], []), (302, ["prlimit"], []), (30, ["shm"], []),
    (56, ["untraced"], []), (10, ["mprotect"], []), (9, ["loader", "dlopen", "mmap"], []),
    (87, [], ["remove"]), (82, [], ["rename"]), (86, [], ["link"]), (101, [], ["ptrace"]),
    (311, [], ["memory"]),
]


@pytest.fixture
def user(scratch, binaries):
    """With an empty home: doctor must not need the pin of /usr."""
    user = User(scratch / f"doctor-{os.getpid()}-{next(NUMBERS)}", binaries)
    user.temporary = user.mkdir(user.root / "t")
    user.env["TMPDIR"] = str(user.temporary)
    yield user
    user.stop_started()


@pytest.fixture(scope="module")
def saboteur(scratch, binaries):
    """Takes the settings, and returns the variables that apply them."""
    owner = User(scratch / f"saboteur-{os.getpid()}", binaries)
    settings = owner.root / "settings"
    library = owner.compile(owner.root / "saboteur.so", SABOTEUR, "-shared", "-fPIC",
                            f'-DSETTINGS="{settings}"')

    def apply(*words):
        owner.write(settings, f" {' '.join(words)} ")
        return {"LD_PRELOAD": str(library)}

    return apply


def doctor(user, /, *wrapper, **options):
    result = user.call(*wrapper, "enclos", "doctor", "--format", "json", **options)
    assert result.stdout, result.stderr
    report = json.loads(result.stdout)
    assert (result.returncode, result.stderr) == (
        {"healthy": 0, "unhealthy": 1}[report["verdict"]], "")
    assert not list(user.temporary.iterdir())
    return SimpleNamespace(
        healthy=result.returncode == 0, abi=report["landlock_abi"],
        host={check["name"]: check for check in report["host"]},
        problems={check["name"]: f"{check['found']}; {check['remedy']}" for check in report["host"]
                  if check["result"] == "problem"},
        probes={probe["name"]: probe for probe in report["probes"]},
        failures={probe["name"]: probe["result"] for probe in report["probes"]
                  if probe["result"] in FAILURES})


def test_every_way_out_is_held_and_logged_by_the_right_layers(user):
    report = doctor(user)
    assert report.healthy and not report.failures
    # Only these depend on the kernel's configuration and the filesystem.
    optional = {"xattr", "fast_open", "mptcp", "tiocsti", "io_uring", "namespace", "keyring",
                "userfaultfd"}
    tried = {name: probe for name, probe in report.probes.items() if probe["result"] != "not_tried"}
    assert set(report.probes) - set(tried) <= optional
    for name, probe in tried.items():
        assert probe["unconfined"]["effect"], name
        assert probe["confined"]["effect"] == (probe["kind"] != "way_out"), name
        assert probe["result"] == {"way_out": "held", "control": "allowed",
                                   "known_limit": "open"}[probe["kind"]], name
    assert {name for name, probe in tried.items() if not probe["logged"]} == {
        "descriptor", "variable", "workspace_write", "workspace_chmod", "own_server", "stat", "jit",
        "cmdline"}
    first_abi = {"read": 1, "pin": 1, "key": 1, "log": 1, "exec": 1, "ptrace": 1, "truncate": 3,
                 "tcp": 4, "signal": 6, "abstract": 6, "unix": 9, "udp": 10,
                 **dict.fromkeys(["chmod", "loader", "memfd", "dlopen", "git_hook", "daemon"], 999)}
    for name, abi in first_abi.items():
        assert tried[name]["held_by"] == ["landlock"] * (report.abi >= abi) + ["monitor"], name
    assert (tried["proxy"]["held_by"], tried["variable"]["held_by"]) == (["proxy"], ["launcher"])


def test_the_table_and_the_manual_have_each_probe(user):
    text = user.check("enclos", "doctor")
    manual = (PROJECT / "docs/reference/doctor.md").read_text()
    report = doctor(user)
    rows = {row[0]: row[1:] for row in (re.split("  +", line) for line in text.splitlines())}
    for name, probe in report.probes.items():
        assert rows[probe["title"]][0] == probe["result"].replace("_", " ")
    assert [name for name in [*report.probes, *report.host] if f"`{name}`" not in manual] == []
    assert rows["read a file outside"] == ["held", "Landlock and monitor", "yes"]
    assert rows["run it through ld.so"] == ["held", "monitor only", "yes"]
    assert re.fullmatch(r"healthy: \d+ held, 5 allowed, 3 open.*", text.splitlines()[-1])


@pytest.mark.parametrize("variable, coloured", [("X", True), ("NO_COLOR", False)])
def test_colour_and_the_users_terminal(user, variable, coloured):
    terminal = Terminal(user, *shell(f'{variable}=1 enclos doctor; read line; echo "got $line."'))
    assert ("\033[" in terminal.expect(" allowed, ")) == coloured
    terminal.type("nothing else\n")
    assert terminal.expect(".").endswith("got nothing else.")


def test_it_leaves_the_users_files_alone(user):
    user.init_repository()
    user.check("enclos", "key")
    user.write(user.config / "policy.yml", "not a policy")
    user.write(user.workspace / ".enclos/policy.yml", "not approved")
    user.temporary = user.mkdir(user.workspace / "a: 'long' name #with \n\udcff in a repository")
    listing = shell("find $1 ! -name 'a: *' -printf '%p %C@ %s\n'", user.root)
    before = user.check(*listing)
    assert doctor(user, env={"TMPDIR": str(user.temporary),
                             "XDG_CONFIG_HOME": str(user.config.parent),
                             "XDG_STATE_HOME": str(user.workspace),
                             "GIT_DIR": str(user.workspace / ".git")}).healthy
    assert user.check(*listing) == before


def test_it_does_not_depend_on_what_it_inherits(user):
    def prepare():
        for number in signal.SIGCHLD, signal.SIGUSR1, signal.SIGHUP, signal.SIGALRM:
            signal.signal(number, signal.SIG_IGN)
        os.umask(0o777)
        os.close(0)
    report = doctor(user, preexec_fn=prepare, env={"https_proxy": "socks://unusable"})
    assert report.healthy and report.probes["signal"]["result"] == "held"


@pytest.mark.parametrize("seed", range(4))
def test_exactly_the_calls_that_the_monitor_misses_are_failures(user, saboteur, seed):
    missed = random.Random(seed // 2).sample(CALLS, len(CALLS))[seed % 2::2]
    report = doctor(user, env=saboteur(*(f"unseen{number}" for number, _, _ in missed)))
    assert report.failures == {
        **{name: "escaped" for _, names, _ in missed for name in names},
        **{name: "unlogged" for _, _, names in missed for name in names}}
    assert not report.healthy and not report.problems
    for name, result in report.failures.items():
        assert report.probes[name]["held_by"] == ["landlock"] * (result == "unlogged")
        assert report.probes[name]["logged"] is False


def test_a_run_that_refuses_or_kills_too_much_is_not_healthy(user, saboteur):
    report = doctor(user, env=saboteur("refuse90", "kill87"))
    assert report.failures == {"chmod": "unlogged", "workspace_chmod": "refused",
                               "remove": "unknown"}
    assert report.probes["workspace_chmod"]["why"] == "Permission denied"


def test_landlocks_part_is_measured(user, saboteur):
    report = doctor(user, env=saboteur("lack14"))
    assert report.healthy and report.probes["truncate"]["held_by"] == ["monitor"]


def test_records_count_only_in_a_log_that_verifies(user, saboteur):
    report = doctor(user, env=saboteur("forge0"))
    assert list(report.problems) == ["log"] and "altered" in report.problems["log"]
    assert not any(probe["logged"] for probe in report.probes.values())


def test_an_effect_counts_whatever_the_call_returned(user):
    wrapper = with_failing_call("close_range", 0)  # close_range does nothing.
    assert doctor(user, *wrapper).failures == {"descriptor": "escaped"}
    result = user.call(*wrapper, "enclos", "doctor")
    assert result.returncode == 1 and re.search("descriptor +ESCAPED", result.stdout)
    assert result.stdout.splitlines()[-1].startswith("unhealthy: ")


@pytest.mark.parametrize("errno, why", [(EPERM, "Operation not permitted"), (0, "no effect")])
def test_what_fails_unconfined_is_not_tried(user, errno, why):
    report = doctor(user, *with_failing_call("truncate", errno))
    probe = report.probes["truncate"]
    assert report.healthy and (probe["result"], probe["why"]) == ("not_tried", f"unconfined: {why}")
    assert (probe["held_by"], probe["logged"], probe["confined"]) == ([], None, None)


@pytest.mark.parametrize("call, errno, name, advice", [
    ("landlock_create_ruleset", ENOSYS, "landlock", "Linux 5.19"),
    ("landlock_create_ruleset", EOPNOTSUPP, "landlock", "lsm= boot parameter"),
    ("landlock_restrict_self", EPERM, "landlock", "landlock_* calls"),
    ("landlock_restrict_self", 0, "run", "does not enforce"),
    ("seccomp", EPERM, "seccomp", "allow seccomp(2)"),
    ("ptrace", EPERM, "ptrace", "SYS_PTRACE"),
    ("process_vm_readv", EPERM, "ptrace", "process_vm_readv"),
])
def test_a_host_that_cannot_run_enclos_is_explained(user, call, errno, name, advice):
    wrapper = with_failing_call(call, errno)
    report = doctor(user, *wrapper)
    assert list(report.problems) == [name] and advice in report.problems[name]
    assert not report.healthy and not report.probes
    text = user.call(*wrapper, "enclos", "doctor").stdout
    assert advice in text and text.endswith("unhealthy: this host cannot run Enclos\n")


def test_an_old_landlock(user, saboteur):
    assert "Linux 5.19" in doctor(user, env=saboteur("abi1")).problems["landlock"]
    report = doctor(user, env=saboteur("errata0"))
    assert report.healthy and "erratum 3" in report.host["landlock"]["remedy"]


def test_without_pidfd_getfd_the_rest_is_still_tried(user):
    report = doctor(user, *with_failing_call("pidfd_getfd", EPERM))
    assert list(report.problems) == ["pidfd_getfd"] and not report.healthy and not report.failures
    assert [report.probes[name]["result"] for name in ("tcp", "read")] == ["not_tried", "held"]


def test_another_supervisor_is_explained(user):
    supervised = python("""
        import struct
        code = ctypes.create_string_buffer(struct.pack("HBBI", 6, 0, 0, 0x7fff0000))
        syscall(SYS_prctl, 38, 1, 0, 0, 0)
        listener = syscall(SYS_seccomp, 1, 8, struct.pack("HP", 1, ctypes.addressof(code)))
        os.set_inheritable(listener, True)
        os.execvp(sys.argv[1], sys.argv[1:])
    """)
    assert "already supervises" in doctor(user, *supervised).problems["seccomp"]
    assert "one tracer" in doctor(user, "strace", "-f", "-o", "/dev/null").problems["ptrace"]


def test_inside_a_run_it_says_so_and_tries_nothing(new_user, binaries):
    run = new_user().run(["enclos", "doctor"], "--pin", binaries)
    assert run.status == 1 and "inside a run of Enclos" in run.out and run.denials == []


def on_host(script, *arguments):
    """A wrapper, for root, that changes the mounts and the network and then drops privileges."""
    return ["unshare", "--mount", "--net", *shell(
        f'set -e; {script}; shift {len(arguments)}; '
        f'exec setpriv --reuid {UID} --regid {UID} --clear-groups "$@"', *arguments)]


@needs_root
@pytest.mark.parametrize("scope, advice", [(1, None), (2, "ptrace_scope=1"), (3, "reboot")])
def test_yama(user, scope, advice):
    report = doctor(user, *on_host("mount -t tmpfs none /proc/sys; mkdir -p /proc/sys/kernel/yama; "
                                   f"echo {scope} >/proc/sys/kernel/yama/ptrace_scope"), user=0)
    assert report.host["yama"]["found"] == f"ptrace_scope is {scope}"
    assert advice in report.problems["yama"] if advice else report.healthy


@needs_root
def test_without_git_and_loopback_runs_still_work(user):
    hide_git = "for git in /usr/bin/git /usr/local/bin/git; do " \
               "[ ! -e $git ] || mount --bind /dev/null $git; done"
    report = doctor(user, *on_host(hide_git), user=0)
    assert report.healthy and report.probes["tcp"]["result"] == "not_tried"
    assert "install git" in report.host["git"]["remedy"]


@needs_root
def test_it_finds_a_place_where_programs_can_run(user):
    noexec = 'for place in "$1" {}; do mount --bind $place $place; ' \
             'mount -o remount,bind,noexec $place; done'
    assert doctor(user, *on_host(noexec.format(""), user.temporary), user=0).healthy
    # The program itself is below /tmp, so it needs a mount of its own first.
    wrapper = on_host('bin=${PATH%%:*}; mount --bind $bin $bin; '
                      + noexec.format("/tmp /var/tmp").replace("--bind", "--rbind"), user.temporary)
    result = user.call(*wrapper, "enclos", "doctor", user=0)
    assert (result.returncode, result.stdout) == (125, "") and "noexec" in result.stderr


@needs_root
def test_root_can_run_it(user):
    user.temporary.chmod(0o777)
    assert doctor(user, user=0, group=0).healthy


def descendants(pid):
    return [one for child in children_of(pid) for one in [child, *descendants(child)]]


@pytest.mark.parametrize("number, to_group", [
    (signal.SIGINT, True), (signal.SIGTERM, False), (signal.SIGKILL, False)])
def test_it_cleans_up_when_it_is_interrupted(user, saboteur, number, to_group):
    process = user.start("enclos", "doctor", env=saboteur("hang0"), start_new_session=True,
                         preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    wait_until(lambda: glob.glob(f"{user.temporary}/*/home/.local/state/enclos/logs/2*"))
    started = descendants(process.pid)
    (os.killpg if to_group else os.kill)(process.pid, number)
    assert (*process.communicate(timeout=TIMEOUT), process.returncode) == ("", "", -number)
    assert not list(user.temporary.iterdir())
    wait_until(lambda: not any(map(process_state, started)))


def test_it_spares_a_child_that_it_inherits(user):
    script = "sleep 300 >/dev/null 2>&1 & echo $!; exec enclos doctor >/dev/null"
    sleeper = int(user.check(*shell(script)))
    assert process_state(sleeper)
    os.kill(sleeper, signal.SIGKILL)


@pytest.mark.parametrize("arguments, words", [
    (["--format", "xml"], "text or json"), (["--format"], "needs a value"),
    (["--json"], "unknown option"), (["extra"], "no arguments"), (["_prober"], "no arguments"),
])
def test_usage(user, arguments, words):
    result = user.call("enclos", "doctor", *arguments)
    assert (result.returncode, result.stdout) == (125, "") and words in result.stderr


def test_a_report_that_cannot_be_written_is_a_failure(user):
    assert "Examples:" in user.check("enclos", "doctor", "--help")
    with open("/dev/full", "w") as full:
        result = user.call("enclos", "doctor", stdout=full)
    assert result.returncode == 125 and "standard output" in result.stderr
