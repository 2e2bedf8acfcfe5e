# shellcheck shell=bash
# What tests/run, tests/extended and .ci/lint share. Source it from the top of the tree.

builds=$PWD/build-tests
passed=0
failed=0
failures=()

heading() {
    printf '\n== %s (at %d s)\n' "$1" "$SECONDS"
}

usage_error() {
    echo "$0: $1. See $0 --help." >&2
    exit 2
}

# is_one_of WORD CHOICE...
is_one_of() {
    [[ " ${*:2} " == *" $1 "* ]]
}

# need [PACKAGE...]: installs these, and everything that configuring the tests looks for.
need() {
    local listed
    mapfile -t listed < <(find tests docs stress/harness stress/server -name packages \
        -exec grep -hv -e '^#' -e '^$' {} + | sort -u)
    .ci/need "${listed[@]}" "$@"
}

# quietly COMMAND...: shows the output only if the command fails.
quietly() {
    local output
    output=$("$@" 2>&1) || { echo "$output" >&2 && return 1; }
}

# configure BUILD [MESON OPTION...]: afresh if the options have changed, since Meson ignores new
# compiler flags in an old directory.
configure() {
    local directory=$builds/$1 recipe="${CC-} $*"
    [[ ! -f $directory/recipe || $(<"$directory/recipe") != "$recipe" ]] || return 0
    rm -rf "$directory"
    quietly meson setup "$directory" -Dtests=true -Drcu=enabled -Dstress=enabled -Dwerror=true \
        "${@:2}" && echo "$recipe" >"$directory/recipe"
}

record_failure() {
    failed=$((failed + 1))
    failures+=("$1")
}

# check NAME COMMAND...: counts the command as one test.
check() {
    heading "$1"
    if "${@:2}"; then passed=$((passed + 1)); else record_failure "$1"; fi
}

# run_suites BUILD "SUITE..." [MESON TEST OPTION...]: builds and runs them, and counts each test.
run_suites() {
    local build=$1 logs=$builds/$1/meson-logs log suite name status=0 before=$failed
    local options=(--print-errorlogs "${@:3}")
    for suite in $2; do options+=(--suite "$suite"); done

    rm -f "$logs"/testlog*
    meson test -C "$builds/$build" "${options[@]}" | grep --line-buffered -v '^\[[0-9]*/[0-9]*\] ' ||
        status=$?
    log=$(find "$logs" -name 'testlog*.json') # a wrapper changes its name
    if [[ -s $log ]]; then
        passed=$((passed + $(jq -s 'map(select(.result | IN("OK", "EXPECTEDFAIL"))) | length' "$log")))
        while read -r name; do
            record_failure "$build: $name"
        done < <(jq -r 'select(.result | IN("OK", "EXPECTEDFAIL", "SKIP") | not) | .name' "$log")
    fi
    ((status == 0 || failed > before)) || record_failure "$build: the build"
}

# Prints the verdict, and returns it.
finish() {
    heading 'Result'
    ((failed == 0)) || printf 'FAILED %s\n' "${failures[@]}"
    echo "$passed passed, $failed failed"
    ((failed == 0 && passed > 0))
}
