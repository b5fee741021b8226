# shellcheck shell=bash
source scripts/lib/rust.sh
need_nvrtc
cd bindings/rust || exit

mkdir -p "$CARGO_TARGET_DIR"

cargo_tests() {
    cargo test --quiet --locked --features system --workspace --no-fail-fast "$@" -- --format pretty |
        tee "$CARGO_TARGET_DIR/report.txt" | count_rust_tests
}

as_tests on_simulator cargo_tests
check_features Rust "$CARGO_TARGET_DIR/report.txt"
FLATCU_SIM_VERSION=11040 FLATCU_SIM_POOLS=0 as_tests on_simulator cargo_tests --test suite --test processes
if has_device; then
    as_tests cargo_tests
fi
check_example cargo run --quiet --locked --features system --example saxpy
check_solver cargo run --quiet --locked --features system --example solver
