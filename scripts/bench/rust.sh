# shellcheck shell=bash
need_programs rust-launch
need_nvrtc
FLATCU_LIBRARY='' "$PROGRAMS/rust-launch"
