# shellcheck shell=bash
# Go's and Rust's programs for a GPU. A bundle has them ready, since its host may have neither language.

PROGRAMS=$BUILD/programs

in_bundle() {
    [[ ! -d $ROOT/src ]]
}

# need_programs LANGUAGE: puts LANGUAGE-launch, -saxpy, -solver and its test programs in $PROGRAMS.
need_programs() {
    if in_bundle; then
        [[ -x $PROGRAMS/$1-launch ]] || skip_step "This bundle has no $1 programs. Make one with ./bootstrap bundle."
    else
        mkdir -p "$PROGRAMS"
        "build_$1_programs"
    fi
}

build_go_programs() {
    local name
    need_go
    go test -vet=off -c -o "$PROGRAMS/go-tests" ./bindings/go
    for name in saxpy solver; do
        go build -o "$PROGRAMS/go-$name" "./bindings/go/examples/$name"
    done
    # As `go get` builds it, with the library in the program.
    CGO_CFLAGS=-O2 go build -tags= -o "$PROGRAMS/go-launch" ./bindings/go/benchmark
}

# cargo_program KIND NAME [OPTION...]
cargo_program() {
    local built
    built=$(cargo build --quiet --locked --release --manifest-path bindings/rust/Cargo.toml "--$1" "${@:2}" \
        --message-format json-render-diagnostics |
        python3 -c 'import json, sys; print(*filter(None, (json.loads(line).get("executable") for line in sys.stdin)))')
    cp "$built" "$PROGRAMS/rust-$2"
}

build_rust_programs() {
    source scripts/lib/rust.sh
    cargo_program test suite --features system
    cargo_program test processes --features system
    cargo_program example saxpy --features system
    cargo_program example solver --features system
    # As `cargo add` builds it, with the library in the program.
    cargo_program bench launch
}
