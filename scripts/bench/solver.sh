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
need_programs rust-solver
"$PROGRAMS/rust-solver" "${problem[@]}"
say Go
need_programs go-solver
"$PROGRAMS/go-solver" "${problem[@]}"
say Julia
need_julia_binding
julia --startup-file=no bindings/julia/examples/solver.jl "${problem[@]}"
