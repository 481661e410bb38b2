#!/usr/bin/env bash
# Gets the pinned Rust, then builds and runs the program in build_system/. See `./y.sh help`.
set -euo pipefail

root=$(CDPATH='' cd -- "$(dirname -- "$(realpath -- "${BASH_SOURCE[0]}")")" && pwd)
cache=$(realpath -m -- "${RUSTC_CODEGEN_PTX_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/rustc_codegen_ptx}")
target=$(realpath -m -- "${CARGO_TARGET_DIR:-$root/target}")
dist=$(realpath -m -- "${RUSTC_CODEGEN_PTX_DIST:-$root/dist}")

case ${1:-help} in
help | -h | --help) exec cat "$root/build_system/usage.txt" ;;
esac

fail() {
    echo "error: $1" >&2
    exit 1
}

version=$(sed -n 's/^channel *= *"\(.*\)".*/\1/p' "$root/rust-toolchain.toml")
read -ra components <<<"$(sed -n 's/^components *= *\[\(.*\)\].*/\1/p' "$root/rust-toolchain.toml" | tr '",' '  ')"
install=(rustup toolchain install "$version" --no-self-update --profile minimal "${components[@]/#/--component=}")

# Sets `toolchain` to the pinned Rust's folder. Fails unless rustup has it with every component.
find_toolchain() {
    local rustc component
    rustc=$(RUSTUP_AUTO_INSTALL=0 rustup which --toolchain "$version" rustc 2>/dev/null) || return
    toolchain=${rustc%/bin/rustc}
    for component in "${components[@]}"; do
        grep -qs "^$component" "$toolchain/lib/rustlib/components" || return
    done
}

[ "$(uname -s)" = Linux ] || fail "rustc_codegen_ptx needs Linux; on Windows, use WSL"
command -v cc >/dev/null || fail "no C compiler \`cc\`, which Rust links with; install gcc or clang"
command -v rustup >/dev/null ||
    fail "no \`rustup\`, which provides Rust $version with rustc-dev; install it from https://rustup.rs and run this again"

if ! find_toolchain; then
    command -v flock >/dev/null || fail "no \`flock\`; install util-linux"
    mkdir -p "$cache" || fail "cannot make the cache $cache; set RUSTC_CODEGEN_PTX_CACHE to a folder you can write"
    echo "[prepare] Rust $version from rustup" >&2
    # rustup takes no lock of its own. The timeout is for a stalled connection, not for the whole download.
    RUSTUP_DOWNLOAD_TIMEOUT=${RUSTUP_DOWNLOAD_TIMEOUT:-30} flock "$cache/rustup.lock" "${install[@]}" >&2 || true
    find_toolchain || fail "rustup could not install Rust $version; once it can reach the network, run
  ${install[*]}"
fi

# These would put another compiler in place of the pinned one, or its output in another folder.
unset RUSTC RUSTDOC CARGO_BUILD_TARGET

# A target directory of its own, so that `./y.sh env` never waits for another build.
PATH=$toolchain/bin:$PATH cargo build --quiet --manifest-path "$root/build_system/Cargo.toml" \
    --target-dir "$target/y" >&2
exec "$target/y/debug/y" "$root" "$cache" "$target" "$dist" "$toolchain" "$@"
