#!/usr/bin/env bash
# dist.sh [ARCHITECTURE...]: makes a release of HEAD in build/dist.
# The binaries come from the tarball, which proves it whole.
set -euo pipefail
cd "$(dirname "$0")/.."
umask 022

readonly work=$PWD/build/dist-work out=$PWD/build/dist
readonly staged=$work/out transcript=$work/transcript.txt

die() {
    echo "dist: $*" >&2
    exit 1
}

# step TITLE COMMAND...: shows the command's output only if it fails.
step() {
    local status
    echo "== $1"
    shift
    # As the condition of an "if", a function would carry on after an error.
    set +e
    (set -e; "$@") >"$transcript" 2>&1
    status=$?
    set -e
    [ "$status" = 0 ] || { cat "$transcript" >&2; exit "$status"; }
}

make_tarball() {
    meson setup "$work/setup"
    meson dist -C "$work/setup" --no-tests --formats xztar
    cp "$work/setup/meson-dist/enclos-$version.tar.xz" "$staged"
    tar -xf "$staged/enclos-$version.tar.xz" --no-same-owner -C "$work"
}

is_cross() { [ "$architecture" != "$(dpkg --print-architecture)" ]; }

make_sysroot() {
    packaging/sysroot.sh "$architecture" "$sysroot" libc6-dev libssl-dev libsodium-dev \
        libprotobuf-c-dev libjansson-dev libseccomp-dev libyaml-dev
}

# The version and the maintainer are filled in here, so that debian/ repeats neither.
describe_package() {
    local maintainer
    maintainer="${DEBFULLNAME:-$(git log -1 --format=%cn)} <${DEBEMAIL:-$(git log -1 --format=%ce)}>"
    cd "$source"
    printf 'enclos (%s) unstable; urgency=medium\n\n  * Release %s.\n\n -- %s  %s\n' \
        "$version" "$version" "$maintainer" "$(date -uR -d "@$SOURCE_DATE_EPOCH")" >debian/changelog
    printf 'Maintainer: %s\n' "$maintainer" | sed -i '/^Source:/r /dev/stdin' debian/control
}

make_deb() {
    cd "$source"
    if is_cross; then
        ENCLOS_SYSROOT=$sysroot dpkg-buildpackage --build=binary --no-sign \
            --host-arch "$architecture" --no-check-builddeps
    else
        dpkg-buildpackage --build=binary --no-sign
    fi
    cp "$work/enclos_${version}_$architecture.deb" "$staged"
}

make_static() {
    local build=$work/static-$architecture cross=()
    ! is_cross || cross=(--cross-file "$sysroot/sysroot.ini" --cross-file packaging/aarch64.ini)
    meson setup "$build" "$source" -Dlauncher=false -Dstatic=true "${cross[@]}"
    ninja -C "$build"
    "$processor-linux-gnu-strip" -o "$staged/$static" "$build/verifier/auditverify"
}

# The licences of the libraries inside the static binary ask that their notices go with it. This
# machine's own libraries tell the packages' names.
list_notices() {
    local library package root
    exec >"$staged/$static.notices.txt"
    cat "$source/LICENSE"
    for library in c gcc crypto sodium protobuf-c jansson yaml; do
        package=$(dpkg-query -S "$(realpath "$(cc -print-file-name="lib$library.a")")")
        package=${package%%:*} root=
        if is_cross && [ "$library" != gcc ]; then root=$sysroot/root; fi
        dpkg-query --admindir "$root/var/lib/dpkg" -W \
            -f '\n======== ${source:Package} ${source:Version}\n\n' "$package"
        cat "$root/usr/share/doc/$package/copyright"
    done
    tail -v -n +1 /usr/share/common-licenses/{LGPL-2.1,GPL-3}
}

[ $# -gt 0 ] || set -- "$(dpkg --print-architecture)"
for architecture in "$@"; do
    ! is_cross || [ "$architecture" = arm64 ] ||
        die "cannot build for '$architecture' here; name this machine's architecture, or arm64"
done
[ -e .git ] ||
    die "a release is made from a git checkout; to build this tree, see docs/guides/install.md"
git diff --quiet HEAD -- || die "a release holds only what is committed; commit or stash first"
version=$(sed -n "s/^  version: '\(.*\)',$/\1/p" meson.build)
readonly version source=$work/enclos-$version
export SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct)}

rm -rf "$work" "$out"
mkdir -p "$staged"
step "The source tarball" make_tarball
step "The package's description" describe_package
for architecture in "$@"; do
    processor=$(dpkg-architecture -a "$architecture" -q DEB_HOST_GNU_CPU 2>/dev/null)
    static=auditverify-$version-linux-$processor sysroot=$work/sysroot-$architecture
    if is_cross; then step "The libraries for $architecture" make_sysroot; fi
    step "The Debian package for $architecture" make_deb
    step "The static auditverify for $processor" make_static
    step "Its libraries' notices" list_notices
done
(cd "$staged" && sha256sum -- * >../SHA256SUMS && mv ../SHA256SUMS .)
mv "$staged" "$out"
rm -rf "$work"
echo "== In build/dist"
cat "$out/SHA256SUMS"
