# shellcheck shell=bash
# What the checks here share. Sourcing it with the top of the tree moves to a temporary directory.
set -Eeuo pipefail

source=$(realpath "$1")
work=$(mktemp --directory)
trap 'rm -rf "$work"' EXIT
trap 'echo "Failed at line $LINENO: $BASH_COMMAND" >&2' ERR
# shellcheck disable=SC2034
read -ra cc <<<"${CC:-cc}"
unset LD_LIBRARY_PATH DESTDIR GIT_DIR GIT_INDEX_FILE GIT_WORK_TREE
cd "$work"

lacks() {
    local text
    text=$("${@:2}") && ! grep -E "$1" <<<"$text"
}

has() {
    local text
    text=$("${@:2}") && grep -qE "$1" <<<"$text"
}

# fails_with PATTERN COMMAND...
fails_with() {
    local text
    ! text=$("${@:2}" 2>&1) && grep -qE "$1" <<<"$text"
}

# block PAGE LANGUAGE [NUMBER]: prints the page's first block in that language, or a later one.
block() {
    awk -v start="\`\`\`$2" -v left="${3:-1}" \
        'inside && /^```/ { exit } inside; $0 == start && !--left { inside = 1 }' "$source/$1"
}

# meson dist, a subproject and FetchContent take only what is committed, so commit the working tree
# elsewhere.
snapshot() {
    local -x GIT_CONFIG_GLOBAL=/dev/null
    git init --quiet --initial-branch main repository
    git -C repository --work-tree="$source" add --all
    git -C repository -c user.name=test -c user.email=test@localhost commit --quiet -m Snapshot
    git -C repository reset --quiet --hard
}

steps() {
    local step
    for step in "$@"; do
        echo "== $step ($SECONDS s)"
        $step
    done
}
