"""Boots one of Debian's kernels under emulation, on a small root filesystem of its packages."""
import fcntl
import os
import re
import shlex
import shutil
import subprocess
import sys
import zlib
from contextlib import contextmanager

from harness import PROJECT

WORK = PROJECT / "build/kernels"
# The guest's first run hashes all of these, so there are no more than the tests use.
PACKAGES = ("base-passwd bash bsdutils coreutils dash diffutils findutils grep gzip libc-bin "
            "ncurses-base sed tar util-linux python3-pytest python3-cryptography python3-yaml "
            "python3-markdown-it gcc libc6-dev git make gdb strace perl curl mawk tcpdump "
            "iproute2 procps less openssh-client openssl mount libsodium23 libprotobuf-c1 "
            "libjansson4 libseccomp2 libyaml-0-2 libcmocka0").split()
UNUSED = ("usr/share/doc", "usr/share/man", "usr/share/info", "usr/share/locale", "**/lto1",
          "**/*lto-dump*", "**/lib*san.a", "**/lib[tl]san.so*", "**/libhwasan.so*")
# What the packages' scripts would have made.
ALTERNATIVES = {"awk": "mawk", "cc": "gcc", "which": "which.debianutils"}
MODULES = ("virtio_pci virtio_blk virtio_console crc32c_generic ext4 tcp_diag udp_diag unix_diag "
           "veth").split()
# The emulator, and the kernel's console. This ARM processor also runs 32-bit programs.
MACHINES = {"amd64": ("qemu-system-x86_64 -cpu Nehalem,+rdrand", "ttyS0"),
            "arm64": ("qemu-system-aarch64 -machine virt -cpu cortex-a72", "ttyAMA0")}
BOOT_TIMEOUT = 6 * 3600

# The kernel refuses user namespaces in a chroot, which would make some refusals prove nothing.
INIT = """#!/busybox sh
for module in /modules/*; do /busybox insmod "$module"; done
/busybox mount -t devtmpfs dev /dev
/busybox mount -t ext4 /dev/vda /root
/busybox cp -a /job /root/opt/job
/busybox mount --move /dev /root/dev
exec /busybox switch_root /root /bin/sh /opt/job/start
"""
START = """export PATH=/usr/sbin:/usr/bin
mount -t proc proc /proc
mount -t sysfs sys /sys
mkdir /dev/pts /dev/shm
mount -t devpts -o ptmxmode=666 pts /dev/pts
mount -t tmpfs shm /dev/shm
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin; ln -s fd/1 /dev/stdout; ln -s fd/2 /dev/stderr
ip link set lo up
ulimit -H -n 524288
ldconfig
mkdir -p /etc/ssl/certs; touch /etc/ssl/certs/ca-certificates.crt
cd /opt/job
sh ./script </dev/null 2>&1 | cat >/dev/hvc0
echo o >/proc/sysrq-trigger
sleep 60
"""


