# shellcheck shell=bash
# Builds, starts and watches targets. The tests, the benchmark and the soak all use it.

tests=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
export LC_ALL=C
unset DEBUGINFOD_URLS MAKEFLAGS MAKELEVEL MFLAGS
umask 022
PATH=$PATH:/usr/sbin:/sbin

# Under /tmp and open to all, as some programs run as another user and sockets need short paths.
scratch=$(mktemp -d /tmp/pmp-test.XXXXXX)
chmod 755 "$scratch"
started=$scratch/started
mkdir "$scratch/bin"
PMP=${PMP:-$tests/../build/pmp}
cp "$PMP" "$scratch/bin/pmp" || exit 99

# What is costly to make is kept in the build folder, unless that cannot be written.
built_in=$(cd "$(dirname "$PMP")" && pwd)
cache=${PMP_TEST_CACHE:-$built_in/test-cache}
if [ -z "${PMP_TEST_CACHE:-}" ] && [ ! -e "${cache%/*}/config.status" ] ||
    ! { mkdir -p "$cache" && echo '*' >"$cache/.gitignore"; } 2>/dev/null; then
    cache=$scratch/cache
    mkdir "$cache"
fi
PMP=$scratch/bin/pmp

# The words that run a command as a plain user.
plain_user=()
# shellcheck disable=SC2034
[ "$EUID" != 0 ] || plain_user=(env PMP_CAPTURE=ptrace setpriv --reuid 65534 --regid 65534 --clear-groups --pdeathsig KILL)

# mistake MESSAGE: a helper had nothing to look at. That fails the test even from within $(...), a
# pipeline or a condition, where a status would be lost.
mistakes=$scratch/mistakes
mistake() {
    echo "$*" >>"$mistakes"
}

start_time() {
    local stat fields
    read -rd '' stat <"/proc/$1/stat"
    read -ra fields <<<"${stat##*) }"
    echo "${fields[19]:-}"
} 2>/dev/null

# Only processes that were started here are ever signalled: the start time guards against id reuse.
remember() {
    echo "$1 $(start_time "$1" || true)" >>"$started"
}

end_started() {
    local id born
    [ -e "$started" ] || return 0
    while read -r id born; do
        [ -z "$born" ] || [ "$(start_time "$id" || true)" != "$born" ] || kill -KILL "$id" || true
    done <"$started"
    wait
    rm -f "$started"
} 2>/dev/null
trap 'end_started; rm -rf "$scratch"' EXIT
trap 'exit 130' INT TERM

# spawn COMMAND...: in the background, with its id in $spawned.
spawn() {
    "$@" &
    spawned=$!
    remember "$spawned"
}

# await COMMAND...: until it succeeds.
await() {
    local deadline=$((SECONDS + ${PMP_TEST_PATIENCE:-120}))
    until "$@"; do
        [ "$SECONDS" -lt "$deadline" ] || {
            echo "gave up waiting for: $*" >&2
            exit 1
        }
        sleep 0.01
    done
}

