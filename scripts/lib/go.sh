# shellcheck shell=bash

need_go_tool() {
    need_tool go 1.21 go-nocgo=1.21 # "nocgo" only leaves out conda's own C compiler
}

# need_go: Go with cgo, set to build against the library in build/, and to fetch nothing.
need_go() {
    need_packages pkg-config
    need_go_tool
    mkdir -p "$BUILD/go"
    cat >"$BUILD/go/flatcu.pc.$$" <<EOF
Name: flatcu
Description: The library in the build tree
Version: 0
Cflags: -I"$ROOT/include"
Libs: -L"$BUILD/.libs" -lflatcu
EOF
    mv "$BUILD/go/flatcu.pc.$$" "$BUILD/go/flatcu.pc"
    export PKG_CONFIG_PATH=$BUILD/go LD_LIBRARY_PATH=$BUILD/.libs${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
    export CGO_ENABLED=1 CC=${CC:-gcc} CGO_CFLAGS=-O1 GOCACHE=$BUILD/go/cache GOPATH=$BUILD/go/path
    export GOFLAGS='-buildvcs=false -modcacherw -tags=flatcu_system' GOPROXY=off GOTOOLCHAIN=local GOWORK=off
}

# need_recent_go: the same, with a Go that inlines a launch, which takes 1.24.
need_recent_go() {
    need_go
    is_new_enough go 1.24 && return
    PATH=$BUILD/tools/recent-go/bin:$PATH
    in_turn tool-recent-go install_recent_go ||
        skip_step "Put Go 1.24 or newer on PATH, or install micromamba or conda so that conda-forge can provide it."
    hash -r
}

install_recent_go() {
    [[ -x $BUILD/tools/recent-go/bin/go ]] || conda_install recent-go go-nocgo=1.26
}

# need_strict_go: need_go, with the race detector and cgo's full checks. Each setting compiles the standard library
# again, so the tests and the linter share this one, and take turns so that only one compiles it.
need_strict_go() {
    need_go
    reserve go
    export CGO_CFLAGS=-O0 GOEXPERIMENT=cgocheck2 GOFLAGS="$GOFLAGS -race"
}

# go_suite COMMAND...: runs a test program, and ends with its counts.
go_suite() {
    mkdir -p "$BUILD/go"
    "$@" -test.v -test.timeout 5m 2>&1 | tee "$BUILD/go/report.txt" | awk '
        /^--- PASS/ { passed++; next }
        /^--- SKIP/ { skipped++; next }
        /^--- FAIL/ { failed++ }
        !/^(=== |PASS$| +--- PASS)|there is no device$|launch none$/ { print }
        END { printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped }'
}
