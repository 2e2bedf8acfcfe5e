#!/usr/bin/env bash
# Usage: exports.sh INCLUDE_DIRECTORY SHARED_LIBRARY STATIC_LIBRARY
# The core exports exactly what its headers declare, and needs only the C library.
set -euo pipefail

declared() {
    # gsv_detail_id is named only in inline assembly.
    echo gsv_detail_id
    grep -hoP --exclude=rolling.h '^GSV_(API|INLINE) [^(]*\b\Kgsv_\w+(?=\()' "$1"/gsvheap/*.h
}

# But for version nodes, the toolchain's own names, and the headings in an archive.
defined() {
    nm --defined-only --extern-only --format=just-symbols "$@" | grep -v -e '^GSVHEAP_' -e '^__' -e ':$' -e '^$'
}

echo 'Declared (<) against exported (>), each with a version:'
diff <(declared "$1" | sort -u) <(defined --dynamic "$2" | sed 's/@@GSVHEAP_.*/ /' |
    sed 's/[^ ]$/& unversioned/; s/ $//' | sort -u)

echo 'Global names in the static library that lack the prefix:'
if defined "$3" | grep -v '^gsv_'; then exit 1; fi

echo 'Libraries needed, beside the C library:'
if readelf --dynamic "$2" | grep NEEDED | grep -v -e '\[libc\.' -e '\[ld-'; then exit 1; fi