# state PID [TID]
state() {
    local stat
    read -rd '' stat <"/proc/$1/task/${2:-$1}/stat"
    stat=${stat##*) }
    echo "${stat:0:1}"
} 2>/dev/null

in_state() {
    [[ $(state "${@:2}" || true) == [$1] ]]
}

has_ended() {
    [ -n "$1" ] || mistake "has_ended: no process id"
    ! in_state RSDTtI "$1"
}

# thread_states [PID]: the state and the tracer of each thread of that process, or of the last target.
# It fails if no thread is alive.
thread_states() {
    local lines
    lines=$(grep -sE '^(State|TracerPid):' "/proc/${1:-$pid}/task/"*/status || true)
    grep -q 'State:.[^ZX]' <<<"$lines" && echo "$lines"
}

# all_in_state LETTERS [PID]: it is alive, and each thread is in one of those states.
all_in_state() {
    local lines
    lines=$(thread_states "${@:2}") && ! grep -q "State:.[^$1]" <<<"$lines"
}

# The last target is alive, and none of its threads is stopped or traced.
nobody_held() {
    local lines
    lines=$(thread_states) && ! grep -E 'State:.[tT]|TracerPid:.[1-9]' <<<"$lines"
}

# thread_named NAME: the ids of such threads in the last target. There must be one.
thread_named() {
    grep -slxF -- "$1" "/proc/$pid/task/"*/comm | cut -d / -f 5 | grep . || mistake "no thread is named $1"
}

# cached NAME COMMAND...: has the command write $cache/NAME, unless that is there. The command gets
# the path to write as its last argument. Others that want the same file wait for it.
cached() {
    local file=$cache/$1
    [ -e "$file" ] || (
        flock 9 || exit
        [ -e "$file" ] || { "${@:2}" "$file.part" 9>&- && mv "$file.part" "$file"; }
    ) 9>"$file.lock"
}

# The commit of each release.
declare -A releases=([1.0]=12c0cbb44ecfc063801ecede4f52578f8b746ab1 [2.0]=e6e2ce7fafdc6b6b26234a462cfb60a42a08915b)

in_history() {
    git -c safe.directory='*' -C "$tests/.." "$@"
}

# build_release VERSION CFLAGS PROGRAM: from git's history.
build_release() {
    mkdir "release-$1" && in_history archive "${releases[$1]}" | tar -C "release-$1" -xf - &&
        (cd "release-$1" && autoreconf -i && ./configure --disable-dependency-tracking CFLAGS="$2" &&
            make -j "$(nproc)" pmp) && cp "release-$1/pmp" "$3"
}

# compile SOURCE [FLAG...] PROGRAM
compile() {
    ${compiler:-cc} -O2 -pthread "$tests/targets/$1" -o "${!#}" "${@:2:$#-2}"
}

# Whether a build with these flags reads no file of the test's own, and writes only its program.
is_self_contained() {
    local flag
    for flag; do
        case $flag in
        */* | -gsplit-dwarf* | -fprofile* | -ftest-coverage | -fstack-usage | -fdump*) return 1 ;;
        -Wl,--build-id* | -Wl,--no-eh-frame-hdr) ;;
        -W[alp],*) return 1 ;;
        -[DOUWfglm]* | -std=* | -static* | -shared | -pie | -no-pie | -rdynamic | -c) ;;
        *) return 1 ;;
        esac
    done
}

# build PROGRAM SOURCE [FLAG...]: with $compiler, or cc. The program is the test's own copy of one
# that is kept for as long as the targets' sources and the installed packages stay as they are.
build() {
    if [ -n "${PMP_TEST_EMULATED:-}" ] || ! is_self_contained "${@:3}"; then
        compile "${@:2}" "$1"
        return
    fi
    local key
    key=$({
        printf '%s\n' "$tests" "${compiler:-cc}" "${@:2}"
        stat -Lc '%n %s %Y' "$(command -v "${compiler:-cc}")" /var/lib/dpkg/status || true
        find "$tests/targets" "$tests/targets/$2" -type f -exec cksum {} + | sort
    } 2>/dev/null | sha256sum)
    key=${2##*/}-${key:0:24}
    cached "$key" compile "${@:2}" && cp --remove-destination "$cache/$key" "$1"
}

# The same for a program that the tests of a file share and leave as it is. Prints its path.
built() {
    [ -e "$scratch/bin/$1" ] || build "$scratch/bin/$1" "$1.c" -g -ldl || mistake "cannot build $1"
    echo "$scratch/bin/$1"
}

is_ready() {
    grep -qx ready "$said" && return
    ! has_ended "$pid" || {
        echo "the target ended before it was ready" >&2
        exit 1
    }
    return 1
}

# launch COMMAND...: starts a target, and waits until it is ready. Its id is in $pid.
launch() {
    said=$(mktemp "$PWD/said.XXXXXX")
    spawn "$@" >>"$said"
    pid=$spawned
    await is_ready
    [ -n "${main_runs:-}" ] || await in_state SZ "$pid"
}

# target NAME [ARG...]: launches tests/targets/NAME.c.
target() {
    local program
    program=$(built "$1")
    launch "$program" "${@:2}"
}

