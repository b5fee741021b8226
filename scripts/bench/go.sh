# shellcheck shell=bash
need_programs go-launch
need_nvrtc
FLATCU_LIBRARY='' "$PROGRAMS/go-launch"
