# shellcheck shell=bash
# Takes long, so it starts early.
need_julia_binding
need_nvrtc
julia=(julia --startup-file=no)

as_tests on_simulator "${julia[@]}" bindings/julia/test/runtests.jl allocations
rm -f "$BUILD/julia-passed.txt"
as_tests on_simulator env FLATCU_TEST_REPORT="$BUILD/julia-passed.txt" \
    "${julia[@]}" -O0 --threads=8 bindings/julia/test/runtests.jl
check_features Julia "$BUILD/julia-passed.txt"
as_tests on_simulator env FLATCU_SIM_VERSION=11040 FLATCU_SIM_POOLS=0 \
    "${julia[@]}" -O0 bindings/julia/test/runtests.jl buffers kernels ordering graphs tasks manual
as_tests env FLATCU_DRIVER=/absent/libcuda.so.1 "${julia[@]}" -O0 bindings/julia/test/runtests.jl
if has_device; then
    as_tests "${julia[@]}" --threads=8 bindings/julia/test/runtests.jl
fi
check_example "${julia[@]}" -O0 bindings/julia/examples/saxpy.jl
check_solver "${julia[@]}" -O0 bindings/julia/examples/solver.jl
