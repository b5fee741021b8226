# shellcheck shell=bash
stage_python
check_python_on_device
as_test solves_as_c_does "$SOLVER_SIDE" python3 bindings/python/examples/solver.py
