#!/bin/sh
# Installs packages that Debian lacks into a new folder, from conda-forge.
# usage: conda-forge.sh DIR PACKAGE...
set -eu

dir=$1
shift
if ! command -v micromamba >/dev/null 2>&1; then
    echo "cannot install $*: micromamba is missing; see https://mamba.readthedocs.io" >&2
    exit 1
fi
echo "Installing $* in $dir" >&2
downloads=$(mktemp -d)
trap 'rm -rf "$downloads"' EXIT
rm -rf "$dir"
mkdir -p "$(dirname "$dir")"
dir=$(cd "$(dirname "$dir")" && pwd)/${dir##*/}
micromamba create --quiet --yes --root-prefix "$downloads" --prefix "$dir" \
    --override-channels --channel conda-forge "$@" >&2
