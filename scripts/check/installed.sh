# shellcheck shell=bash
# `make install` ships flatcu.json, and a binding made from that alone can call the installed library.
# `make uninstall` leaves nothing.
stage=$BUILD/staged
rm -rf "$stage"
make_in "$BUILD" install DESTDIR="$stage" >/dev/null
description=$(find "$stage" -path '*/flatcu/flatcu.json')
as_test on_simulator python3 -I examples/json_binding.py "$description" "$(find "$stage" -name libflatcu.so.1)"
make_in "$BUILD" uninstall DESTDIR="$stage" >/dev/null
as_test diff /dev/null <(find "$stage" ! -type d 2>&1)
