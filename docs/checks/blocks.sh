#!/usr/bin/env bash
# The C and C++ blocks of README.md and docs/*.md. One with a main function is a program; any other
# is an excerpt, which must match a file in docs/examples or stress/server but for its indentation.
# Usage: blocks.sh programs    lists the programs
#        blocks.sh show NAME   prints one
#        blocks.sh excerpts    checks the excerpts
set -euo pipefail
shopt -s globstar nullglob
cd "$(dirname "$0")/../.."

# Writes each block to a file in directory $1, named for its page and line.
extract() {
    awk -v directory="$1" '
        /^ *```/ && file { close(file); file = ""; next }
        file { print > file }
        /^ *```(c|cpp) *$/ {
            page = FILENAME; gsub(/.*\/|\.md$/, "", page)
            file = directory "/" page "-line-" FNR "." substr($1, 4)
        }' README*.md docs/*.md
}

is_program() {
    grep -q '^ *int main(' "$1"
}

is_excerpt() {
    local source lines
    lines=$(sed 's/^ *//' "$1")
    for source in {docs/examples,stress/server}/**/*.{c,h,cpp}; do
        [[ $'\n'$(sed 's/^ *//' "$source")$'\n' == *$'\n'"$lines"$'\n'* ]] && return 0
    done
    return 1
}

blocks=$(mktemp -d)
trap 'rm -r "$blocks"' EXIT
extract "$blocks"

status=0
for block in "$blocks"/*; do
    if [[ $1 == programs ]] && is_program "$block"; then
        echo "${block##*/}"
    elif [[ $1 == show && $2 == "${block##*/}" ]]; then
        cat "$block"
    elif [[ $1 == excerpts ]] && ! is_program "$block" && ! is_excerpt "$block"; then
        echo "${block##*/} is neither a program nor an excerpt of one" >&2
        status=1
    fi
done
exit "$status"
