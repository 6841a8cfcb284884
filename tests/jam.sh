# shellcheck shell=bash
# Plants stalls in targets/jam.c. Needs lib.sh.
# shellcheck disable=SC2154

turn() {
    ask
    local turns
    turns=$(figure turns)
    kill -USR2 "$pid"
    await reaches turns $((turns + 1))
}

# jam WORKERS: until so many are held up.
jam() {
    turn
    await reaches jammed "$1"
}

is_free() {
    ! reaches jammed 1
}

unjam() {
    turn
    await is_free
}

# source_in LINE [FILE]: the last word of that line.
source_in() {
    sed -n "$1s/.*  //p" "${2:-lines}" | grep . || mistake "there is no line $1"
}
