# A tag such as v0.2.0 drafts a release with the packages, if the tests pass. A manual run only tests and builds.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/test.yml

  package:
    strategy:
      matrix:
        include:
          - { arch: x86_64, runner: ubuntu-24.04 }
          - { arch: aarch64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install Rust
        run: rustup toolchain install stable --profile minimal --no-self-update && rustup default stable
      - name: Build the packages
        run: .ci/package ${{ matrix.arch }}
      - name: Install the .deb and start it
        run: sudo apt-get install -y ./dist/*.deb && cuda-wizard --version
      - name: Check that the tag names this version
        if: github.ref_type == 'tag'
        run: test -f "dist/cuda-wizard-${GITHUB_REF_NAME#v}-${{ matrix.arch }}-linux.tar.gz"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.arch }}
          path: dist/cuda?wizard*
          if-no-files-found: error

  release:
    if: github.ref_type == 'tag'
    needs: [test, package]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: List the checksums of both architectures
        run: sha256sum cuda?wizard* > SHA256SUMS
      - name: Draft the release
        run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes cuda?wizard* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
