#!/usr/bin/env bash
# Usage: headers.sh INCLUDE_DIRECTORY c|c++ COMPILER...
# Each public header compiles alone and includes neither dependency, and using all that they define
# gives no warning under strict flags, from C99 and C++11 on.
set -euo pipefail
uses=$(dirname "$0")/headers
include=$1
language=$2
compiler=("${@:3}" -I "$include" -x "$language" -Werror)

if [[ $("${@:3}" --version) == *clang* ]]; then
    # All but those about older standards, and those that object to any padding, pointer arithmetic,
    # wchar_t, header-only class or function without clang's own annotations.
    compiler+=(-Weverything -Wno-{unknown-warning-option,c++98-compat-pedantic,pre-c{11,23}-compat}
        -Wno-{padded,unsafe-buffer-usage,c++-keyword,weak-vtables,lifetime-safety-suggestions})
else
    compiler+=(-W{all,extra,pedantic,conversion,sign-conversion,shadow,undef,vla,format=2}
        -W{cast-qual,cast-align=strict,null-dereference,array-bounds=2,stringop-overflow=4}
        -W{duplicated-cond,duplicated-branches,logical-op,redundant-decls,missing-declarations})
    if [[ $language == c ]]; then
        compiler+=(-W{declaration-after-statement,strict-prototypes,bad-function-cast,c++-compat})
    else
        compiler+=(-W{old-style-cast,zero-as-null-pointer-constant,useless-cast,extra-semi}
            -W{non-virtual-dtor,overloaded-virtual,suggest-override})
    fi
fi

if [[ $language == c ]]; then
    headers=("$include"/gsvheap/*.h) source=$uses/use.c alone=c99
    builds=('c99 -O2' 'c99 -O0' 'c11 -O3 -D_FORTIFY_SOURCE=2' 'gnu17 -Os' 'c23 -O2')
else
    headers=("$include"/gsvheap/*) source=$uses/use.cpp alone=c++17
    # clang files one of its warnings about older standards under extensions.
    builds=('c++11 -O2' 'c++17 -O3 -fno-exceptions -fno-rtti'
        'c++20 -Wno-c++20-extensions -O0 -fno-exceptions' 'c++23 -Wno-c++20-extensions -O2')
fi

for header in "${headers[@]}"; do
    line="#include <gsvheap/${header##*/}>"
    echo "$line"
    if ! output=$(printf '%s\n' "$line" "$line" |
        "${compiler[@]}" -std=$alone -fsyntax-only -H - 2>&1); then
        grep -v '^\.' <<<"$output"
        exit 1
    fi
    if grep -E '^\.+ .*/(ck_|urcu)' <<<"$output"; then exit 1; fi
done

for build in "${builds[@]}"; do
    echo "$build"
    read -ra flags <<<"-std=$build"
    "${compiler[@]}" "${flags[@]}" -S -o - "$source" >/dev/null
done

if [[ $language == c++ ]]; then
    echo 'A container without an arena is refused, with the reason:'
    output=$("${compiler[@]}" -S -o /dev/null - 2>&1 <<<'#include <gsvheap/allocator.hpp>
        #include <vector>
        int main() { std::vector<int, gsv::allocator<int>> numbers; numbers.push_back(1); }') &&
        exit 1
    grep 'needs an arena' <<<"$output"
fi

echo 'Inline functions and macros that use.c leaves out:'
! grep -hoP '^(GSV_INLINE [^(]*\b\Kgsv_|#define \KGSV_)(?!(?i)detail)\w+(?=\()' "$include"/gsvheap/*.h |
    grep -vxFf <(grep -oE '\w+' "$uses/use.c")
