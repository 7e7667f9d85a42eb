#!/usr/bin/env bash
# Writes a sample of the current log format into a directory, for tests/samples.
# Run it as an ordinary user, with the programs in PATH. Logs hold paths, so it works in /tmp/sample.
set -euo pipefail

out=$(realpath "${1:?usage: make_sample.sh DIRECTORY}")
mkdir /tmp/sample
trap 'rm -rf /tmp/sample' EXIT
mkdir /tmp/sample/{home,project}
cd /tmp/sample/project
export HOME=/tmp/sample/home
unset XDG_CONFIG_HOME XDG_STATE_HOME
git config --global user.name Sample
git config --global user.email sample@example.org

run() { enclos run --quiet -- sh -c "$1"; }
commit() { git add -A && git commit -qm "$1"; }
on_main() { git switch -q main && sed -i "$@" && commit Other && git switch -q topic; }

git init -qb main
mkdir .enclos
enclos key | tee "$out/allowed_signers" >.enclos/allowed_signers
printf 'covered: true\nexempt: by-hand\n' >.enclos/require.yml
seq 40 >rebased
seq 9 >resolved
commit First
git switch -qc topic

run 'echo 1 >draft; sed -i s/^5$/run/ rebased resolved'
echo 1 >by-hand
commit Work
on_main 's/^5$/main/' resolved
run 'git merge -q main || sed -i "/^[<=>]/d" resolved; mv draft added; : >.envrc; ls ../home; :'
rm .envrc
commit Merge
on_main 's/^30$/main/' rebased
git merge -q --no-edit main
enclos attach

git bundle create -q "$out/request.bundle" main topic
logs=(.enclos/logs/*.enclog)
cp "${logs[-1]}" "$out/run.enclog"
auditverify --events "$out/run.enclog" >"$out/events.jsonl"
