# shellcheck shell=bash
# The Python package, without the minute that pip would take to compile the library again.

python_headers() {
    python3 -c 'import sysconfig; print(sysconfig.get_path("include"))'
}

need_python_headers() {
    [[ -f $(python_headers)/Python.h ]] || need_packages python3-dev
}

# stage_python: copies the package to build/python, compiles its extension there, and puts it on PYTHONPATH.
stage_python() {
    need_python_headers
    reserve python
    rm -rf "$BUILD/python"
    mkdir -p "$BUILD/python"
    cp -R bindings/python/flatcu "$BUILD/python"
    # shellcheck disable=SC2086 # CC may be several words.
    ${CC:-cc} -std=c11 -O3 -fno-plt -Wall -Wextra -Werror -shared -fPIC -Iinclude -isystem "$(python_headers)" \
        bindings/python/extension/*.c -o "$BUILD/python/flatcu/_speedups.abi3.so"
    export PYTHONPATH=$BUILD/python
}

PYTHON_SUITE=(python3 -m pytest --quiet -p no:cacheprovider bindings/python)

installed_framework_examples() {
    local example
    for example in torch:train_with_torch jax:jit_with_jax; do
        if python3 -c "import ${example%:*}" 2>/dev/null; then
            echo "${example#*:}"
        fi
    done
}

check_python_on_device() {
    local name
    as_tests "${PYTHON_SUITE[@]}"
    for name in $(installed_framework_examples); do
        as_test python3 "bindings/python/examples/$name.py"
    done
}

# shellcheck disable=SC2034 # Those that build and test the wheels use it.
WHEEL_PROCESSORS=(x86_64 aarch64)

# need_old_glibc PROCESSOR: sets $sysroot to conda-forge's glibc 2.28, and the array $compiler to one that builds on it.
need_old_glibc() {
    sysroot=$BUILD/tools/sysroot-$1/$1-conda-linux-gnu/sysroot
    if [[ ! -d $sysroot ]]; then
        conda_install "sysroot-$1" "sysroot_linux-${1/x86_64/64}=2.28" ||
            die "install micromamba or conda, to fetch glibc 2.28."
    fi
    has_command "$1-linux-gnu-gcc" || need_packages "gcc-${1/_/-}-linux-gnu"
    # A cross compiler would put its own glibc's headers and libraries ahead of the sysroot's.
    # shellcheck disable=SC2034 # The caller uses it.
    compiler=("$1-linux-gnu-gcc" "--sysroot=$sysroot" "-B$sysroot/usr/lib64" "-L$sysroot/lib64" -nostdinc
        -isystem "$("$1-linux-gnu-gcc" -print-file-name=include)" -isystem "$sysroot/usr/include")
}