has_lines() {
    [ "$(wc -l <"$2")" -ge "$1" ]
}

# Asks the last target for its figures. `figure NAME` then gives one.
ask() {
    local lines
    lines=$(wc -l <"$said")
    kill -USR1 "$pid"
    await has_lines $((lines + 1)) "$said"
}

figure() {
    tail -n 1 "$said" | grep -oE "\b$1=[0-9-]+" | cut -d = -f 2 | grep . || mistake "the target gave no figure $1"
}

# reaches NAME N: asks, and tells whether the figure is that high.
reaches() {
    ask
    [ "$(figure "$1")" -ge "$2" ]
}

# Whether this kernel and user could have pmp's BPF programs. It asks the machine, so that a pmp that
# fails to load them fails its tests.
has_bpf() {
    [ -r /sys/kernel/btf/vmlinux ] && printf '6.1\n%s\n' "$(uname -r)" | sort -CV && "$(built may_use_bpf)"
}

has_perf() {
    "$(built may_use_perf)"
}

# The sampling thread is there, and has finished a round and gone to sleep at least once.
is_sampling() {
    local task
    for task in "/proc/$1/task/"*; do
        [ "${task##*/}" != "$1" ] && grep -qE '^voluntary_ctxt_switches:\s*[1-9]' "$task/status" && return
    done 2>/dev/null
    return 1
}

# summary WORDS: the number before those words in pmp's summary, which is in `err`.
summary() {
    grep -oE "[0-9]+ $1" err | head -n 1 | cut -d ' ' -f 1 | grep . || mistake "the summary has no '$1'"
}

# switches [TID...]: the context switches of those threads of the last target, or of all.
switches() {
    # shellcheck disable=SC2015
    thread_states >/dev/null && (
        cd "/proc/$pid/task" || exit
        [ $# != 0 ] || set -- *
        grep -H ctxt_switches "${@/%//status}"
    ) || mistake "switches: the target has ended, or lacks a thread of: $*"
}

# gcore_of FILE [GDB-COMMAND]: a core of the last target, which goes on.
gcore_of() {
    # gcore writes out even address space that is only reserved, so the size has a limit.
    prlimit --fsize=$((8 << 30)) gdb -nx -batch -iex 'set auto-solib-add off' -p "$pid" -ex "${2:-echo}" \
        -ex "gcore $1" >gcore.log 2>&1
    readelf -h "$1" >/dev/null
}

# Turns pmp's bt, or eu-stack's output, into a line a thread: its id and its addresses.
addresses() {
    awk '/^TID |^Thread / { tid = /^TID/ ? $2 + 0 : $4 + 0; stack[tid] = "" }
         /^#/ { stack[tid] = stack[tid] " " (/\[truncated\]/ ? "truncated" : $2) }
         END { for (tid in stack) print tid stack[tid] }' "$@" | sort
}

# free_ports N: below those that the kernel hands out.
free_ports() {
    local port=$((12000 + BASHPID % 19000)) count=0
    while [ "$count" -lt "$1" ]; do
        port=$((port + 1))
        grep -qsi ":$(printf %04x "$port") " /proc/net/tcp{,6} || { echo "$port" && count=$((count + 1)); }
    done
}

# make_cgroup CONTROLLER FILE: prints a new cgroup below this process's own, in which that file can
# be written. It fails if there is none to be had.
make_cgroup() {
    local mount own folder
    for own in "$1" ''; do
        mount=$(findmnt -n -o TARGET -t "cgroup$([ -n "$own" ] || echo 2)" ${own:+-O "$own"} | head -n 1)
        folder=$mount$(awk -F : -v own="$own" '"," $2 "," ~ "," own "," { print $3; exit }' /proc/self/cgroup)/pmp-test-$BASHPID
        { [ -n "$mount" ] && mkdir "$folder" 2>/dev/null; } || continue
        compgen -G "$folder/$2" >/dev/null && echo "$folder" && return
        rmdir "$folder"
    done
    return 1
}
