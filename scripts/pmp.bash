# shellcheck shell=bash
# Completion of pmp for bash. Commands, options and formats come from pmp's own help.

_pmp_offers() {
    local pmp=$1 typed=$2 previous=$3 verb=record commands
    commands=$("$pmp" --help | sed -nE '/^Commands:/,/^$/ s/^  ([a-z]+) .*/\1/p')
    [ "$COMP_CWORD" = 1 ] || ! grep -qxF -- "${COMP_WORDS[1]}" <<<"$commands" || verb=${COMP_WORDS[1]}
    case $previous in
    -p | --pid) compgen -G '/proc/[0-9]*' | cut -d / -f 3 ;;
    -b | --binary) cat /proc/[0-9]*/comm 2>/dev/null ;;
    -f | --format) "$pmp" record --help | sed -n '/^Formats:/,/^$/ { s/^Formats://; s/ \+/\n/g; p }' ;;
    --capture) printf '%s\n' auto ptrace perf bpf ;;
    --frames) printf '%s\n' mixed native ;;
    --per) printf '%s\n' run second ;;
    --weight) printf '%s\n' count period ;;
    --stop) printf '%s\n' running each none ;;
    --names) printf '%s\n' short full raw ;;
    --state) printf '%s\n' running sleeping disk stopped ;;
    --activity) printf '%s\n' cpu queued running lock disk network wait idle ;;
    --queries) [[ $COMP_LINE != *--queries=* ]] || printf '%s\n' shape full none ;;
    --by) printf '%s\n' process thread name state syscall activity connection user database query wait title host ;;
    *)
        if [[ $typed == -* ]]; then
            "$pmp" "$verb" --help | sed -nE 's/^  (-., |    )(--[a-z-]+).*/\2/p'
        elif [ "$COMP_CWORD" = 1 ]; then
            echo "$commands"
        fi
        ;;
    esac
}

# A process chooses its own name, so an offer is never expanded, and is quoted.
_pmp() {
    local typed=${2##*,} previous=$3 offer
    [ "$previous" != = ] || previous=${COMP_WORDS[COMP_CWORD - 2]}
    COMPREPLY=()
    while read -r offer; do
        [[ -n $offer && $offer == "$typed"* ]] || continue
        printf -v offer %q "$offer"
        COMPREPLY+=("${2%"$typed"}$offer")
    done < <(_pmp_offers "${1/#\~\//$HOME/}" "$typed" "$previous")
}

complete -o default -F _pmp pmp