def output_of(*argv, **options):
    return subprocess.run(argv, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@contextmanager
def alone():
    """Guests may start side by side."""
    WORK.mkdir(parents=True, exist_ok=True)
    with open(WORK / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def furnish(root):
    for pattern in UNUSED:
        output_of("rm", "-rf", *root.glob(pattern))
    for name in "opt", "proc", "sys", "dev", "tmp":
        (root / name).mkdir(exist_ok=True)
    (root / "tmp").chmod(0o1777)
    for name, program in ALTERNATIVES.items():
        (root / "usr/bin" / name).symlink_to(program)
    for name in "passwd", "group":
        shutil.copy(root / f"usr/share/base-passwd/{name}.master", root / "etc" / name)
    with open(root / "etc/passwd", "a") as accounts:
        accounts.write("tcpdump:x:100:65534::/:/bin/false\n")
    (root / "etc/hosts").write_text("127.0.0.1 localhost\n::1 localhost\n")
    (root / "etc/nsswitch.conf").write_text("passwd: files\ngroup: files\nhosts: files dns\n")
    (root / "etc/resolv.conf").touch()
    output_of(sys.executable, "-m", "compileall", "-qq", "-s", root, "-p", "/",
              *root.glob("usr/lib/python3*"))


def disk_of(architecture):
    directory = WORK / architecture
    disk = directory / f"root-{zlib.crc32(repr(PACKAGES).encode()):x}.img"
    if not disk.exists():
        shutil.rmtree(directory / "root", ignore_errors=True)
        output_of(PROJECT / "packaging/sysroot.sh", architecture, directory, *PACKAGES)
        furnish(directory / "root")
        output_of("/sbin/mke2fs", "-qF", "-t", "ext4", "-d", directory / "root",
                  directory / "unfinished.img", "6G")
        (directory / "unfinished.img").rename(disk)
        output_of("rm", "-rf", directory / "root", *directory.glob("archives/*.deb"))
    return disk


def apt(architecture, program, *arguments):
    """With the package lists that sysroot.sh has fetched."""
    return output_of(program, "-c", "apt.conf", *arguments, cwd=WORK / architecture)


def unpacked(architecture, package):
    directory = WORK / architecture / package
    if not directory.exists():
        apt(architecture, "apt-get", "download", "-qq", package)
        archive, = directory.parent.glob(f"{package}_*.deb")
        output_of("dpkg-deb", "-x", archive, WORK / "unpacking")
        archive.unlink()
        (WORK / "unpacking").rename(directory)
    return directory


def newest_kernel(architecture, series):
    pattern = rf"^linux-image-{re.escape(series)}\.[-+.0-9deb]*-{architecture}-unsigned$"
    names = apt(architecture, "apt-cache", "search", "--names-only", pattern).splitlines()
    assert names, f"apt offers no Linux {series}; Debian 12's sources have 6.1 and 6.12"
    return max((line.split()[0] for line in names),
               key=lambda name: [int(number) for number in re.findall(r"\d+", name)])


def add_modules(kernel, directory):
    release = next((kernel / "lib/modules").iterdir()).name
    if not (kernel / "lib/modules" / release / "modules.dep").exists():
        output_of("/sbin/depmod", "-b", kernel, release)
    order = output_of("/sbin/modprobe", "-d", kernel, "-S", release, "--show-depends", "-a",
                      *MODULES)
    directory.mkdir()
    for number, path in enumerate(dict.fromkeys(re.findall(r"^insmod (\S+)", order, re.M))):
        with open(directory / f"{number:02}.ko", "wb") as module:
            subprocess.run(["xz", "-dcf", path], check=True, stdout=module)


def make_initrd(directory, kernel, busybox, binaries, script):
    tree = directory / "initrd"
    for name in "dev", "root":
        (tree / name).mkdir(parents=True)
    shutil.copy(next(busybox.rglob("bin/busybox")), tree)
    add_modules(kernel, tree / "modules")
    shutil.copytree(binaries, tree / "job/bin")
    for name in "tests", "docs", "templates":
        shutil.copytree(PROJECT / name, tree / "job" / name)
    (tree / "job/start").write_text(START)
    (tree / "job/script").write_text(script)
    (tree / "init").write_text(INIT)
    (tree / "init").chmod(0o755)
    output_of("sh", "-c", "find . | cpio -o -H newc -R 0:0 --quiet >../initrd.cpio", cwd=tree)
    shutil.rmtree(tree)
    return directory / "initrd.cpio"


def boot(name, architecture, series, parameters, binaries, script):
    """Gives what the script printed. It runs as the guest's root, and the disk stays as it was."""
    directory = WORK / name
    emulator, console = MACHINES[architecture]
    shutil.rmtree(directory, ignore_errors=True)
    with alone():
        disk = disk_of(architecture)
        kernel = unpacked(architecture, newest_kernel(architecture, series))
        initrd = make_initrd(directory, kernel, unpacked(architecture, "busybox-static"), binaries,
                             script)
    output_of(*shlex.split(
        f"{emulator} -accel tcg -m 2048 -nodefaults -nic none -display none -no-reboot "
        "-serial file:console.txt -chardev file,id=output,path=output.txt "
        "-device virtio-serial-pci -device virtconsole,chardev=output"),
        "-smp", os.environ.get("ENCLOS_GUEST_CPUS", "1"), "-initrd", initrd,
        "-kernel", next(kernel.glob("boot/vmlinuz-*")),
        "-drive", f"file={disk},format=raw,if=virtio,snapshot=on",
        "-append", f"console={console} quiet panic=-1 mitigations=off {parameters}",
        cwd=directory, timeout=BOOT_TIMEOUT)
    initrd.unlink()
    return (directory / "output.txt").read_text(errors="replace")


AS_USER = """
echo guest >/proc/sys/kernel/hostname
mkdir -p /tmp/home /tmp/work && chown 65534 /tmp/home /tmp/work
as_user() {
    (cd /tmp/work && setpriv --reuid 65534 --regid 65534 --clear-groups \
        env HOME=/tmp/home PATH=/opt/job/bin:/usr/bin "$@")
}
uname -rm
"""
DOCTOR = AS_USER + 'as_user enclos doctor; echo "doctor: $?"\n'


def doctor_and_tests(names):
    """A script. $ENCLOS_GUEST_TESTS replaces the list."""
    files = " ".join(f"tests/e2e/test_{name}.py" for name in names)
    return DOCTOR + f"""
        export ENCLOS_BINARIES=/opt/job/bin ENCLOS_KEEP_PINS=/tmp/pins ENCLOS_CAPS=
        export ENCLOS_OPERATIONS=500 ENCLOS_SLOWNESS=25
        python3 -m pytest -v -rs --tb=short --durations=10 -m 'not heavy' \\
            {os.environ.get("ENCLOS_GUEST_TESTS", files)}
        echo "pytest: $?"
    """
