# shellcheck shell=bash
# The examples beside the main job. Each checks its own result.

on_gpu_only() {
    if has_device; then
        as_gpu_test python3 "examples/$1.py"
    else
        count 0 0 1
    fi
}

for name in capture_join graph_update growing_buffer link_at_run_time; do
    check_example python3 "examples/$name.py"
done

# A driver before 12.3 has no while nodes.
as_test on_simulator python3 examples/graph_while.py
on_gpu_only graph_while

# The simulator has no textures, tensor copies or OpenGL, and shares nothing between processes.
on_gpu_only pitched_texture
on_gpu_only cluster_tensor_map
on_gpu_only two_processes
if has_device; then
    need_packages libegl1
fi
on_gpu_only opengl_buffer
