# shellcheck shell=bash
# Starts and stops one server at a time, on a free loopback port. For `run` and `test`.

server_pid=
trap '[[ -z $server_pid ]] || kill "$server_pid"' EXIT

fail() {
    echo "${0##*/}: $*" >&2
    exit 1
}

# start_server COMMAND...: sets server_pid and url.
start_server() {
    coproc server_output { exec "$@" --port 0; }
    server_pid=$!
    # shellcheck disable=SC2034
    read -r -t 30 _ _ url <&"${server_output[0]}" || fail "the server did not start"
}

server_kib() {
    awk -v field="$1:" '$1 == field { print $2 }' "/proc/$server_pid/status"
}

stop_server() {
    local pid=$server_pid
    server_pid=
    kill "$pid"
    wait "$pid" || fail "the server ended with status $?"
}
