# shellcheck shell=bash
# Running the steps of a stage (scripts/STAGE/NAME.sh) side by side, and adding up their results.

step_names() {
    local script
    for script in "scripts/$1"/*.sh; do
        [[ ! -f $script ]] || basename "$script" .sh
    done | xargs
}

# require_steps STAGE [NAME...]
require_steps() {
    local name
    for name in "${@:2}"; do
        [[ -f scripts/$1/$name.sh ]] || die "$1 has no step called $name. It has: $(step_names "$1")"
    done
}

add_up() {
    awk '{ p += $1; f += $2; s += $3 } END { printf "%d passed, %d failed, %d skipped\n", p, f, s }' "$@" /dev/null
}

has_failure() {
    [[ $(add_up "$@") != *" 0 failed"* ]]
}

# run_step STAGE NAME: leaves its counts in build/steps/STAGE-NAME.
run_step() {
    local TIMEFORMAT='%0R %0U %0S' seconds user system status=0
    export STEP_COUNTS=$BUILD/steps/$1-$2
    say "$1 $2"
    # shellcheck disable=SC2016 # The new shell expands it.
    { time bash -euo pipefail -c 'source scripts/common.sh; source "$0"' "scripts/$1/$2.sh" </dev/null 2>&3 3>&- ||
        status=$?; } 3>&2 2>"$STEP_COUNTS.time"
    if ((status == 0)); then
        [[ -s $STEP_COUNTS ]] || count 1 0 0
    else
        has_failure "$STEP_COUNTS" || count 0 1 0
    fi
    read -r seconds user system < <(tail -n 1 "$STEP_COUNTS.time")
    say "$1 $2: $(add_up "$STEP_COUNTS") in $seconds s, with $((user + system)) s of CPU"
    touch "$STEP_COUNTS.ended"
}

# run_step_aside STAGE NAME: prints the step's output in one piece, when it ends.
run_step_aside() {
    local log=$BUILD/steps/$1-$2.log
    in_turn "$1-output" say "Starting $1 $2"
    run_step "$1" "$2" >"$log" 2>&1
    in_turn "$1-output" cat "$log"
}

runs_alone() {
    grep -q '^# Runs alone' "scripts/$1/$2.sh"
}

takes_long() {
    grep -q '^# Takes long' "scripts/$1/$2.sh"
}

# steps_at_once STAGE: one more than the cores, since steps also wait. Tests that share a GPU would disturb each other.
steps_at_once() {
    if [[ $1 == bench ]] || { [[ $1 != lint ]] && has_device; }; then
        echo 1
    else
        echo "${STEPS_AT_ONCE:-$(($(nproc) + 1))}"
    fi
}

# run_steps STAGE [NAME...]: runs the named steps, or all, and ends with the total.
run_steps() {
    local stage=$1 name names=("${@:2}") at_once=1 together=() files=() failed=()
    ((${#names[@]})) || read -ra names <<<"$(step_names "$stage")"
    ((${#names[@]} == 1)) || at_once=$(steps_at_once "$stage")
    mkdir -p "$BUILD/steps"
    for name in "${names[@]}"; do
        files+=("$BUILD/steps/$stage-$name")
        rm -f "${files[-1]}.ended"
        : >"${files[-1]}"
        if runs_alone "$stage" "$name"; then
            run_step "$stage" "$name"
        elif takes_long "$stage" "$name"; then
            together=("$name" "${together[@]}")
        else
            together+=("$name")
        fi
    done
    if ((at_once == 1 || ${#together[@]} < 2)); then
        for name in "${together[@]}"; do
            run_step "$stage" "$name"
        done
    else
        printf '%s\n' "${together[@]}" | xargs -P "$at_once" -n 1 \
            bash -c 'source scripts/common.sh; run_step_aside "$@"' bash "$stage" || true
    fi
    for name in "${names[@]}"; do
        # A step that was killed, or never started, has not passed.
        [[ -f $BUILD/steps/$stage-$name.ended ]] || STEP_COUNTS=$BUILD/steps/$stage-$name count 0 1 0
        if has_failure "$BUILD/steps/$stage-$name"; then
            failed+=("$name")
        fi
    done
    ((${#failed[@]} == 0)) || say "To run the failed steps again: $0 $stage ${failed[*]}"
    add_up "${files[@]}"
    ((${#failed[@]} == 0))
}
