# shellcheck shell=bash
FLATCU_TRACE=$BUILD/launch-trace.json "$BUILD/tests/bench/launch"
rm "$BUILD/launch-trace.json"
need_nvrtc
stage_python
python3 bindings/python/bench/trace_times.py
