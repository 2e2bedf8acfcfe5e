#!/usr/bin/env bash
# Usage: gdb.sh SCRIPT DEBUGGEE
# The gdb commands give the right answers in a live process, and the same in its core file.
set -euo pipefail

script=$1
debuggee=$2
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

# Each command, and a pattern for its whole output.
at='at \(gsv_[a-z]+ \*\) 0x[0-9a-f]+'
into='0x[0-9a-f]+ is [0-9]+ bytes into a block of'
cases=(
    'arena request' "arena 'request' $at
held 1[0-9]{6}, cycle peak 1[0-9]{6}, peak 1[0-9]{6}, limit 16777216, failure arena limit, pool 'default'
 +block +size +filled
 +0x[0-9a-f]+ +65536 +[1-4][0-9]{3}  current, a run
 +0x[0-9a-f]+ +1[0-9]{6} +1048[0-9]{3}  own, a run"
    'arena table' "shared arena 'table' $at
held 65536, cycle peak 65536, peak 65536, limit none, failure none, pool 'tenant'
 +block +size +filled
 +0x[0-9a-f]+ +65536 +[0-9]{3,5}  current, a run"
    'arena &gone' '&gone is destroyed, or was never initialised'
    'arena stale' '(stale is neither a gsv_arena nor a gsv_shared|gsv: .*generic pointer.)'
    'owner in_request' "0x[0-9a-f]+ is 32 bytes into a block of 65536 of the arena 'request' $at"
    'owner in_request + 60000' "$into 65536, not yet handed out, of the arena 'request' $at"
    'owner in_own_block + 1000000' "$into 1[0-9]{6} of the arena 'request' $at"
    'owner in_child' "$into [0-9]{3} of the child arena 'two\\\\nlines' $at
$into 65536 of the arena 'request' $at"
    'arena bare' "child arena 'request' $at
held 768, cycle peak 768, peak 768, limit none, failure none, pool 'default'
 +block +size +filled
 +0x[0-9a-f]+ +768 +48  current, another arena"
    'owner in_bare' "$into 768 of the child arena 'request' $at
$into 65536 of the arena 'request' $at"
    'owner in_table' "$into 65536 of the shared arena 'table' $at"
    'owner in_lane' "$into [0-9]+ of the lane 'table' $at
$into 65536 of the shared arena 'table' $at"
    'owner in_created' "$into [0-9]{3} of the arena \(unnamed\) $at"
    'owner stale' '0x[0-9a-f]+ is in no arena'
    'owner on_heap' '0x[0-9a-f]+ is in no arena'
    'arenas' " +1[0-9]{6}  arena 'request' $at
 +65536  shared arena 'table' $at(
 +[0-9]+  (lane 'table'|child arena ('request'|'two\\\\nlines')|arena \(unnamed\)) $at){4}"
)

commands=(-ex "source $script")
for ((i = 0; i < ${#cases[@]}; i += 2)); do
    commands+=(-ex 'echo @' -ex "gsv ${cases[i]}")
done
commands+=(-ex 'echo @')

# check NAME GDB_ARGUMENT...
check() {
    local output answers i
    output=$(gdb -nx -batch -iex 'set debuginfod enabled off' "${@:2}" "${commands[@]}" 2>&1) || true
    mapfile -t -d @ answers <<<"$output"
    for ((i = 0; i < ${#cases[@]}; i += 2)); do
        if ! [[ ${answers[i / 2 + 1]-} =~ ^${cases[i + 1]}$'\n'$ ]]; then
            printf 'FAILED: gsv %s (%s): expected\n%s\nin\n%s\n' \
                "${cases[i]}" "$1" "${cases[i + 1]}" "$output"
            exit 1
        fi
        echo "ok: gsv ${cases[i]} ($1)"
    done
}

check live "$debuggee" -ex 'break stop_here' -ex run -ex "gcore $work/core"
check core "$debuggee" "$work/core"
