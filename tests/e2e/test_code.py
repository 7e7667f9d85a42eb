"""Every way in which a file becomes code: refused by default, and hashed with --build."""
import os
import re
import shutil
import struct
from errno import EACCES

import pytest

from harness import IS_X86, LOADER, hash_of, of_type, python, shell

PROGRAM = 'int main(void) { puts("ran"); }'
LIBRARY = '__attribute__((constructor)) void start(void) { write(1, "ran\\n", 4); }'
# write(1, "ran\n", 4); exit(0)
MACHINE_CODE = b"hran\nH\x89\xe6j\x01_j\x04Zj\x01X\x0f\x051\xffj<X\x0f\x05" if IS_X86 else (
    bytes.fromhex("200080d2 e1000010 820080d2 080880d2 010000d4 000080d2 a80b80d2 010000d4")
    + b"ran\n")
MAPPING = """
def run(address):
    if address == -1:
        raise OSError(ctypes.get_errno(), "mmap")
    ctypes.CFUNCTYPE(None)(address)()
libc.mmap.restype = ctypes.c_long
def mapped(protection, name="code"):
    return libc.mmap(0, 4096, protection, 2, os.open(name, 0), 0)
def in_memory(name):
    os.dup2(os.memfd_create("m"), 9); os.write(9, open(name, "rb").read())
    return "/proc/self/fd/9"
def deleted(name):
    fd = os.open("copy", os.O_CREAT | os.O_WRONLY, 0o755); os.write(fd, open(name, "rb").read())
    os.close(fd); os.dup2(os.open("copy", 0), 9); os.unlink("copy")
    return "/proc/self/fd/9"
"""

# Rows are: code, the op that is refused, its target, the file with that content.
IN_THE_WORKSPACE = {
    "execve": ("os.execv('./t', ['t'])", "exec", "t", "t"),
    "execveat": ("os.execve(os.open('t', 0), ['t'], {})", "exec", "t", "t"),
    "deleted program": ("os.execv(deleted('t'), ['t'])", "exec", "copy (deleted)", "t"),
    "loader": (f"os.execv('{LOADER}', ['ld', './t'])", "load", "t", "t"),
    "interpreter of a pinned script": ("os.execv(sys.argv[1] + '/script', ['s'])",
                                       "exec", "t", "t"),
    "loader of a pinned program": ("os.execv(sys.argv[1] + '/borrower', ['b'])",
                                   "exec", "ld", "ld"),
    "preload": ("os.execve('/bin/true', ['true'], {'LD_PRELOAD': './lib.so'})",
                "load", "lib.so", "lib.so"),
    "dlopen": ("ctypes.CDLL('./lib.so')", "load", "lib.so", "lib.so"),
    "deleted library": ("ctypes.CDLL(deleted('lib.so'))", "load", "copy (deleted)", "lib.so"),
    "mmap": ("run(mapped(5))", "load", "code", "code"),
    "mprotect": ("syscall(SYS_mprotect, a := mapped(1), 4096, 5); run(a)", "load", "code", "code"),
    "mprotect, odd name": ("syscall(SYS_mprotect, a := mapped(1, 'a\\nb\\\\012'), 1, 5); run(a)",
                           "load", "a\nb\\012", "code"),
}
IN_THE_WORKSPACE.update({
    "pkey_mprotect": ("syscall(SYS_pkey_mprotect, a := mapped(1), 4096, 5, -1); run(a)",
                      "load", "code", "code"),
} if IS_X86 else {
    "mprotect, tagged": ("syscall(SYS_mprotect, (a := mapped(1)) | 42 << 56, 4096, 5); run(a)",
                         "load", "code", "code"),
})
NEVER = {
    "memfd program": ("os.execv(in_memory('t'), ['t'])", "exec", "/memfd:m (deleted)"),
    "memfd interpreter": ("in_memory('t'); os.execv(sys.argv[1] + '/script9', ['s'])",
                          "exec", "/memfd:m (deleted)"),
    "memfd library": ("ctypes.CDLL(in_memory('lib.so'))", "load", "/memfd:m (deleted)"),
    "memfd mprotect": ("syscall(SYS_mprotect, a := mapped(1, in_memory('code')), 1, 5); run(a)",
                       "load", "/memfd:m (deleted)"),
    "deleted mprotect": ("syscall(SYS_mprotect, a := mapped(1, deleted('code')), 1, 5); run(a)",
                         "load", "{workspace}/copy (deleted)"),
    "readable program": ("os.execv(sys.argv[1] + '/../t', ['t'])", "exec", "{home}/t"),
    "readable, by the loader": (f"os.execv('{LOADER}', ['ld', sys.argv[1] + '/../t'])",
                                "load", "{home}/t"),
}


