name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-26]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 180
    env:
      # The cached build may be restored on a runner with another CPU.
      PORTABLE: 1
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - name: Install the oldest Rust that Cargo.toml allows
        run: |
          release=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
          rustup toolchain install "$release" --profile default
          rustup default "$release"

      - name: Install micromamba, for actionlint
        if: runner.os == 'Linux'
        uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none

      - name: Install the Metal compiler
        if: runner.os == 'macOS'
        run: xcrun metal --version || xcodebuild -downloadComponent MetalToolchain

      - uses: Swatinem/rust-cache@v2
        with:
          # The Metal library is built with MLX, but outside the target folder.
          cache-directories: |
            ~/.mlx
            ~/.cache/huggingface

      - name: Lint and test
        run: make test

      - name: Check the real weights
        run: make check-weights

      - name: Pack
        run: make dist

      - uses: actions/upload-artifact@v4
        with:
          name: glanced-${{ matrix.os }}
          path: target/dist/*
          if-no-files-found: error

  release:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true

      - name: Draft a release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --generate-notes
