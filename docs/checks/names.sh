#!/usr/bin/env bash
# Usage: names.sh PAGE
# Fails unless the page mentions every public name in include/.
set -euo pipefail

# Left out: the inline paths' own names, and the opaque structs that only their fields point to.
names=$(cat "$(dirname "$0")"/../../include/gsvheap/* |
    grep -v 'struct gsv_[a-z_]*\(;\| \*\)' |
    grep -oE '\<(gsv_|GSV_|gsv::)\w+' |
    grep -viE '^gsv(_|::)detail|^GSV_(API|INLINE)$' | sort -u)

status=0
for name in $names; do
    if ! grep -qw -- "$name" "$1"; then
        echo "${1##*/} does not mention $name" >&2
        status=1
    fi
done
exit "$status"
