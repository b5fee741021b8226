# shellcheck shell=bash
need_programs rust
need_nvrtc
FLATCU_LIBRARY='' "$PROGRAMS/rust-launch"
