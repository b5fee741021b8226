# shellcheck shell=bash
# compute-sanitizer has nothing to report of the examples.
has_command compute-sanitizer || skip_step "Put the toolkit's compute-sanitizer on PATH."
stage_python

# is_clean [OPTION...] COMMAND...: an example ends with 77 if the GPU lacks what it needs.
is_clean() {
    local status=0
    compute-sanitizer --error-exitcode 1 "$@" || status=$?
    if ((status == 77)); then
        count 0 0 1
    else
        as_test test "$*: $status" = "$*: 0"
    fi
}

problem=(examples/solver.cu 63 1)
is_clean "$BUILD/main_job" tests/kernels/kernels.gen.ptx
is_clean "$BUILD/solver" "${problem[@]}"
for name in main_job capture_join graph_update graph_while growing_buffer link_at_run_time pitched_texture \
    cluster_tensor_map two_processes opengl_buffer; do
    is_clean python3 "examples/$name.py"
done
is_clean python3 bindings/python/examples/saxpy.py
is_clean python3 bindings/python/examples/mandelbrot.py "$BUILD/mandelbrot.png"
is_clean python3 bindings/python/examples/solver.py "${problem[@]}"
if "$BUILD/tests/flatcu" find nccl >/dev/null; then
    is_clean --suppressions examples/nccl.supp "$BUILD/collectives"
    for name in collectives heat; do
        is_clean --suppressions examples/nccl.supp python3 "bindings/python/examples/$name.py"
    done
else
    count 0 0 3
fi
for name in $(installed_framework_examples); do
    is_clean python3 "bindings/python/examples/$name.py"
done
for language in go rust; do
    need_programs "$language"
    is_clean "$PROGRAMS/$language-saxpy"
    is_clean "$PROGRAMS/$language-solver" "${problem[@]}"
done
need_julia
export JULIA_DEPOT_PATH=$BUILD/julia-depot: JULIA_PROJECT=bindings/julia
is_clean julia --startup-file=no -O0 bindings/julia/examples/saxpy.jl
is_clean julia --startup-file=no -O0 bindings/julia/examples/solver.jl "${problem[@]}"
