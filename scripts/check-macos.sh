#!/bin/sh
# Runs clippy on Linux for Apple silicon, with every Mac feature, tests and benchmarks included.
# usage: check-macos.sh DIR [CLIPPY'S FLAGS, by default -D warnings]
#
# It checks Rust alone: no C, C++, Swift or Metal is compiled, and nothing is linked. DIR keeps the
# bindings and the build, so that only the first run is slow.
set -eu

target=aarch64-apple-darwin

fail() {
    echo "$*" >&2
    exit 1
}

[ $# -ge 1 ] || fail "usage: $0 DIR [CLIPPY'S FLAGS]"
mkdir -p "$1"
dir=$(cd "$1" && pwd)
case $dir in *\'*) fail "Cargo cannot be told of a folder with a quote in its path: $dir" ;; esac
shift
[ $# -gt 0 ] || set -- -D warnings
cd "$(dirname "$0")/.."
scripts/setup.sh bindings

if [ ! -d "$(rustc --print target-libdir --target $target)" ]; then
    # A standard library works only with the compiler that built it, so conda-forge supplies both.
    release=1.96
    rust=$dir/rust-$release
    if [ -e "$rust/ready" ] || ! rustup target add $target; then
        if [ ! -e "$rust/ready" ]; then
            scripts/conda-forge.sh "$rust" "rust=$release" "rust-std-$target=$release"
            touch "$rust/ready"
        fi
        export PATH="$rust/bin:$PATH" CARGO="$rust/bin/cargo" RUSTC="$rust/bin/rustc"
    fi
fi

# These two crates' build scripts need Apple's tools. Cargo takes ready-made bindings in their place.
for crate in llama-cpp-sys-2 mlx-sys; do
    scripts/bindings.sh $crate "$dir/$crate"
done

# The other crates' scripts get a compiler and an archiver that do nothing, and an empty SDK. DOCS_RS
# is the agreed sign that nothing will be linked, on which the Swift bridges are skipped.
mkdir -p "$dir/sdk"
export CC_aarch64_apple_darwin=true AR_aarch64_apple_darwin=true SDKROOT="$dir/sdk" DOCS_RS=1
export MACOSX_DEPLOYMENT_TARGET=14.0

# Through `cargo`, rustup's clippy would be found ahead of the one on PATH.
exec cargo-clippy clippy --release --locked --all-targets --features mlx,metal --target $target \
    --target-dir "$dir/target" \
    --config "target.$target.llama.rustc-env.OUT_DIR='$dir/llama-cpp-sys-2'" \
    --config "target.$target.mlx.rustc-env.OUT_DIR='$dir/mlx-sys'" -- "$@"
