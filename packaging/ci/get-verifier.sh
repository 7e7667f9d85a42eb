#!/bin/sh
# get-verifier.sh FILE [SHA256 [URL]]: leaves a static auditverify in FILE.
# With a hash, it takes what is there or at the URL. Otherwise it builds this copy of Enclos.
set -eu
file=$1 sha256=${2:-} url=${3:-}
source=$(cd "$(dirname "$0")/../.." && pwd)

die() {
    echo "enclos: $*" >&2
    exit 1
}

has_hash() { [ -f "$file" ] && [ "$(sha256sum <"$file")" = "${sha256#sha256:}  -" ]; }

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

download() {
    [ -n "$url" ] || die "the input sha256 needs the input url too"
    rm -f "$file"
    curl -fsSL --retry 3 -o "$file" "$url"
    has_hash || { rm "$file" && die "the verifier at that url has another hash than sha256"; }
}

build() {
    if ! command -v meson >/dev/null || ! command -v protoc-c >/dev/null ||
        ! pkg-config --exists libcrypto libsodium libprotobuf-c jansson yaml-0.1; then
        as_root apt-get update -qq
        # The static libcrypto of newer releases needs the last three. A pattern may match nothing.
        as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
            gcc libc6-dev meson pkg-config protobuf-c-compiler libssl-dev libsodium-dev \
            libprotobuf-c-dev libjansson-dev libyaml-dev zlib1g-dev libzstd-dev \
            '?exact-name(libjitterentropy3-dev)'
    fi
    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    meson setup "$work" "$source" -Dlauncher=false -Dstatic=true -Ddebug=false
    ninja -C "$work" verifier/auditverify
    cp "$work/verifier/auditverify" "$file"
}

mkdir -p "$(dirname "$file")"
if [ -n "$sha256" ]; then
    has_hash || download
elif [ -n "$url" ]; then
    die "the input url needs the input sha256 too"
elif [ ! -f "$file" ]; then
    build
fi
chmod 755 "$file"
