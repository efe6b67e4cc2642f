#!/bin/sh
# Lets the MLX engine build and run, on the CPU, on x86-64 Linux. It is for tests: too slow for use.
# usage: mlx-linux.sh DIR, and then: cargo test --config DIR/cargo.toml --features mlx
#
# mlx-sys builds only for Apple's systems. This makes the two things that its build script would, a
# library and bindings, round the libmlx.so that MLX publishes for Python. DIR/cargo.toml has Cargo
# use them in that script's place.
set -eu

fail() {
    echo "$*" >&2
    exit 1
}

[ $# -eq 1 ] || fail "usage: $0 DIR"
[ "$(uname -sm)" = "Linux x86_64" ] || fail "$0 is for x86-64 Linux"
mkdir -p "$1"
dir=$(cd "$1" && pwd)
case $dir in *[\',:]*) fail "the linker cannot take a folder with a quote, comma or colon in its path: $dir" ;; esac
cd "$(dirname "$0")/.."
scripts/setup.sh mlx
scripts/bindings.sh mlx-sys "$dir"

# The crate holds the source of MLX's C interface, which names the release of MLX that it wraps.
crate=$("${CARGO:-cargo}" metadata --locked --format-version 1 --features mlx \
    --filter-platform x86_64-unknown-linux-gnu | python3 -c '
import json, sys
print(*(it["manifest_path"] for it in json.load(sys.stdin)["packages"] if it["name"] == "mlx-sys"))')
interface=${crate%/*}/src/mlx-c
release=$(sed -n 's/.*GIT_TAG v\([0-9.]*\).*/\1/p' "$interface/CMakeLists.txt")
[ -n "$release" ] || fail "cannot tell which MLX $interface needs"

stamp="# $release $(cksum <scripts/mlx-linux.sh) $interface $dir"
if grep -qsxF "$stamp" "$dir/cargo.toml"; then
    exit 0
fi

echo "Building MLX $release for Linux in $dir" >&2
cd "$dir"
rm -rf cargo.toml venv wheel
python3 -m venv venv
venv/bin/pip install --quiet --no-deps --only-binary :all: --target wheel "mlx-cpu==$release"
rm -rf venv

cat >interface.cpp <<'CPP'
#include <cstdint>
#include <ctime>

// mlx-rs calls this function of macOS for a random seed.
extern "C" std::uint64_t mach_approximate_time() { return std::time(nullptr); }

// GCC has <format> from version 13.
#if !__has_include(<format>)
#include <fmt/format.h>
namespace std { using fmt::format; }
#endif

// x86 has no native 16-bit floats, so MLX's own classes stand in for them.
#include <mlx/types/half_types.h>
using mlx::core::bfloat16_t, mlx::core::float16_t;
CPP
# Compiled as one file, so that MLX's headers are parsed once.
for file in "$interface"/mlx/c/*.cpp; do echo "#include \"$file\""; done >>interface.cpp

# A soname that is a whole path needs no search at run time. OpenBLAS goes before MLX, whose own
# BLAS is many times slower.
c++ -I "$interface" -I wheel/mlx/include -D HAS_BFLOAT16 -D HAS_FLOAT16 -D FMT_HEADER_ONLY \
    -std=c++20 -w -shared -fPIC interface.cpp -o libmlxc.so \
    -Wl,--no-undefined,--no-as-needed "-Wl,-soname,$dir/libmlxc.so,-rpath,$dir/wheel/mlx/lib" \
    -l:libopenblas.so.0 -L wheel/mlx/lib -l mlx

cat >cargo.toml <<TOML
$stamp
# On a CPU, MLX fuses a kernel by running the C++ compiler, for a second or more each.
env.MLX_DISABLE_COMPILE = "1"

[target.x86_64-unknown-linux-gnu.mlx]
rustc-env.OUT_DIR = '$dir'
rustc-link-lib = ["mlxc"]
rustc-link-search = ['$dir']
TOML
