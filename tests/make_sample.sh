#!/usr/bin/env bash
# Writes a sample of the current log format into a directory, for tests/samples.
# Run it as an ordinary user, with the programs in PATH. Logs hold paths, so it works in /tmp/sample.
set -euo pipefail

out=$(realpath "${1:?usage: make_sample.sh DIRECTORY}")
mkdir /tmp/sample
trap 'jobs -p | xargs -r kill; rm -rf /tmp/sample' EXIT
mkdir /tmp/sample/{home,project}
cd /tmp/sample/project
export HOME=/tmp/sample/home
unset XDG_CONFIG_HOME XDG_STATE_HOME
git config --global user.name Sample
git config --global user.email sample@example.org

run() { enclos run --quiet --witness origin "${@:2}" -- sh -c "$1"; }
commit() { git add -A && git commit -qm "$1"; }
on_main() { git switch -q main && sed -i "$@" && commit Other && git push -q && git switch -q topic; }

git init -qb main
git init -q --bare ../origin.git
git remote add origin ../origin.git
mkdir .enclos
enclos key | tee "$out/allowed_signers" >.enclos/allowed_signers
printf 'covered: true\nexempt: by-hand\ncomplete: true\nchecks: cat added\n' >.enclos/require.yml
seq 40 >rebased
seq 9 >resolved
commit First
git push -qu origin main
git switch -qc topic

run 'echo 1 >draft; sed -i s/^5$/run/ rebased resolved'
echo 1 >by-hand
commit Work
on_main 's/^5$/main/' resolved
run 'git merge -q main || sed -i "/^[<=>]/d" resolved; mv draft added'
commit Merge
on_main 's/^30$/main/' rebased
git merge -q --no-edit main
run 'cat added' >/dev/null

# The other kinds of record, in a run that leaves nothing to commit.
python3 -m http.server --bind 127.0.0.1 --directory .enclos 47431 &>/dev/null &
until curl -s --noproxy '*' localhost:47431 >/dev/null; do sleep 0.1; done
echo TOKEN=1 >.env
# shellcheck disable=SC2016 # The run expands it.
TOKEN=a-token-for-the-sample run 'echo; until [ -e go ]; do sleep 0.2; done
    curl -s -H "Authorization: Bearer $TOKEN" localhost:47431/require.yml >fetched
    cat .env >/dev/null; ls ../home; : >.envrc; truncate -s 101M large; strace -o /dev/null true' \
    --credential TOKEN=localhost:47431 --debug --log "$out/run.enclog" |
    { read -r && enclos allow example.org && touch go && cat; }
git clean -fq
enclos attach

git push -q origin topic
git -C ../origin.git bundle create -q "$out/request.bundle" --branches
auditverify --events "$out/run.enclog" >"$out/events.jsonl"
