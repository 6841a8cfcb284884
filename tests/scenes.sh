# shellcheck shell=bash
# Scenes with a known truth, by which pmp why is graded. tests/scenes.test and `scripts/bench why` play
# them. Needs lib.sh, servers.sh and stalls.sh.
#
# Each file in scenes/ has functions, and a line `scene stall|calm DESCRIPTION FUNCTION [ARG...]` for each
# scene. The function starts programs, waits until the state is there, and calls `ask_why`. It then says
# what a right answer has, by `expects`, and what would be false, by `forbids` and `holders_are`.
# shellcheck disable=SC2154

why_rounds=(-n 24 -i 50ms)

# database mariadb|pool|mysql[-VERSION]|postgres[-VERSION] [OPTION...]
database() {
    need_full
    case $1 in
    postgres-*) need_toolchain "$1" && postgres_bin=$toolchain/bin ;;
    mysql*) need_toolchain "$1" ;;
    esac
    case $1 in
    postgres*) need "$postgres_bin/psql" && trap 'pid=$server_pid stop_postgres; end_started' EXIT ;;
    *) need mariadbd mariadb ;;
    esac
    serve "${1%-*}" "${@:2}"
}

# stuck SCENE [ARG]: starts targets/scenes/stuck.c, behind the words in `around`.
stuck() {
    [ -e stuck ] || build stuck scenes/stuck.c
    launch "${around[@]}" ./stuck "$@"
    await all_in_state S
}
around=()

# told NAME: a number that it has printed.
told() {
    sed -n "s/^$1=//p" "$said"
}

# ask_why ARG...: the target or the source.
ask_why() {
    local sampling=("${why_rounds[@]}")
    [[ $1 == -* ]] || sampling=()
    exits 0 why "$@" "${sampling[@]}"
    grade_answer
}

grade_answer() {
    case $(head -n 1 out) in
    'No stall'*) verdict=calm ;;
    'Cannot tell'*) verdict=unknown ;;
    *) verdict=stall ;;
    esac
    grade=wrong
    [ "$verdict" != "$truth" ] || grade=right
    [ "$verdict" != unknown ] || grade=unknown
}

# expects REGEX: without it, the answer is too vague to count as right.
expects() {
    grep -aqE -- "$1" out || [ "$grade" = wrong ] || grade=unknown
}

forbids() {
    ! grep -aqE -- "$1" out || grade=wrong
}

# holders_are ID...: the connections, processes or threads that truly hold the others up. Each `held by`
# line that has a number, and each command that is offered, must name one of them.
holders_are() {
    local ids
    ids=$(IFS='|' && echo "$*")
    ! grep -aE '^  (held by +[^ ]+[ -]|to end it .*[ (])[0-9]+' out | grep -vE "\b($ids)\b" || grade=wrong
    expects "^  held by .*\b($ids)\b"
}
