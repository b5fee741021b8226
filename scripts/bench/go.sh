# shellcheck shell=bash
need_programs go
need_nvrtc
FLATCU_LIBRARY='' "$PROGRAMS/go-launch"
