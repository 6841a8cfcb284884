# shellcheck shell=bash
# The variants of targets/gate.c, and the manual's recipe. The tests and the benchmark use it. Needs harness.sh.

# build_variant NAME FLAG...: makes NAME/bench.
build_variant() {
    mkdir -p "$1"
    build "$1/bench" gate.c "${@:2}"
}

# run_variants COUNT NAME...: by turns, so that a slow spell of the machine falls on all alike. They go into ci.db.
run_variants() {
    local run name
    for ((run = 0; run < $1; run++)); do
        for name in "${@:2}"; do
            "$PMP" -i 1ms -o ci.db --label "$name" -- "$name/bench"
        done
    done
}
