# shellcheck shell=bash
# Go's and Rust's programs for a GPU. A bundle has them ready, since its host may have neither language.

PROGRAMS=$BUILD/programs
# shellcheck disable=SC2034 # The steps and ./bootstrap use them.
GO_PROGRAMS=(go-{tests,saxpy,solver,launch}) RUST_PROGRAMS=(rust-{suite,processes,saxpy,solver,launch})

# need_programs NAME...: puts them in $PROGRAMS.
need_programs() {
    local name
    mkdir -p "$PROGRAMS"
    for name; do
        if [[ -d $ROOT/src ]]; then
            build_program "$name"
        elif [[ ! -x $PROGRAMS/$name ]]; then
            skip_step "This bundle has no $name. Make one with ./bootstrap bundle."
        fi
    done
}

# The launch benchmarks are built as `go get` and `cargo add` do it, with the library in the program.
build_program() {
    [[ $1 != go-* ]] || need_go
    case $1 in
    go-tests) go test -vet=off -c -o "$PROGRAMS/$1" ./bindings/go ;;
    go-launch) need_recent_go && CGO_CFLAGS=-O2 go build -tags= -o "$PROGRAMS/$1" ./bindings/go/benchmark ;;
    go-*) go build -o "$PROGRAMS/$1" "./bindings/go/examples/${1#go-}" ;;
    rust-suite | rust-processes) cargo_program test "${1#rust-}" --features system ;;
    rust-launch) cargo_program bench launch ;;
    rust-*) cargo_program example "${1#rust-}" --features system ;;
    esac
}

# cargo_program KIND NAME [OPTION...]
cargo_program() {
    local built
    source scripts/lib/rust.sh
    built=$(cargo build --quiet --locked --release --manifest-path bindings/rust/Cargo.toml "--$1" "${@:2}" \
        --message-format json-render-diagnostics |
        python3 -c 'import json, sys; print(*filter(None, (json.loads(line).get("executable") for line in sys.stdin)))')
    cp "$built" "$PROGRAMS/rust-$2"
}
