#!/usr/bin/env bash
# Usage: names.sh [--functions] FILE...
# Fails unless the files mention every public name in include/, or every public function.
set -euo pipefail

pattern='\<(gsv_|GSV_|gsv::)\w+'
if [[ $1 == --functions ]]; then
    pattern='\<gsv_\w+\('
    shift
fi

# Left out: the inline paths' own names, and the opaque structs that only their fields point to.
names=$(cat "$(dirname "$0")"/../../include/gsvheap/* |
    grep -v 'struct gsv_[a-z_]*\(;\| \*\)' |
    grep -oE "$pattern" |
    grep -viE '^gsv(_|::)detail|^GSV_(API|INLINE)$|_fn\($' | tr -d '(' | sort -u)

status=0
for name in $names; do
    if ! grep -qw -- "$name" "$@"; then
        echo "$name is missing from ${*##*/}" >&2
        status=1
    fi
done
exit "$status"
