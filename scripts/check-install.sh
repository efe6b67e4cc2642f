#!/bin/sh
# Installs the last commit from git, and the working tree from `cargo package`'s archive, and runs
# each binary's demo outside the checkout.
set -eu

cd "$(dirname "$0")/.."
checkout=$(pwd)
cargo=${CARGO:-cargo}

# One target folder for all builds, so that llama.cpp is built once.
mkdir -p "${CARGO_TARGET_DIR:=target}"
CARGO_TARGET_DIR=$(cd "$CARGO_TARGET_DIR" && pwd)
export CARGO_TARGET_DIR

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"$cargo" package --locked --no-verify --allow-dirty
crate=glanced-$("$cargo" pkgid | sed 's/.*[#@]//')

cd "$scratch"
"$cargo" install --locked --root from-git --git "file://$checkout" glanced
from-git/bin/glanced demo

tar -xzf "$CARGO_TARGET_DIR/package/$crate.crate"
"$cargo" install --locked --root from-archive --path "$crate"
rm -rf "$crate"
from-archive/bin/glanced demo
