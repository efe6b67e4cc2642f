#!/bin/sh
# Writes DIR/bindings.rs as a crate's own build script would, without building the library behind it.
# usage: bindings.sh llama-cpp-sys-2|mlx-sys DIR
#
# Linux's C headers stand in for a Mac's: the sizes of all the types that these libraries use agree.
set -eu

crate=$1
mkdir -p "$2"
source=$("${CARGO:-cargo}" metadata --locked --format-version 1 --features mlx \
    --filter-platform aarch64-apple-darwin | python3 -c '
import json, sys
print(*(it["manifest_path"] for it in json.load(sys.stdin)["packages"] if it["name"] == sys.argv[1]))' "$crate")
source=${source%/*}
stamp="// $source $(cksum <"$0")"
cd "$2"
if grep -qsxF "$stamp" bindings.rs; then
    exit 0
fi

generate() {
    # Later bindgens map size_t unasked, and have no such flag.
    sizes=$(bindgen --help | grep -o -m 1 -e --size_t-is-usize || true)
    bindgen headers.h --output new.rs ${sizes:+"$sizes"} --no-doc-comments --no-layout-tests "$@"
}

case $crate in
llama-cpp-sys-2)
    printf '#include "%s"\n' "$source/wrapper.h" "$source/wrapper_mtmd.h" >headers.h
    set --
    for kind in function type var; do
        set -- "$@" "--allowlist-$kind" '(llama|mtmd|ggml|gguf)_.*'
    done
    generate "$@" --no-recursive-allowlist --no-prepend-enum-name --with-derive-partialeq \
        -- -I "$source/llama.cpp/include" -I "$source/llama.cpp/ggml/include"
    echo 'type FILE = std::ffi::c_void;' >>new.rs
    ;;
mlx-sys)
    # x86 has no 16-bit floats. mlx-rs expects float16_t as bindgen renders it on a Mac.
    echo 'typedef unsigned short bfloat16_t; typedef struct { unsigned short bits; } float16_t;' >headers.h
    printf '#include "%s"\n' "$source"/src/mlx-c/mlx/c/*.h >>headers.h
    generate --allowlist-file '.*/mlx/c/[^/]*' --blocklist-type float16_t \
        -- -I "$source/src/mlx-c" -D HAS_BFLOAT16 -D HAS_FLOAT16
    cat >>new.rs <<'RUST'
pub type float16_t = __BindgenFloat16;
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, Hash, PartialEq)]
pub struct __BindgenFloat16(pub u16);
RUST
    ;;
*)
    echo "usage: $0 llama-cpp-sys-2|mlx-sys DIR" >&2
    exit 1
    ;;
esac
echo "$stamp" >>new.rs
mv new.rs bindings.rs
