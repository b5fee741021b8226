# shellcheck shell=bash
need_julia
export JULIA_DEPOT_PATH=$BUILD/julia-depot: JULIA_PROJECT=bindings/julia JULIA_PKG_OFFLINE=true
julia=(julia --startup-file=no -O0)
as_tests "${julia[@]}" --threads=8 bindings/julia/test/runtests.jl
as_test "${julia[@]}" bindings/julia/examples/saxpy.jl
as_test solves_as_c_does "$SOLVER_SIDE" "${julia[@]}" bindings/julia/examples/solver.jl
