# shellcheck shell=bash
need_julia_binding
julia=(julia --startup-file=no -O0)
as_tests "${julia[@]}" --threads=8 bindings/julia/test/runtests.jl
as_test "${julia[@]}" bindings/julia/examples/saxpy.jl
as_test solves_as_c_does "$SOLVER_SIDE" "${julia[@]}" bindings/julia/examples/solver.jl
