#!/usr/bin/env bash
# Usage: reports.sh asan|lsan|valgrind|tsan|checked|plain PROBE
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

# prints CASE PATTERN: the run passes, and prints the pattern.
prints() {
    local output
    if output=$("${probe[@]}" "$1" single 2>&1) && [[ $output =~ $2 ]]; then
        echo "ok: $1 prints $2"
    else
        printf 'FAILED: %s: expected %s; got\n%s\n' "$1" "$2" "$output"
        status=1
    fi
}

# expect_memory_errors WRITE_PATTERN READ_PATTERN [KIND...]
expect_memory_errors() {
    for name in overrun overrun_into_neighbour overrun_large use_after_shrink; do
        expect $name "$1" "${@:3}"
    done
    for name in overrun_hooked overrun_{grown,shrunk}_by_hook; do
        expect "$name" "$1" single
    done
    for name in use_after_reset use_after_destroy use_in_next_arena use_in_next_child; do
        expect $name "$2" "${@:3}"
    done
    expect use_in_next_cycle "$2" single{,+small,+min_size,+secret,+pool} shared{,+small}
    expect use_in_next_cycle_of_created "$2" single+small
    expect use_after_rewind "$2" single lane
    expect use_after_free "$1" single{,+recycle}
    expect use_after_large_free "$1" single
    expect use_after_hook_free "$1" single+recycle
    expect double_hook_free "$2" single+recycle
    for name in double_free double_large_free; do
        expect $name "$2" single{,+recycle}
    done
}

# expect_leaks PATTERN_FOR_AN_OBJECT PATTERN_FOR_ARENAS [KIND...]
expect_leaks() {
    expect leak_after_reset "$1" "${@:3}"
    expect leak_arenas "$2" "${@:3}"
    expect keep_arenas '' "${@:3}"
}

expect_sanitizer_leaks() {
    expect_leaks 'Direct leak of 100 byte' 'leak of [0-9]+ byte.s. in 1000 object.* in open_many' \
        {single,shared}{,+small,+secret} lane direct
    GSVHEAP_OPTIONS=malloc=0 expect reachable_from_arena ''
}

# A copy with another real user or group runs in secure mode.
expect_set_id_to_ignore_settings() {
    local copy
    copy=$(mktemp "${probe[0]}.XXXXXX")
    cp "${probe[0]}" "$copy"
    if chgrp 65534 "$copy" 2>/dev/null && chmod 2700 "$copy" && chmod g+x "$copy" &&
        [[ $("$copy" print_report single) == 'secure 1'* ]]; then
        probe=("$copy")
        GSVHEAP_OPTIONS=bad,limit=1M prints print_report '^secure 1.* 0 +[0-9]+ "default"$'
    else
        echo 'skipped: this user cannot make a set-gid program here'
    fi
    rm "$copy"
}

ulimit -c 0
case $tool in
asan)
    expect_sanitizer_leaks
    expect use_in_next_cycle 'freed by.* in use_in_next_cycle .*allocated by.* in use_in_next_cycle ' single
    export ASAN_OPTIONS=symbolize=0
    expect_memory_errors 'use-after-.*WRITE of size 1' 'use-after-.*READ of size [18]'
    expect use_in_next_cycle 'SEGV.*READ' direct
    expect correct ''
    ;;
lsan) expect_sanitizer_leaks ;;
valgrind)
    probe=(valgrind --quiet --error-exitcode=1 --leak-check=full --read-inline-info=no "$2")
    expect_memory_errors 'Invalid write of size 1' 'Invalid read of size [18]' single
    expect overrun_into_neighbour 'Invalid write of size 1' shared
    # Addresses are low under Valgrind, so a stray number may make a few only possibly lost.
    expect_leaks '100 bytes in 1 blocks are definitely lost' \
        'in (1,000|9[0-9]{2}) blocks are definitely lost.*open_many' single shared
    expect keep_arenas '' lane+pool single+small
    expect use_uninitialised 'uninitialised value' single shared
    expect correct '' single lane
    prints print_padding '^16 bytes'
    for name in callgrind cachegrind massif dhat; do
        probe=(valgrind --quiet --log-file=/dev/null "--tool=$name" "--$name-out-file=/dev/null" "$2")
        prints print_padding '^0 bytes'
    done
    ;;
tsan)
    expect race_on_object 'data race.*write_object'
    expect correct ''
    ;;
checked)
    for name in mark_after_reset mark_after_outer_rewind mark_of_another_arena; do
        expect $name 'gsvheap: .*mark' single lane
    done
    expect two_threads_at_once 'gsvheap: .*two threads' single lane
    for name in use_after_free use_after_hook_free; do
        expect $name 'gsvheap: use after free' {single,lane}+recycle
    done
    for name in double_free double_large_free double_hook_free; do
        expect $name 'gsvheap: double free' {single,lane}+recycle
    done
    expect double_large_free 'gsvheap: double free' single
    expect correct ''
    ;;
plain)
    prints use_in_next_cycle '^1$'
    GSVHEAP_OPTIONS=guard=1 expect use_in_next_cycle '^$' single shared direct
    GSVHEAP_OPTIONS=guard=2 expect correct ''
    GSVHEAP_OPTIONS=malloc=1 expect correct ''
    GSVHEAP_OPTIONS=bad,limit=1M prints print_report \
        '^gsvheap: GSVHEAP_OPTIONS: ignoring "bad": .* 1048576 +[0-9]+ "default"$'
    expect_set_id_to_ignore_settings
    ;;
*) echo "unknown tool '$tool'" >&2 && exit 2 ;;
esac
exit $status