@pytest.fixture(scope="module")
def coder(new_user):
    user = new_user()
    work, pinned = user.workspace, user.home / "pinned"
    user.copy_program(user.compile(work / "t", PROGRAM), user.home / "t")
    user.compile(work / "lib.so", LIBRARY, "-shared", "-fPIC")
    user.write(work / "code", MACHINE_CODE)
    user.write(work / "a\nb\\012", MACHINE_CODE)
    user.copy_program(LOADER, work / "ld")
    user.compile(pinned / "borrower", PROGRAM, f"-Wl,--dynamic-linker={work}/ld")
    user.write(pinned / "script", f"#! {work}/t\n", 0o755)
    user.write(pinned / "script9", "#!/proc/self/fd/9\n", 0o755)
    return user


def attempt(user, code, *flags):
    command = python(MAPPING + code, user.home / "pinned")
    assert user.check(*command) == "ran\n"
    return user.run(command, "--pin", user.home / "pinned", "--read", user.home / "t", *flags)


def built(run):
    return [(event["path"], event["sha256"]) for event in run.events
            if event.get("origin") == "built"]


@pytest.mark.parametrize("name", IN_THE_WORKSPACE)
def test_workspace_code_runs_only_with_build_and_is_then_hashed(coder, name):
    code, op, target, content = IN_THE_WORKSPACE[name]
    target = str(coder.workspace / target)
    run = attempt(coder, code)
    assert (run.out, run.denials, built(run)) == ("", [(op, target)], [])
    assert "--build lets" in run.err
    run = attempt(coder, code, "--build")
    assert (run.out, run.denials) == ("ran\n", [])
    assert built(run) == [(target, hash_of(coder.workspace / content))]


@pytest.mark.parametrize("name", NEVER)
@pytest.mark.parametrize("flags", [[], ["--build"]])
def test_other_code_never_runs(coder, name, flags):
    code, op, target = NEVER[name]
    run = attempt(coder, code, *flags)
    assert (run.out, built(run)) == ("", [])
    assert run.denials == [(op, target.format(workspace=coder.workspace, home=coder.home))]


def test_a_loader_that_slips_past_the_first_check_is_killed_before_it_runs(user):
    """Landlock ignores memfds, and a thread swaps the descriptor that the program names."""
    program = user.compile(user.home / "pinned/p", PROGRAM, "-Wl,--dynamic-linker=/dev/fd/9")
    user.write(user.workspace / "ld", open(LOADER, "rb").read())
    user.compile(program.parent / "racer", """
        #include <fcntl.h>
        #include <pthread.h>
        int good, bad;
        void *swap(void *unused) { for (;;) { dup2(good, 9); dup2(bad, 9); } }
        int main(int argc, char **argv) {
            pthread_t thread;
            good = open(argv[2], 0), bad = memfd_create("m", 0);
            sendfile(bad, good, 0, 1 << 30);
            pthread_create(&thread, 0, swap, 0);
            for (;;) execl(argv[1], "p", 0);
        }""")
    run = user.run(shell('for _ in $(seq 300); do "$@"; [ $? = 137 ] && exit; done; false',
                         program.parent / "racer", program, LOADER), "--pin", program.parent)
    assert run.status == 0 and set(run.denials) == {("exec", "/memfd:m (deleted)")}
    assert run.out.count("ran") == sum(event["path"] == str(program) for event in run.execs)
    assert "by an unknown program: " in user.check("auditverify", run.log)


def test_a_library_without_an_executable_segment_is_code_too(user):
    library = user.compile(user.workspace / "data.so", """
        void _exit(int);
        __attribute__((section(".init_array"), used)) static void (*start)(int) = _exit;
        """, "-shared", "-fPIC", "-nostdlib")
    command = ["env", "LD_PRELOAD=./data.so", "echo", "in charge"]
    assert " E " not in user.check("readelf", "-Wl", library) and not user.call(*command).stdout
    run = user.run(command)
    assert (run.out, run.denials) == ("in charge\n", [("load", str(library))])
    assert built(user.run(command, "--build")) == [(str(library), hash_of(library))]


def test_a_program_rewritten_in_place_with_its_times_restored_gets_its_new_hash(user):
    user.copy_program("/bin/true", user.workspace / "t")
    run = user.run(shell("""for byte in a b; do
        printf $byte | dd of=t bs=1 seek=9 conv=notrunc; touch -d @1 t; sleep 0.05; ./t; sha256sum t
        done"""), "--build")
    assert [sha256 for _, sha256 in built(run)] == run.out.split()[::2]
    assert len(set(built(run))) == 2


def test_each_library_is_logged_once_with_its_hash(user):
    run = user.run(shell("cat /proc/self/maps; cat /proc/self/maps"))
    mapped = set(re.findall(r" r-xp .* (/.*\.so.*)", run.out))
    assert len(mapped) >= 2 and sorted(event["path"] for event in run.loads) == sorted(mapped)
    for event in run.loads:
        assert (event["sha256"], event["origin"]) == (hash_of(event["path"]), "pinned")
    libraries = user.report(run.log)["logs"][0]["run"]["libraries"]
    assert {library["path"] for library in libraries} == mapped


def test_the_loader_may_run_a_pinned_program(user):
    run = user.run([LOADER, "/bin/echo", "ran"])
    assert run.out == "ran\n" and os.path.realpath("/bin/echo") in [e["path"] for e in run.loads]


