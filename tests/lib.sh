# shellcheck shell=bash
# What the shell tests share. A test is a function; `check DESCRIPTION FUNCTION [ARG...]` runs it
# in a folder of its own, stops at its first failing command, and reports in TAP.

tests=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
# shellcheck source=tests/harness.sh
. "$tests/harness.sh"

# Every run of pmp takes this capture, unless a test says otherwise.
export PMP_CAPTURE=${PMP_TEST_CAPTURE:-ptrace}

number=0
SKIPPED=77
# shellcheck disable=SC2034
flamegraph=/usr/share/perl5/Devel/NYTProf/flamegraph.pl

check() {
    local description=$1 result
    shift
    [[ $description =~ ${PMP_TEST_ONLY:-.} ]] || return 0
    number=$((number + 1))
    local began=$EPOCHREALTIME
    mkdir -m 755 "$scratch/$number"
    rm -f "$mistakes" "$scratch/skipped"
    (
        set -eE
        cd "$scratch/$number"
        started=$PWD/started
        trap 'echo "failed at ${BASH_SOURCE[0]##*/}:$LINENO: $BASH_COMMAND"' ERR
        trap end_started EXIT
        [ $# != 0 ] || fail "no function to run"
        "$@"
    ) >"$scratch/log" 2>&1 </dev/null
    result=$?
    if [ -e "$mistakes" ]; then
        uniq "$mistakes" >>"$scratch/log"
        result=1
    fi
    if [ "$result" = 0 ]; then
        echo "ok $number - $description"
    elif [ "$result" = "$SKIPPED" ] && [ -e "$scratch/skipped" ]; then
        echo "ok $number - $description # SKIP $(cat "$scratch/skipped")"
    else
        echo "not ok $number - $description"
        (cd "$scratch/$number" && tail -n 25 ../log out err 2>/dev/null) | cut -c 1-400 | sed 's/^/# /'
    fi
    rm -rf "${scratch:?}/$number"
    echo "$(((${EPOCHREALTIME/./} - ${began/./}) / 1000)) ${0##*/} $PMP_CAPTURE $result $description" >>"${PMP_TEST_TIMES:-/dev/null}"
}

# once COMMAND...: leaves it out when the suite is run again with another build of pmp, which
# PMP_TEST_AGAIN says. It is for checks that only vary the toolchain, or run none of pmp's code.
once() {
    [ -n "${PMP_TEST_AGAIN:-}" ] || "$@"
}

# with_stops COMMAND...: leaves it out when the suite is run with BPF or perf. It is for checks of what only
# ptrace does, or of a user who has nothing else.
with_stops() {
    [ "$PMP_CAPTURE" != ptrace ] || "$@"
}

# stops_for N: how many stops that many copies of running threads take.
stops_for() {
    if [ "$PMP_CAPTURE" != ptrace ]; then echo 0; else echo "$1"; fi
}

finish() {
    echo "1..$number"
}

fail() {
    echo "$*"
    exit 1
}

skip() {
    echo "$*" >"$scratch/skipped"
    exit "$SKIPPED"
}

# need PROGRAM-OR-FILE...: under scripts/check --full, one that is missing is a failure.
need() {
    local thing
    for thing; do
        command -v "$thing" >/dev/null || [[ $thing == /* && -e $thing ]] && continue
        [ -z "${PMP_TEST_FULL:-}" ] || fail "$thing is missing"
        skip "$thing is missing"
    done
}

# For tests that take long or need large packages.
need_full() {
    [ -n "${PMP_TEST_FULL:-}" ] || skip "only with scripts/check --full"
}

# For emulated machines, packages, old compilers and builds of earlier releases.
need_release() {
    [ -n "${PMP_TEST_RELEASE:-}" ] || skip "only with scripts/check --release"
}

need_debuginfod() {
    if ! "$PMP" --version | grep -q debuginfod; then
        need_full
        fail "pmp was built without debuginfod"
    fi
}

need_bpf() {
    has_bpf || skip "this kernel or user cannot have BPF"
    "$PMP" --version | grep -q libbpf || {
        need_full
        fail "pmp was built without BPF"
    }
}

need_root() {
    [ "$EUID" = 0 ] || skip "needs root"
}

# run ARG...: pmp's output goes to the files `out` and `err`, and its status to $status.
# Words in the array `as` come before it.
as=()
run() {
    status=0
    timeout -k 5 300 "${as[@]}" "$PMP" "$@" >out 2>err || status=$?
}

# lacking VARIABLE=VALUE [WORD...]: runs pmp on the kernel that targets/poor_kernel.c feigns.
lacking() {
    build poor_kernel.so poor_kernel.c -shared -fPIC -U_FORTIFY_SOURCE
    as=("${@:2}" env "$1" LD_PRELOAD="$PWD/poor_kernel.so" ASAN_OPTIONS=verify_asan_link_order=0)
}

# Writes a core of the last target to the file `core`.
take_core() {
    need gdb
    gdb -nx -batch -iex 'set auto-solib-add off' -iex 'set auto-load off' -p "$pid" -ex 'gcore core' >gdb.log 2>&1
    test -s core
}

# need_toolchain NAME: one that scripts/fetch-toolchains gets. Its folder is then in $toolchain.
need_toolchain() {
    need_full
    toolchain=${PMP_TEST_TOOLCHAINS:-${built_in:?}/toolchains}/$1
    [ -e "$toolchain/fetched" ] || fail "$1 is missing; scripts/fetch-toolchains gets it"
}

# go_build debian|current SOURCE [FLAG...]: makes ./program.
go_build() {
    need_full
    local go=go
    if [ "$1" = current ]; then
        need_toolchain go
        go=$toolchain/bin/go
    fi
    need "$go"
    local program=$PWD/program
    (cd "$tests/targets" && env -u GOROOT GOCACHE="$cache/go" GOPATH="$scratch/go" GO111MODULE=off GOTOOLCHAIN=local \
        CC=gcc "$go" build -buildvcs=false -o "$program" "${@:3}" "./$2")
}

build_id() {
    readelf -n "$1" 2>/dev/null | awk '/Build ID/ { print $3 }'
}

# split PROGRAM DEBUG-FILE [OBJCOPY-FLAG...]
split() {
    mkdir -p "$(dirname "$2")"
    objcopy --only-keep-debug "${@:3}" "$1" "$2"
    strip "$1"
}

# by_id FOLDER PROGRAM: where its debug file belongs.
by_id() {
    local id
    id=$(build_id "$2")
    echo "$1/.build-id/${id:0:2}/${id:2}.debug"
}

# serve_debug_files FILE...: libdebuginfod finds copies of them by build id, with no server. A file
# that holds code is served as the executable, and one that holds DWARF or no code as its debug file.
serve_debug_files() {
    local file id sections folder
    for file; do
        id=$(build_id "$file")
        [ -n "$id" ] || fail "$file has no build id"
        sections=$(readelf -SW "$file" 2>/dev/null)
        folder=served-files/buildid/$id
        mkdir -p "$folder"
        if grep -qE ' \.text +PROGBITS' <<<"$sections"; then
            cp "$file" "$folder/executable"
            grep -qE ' \.z?debug_info ' <<<"$sections" || continue
        fi
        cp "$file" "$folder/debuginfo"
    done
    export DEBUGINFOD_URLS=file://$PWD/served-files DEBUGINFOD_CACHE_PATH=$PWD/debuginfod-cache
}

exits() {
    local wanted=$1
    shift
    run "$@"
    [ "$status" = "$wanted" ] || fail "pmp $*: status $status, not $wanted"
}

# sample ARG...: folded stacks of the last target in `out`, and the summary in `err`.
sample() {
    local stop=()
    # An emulated thread can seem to live in the kernel, and would then be spared.
    [ -z "${PMP_TEST_EMULATED:-}" ] || [ "$PMP_CAPTURE" != ptrace ] || [[ $* == *--capture* ]] || stop=(--stop running)
    exits 0 -p "$pid" -f folded -v "${stop[@]}" "$@"
}

has() {
    grep -aqE -- "$1" "${2:-out}" || fail "no /$1/ in ${2:-out}"
}

lacks() {
    local result=0
    grep -aE -m 3 -- "$1" "${2:-out}" || result=$?
    [ "$result" != 0 ] || fail "found /$1/ in ${2:-out}"
    [ "$result" = 1 ] || fail "cannot look for /$1/ in ${2:-out}"
}

no_warnings() {
    lacks '^pmp: ' err
}

same() {
    [ $# = 2 ] || fail "same takes two values, not $#: $*"
    [ "$1" = "$2" ] || fail "got '$1', wanted '$2'"
}

at_least() {
    [ "$1" -ge "$2" ] || fail "got $1, wanted at least $2"
}

# The samples in folded stacks that match.
total() {
    { grep -aE -- "${1:-.}" "${2:-out}" || [ $? = 1 ] || mistake "cannot count /${1:-.}/ in ${2:-out}"; } |
        awk '{ sum += $NF } END { print sum + 0 }'
}

# all_match REGEX: every stack does, and there is one.
all_match() {
    has "$1"
    ! grep -avE -m 3 -- "$1" out || fail "those do not match /$1/"
}

warnings() {
    grep -ac '^pmp: ' err || [ $? = 1 ] || mistake "cannot count the warnings in err"
}

# ask_store QUERY [STORE]: of s.db by default.
ask_store() {
    sqlite3 "${2:-s.db}" "$1"
}

# shellcheck disable=SC2120
run_count() {
    ask_store 'SELECT count(*) FROM stack_run' "$@" 2>/dev/null || true
}

has_runs() {
    [ -s s.db ] && [ "$(run_count)" -ge "$1" ]
} 2>/dev/null

# sample_while COMMAND... : samples fast, with the options in the array `options`, while it runs.
options=()
sample_while() {
    spawn "$PMP" -p "$pid" -n 0 -i 1ms -f folded -v "${options[@]}" >out 2>err
    local profiler=$spawned
    await is_sampling "$profiler"
    "$@"
    kill -INT "$profiler"
    wait "$profiler"
}

# stacks_are_whole PER-MILLE: no more of the folded stacks in `out` have lost their root. Through /proc,
# a sleep that ends during each try to copy it has only its innermost frame. A loaded server has up to
# 0.2% of those, and their count is Poisson, so they may reach that mean and five standard deviations.
stacks_are_whole() {
    local brief=0
    [ "$PMP_CAPTURE" = bpf ] || brief=$(total '(^|sleeping;)\[truncated\];[^;]+ [0-9]+$')
    [ -n "${PMP_TEST_EMULATED:-}" ] || at_least "$(awk "BEGIN { mean = $(total) * 0.002; print int(mean + 5 * sqrt(mean)) }")" "$brief"
    at_least $(($(total) * $1 / 1000)) $(($(total '(^|;)\[(truncated|running)\]') - brief))
}
