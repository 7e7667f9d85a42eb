#!/usr/bin/env bash
# Unpacks Debian packages, and all that they depend on, into DIRECTORY/root. It uses this machine's
# apt sources with a state of its own, so it needs no privilege and installs nothing.
set -euo pipefail

if [ $# -lt 3 ]; then
    echo "Usage: $0 ARCHITECTURE DIRECTORY PACKAGE..." >&2
    exit 2
fi
architecture=$1
directory=$(realpath -m "$2")
root=$directory/root
shift 2

# Read after the machine's configuration, whose hooks would act on the machine.
private_apt() { apt-get -qq -c "$directory/apt.conf" "$@"; }

mkdir -p "$directory"/{lists,archives}/partial "$root"/usr/{bin,sbin,lib,lib64} "$root/var/lib/dpkg"
cat >"$directory/apt.conf" <<CONFIGURATION
#clear APT::Architectures;
#clear APT::Update;
#clear DPkg;
APT::Architecture "$architecture";
APT::Architectures { "$architecture"; };
APT::Sandbox::User "$(id -un)";
Acquire::Languages "none";
Debug::NoLocking "true";
Dir::Cache "$directory";
Dir::State "$directory";
Dir::State::status "/dev/null";
CONFIGURATION
private_apt update
private_apt clean
private_apt install --download-only --no-install-recommends "$@"

for name in bin sbin lib lib64; do
    ln -sfn "usr/$name" "$root/$name"
done
# With this record, "dpkg --root" can check another package's dependencies.
for package in "$directory"/archives/*.deb; do
    dpkg-deb --fsys-tarfile "$package" | tar -x --keep-directory-symlink -C "$root"
    dpkg-deb --field "$package" | sed '1a Status: install ok installed'
    echo
done >"$root/var/lib/dpkg/status"
# With these, dpkg-shlibdeps can name the packages that a program needs.
mkdir -p "$root/DEBIAN"
for name in symbols shlibs; do
    for package in "$directory"/archives/*.deb; do
        dpkg-deb --info "$package" "$name" 2>/dev/null || true
    done >"$root/DEBIAN/$name"
done
# A linker would follow these to this machine's own files.
find "$root" -type l -lname '/*' -name '*.so*' | while read -r link; do
    ln -sfnr "$root$(readlink "$link")" "$link"
done
printf "[constants]\nsysroot = '%s'\n" "$root" >"$directory/sysroot.ini"
