#!/bin/sh
# CMake, Meson, and autoconf with make, each find the compiler's OpenMP and build the same project.
# tools: cmake meson ninja autoconf make
# levels: 2
# timeout: 180
# devices: host offload
set -eux
cmake -S . -B by-cmake
cmake --build by-cmake
by-cmake/sums

meson setup by-meson
ninja -C by-meson
by-meson/sums

autoconf
./configure
make
