#!/bin/sh
# cargo's RUSTC_WRAPPER in a build for the device. It runs the commands for libraries and build scripts, and writes
# down those for the package's modules, programs and tests, which ptx-build runs itself.
case " $* " in
*" --crate-name libloading "*nvptx64-cuda*)
    for argument; do
        shift
        case $argument in *src/lib.rs) argument=${0%/*}/libloading.rs ;; esac
        set -- "$@" "$argument"
    done
    ;;
*" --crate-type lib "* | *" --crate-type rlib "*) ;;
*" --target "*nvptx64-cuda*)
    if [ -n "$CARGO_PRIMARY_PACKAGE" ]; then
        umask 077
        { printf '%s\0' "$PWD" "$#" "$@" && env -0; } >"$PTX_BUILD_RECORD/$$"
        exit
    fi
    ;;
esac
exec "$@"
