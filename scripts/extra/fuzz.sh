# shellcheck shell=bash
# Each parser's fuzzer replays a generated corpus, and then runs for FUZZ_SECONDS. All of them run side by side.
targets=(encoding image options ptx toolkit)
need_packages clang-14 libclang-rt-14-dev
build_library sim/libcuda.so.1 sim/kernels.fatbin sim/unlinked.{size,speed}.fatbin
# Optimizing would take longer than a short run lasts.
level=0
[[ -z ${FUZZ_SECONDS:-} ]] || level=1
flags="-O$level -gline-tables-only -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all"
[[ -f $BUILD/fuzz/Makefile ]] || configure_tree "$BUILD/fuzz" --disable-shared CC=clang-14 CFLAGS="$flags"
make_in "$BUILD/fuzz" "${targets[@]/#/tests/fuzz/}"
python3 tests/fuzz/corpus.py "$BUILD" "$BUILD/fuzz/corpus"

# finishes PROCESS LOG
finishes() {
    wait "$1" || { tail -n 60 "$2" && return 1; }
    echo "$2: $(grep '^Done' "$2")"
}

cd "$BUILD/fuzz" || exit
declare -A processes
for target in "${targets[@]}"; do
    # clang 14's runtime cannot start in some randomized address spaces.
    on_simulator setarch --addr-no-randomize "tests/fuzz/$target" "corpus/$target" -seed="${FUZZ_SEED:-1}" \
        -max_total_time="${FUZZ_SECONDS:-15}" -max_len=4096 -timeout=60 -artifact_prefix="$target-" 2>"$target.log" &
    processes[$target]=$!
done
for target in "${targets[@]}"; do
    as_test finishes "${processes[$target]}" "$PWD/$target.log"
done
