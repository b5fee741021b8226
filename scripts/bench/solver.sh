# shellcheck shell=bash
# One solver in every language. The first lines must be the same.
need_nvrtc
stage_python
problem=(examples/solver.cu "$SOLVER_SIDE")

say C
"$BUILD/solver" "${problem[@]}"
say Python
python3 bindings/python/examples/solver.py "${problem[@]}"
say Rust
need_programs rust
"$PROGRAMS/rust-solver" "${problem[@]}"
say Go
need_programs go
"$PROGRAMS/go-solver" "${problem[@]}"
say Julia
need_julia
JULIA_DEPOT_PATH=$BUILD/julia-depot: julia --startup-file=no --project=bindings/julia \
    bindings/julia/examples/solver.jl "${problem[@]}"
