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

# cron STATE...: a run of jam.c for each, as if a minute apart from 2026-03-01T03:00 on.
cron() {
    local state last=calm
    target jam 6
    for state; do
        if [ "$state" != "$last" ]; then
            if [ "$state" = calm ]; then unjam; else jam 6; fi
        fi
        last=$state
        exits 0 -p "$pid" -n 6 -i 1ms -o s.db
    done
    ask_store 'UPDATE run SET started = (1772334000 + (id - 1) * 60) * 1000000, elapsed = 10000000000'
}
