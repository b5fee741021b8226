# shellcheck shell=bash
# compute-sanitizer has nothing to report of the examples.
has_command compute-sanitizer || skip_step "Put the toolkit's compute-sanitizer on PATH."
stage_python

# is_clean [OPTION...] COMMAND...
is_clean() {
    as_gpu_test compute-sanitizer --error-exitcode 1 "$@"
}

problem=(examples/solver.cu 63 1)
is_clean "$BUILD/main_job" tests/kernels/kernels.gen.ptx
is_clean "$BUILD/solver" "${problem[@]}"
for name in main_job capture_join graph_update graph_while growing_buffer link_at_run_time pitched_texture \
    cluster_tensor_map two_processes; do
    is_clean python3 "examples/$name.py"
done
# With no OpenGL it skips itself before it starts the driver, which the sanitizer takes for a failure.
if python3 examples/opengl_buffer.py || (($? != 77)); then
    is_clean python3 examples/opengl_buffer.py
else
    count 0 0 1
fi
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
    need_programs "$language-saxpy" "$language-solver"
    is_clean "$PROGRAMS/$language-saxpy"
    is_clean "$PROGRAMS/$language-solver" "${problem[@]}"
done
need_julia_binding
is_clean julia --startup-file=no -O0 bindings/julia/examples/saxpy.jl
is_clean julia --startup-file=no -O0 bindings/julia/examples/solver.jl "${problem[@]}"
