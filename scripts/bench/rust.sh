# shellcheck shell=bash
# As `cargo add` builds it, with the library in the program.
source scripts/lib/rust.sh
need_nvrtc
FLATCU_LIBRARY='' cargo bench --quiet --locked --manifest-path bindings/rust/Cargo.toml --bench launch
