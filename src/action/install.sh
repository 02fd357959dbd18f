#!/usr/bin/env bash
# Puts `countersign` in a folder on PATH, for action.yml.
#   fetch  takes $BINARY, or else the release of this version; with neither, it sets `build-key`
#   build  compiles the source that this script is part of, unless the cache has brought a binary back
set -euo pipefail

source_folder=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
folder=$RUNNER_TEMP/countersign-bin
program=countersign
[ "$RUNNER_OS" != Windows ] || program=countersign.exe

sha256() {
  if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi | cut -d ' ' -f 1
}

target() {
  local arch=x86_64
  [ "$RUNNER_ARCH" = X64 ] || arch=${RUNNER_ARCH/ARM64/aarch64}
  case $RUNNER_OS in
    macOS) echo "$arch-apple-darwin" ;;
    Windows) echo "$arch-pc-windows-msvc" ;;
    *) echo "$arch-unknown-linux-gnu" ;;
  esac
}

download() {
  curl --fail --silent --show-error --location --retry 2 --max-time 120 --output "$2" --url "$1"
}

# Returns 1 when there is no release. One that is not what its checksum says ends the script.
fetch_release() {
  local releases=${RELEASES_URL:-} version archive expected
  if [ -z "$releases" ]; then
    [ -n "${ACTION_REPOSITORY:-}" ] || return 1
    releases=$GITHUB_SERVER_URL/$ACTION_REPOSITORY/releases/download
  fi
  version=$(sed -n '/^version = /{s/^[^"]*"\([^"]*\)".*/\1/p;q;}' "$source_folder/Cargo.toml")
  archive=countersign-$(target).tar.gz
  cd "$(mktemp -d "$RUNNER_TEMP/countersign.XXXXXX")" || exit 1
  download "${releases%/}/v$version/$archive.sha256" checksum || return 1
  download "${releases%/}/v$version/$archive" "$archive" || return 1
  expected=$(head -c 64 checksum | tr A-F a-f)
  if [ "$(sha256 <"$archive")" != "$expected" ]; then
    echo "::error::$archive of v$version does not match its checksum, so it was not installed."
    exit 1
  fi
  tar -xzf "$archive" "$program" && mv "$program" "$folder/" || exit 1
}

source_digest() {
  cd "$source_folder"
  find Cargo.toml Cargo.lock src hooks -type f -print0 | LC_ALL=C sort -z | xargs -0 cat | sha256
}

case ${1:-} in
  fetch)
    mkdir -p "$folder"
    echo "$folder" >>"$GITHUB_PATH"
    echo "folder=$folder" >>"$GITHUB_OUTPUT"
    if [ -n "${BINARY:-}" ]; then
      [ "$BINARY" -ef "$folder/$program" ] || install -m 755 -- "$BINARY" "$folder/$program"
    elif ! fetch_release; then
      echo "There is no release to fetch, so Countersign is built from source."
      echo "build-key=countersign-$(target)-$(source_digest)" >>"$GITHUB_OUTPUT"
    fi
    ;;
  build)
    [ ! -x "$folder/$program" ] || exit 0
    # From here, so that no cargo settings in the workspace apply.
    cd "$source_folder"
    cargo build --release --locked --target-dir "$RUNNER_TEMP/countersign-target"
    cp "$RUNNER_TEMP/countersign-target/release/$program" "$folder/"
    ;;
  *)
    echo "usage: install.sh fetch|build" >&2
    exit 64
    ;;
esac
