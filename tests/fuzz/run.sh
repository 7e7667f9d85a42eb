#!/usr/bin/env bash
# run.sh [SECONDS] [TARGET...]: builds the fuzz targets and runs each.
# See docs/development/fuzzing.md.
set -euo pipefail
cd "$(dirname "$0")/../.."

readonly build=build/fuzz
readonly at_once=${ENCLOS_FUZZ_JOBS:-$(nproc)}
readonly interrupted=72 # how libFuzzer exits on SIGINT and SIGTERM
seconds=600
unprivileged=()

fail() {
    echo "fuzz: $*" >&2
    exit 2
}

build_targets() {
    local compiler output
    compiler=$(command -v clang-14 || command -v clang) || fail "libFuzzer needs clang; install it"
    if [ ! -f "$build/build.ninja" ]; then
        output=$(CC=$compiler meson setup "$build" -Dtests=true -Db_lundef=false \
            -Db_sanitize=address,undefined \
            -Dc_args='-fsanitize=fuzzer-no-link -fno-sanitize-recover=all' 2>&1) || fail "$output"
    fi
    ninja --quiet -C "$build" "${@/#/tests/fuzz/fuzz_}"
}

# All that a target needs is copied, since the user "nobody" may not be able to reach the checkout.
prepare() {
    local work=$build/work/$1
    mkdir -p "$work/corpus" "$work/findings"
    rm -rf "$work/seeds" "$work/fuzzer"
    cp -r "tests/fuzz/corpus/$1" "$work/seeds"
    cp "$build/tests/fuzz/fuzz_$1" "$work/fuzzer"
    chmod -R a+rX "$work"
    [ "$(id -u)" != 0 ] || chown -R nobody "$work/corpus" "$work/findings"
}

# The last number that follows the label in the log.
figure() { sed -n "s/.*$1 *\([0-9][0-9]*\).*/\1/p" log | tail -n 1; }

run() (
    local status=0 outcome="no findings" TIMEFORMAT='cpu: %0U %0S' user system
    cd "$build/work/$1"
    { time UBSAN_OPTIONS=print_stacktrace=1 "${unprivileged[@]}" ./fuzzer corpus seeds \
        -max_total_time="$seconds" -max_len=8192 -timeout=120 -artifact_prefix=findings/ \
        -print_final_stats=1 -print_funcs=0 || status=$?; } >log 2>&1
    read -r _ user system < <(tail -n 1 log)
    [ "$status" = 0 ] || outcome="FINDING: see $build/work/$1/log"
    [ "$status" != "$interrupted" ] || outcome=interrupted
    printf '%-13s %9s executions %4s CPU seconds %5s edges  %s\n' "$1" \
        "$(figure number_of_executed_units:)" $((user + system)) "$(figure ' cov:')" "$outcome"
    return "$status"
)

if [[ ${1:-} =~ ^[0-9]+$ ]]; then
    seconds=$((10#$1))
    shift
fi
[ "$seconds" -gt 0 ] || fail "give at least 1 second"
all=(tests/fuzz/corpus/*)
all=("${all[@]##*/}")
[ $# -gt 0 ] || set -- "${all[@]}"
for target; do
    [[ " ${all[*]} " = *" $target "* && $target != *" "* ]] ||
        fail "there is no target '$target'; choose from ${all[*]}"
done
[ "$(id -u)" != 0 ] ||
    unprivileged=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups)

build_targets "$@"
running=0 failed=0
for target; do
    if [ "$running" -ge "$at_once" ]; then
        wait -n || failed=1
        running=$((running - 1))
    fi
    prepare "$target"
    run "$target" &
    running=$((running + 1))
done
for ((; running > 0; running--)); do
    wait -n || failed=1
done
exit "$failed"
