#!/bin/sh
# Packs a release archive and its checksum.
# usage: pack.sh BINARY DIR [FILE THAT GOES BESIDE THE BINARY]...
set -eu

binary=$1
dir=$2
shift 2
name=$("$binary" --version | tr ' ' -)-$(rustc --print host-tuple)
checkout=$(dirname "$0")/..

rm -rf "${dir:?}/$name"
mkdir -p "$dir/$name"
cp -R "$binary" "$@" "$checkout"/LICENSE-* "$dir/$name"
for part in README.md docs examples proto; do cp -R "$checkout/$part" "$dir/$name"; done
cd "$dir"
# Without the variable, a Mac's tar adds a hidden file for each one's attributes.
COPYFILE_DISABLE=1 tar -czf "$name.tar.gz" "$name"
rm -rf "$name"
shasum -a 256 "$name.tar.gz" >"$name.tar.gz.sha256"
echo "$dir/$name.tar.gz"
