#!/bin/sh
# Installs whatever is missing of the system packages that building or testing needs.
# usage: setup.sh build|test|wayland|mlx|bindings
set -eu

fail() {
    echo "$*" >&2
    exit 1
}

has() {
    command -v "$1" >/dev/null 2>&1
}

as_root() {
    if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

apt_install() {
    missing=
    for package in "$@"; do
        dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing="$missing $package"
    done
    [ -n "$missing" ] || return 0
    echo "Installing$missing" >&2
    as_root apt-get update -qq
    # shellcheck disable=SC2086 # a list of words
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $missing
}

# Each of these formulae is named for its command.
brew_install() {
    for formula in "$@"; do
        has "$formula" && continue
        has brew || fail "$formula is missing: install it, or install Homebrew (https://brew.sh) and try again"
        brew install "$formula"
    done
}

# For programs that Debian lacks. The test that needs one also looks in the target folder.
# usage: conda_install PROGRAM FOLDER PACKAGE
conda_install() {
    prefix=${CARGO_TARGET_DIR:-target}/$2
    if has "$1" || [ -x "$prefix/bin/$1" ]; then return; fi
    if has micromamba; then
        "$(dirname "$0")/conda-forge.sh" "$prefix" "$3"
    else
        echo "There is no $1, and no micromamba to install it with: its test is skipped" >&2
    fi
}

# Says what a missing Metal compiler means for a build with these FEATURES, before minutes are spent on it.
check_metal() {
    if [ "$(uname -m)" != arm64 ] || xcrun -sdk macosx metal --version >/dev/null 2>&1; then return; fi
    fix="install Xcode, select it with xcode-select --switch, and run xcodebuild -downloadComponent MetalToolchain"
    case "${FEATURES-}" in
    *mlx*) fail "MLX needs the Metal compiler, which is missing: $fix" ;;
    *) echo "There is no Metal compiler, so llama.cpp alone will run the model, on the GPU. For MLX too, $fix" >&2 ;;
    esac
}

case "${1-}" in
build)
    debian="build-essential ca-certificates cmake git libclang-dev pkg-config"
    mac="cmake"
    ;;
test)
    debian="ffmpeg libfaketime openssl python3-venv shellcheck xvfb"
    mac="ffmpeg shellcheck"
    has node || debian="$debian nodejs npm" mac="$mac node"
    conda_install grpcurl grpcurl grpcurl
    [ "$(uname -s)" = Darwin ] || conda_install llama-server llama.cpp 'llama.cpp=*=cpu*'
    has chromium || debian="$debian chromium"
    debian="$debian systemd" mac="$mac actionlint"
    cargo fmt --version >/dev/null 2>&1 || rustup component add rustfmt
    cargo clippy --version >/dev/null 2>&1 || rustup component add clippy
    ;;
wayland)
    debian="dbus fonts-dejavu-core foot gnome-shell libegl-mesa0 libgl1-mesa-dri mutter pipewire wireplumber"
    debian="$debian xdg-desktop-portal xdg-desktop-portal-gnome"
    mac=
    ;;
mlx)
    debian="bindgen build-essential libclang-dev libfmt-dev libopenblas0-pthread python3-venv"
    mac=
    ;;
bindings)
    debian="bindgen libclang-dev python3"
    mac=
    ;;
*) fail "usage: $0 build|test|wayland|mlx|bindings" ;;
esac

has cargo || fail "Rust is missing: install it from https://rustup.rs"

# shellcheck disable=SC2086 # lists of words
if [ "$(uname -s)" = Darwin ]; then
    xcode-select -p >/dev/null 2>&1 || fail "Apple's compilers are missing: run xcode-select --install"
    [ "$1" != build ] || check_metal
    brew_install $mac
elif has apt-get; then
    apt_install $debian
else
    echo "Not Debian or macOS: make sure that you have this system's counterparts of $debian" >&2
fi
