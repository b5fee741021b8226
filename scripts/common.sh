# shellcheck shell=bash
# Sourced by every script here. It moves to the top of the tree, and names the build and what is in it.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
ROOT=$PWD
BUILD=$ROOT/build
SIMULATOR=$BUILD/sim/libcuda.so.1
export FLATCU_LIBRARY=$BUILD/.libs/libflatcu.so.1
export FLATCU_CACHE_DIR=$BUILD/compile-cache
# Python compiles only the modules that are used, each once, and writes nothing among the sources.
export PYTHONPYCACHEPREFIX=$BUILD/python-cache
unset PYTHONDONTWRITEBYTECODE
# On a machine with no toolkit, the tests use the wheels that were installed in its place.
[[ ! -d $BUILD/cuda-wheels ]] || export CUDA_PATH=${CUDA_PATH:-$BUILD/cuda-wheels}

say() {
    printf '== %s\n' "$*" >&2
}

die() {
    printf 'error: %s\n' "$*" >&2
    exit 1
}

in_ci() {
    [[ ${CI:-false} != false ]]
}

# Whether flatcu finds a device, on the real driver or on one that the caller named in FLATCU_DRIVER.
has_device() {
    python3 -c 'import ctypes, sys; sys.exit(ctypes.CDLL(sys.argv[1]).fcuInit(0) != 0)' "$FLATCU_LIBRARY"
}

# on_simulator COMMAND...
on_simulator() {
    FLATCU_DRIVER=$SIMULATOR "$@"
}

source scripts/lib/locks.sh
source scripts/lib/install.sh
source scripts/lib/build.sh
source scripts/lib/steps.sh
source scripts/lib/languages.sh
source scripts/lib/stages.sh
source scripts/lib/files.sh
source scripts/lib/python.sh
source scripts/lib/nvrtc.sh
source scripts/lib/releases.sh
source scripts/lib/sanitizers.sh
source scripts/lib/outside.sh
source scripts/lib/go.sh
source scripts/lib/programs.sh
source scripts/lib/cross.sh
