#!/bin/sh
# Downloads Debian packages and unpacks each in a folder of its name. It installs nothing.
# usage: fetch-fonts.sh DIR PACKAGE...
set -eu

rm -rf "$1"
mkdir -p "$1"
cd "$1"
shift
apt-get download -qq "$@"
for archive in *.deb; do
    dpkg-deb --extract "$archive" "${archive%%_*}"
    rm "$archive"
done
