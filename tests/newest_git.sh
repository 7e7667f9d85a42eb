#!/usr/bin/env bash
# Runs a command with conda-forge's git in place of the system's. Enclos takes git only from /usr, so
# this lays it over that directory, in a mount namespace. It needs root and micromamba.
set -euo pipefail

readonly prefix=/usr/local/newest-git
layer=$PWD/build/newest-git

if [ "${1:-}" != --inside ]; then
    exec unshare --mount "$0" --inside "$@"
fi
shift
mkdir -p "$layer"/{upper,work}
mount -t overlay overlay -o "lowerdir=/usr,upperdir=$layer/upper,workdir=$layer/work" /usr
[ -d "$prefix" ] && verb=update || verb=create
micromamba "$verb" -q -y -p "$prefix" -c conda-forge git
ln -sf "$prefix/bin/git" /usr/bin/git
git version
exec "$@"
