# shellcheck shell=bash
FLATCU_TRACE=$BUILD/launch-trace.json "$BUILD/tests/bench/launch"
rm "$BUILD/launch-trace.json"
