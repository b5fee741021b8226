# shellcheck shell=bash
# The tarball, what it installs, and programs that are built on that from pkg-config alone.
# It proves all that `make distcheck` does, without a second build. Its build takes the newest headers that NVIDIA
# publishes, and must give the same exports, values and results.
# Takes long, so it starts early.
need_packages g++ abigail-tools
need_python_packages --requirement scripts/lint/requirements.txt pyelftools
place=$(mktemp -d)
trap 'chmod -R u+w "$place"; rm -rf "$place"' EXIT
prefix=$place/prefix
consumers=$ROOT/tests/consumers
mapfile -t newest < <(sed -n "s/==.*//p" build-aux/cuda-wheels.txt)
headers=$(wheel_headers "$BUILD/newest-wheels" "${newest[@]}")
cp -f "$(described_headers)"/cudaD3D11*.h "$headers" # Only the wheel for Windows has them.
as_test python3 api/generate/census.py "$headers"

quietly make_in "$BUILD" dist
mkdir "$place/source" "$place/build"
tar -xf "$BUILD"/flatcu-[0-9]*.tar.gz -C "$place/source" --strip-components=1
chmod -R a-w "$place/source"
touch "$place/unpacked"

# The tarball holds the very files on which the other steps run all the tests, so here a few of those are enough.
lacks_nothing() {
    local file files missing=0
    mapfile -t files < <(source_files ':!.*' ':!*/.gitignore' ':!mypy.ini' ':!ruff.toml')
    for file in "${files[@]}"; do
        [[ -e $place/source/$file ]] || { echo "The tarball lacks $file." && missing=1; }
    done
    ((!missing)) && diff <(find "${files[@]}" -maxdepth 0 -type f -exec cksum {} +) \
        <(find "${files[@]}" -maxdepth 0 -type f -print0 | env --chdir="$place/source" xargs -0 cksum)
}
as_test lacks_nothing

# A machine with a C compiler, make and the usual utilities.
mkdir "$place/bin"
for program in sh bash make gcc cc as ld ar ranlib nm objdump strip awk basename cat chmod cmp cp cut diff dirname env \
    expr find grep head install ln ls mkdir mv realpath rm rmdir sed sleep sort touch tr uname uniq wc xargs; do
    ln -s "$(command -v "$program")" "$place/bin"
done
on_bare_machine() {
    env --ignore-environment --chdir="$place/build" PATH="$place/bin" "$@"
}

explains_missing_headers() {
    ! on_bare_machine ../source/configure --with-cuda="$place/bin" >"$place/log" 2>&1 &&
        grep -q 'pip install .*cuda-wheels.txt' "$place/log"
}

as_test explains_missing_headers
quietly on_bare_machine ../source/configure --with-cuda="$headers" --enable-werror --enable-single-unit CFLAGS='-O0 -g'
quietly on_bare_machine make -j"$(nproc)"
quietly on_bare_machine make install prefix="$place/first"
cp -a "$place/first" "$prefix"
quietly on_bare_machine make installcheck uninstall prefix="$place/first"

# Now with Check, libffi and Python in sight. These suites fill the structs that differ between the headers.
quietly env --chdir="$place/build" ./config.status --recheck
as_test quietly make_in "$place/build" check CFLAGS=-O0 SWEEP_FLAGS=fcuMemAlloc \
    RUNNER_FLAGS='--on sim:newest copy_batches graph_nodes green_context launch_attributes memop pools virtual_memory'

packs_itself_again() {
    make_in "$place/build" distdir distdir=again && diff -r --no-dereference "$place"/{source,build/again}
}
as_test quietly packs_itself_again
rm -rf "$place/build/again"
quietly make_in "$place/build" distclean
as_test diff /dev/null <(find "$place"/{first,build} ! -type d 2>&1)
as_test diff /dev/null <(find "$place/source" -newer "$place/unpacked" 2>&1)

as_test quietly "$prefix/bin/flatcu" --version
as_test python3 api/generate/baseline.py "$prefix/lib/libflatcu.so.1"
as_test on_simulator python3 examples/json_binding.py api/flatcu.json "$prefix/lib/libflatcu.so.1"
find "$prefix/share/doc/flatcu" -name '*.md' |
    as_test on_files env --chdir="$prefix/share/doc/flatcu" python3 "$ROOT/scripts/lint/links.py"

defines_only_its_own_names() {
    nm --defined-only --extern-only --format=posix "$prefix/lib/libflatcu.a" >"$place/names" &&
        grep -q '^fcuInit ' "$place/names" && ! grep -v '^fcu\|:$' "$place/names"
}
as_test defines_only_its_own_names

export PKG_CONFIG_PATH=$prefix/lib/pkgconfig
read -ra shared <<<"$(pkg-config --cflags --libs flatcu)"
# The linker would prefer the shared library, which is in the same folder.
read -ra static <<<"$(pkg-config --cflags --libs --static flatcu | sed 's/-lflatcu/-l:libflatcu.a/')"
as_test grep -q -- '-ldl -lpthread' <<<"${static[*]}"

# builds_and_runs COMPILER ARGUMENT...
builds_and_runs() {
    "$@" -pedantic -Wall -Wextra -Werror -o "$place/program" &&
        FLATCU_DRIVER=simulator LD_LIBRARY_PATH=$prefix/lib "$place/program"
}

as_test builds_and_runs cc -std=c99 "$consumers/alone.c" "${shared[@]}"
as_test builds_and_runs cc -std=c99 "$consumers/alone.c" "${static[@]}"
as_test builds_and_runs c++ -std=c++11 -x c++ "$consumers/alone.c" "${shared[@]}"

# The runtime cannot start on the simulator, so with no GPU this only links and loads.
works_with_the_runtime() {
    local status=0
    cc -std=c99 "$consumers/with_runtime.c" "$@" -o "$place/program" || return
    "$place/program" || status=$?
    ((status == 0)) || { ((status == 77)) && ! has_device; }
}

runtime=$(sed -n 's/^CUDART_DIRECTORY = //p' "$BUILD/Makefile")
[[ -n $runtime ]] || skip_step "The CUDA runtime's libraries are not beside its headers. Install the whole toolkit."
as_test works_with_the_runtime "${shared[@]}" "$runtime/libcudart.so.13" "-Wl,-rpath,$runtime"
as_test works_with_the_runtime "${shared[@]}" "$runtime/libcudart_static.a" -lrt -ldl -lpthread
as_test works_with_the_runtime "${static[@]}" "$runtime/libcudart.so.13" "-Wl,-rpath,$runtime"
as_test works_with_the_runtime "${static[@]}" "$runtime/libcudart_static.a" -lrt
