#!/usr/bin/env bash
# Usage: observing.sh GROWING
# The example does what observing.md shows, at the lines that the page names.
set -euo pipefail
docs=$(dirname "$0")/..

# Of a report: its headings, and the figures of the uploads that the text explains.
gist() {
    awk '$NF == "name" && /^ / { print } $NF == "\"upload\"" && /^ +[0-9]/ { print $1, $2, $5 }'
}

diff <(gist <"$docs/observing.md") <(GSVHEAP_OPTIONS=malloc=0 "$1" 2>&1 | gist)
diff <(grep -oP 'growing\.c:\K\d+' "$docs/observing.md" | sort -nu |
    while read -r line; do
        sed -n "${line}p" "$docs/examples/faulty/growing.c" | grep -oP '\w+(?=\()' | head -n 1
    done) <(printf '%s\n' gsv_arena_create gsv_strdup gsv_arena_reset printf upload)
