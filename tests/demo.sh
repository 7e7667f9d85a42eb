#!/usr/bin/env bash
# demo.sh BUILD_DIR [PINS]: the main job in a scratch home, which is removed afterwards.
# PINS is a directory of manifests to start from, which saves hashing /usr.
set -euo pipefail

if [ "$1" != --inside ]; then
    scratch=$(mktemp -d /tmp/enclos-demo-XXXXXX)
    trap 'rm -rf "$scratch"' EXIT
    mkdir "$scratch/bin" "$scratch/home"
    cp "$0" "$1/launcher/enclos" "$1/verifier/auditverify" "$scratch/bin"
    if [ $# -gt 1 ]; then
        mkdir -p "$scratch/home/.local/state/enclos"
        cp -a "$2" "$scratch/home/.local/state/enclos/pins"
    fi
    as_user=()
    if [ "$(id -u)" = 0 ]; then
        chown -R 65534:65534 "$scratch"
        as_user=(setpriv --reuid 65534 --regid 65534 --clear-groups)
    fi
    cd "$scratch/home"
    "${as_user[@]}" env -i HOME="$PWD" PATH="$scratch/bin:/usr/bin:/bin" TERM="${TERM:-dumb}" \
        GIT_PAGER=cat bash "$scratch/bin/demo.sh" --inside
    exit
fi

# step STATUS COMMAND: shows the command, runs it, and fails unless it exits as expected.
step() {
    local status=0
    printf '\n$ %s\n' "$2"
    eval "$2" 2>&1 || status=$?
    [ "$status" = 0 ] || echo "(exit $status)"
    [ "$status" = "$1" ] || { echo "The demo expected exit $1." >&2 && exit 1; }
}

git config --global user.name Demo
git config --global user.email demo@example.org
git init -q -b main project
cd project
echo 'TODO: write the parser' >notes.txt
git add notes.txt
git commit -q -m 'Start the project'

step 0 'echo secret >~/token'
step 126 "enclos run --log ../run.enclog -- sh -c 'git --no-pager log --oneline; grep TODO *; cat $HOME/token; cp /bin/true t; ./t'"
step 0 'auditverify ../run.enclog'

printf '\nNow somebody tries to hide the attempt to read the token.\n'
step 0 "sed 's/token/notes/g' ../run.enclog >../tampered.enclog"
step 1 'auditverify ../tampered.enclog'

printf '\nA merge request: a run writes one file, and a person another.\n'
step 0 'rm t && mkdir .enclos && enclos key >.enclos/allowed_signers'
step 0 'git add .enclos && git commit -qm "Trust my key" && git switch -qc parser'
step 0 "enclos run --quiet -- sh -c 'echo \"int parse(void);\" >parser.h'"
step 0 'echo "TODO: test it" >>notes.txt && git add . && git commit -qm "Declare the parser"'
step 0 'enclos attach'
step 0 'auditverify --range main..HEAD'
