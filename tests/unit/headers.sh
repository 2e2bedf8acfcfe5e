#!/usr/bin/env bash
# Usage: headers.sh INCLUDE_DIRECTORY c|c++ COMPILER...
# Each public header compiles alone, in strict C11 or C++17, and includes neither dependency.
set -euo pipefail
shopt -s nullglob

headers=("$1"/gsvheap/*.h)
flags=(-std=c11)
if [[ $2 == c++ ]]; then
    headers+=("$1"/gsvheap/*.hpp)
    flags=(-std=c++17)
fi
flags+=(-I "$1" -x "$2" -fsyntax-only -H -Werror -Wall -Wextra -Wpedantic -Wconversion -Wshadow)

for header in "${headers[@]}"; do
    include="#include <gsvheap/${header##*/}>"
    echo "$include"
    if ! output=$(printf '%s\n' "$include" "$include" | "${@:3}" "${flags[@]}" - 2>&1); then
        grep -v '^\.' <<<"$output"
        exit 1
    fi
    if grep -E '^\.+ .*/(ck_|urcu)' <<<"$output"; then exit 1; fi
done
