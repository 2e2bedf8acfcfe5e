#!/usr/bin/env bash
# Usage: prefix.sh musl|aarch64 DIRECTORY
# Fills the directory with what the core's and the rolling arena's tests need on that target. It
# all comes from Debian, but is not installed: arm64's libck-dev would displace the machine's own.
set -euo pipefail

prefix=$2
mkdir -p "$prefix"/download/{lists/partial,cache}
cd "$prefix/download"

# apt-get with package lists of its own.
private_apt() {
    apt-get -qq -o Dir::Etc::SourceList="$PWD/sources.list" -o Dir::Etc::SourceParts=/dev/null \
        -o Dir::State::Lists="$PWD/lists" -o Dir::Cache="$PWD/cache" -o APT::Architectures::=arm64 "$@"
}

# use_index 'deb-src' or 'deb [arch=...]': from the Debian mirror that the machine uses.
use_index() {
    apt-get indextargets --format "$1 \$(REPO_URI) \$(RELEASE) main" 'Identifier: Packages' \
        'Label: Debian' | sort -u >sources.list
    private_apt update
}

for_musl() {
    mkdir -p "$prefix/include"
    ln -sf /usr/include/{ck_*.h,gcc,spinlock,valgrind,linux,asm-generic} \
        "/usr/include/$(gcc -print-multiarch)/asm" "$prefix/include"
    use_index deb-src
    private_apt source cmocka liburcu

    export REALGCC=gcc CC=musl-gcc CFLAGS="-O2 -isystem $prefix/include"
    cmake -S cmocka-*/ -B cmocka -DCMAKE_INSTALL_PREFIX="$prefix" -DCMAKE_INSTALL_LIBDIR=lib \
        -DWITH_EXAMPLES=OFF
    make -C cmocka install
    cd liburcu-*/
    autoreconf --install
    ./configure --prefix="$prefix" --disable-static
    make -j "$(nproc)" -C include install
    make -j "$(nproc)" -C src install
}

for_aarch64() {
    use_index 'deb [arch=arm64]'
    private_apt download {libck-dev,libcmocka-dev,libcmocka0,liburcu-dev,liburcu8}:arm64
    for package in ./*.deb; do dpkg --extract "$package" "$prefix"; done
    sed -i "s|/usr|$prefix/usr|" "$prefix"/usr/lib/*/pkgconfig/*.pc

    # Debian's cross gcc is too old for the sources. It brings the linker and the libraries.
    cat >"$prefix/cross.ini" <<END
[binaries]
c = ['clang-22', '--target=aarch64-linux-gnu']
cpp = ['clang++-22', '--target=aarch64-linux-gnu']
ar = 'aarch64-linux-gnu-ar'
strip = 'aarch64-linux-gnu-strip'
pkgconfig = 'pkg-config'
exe_wrapper = 'qemu-aarch64'

[built-in options]
c_args = ['-isystem', '$prefix/usr/include', '-isystem', '$prefix/usr/include/aarch64-linux-gnu']

[host_machine]
system = 'linux'
cpu_family = 'aarch64'
cpu = 'aarch64'
endian = 'little'
END
}

"for_$1"
touch "$prefix/complete"
