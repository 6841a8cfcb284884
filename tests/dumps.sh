# shellcheck shell=bash
# What the tests of dumps share. Needs lib.sh.
# shellcheck disable=SC2154,SC2034,SC2016

# report ARG...: folded stacks in `out`.
report() {
    exits 0 report -f folded "$@"
}

# debug GDB-COMMAND...: on the last target.
debug() {
    need gdb
    gdb -nx -batch -p "$pid" "${@/#/-ex=}" 2>&1
}

cplusplus() {
    need g++
    compiler=g++ build names names.cc -O0 "$@"
    launch ./names
}
CHAIN='worker;db::run;[^;]*operator\(\);(\(anonymous namespace\)::Box::operator[^;]*;){3}f;[a-z_]*pause'

# mangle WAY: from stdin to stdout.
mangle() {
    case $1 in
    crlf) sed 's/$/\r/' ;;
    cr) tr '\n' '\r' ;;
    bom) printf '\357\273\277' && cat ;;
    utf16) sed 's/$/\r/' | iconv -f UTF-8 -t UTF-16 ;;
    utf16be) printf '\376\377' && iconv -f UTF-8 -t UTF-16BE ;;
    colour) sed -E 's/[a-z_]{4,}|0x[0-9a-f]+/\x1b[33m&\x1b[m/g' ;;
    cut80) fold -w 80 ;;
    cut57) fold -w 57 ;;
    wrapped) fold -s -w 72 ;;
    pager) sed -e '3~7i --Type <RET> for more, q to quit, c to continue without paging--' \
        -e '5~7s/^/---Type <return> to continue, or q <return> to quit---/' ;;
    indented) sed 's/^/\t  /' ;;
    flush) sed 's/^[ \t]*//' ;;
    quoted) sed 's/^/> > /' ;;
    spaced) sed G ;;
    unended) perl -0pe 's/\s+\z//' ;;
    stamped) awk '{ printf "2026-03-03T03:10:%02d.%06dZ %s\n", NR / 50 % 60, NR, $0 }' ;;
    syslog) sed 's/\t/#011/g; s/^/Mar  3 03:10:00 db1 dumper[812]: /' ;;
    joined) printf 'Mar  3 03:10:00 db1 dumper[812]: ' && sed -z 's/\t/#011/g; s/\n/#012/g' && echo ;;
    ticked) perl -0pe 's/\A\n*/`/; s/\s*\z/`\n/' ;;
    compose) sed 's/^/db-1  | 2026-03-03T03:10:00.000123Z /' ;;
    cri) sed 's/^/2026-03-03T03:10:00.000000037Z stderr F /' ;;
    stern) sed 's/^/db-5d8f7c-x2x mysql /' ;;
    buildkit) sed 's/^/#12 0.021 /' ;;
    actions) sed 's/^/build\tRun tests\t2026-03-03T03:10:00.0000037Z /' ;;
    logcat) sed 's/^/03-03 03:10:00.123  1234  1250 E DEBUG   : /' ;;
    glog) sed 's/^/E0303 03:10:00.000123    1234 log.go:12] /' ;;
    dmesg) sed 's/^/[ 9287.000037] dumper[812]: /' ;;
    container) sed 's/^/db-1  | /' ;;
    pod) sed 's/^/[pod\/db-0\/mysql] /' ;;
    kernel) sed 's/^/[  812.000123] /' ;;
    fenced) echo '```text' && cat && echo '```' ;;
    markdown) { echo '```' && cat && echo '```'; } | sed 's/^/> /' ;;
    titled) printf '%s\n' 'Stacks of the stall on 3 March 2026' '2026-03-03 03:10:00 0 [Note] Started; sequence number 42' &&
        cat && printf '%s\n' '2026-03-03 03:11:00 12 [Warning] Aborted connection 12' '3 more follow, by mail' ;;
    esac
}

# survives WAY...: the file `dump` gives the same stacks in each, and in those that any format must bear.
survives() {
    report dump
    at_least "$(total)" 1
    cp out clean
    local way silent=(stamped syslog joined ticked compose cri stern buildkit actions logcat glog dmesg container pod kernel fenced markdown)
    for way in crlf cr bom utf16 colour indented quoted unended "${silent[@]}" "$@" titled; do
        mangle "$way" <dump >mangled
        report mangled
        diff clean out || fail "differs when $way"
        [[ " ${silent[*]} " != *" $way "* ]] || no_warnings
    done
}
