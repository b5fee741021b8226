# shellcheck shell=bash
need_nvrtc
python3 -c 'import pytest, numpy; assert numpy.lib.NumpyVersion(numpy.__version__) >= "2.2.5"' 2>/dev/null ||
    need_python_packages pytest 'numpy>=2.2.5'
stage_python
# shellcheck disable=SC2086 # CC may be several words.
${CC:-cc} -std=c11 -shared -fPIC -D_GNU_SOURCE -Iinclude -Isrc src/cli/*.c src/os/posix/unicode.c \
    "$FLATCU_LIBRARY" -o "$BUILD/python/flatcu/libflatcu-command.so"
as_tests on_simulator "${PYTHON_SUITE[@]}" --junitxml "$BUILD/python/report.xml"
check_features Python "$BUILD/python/report.xml"
as_tests on_simulator env FLATCU_SIM_VERSION=11040 "${PYTHON_SUITE[@]}"
as_tests on_simulator env FLATCU_SIM_VERSION=11040 FLATCU_SIM_POOLS=0 "${PYTHON_SUITE[@]}" --without-extension
if has_device; then
    check_python_on_device
fi
check_example python3 bindings/python/examples/saxpy.py
check_example python3 bindings/python/examples/mandelbrot.py "$BUILD/mandelbrot.png"
check_solver python3 bindings/python/examples/solver.py
