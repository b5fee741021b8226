# shellcheck shell=bash
need_julia_binding
need_nvrtc
julia --startup-file=no bindings/julia/benchmark/launch.jl
