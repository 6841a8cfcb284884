# shellcheck shell=bash
# Samples targets/split.c, and holds the result against what it measured of itself. Each function
# leaves pairs of percentages in `shares`: pmp's, and the truth. Needs harness.sh.
# shellcheck disable=SC2154,SC2034

# The words that come before pmp, and those before the target.
before_pmp=() before_target=()

first_cpu() {
    awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status
}

last_cpu() {
    awk '/^Cpus_allowed_list/ { sub(/.*[-,\t]/, ""); print }' /proc/self/status
}

# sample_split ARG...: stacks go to `out`, with the target's figures from before and after. Sets
# $stolen to the percentage of the time in which a hypervisor kept the CPUs from running.
sample_split() {
    head -n 1 /proc/stat >ticks
    ask
    "${before_pmp[@]}" "$PMP" -p "$pid" --thread worker -f folded -v --by state "$@" >out 2>err
    ask
    head -n 1 /proc/stat >>ticks
    stolen=$(awk '{ all = -all; for (i = 2; i <= 9; i++) all += $i; steal = $9 - steal } END { printf "%d", 100 * steal / all }' ticks)
}

# share_of REGEX FIGURE [WHOLE]: the truth is that figure's part of another, by default of the time.
share_of() {
    local found true
    found=$(awk -v pattern="$1" '{ all += $NF } $0 ~ pattern { part += $NF } END { printf "%.1f", 100 * part / all }' out)
    true=$(tail -n 2 "$said" | tr '=' ' ' | awk -v name="$2" -v whole="${3:-time}" '
        { for (i = 1; i < NF; i += 2) change[$i] = $(i + 1) - change[$i] }
        END { printf "%.1f", 100 * change[name] / change[whole] }')
    shares+=("$found" "$true")
}

# phases THREADS PERIOD-MS ARG...: the busy share. The run must be a whole number of periods.
phases() {
    launch "${before_target[@]}" "$(built split)" phases "$1" "$2"
    [ -z "${quota:-}" ] || echo "$pid" >"$quota/cgroup.procs"
    sample_split "${@:3}"
    shares=()
    share_of ';at_work' first second
    end_started
}

# bursts MINOR-US MAJOR-US REST-US ARG...: the shares of the two functions, and of running.
bursts() {
    launch "${before_target[@]}" "$(built split)" bursts "$1" "$2" "$3"
    sample_split "${@:4}"
    shares=()
    share_of ';minor' first
    share_of ';major' second
    share_of '^running;' runnable
    end_started
}

# make_quota MICROSECONDS: of CPU in each 100 ms, for the targets of `phases`.
make_quota() {
    quota=$(make_cgroup cpu 'cpu.[cm][fa][sx]*') || return
    if [ -e "$quota/cpu.max" ]; then echo "$1 100000" >"$quota/cpu.max"; else echo "$1" >"$quota/cpu.cfs_quota_us"; fi
}

drop_quota() {
    end_started
    [ -z "${quota:-}" ] || rmdir "$quota"
    quota=''
}
