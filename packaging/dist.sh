#!/usr/bin/env bash
# Makes a release of HEAD in build/dist. The binaries come from the tarball, which proves it whole.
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

# The version and the maintainer are filled in here, so that debian/ repeats neither.
make_deb() {
    local maintainer
    maintainer="${DEBFULLNAME:-$(git log -1 --format=%cn)} <${DEBEMAIL:-$(git log -1 --format=%ce)}>"
    cd "$source"
    printf 'enclos (%s) unstable; urgency=medium\n\n  * Release %s.\n\n -- %s  %s\n' \
        "$version" "$version" "$maintainer" "$(date -uR -d "@$SOURCE_DATE_EPOCH")" >debian/changelog
    printf 'Maintainer: %s\n' "$maintainer" | sed -i '/^Source:/r /dev/stdin' debian/control
    dpkg-buildpackage --build=binary --no-sign
    cp "$work/enclos_${version}_"*.deb "$staged"
}

make_static() {
    meson setup "$source/build/static" "$source" -Dlauncher=false -Dstatic=true
    ninja -C "$source/build/static"
    strip -o "$staged/$static" "$source/build/static/verifier/auditverify"
}

# The licences of the libraries inside the static binary ask that their notices go with it.
list_notices() {
    local library package
    exec >"$staged/$static.notices.txt"
    cat "$source/LICENSE"
    for library in c gcc crypto sodium protobuf-c jansson yaml; do
        package=$(dpkg-query -S "$(realpath "$(cc -print-file-name="lib$library.a")")")
        package=${package%%: *}
        dpkg-query -W -f '\n======== ${source:Package} ${source:Version}\n\n' "$package"
        cat "/usr/share/doc/${package%:*}/copyright"
    done
    tail -v -n +1 /usr/share/common-licenses/{LGPL-2.1,GPL-3}
}

[ -e .git ] ||
    die "a release is made from a git checkout; to build this tree, see docs/guides/install.md"
git diff --quiet HEAD -- || die "a release holds only what is committed; commit or stash first"
version=$(sed -n "s/^  version: '\(.*\)',$/\1/p" meson.build)
readonly version source=$work/enclos-$version
static=auditverify-$version-linux-$(uname -m)
export SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct)}

rm -rf "$work" "$out"
mkdir -p "$staged"
step "The source tarball" make_tarball
step "The Debian package" make_deb
step "The static auditverify" make_static
step "Its libraries' notices" list_notices
(cd "$staged" && sha256sum -- * >../SHA256SUMS && mv ../SHA256SUMS .)
mv "$staged" "$out"
rm -rf "$work"
echo "== In build/dist"
cat "$out/SHA256SUMS"
