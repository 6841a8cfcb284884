# shellcheck shell=bash
# Other kernels and CPUs, under qemu and with no network device. Needs lib.sh.
# The guest sees a system at /, which is this machine's if the CPU is, and the project at /mnt.
# shellcheck disable=SC2154

# static_pmp CPU: its path.
static_pmp() {
    flock "$cache/static.lock" "$tests/../scripts/build-static" "$1"
}

# prepare_machine KERNEL: one that scripts/fetch-toolchains gets. The initramfs is then in ./ramfs.
prepare_machine() {
    need_release
    need_toolchain "$1"
    kernel=$toolchain cpu=x86_64
    [ "$1" != linux-arm64 ] || cpu=aarch64
    need "qemu-system-$cpu" cpio
    mkdir ramfs shared
    cp -r "$kernel"/{busybox,modules} "$tests/guest/init" ramfs
    cp "$(static_pmp "$cpu")" shared/pmp
}

# power_on [QEMU-OPTION...]: its console goes to the file `console`, and its id to $spawned.
power_on() {
    (cd ramfs && find . | cpio --quiet -o -H newc -R 0:0) >initramfs
    # With a thread for each CPU, qemu can run x86 code that the kernel is patching, which ends in a panic.
    local machine=(-accel 'tcg,thread=single' -cpu Nehalem) port=ttyS0
    # Without the second option, each signature would take as long as a thousand instructions.
    [ "$cpu" = x86_64 ] || machine=(-M virt -accel tcg -cpu 'max,pauth-impdef=on') port=ttyAMA0
    spawn timeout 2400 "qemu-system-$cpu" "${machine[@]}" -smp 2 -m 2G -nic none -nodefaults -display none \
        -serial file:console -no-reboot -kernel "$kernel/vmlinuz" -initrd initramfs \
        -append "console=$port quiet panic=-1 mitigations=off cryptomgr.notests" "$@" 2>qemu.log
}

run_request() {
    local words tool
    mapfile -d '' words <"$1.asked"
    rm "$1.asked"
    case ${words[0]} in
    clang) tool=(clang "--target=$cpu-linux-gnu") ;;
    *++) tool=("$cpu-linux-gnu-g++") ;;
    *) tool=("$cpu-linux-gnu-gcc") ;;
    esac
    words=("${words[@]/\/mnt\//$tests/../}")
    "${tool[@]}" "${words[@]:1}" -o "$1.program" >"$1.log" 2>&1 || true
    mv "$1.log" "$1.done"
}

# in_machine KERNEL SCRIPT: has bash run it there. What it prints goes to the file `out`.
in_machine() {
    [ -e ramfs ] || prepare_machine "$1"
    local system=/ tag request folders=()
    if [ "$cpu" != "$(uname -m)" ]; then
        need_toolchain arm64
        system=$toolchain/root
    fi
    echo "$2" >shared/job
    for tag in "system,path=$system,readonly=on" "project,path=$tests/..,readonly=on" "shared,path=$PWD/shared"; do
        folders+=(-virtfs "local,security_model=none,multidevs=remap,mount_tag=$tag")
    done
    power_on "${folders[@]}"
    local qemu=$spawned
    until has_ended "$qemu"; do
        for request in shared/*.asked; do
            [ ! -e "$request" ] || run_request "${request%.asked}"
        done
        sleep 0.05
    done
    cat console qemu.log
    cp shared/output out
    same "$(cat shared/status)" 0
}

# suites KERNEL LINE...: each line is `[VARIABLE=VALUE...] FILE [REGEX]`, for the tests of that file whose
# descriptions match. The guest runs them all after one boot, and each is reported as a test here.
suites() {
    local results=$scratch/results.$1 line
    check "$1 boots, and runs its tests to their end" run_suites "$@"
    while IFS= read -r line; do
        [[ $line =~ ^((not )?ok)\ [0-9]+\ -\ (.*) ]] &&
            echo "${BASH_REMATCH[1]} $((++number)) - $1: ${BASH_REMATCH[3]}"
        [[ $line != '#'* ]] || echo "$line"
    done < <(cat "$results" 2>/dev/null)
}

run_suites() {
    # shellcheck disable=SC2016
    local line job='suite() { PMP_TEST_ONLY=${2:-} "/mnt/tests/$1.test"; }; export PMP_TEST_FULL=1 PMP_TEST_EMULATED=1'
    for line in "${@:2}"; do
        job+=$'\n'$line
    done
    prepare_machine "$1"
    # What the guest printed is reported even if it does not get to its end.
    touch shared/output
    trap 'cp shared/output "$scratch/results.'"$1"'"; end_started' EXIT
    in_machine "$1" "$job"
    same "$(grep -c '^1\.\.[1-9]' out)" $(($# - 1))
}
