#!/usr/bin/env bash
# Usage: reports.sh asan|valgrind|tsan|checked PROBE
# Each misuse in probe.c is reported, and nothing else is.
set -euo pipefail

tool=$1
probe=("$2")
status=0

# expect CASE PATTERN [KIND...]: the run fails and prints the pattern or, for '', passes in silence.
expect() {
    local kinds=("${@:3}") kind output result
    ((${#kinds[@]})) || kinds=(single lane shared direct)
    for kind in "${kinds[@]}"; do
        result=0
        output=$("${probe[@]}" "$1" "$kind" 2>&1) || result=$?
        if [[ -z $2 && $result == 0 && -z $output ]] || [[ $2 && $result != 0 && $output =~ $2 ]]; then
            echo "ok: $1 ($kind)"
        else
            printf 'FAILED: %s (%s): expected %s; got status %d and\n%s\n' \
                "$1" "$kind" "${2:-silence}" "$result" "$output"
            status=1
        fi
    done
}

# expect_memory_errors WRITE_PATTERN READ_PATTERN LEAK_PATTERN [KIND...]
expect_memory_errors() {
    for name in overrun overrun_into_neighbour overrun_large use_after_shrink; do
        expect $name "$1" "${@:4}"
    done
    expect use_after_reset "$2" "${@:4}"
    expect use_after_destroy "$2" "${@:4}"
    expect use_after_rewind "$2" single lane
    expect leak_after_reset "$3" "${@:4}"
    expect reachable_from_arena '' "${@:4}"
}

case $tool in
asan)
    export ASAN_OPTIONS=symbolize=0
    expect_memory_errors 'use-after-poison.*WRITE of size 1' 'use-after-.*READ of size 1' \
        'Direct leak of 100 byte'
    expect correct ''
    ;;
valgrind)
    probe=(valgrind --quiet --error-exitcode=1 --leak-check=full --read-inline-info=no "$2")
    expect_memory_errors 'Invalid write of size 1' 'Invalid read of size 1' \
        '100 bytes in 1 blocks are definitely lost' single shared
    expect use_uninitialised 'uninitialised value' single shared
    expect correct '' single lane
    ;;
tsan)
    expect race_on_object 'data race.*write_object'
    expect correct ''
    ;;
checked)
    ulimit -c 0
    for name in mark_after_reset mark_after_outer_rewind mark_of_another_arena; do
        expect $name 'gsvheap: .*mark' single lane
    done
    expect two_threads_at_once 'gsvheap: .*two threads' single lane
    expect correct ''
    ;;
*) echo "unknown tool '$tool'" >&2 && exit 2 ;;
esac
exit $status
