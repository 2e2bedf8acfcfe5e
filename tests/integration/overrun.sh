#!/usr/bin/env bash
# Usage: overrun.sh REPORT COMMAND...
# COMMAND runs overrun.c under a checker, which must say REPORT for each overrun and else nothing.
set -euo pipefail

report=$1
shift
for kind in malloc grown shrunk freed; do
    "$@" "$kind" inside
    if output=$("$@" "$kind" past 2>&1) || [[ $output != *"$report"* ]]; then
        echo "No '$report' for an overrun of a $kind object: $output" >&2
        exit 1
    fi
done
