# shellcheck shell=bash
# One solver in every language. The first lines must be the same.
need_nvrtc
need_programs rust
need_programs go
stage_python
problem=(examples/solver.cu "$SOLVER_SIDE")

say C
"$BUILD/solver" "${problem[@]}"
say Python
python3 bindings/python/examples/solver.py "${problem[@]}"
say Rust
"$PROGRAMS/rust-solver" "${problem[@]}"
say Go
"$PROGRAMS/go-solver" "${problem[@]}"
say Julia
need_julia
JULIA_DEPOT_PATH=$BUILD/julia-depot: julia --startup-file=no --project=bindings/julia \
    bindings/julia/examples/solver.jl "${problem[@]}"