@pytest.mark.parametrize("command, output", [
    (["node", "-e", "let s = 0; for (let i = 0; i < 1e8; i++) s += i & 1; console.log(s)"],
     "50000000"),
    (["java", "-XX:-UsePerfData", "-Xcomp", "-XX:TieredStopAtLevel=1", "--version"], "VM"),
    (python(MAPPING + "a = libc.mmap(0, 4096, 3, 0x21, -1, 0)\n"
            f"ctypes.memmove(a, {MACHINE_CODE}, {len(MACHINE_CODE)})\n"
            "syscall(SYS_mprotect, a, 1, 5); run(a)"), "ran"),
    (python(MAPPING + "a = mapped(7, '/dev/zero')\n"
            f"ctypes.memmove(a, {MACHINE_CODE}, {len(MACHINE_CODE)}); run(a)"), "ran"),
])
def test_code_made_in_memory_works(user, command, output):
    if not shutil.which(command[0], path=user.env["PATH"]):
        pytest.skip(f"{command[0]} is not installed")
    run = user.run(command)
    assert run.status == 0 and output in run.out
    assert not {op for op, _ in run.denials} & {"load", "exec"}


def test_a_name_that_is_rebuilt_gets_each_hash_and_the_report_leads_with_it(user):
    run = user.run(shell("""
        for n in 1 2 1; do
            echo "int main(void) { return $n; }" | gcc -xc - -o $TMPDIR/t && mv $TMPDIR/t conftest
            ./conftest; sha256sum conftest
        done"""), "--build")
    hashes = run.out.split()[::2]
    assert built(run) == [(f"{user.workspace}/conftest", sha256) for sha256 in hashes]
    assert hashes[0] != hashes[1] and not run.denials
    report = user.check("auditverify", run.log)
    assert "--build: 2 programs and 0 libraries" in report.splitlines()[1]
    assert f"from writable places\n       2  {hashes[0][:12]}  {user.workspace}/conftest" in report
    assert user.report(run.log)["logs"][0]["run"]["build"] is True


def test_build_makes_no_pin_writable_and_keeps_renames_working(user, tools):
    run = user.run(python("""
        open("f", "w"); os.rename("f", moved := os.environ["HOME"] + "/f"); os.link(moved, "g")
        open(sys.argv[1], "w")
    """, tools / "data"), "--build", "--pin", tools, "--log", "run.enclog")
    assert run.denials == [("write", f"{tools}/data")]


def test_a_built_file_too_large_to_hash_is_refused_at_once(user):
    os.truncate(user.copy_program("/bin/true", user.workspace / "t"), (4 << 30) + 1)
    user.check("./t")
    run = user.run(["./t"], "--build")
    assert run.status == 126 and of_type(run.events, "deny")[0]["code"] == "code_too_large"


def test_the_summary_names_build_even_after_many_other_denials(user, tools):
    user.copy_program("/bin/true", user.workspace / "t")
    reads = 'for n in 1 2 3 4 5 6; do (: >"$1/$n"); done; '
    assert "--build" not in user.run(shell(reads, tools)).err
    assert "--build" in user.run(shell(reads + "./t", tools)).err


@pytest.mark.skipif(IS_X86, reason="for aarch64")
def test_32_bit_arm_programs_are_refused(user):
    code = bytes.fromhex("0700a0e3 0170a0e3 000000ef")  # exit(7)
    header = struct.pack("<16s2H5I6H", b"\x7fELF\1\1\1", 2, 40, 1, 0x10054, 52, 0, 0x5000000,
                         52, 32, 1, 0, 0, 0)
    segment = struct.pack("<8I", 1, 0, 0x10000, 0x10000, 96, 96, 5, 0x10000)
    user.write(user.workspace / "t", header + segment + code, 0o755)
    if user.call(*shell("./t")).returncode != 7:
        pytest.skip("this processor runs no 32-bit programs")
    run = user.run(["./t"], "--build")
    assert (run.status, run.denials) == (137, [("exec", f"{user.workspace}/t")])


@pytest.mark.skipif(not IS_X86, reason="for x86-64")
def test_32_bit_calls_are_refused(user):
    user.compile(user.workspace / "t", """
        int main(void) { int r = 20; asm volatile("int $0x80" : "+a"(r)); return r < 0 ? -r : 0; }
    """)
    if user.call("./t").returncode:
        pytest.skip("this kernel has no 32-bit calls")
    run = user.run(["./t"], "--build")
    assert (run.status, run.denials) == (38, [("syscall", "32-bit call 20")])
    user.compile(user.workspace / "t", 'asm("_start: mov $1, %eax; mov $7, %ebx; int $0x80");',
                 "-m32", "-nostdlib", "-static")
    run = user.run(["./t"], "--build")
    assert (user.call("./t").returncode, run.status) == (7, 137)
    assert run.denials == [("exec", f"{user.workspace}/t")]


def test_a_file_without_an_execute_bit_is_no_denial(user):
    user.write(user.workspace / "t", "#!/bin/sh\n")
    run = user.run(python("os.execv('t', ['t'])"))
    assert (run.status, run.denials) == (EACCES, [])
