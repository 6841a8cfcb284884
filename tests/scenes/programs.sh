# shellcheck shell=bash
# Small programs that pmp knows nothing of, and their runtimes.
# shellcheck disable=SC2154,SC2034

own_lock() {
    stuck own_lock "$@"
    ask_why -p "$pid"
    expects "^6 of .* a lock of the program's own"
    expects '^  suspect .* waits for clock_nanosleep'
    expects bill_customer
}
scene stall "C: a lock made of a futex" own_lock
scene stall "C: a lock made of a condition" own_lock condition

exited_owner() {
    stuck exited_owner
    ask_why -p "$pid"
    expects 'held by .*is gone.*never be released'
}
scene stall "C: a mutex whose owner has exited" exited_owner

full_pipe() {
    stuck full_pipe
    ask_why -p "$pid"
    expects '^8 of 8 .* a write that is blocked'
    expects 'held up +7 more'
    holders_are "$(told child)"
}
scene stall "C: eight threads print to a full pipe" full_pipe

stuck_child() {
    stuck stuck_child
    ask_why -p "$pid"
    expects 'child process.*'
    expects converter
    holders_are "$(told child)"
}
scene stall "C: a child that does not end" stuck_child

file_lock() {
    stuck file_lock "$1"
    local holder=$pid
    await grep -q locked "$said"
    stuck file_lock "$1"
    ask_why -p "$pid"
    expects "$PWD/state"
    holders_are "$holder"
}
for kind in flock fcntl ofd; do
    scene stall "C: a file lock ($kind)" file_lock "$kind"
done

blocked_open() {
    mkfifo orders.in
    stuck fifo "$PWD/orders.in"
    ask_why -p "$pid"
    expects "$PWD/orders.in"
}
scene stall "C: an open that blocks" blocked_open

dead_backend() {
    stuck silent_server
    local backend=$pid port
    port=$(told port)
    stuck backend_callers "$port"
    ask_why -p "$pid"
    expects '^(6|5\.[0-9]) of .* a peer that does not answer'
    expects "peer +TCP to 127.0.0.1:$port$"
    holders_are "$backend"
    cp out answer
    exits 0 -p "$pid" -n 3 -i 10ms -f waits
    same "$(grep -c "127.0.0.1:$port" out)" 1
    cp answer out
}
scene stall "C: all workers wait for a backend that never answers" dead_backend

resolver() {
    need_root
    need ip
    printf 'nameserver 127.0.0.1\noptions timeout:30\n' >resolv.conf
    # shellcheck disable=SC2016
    around=(unshare -mn sh -c 'ip link set lo up && mount --bind resolv.conf /etc/resolv.conf && exec "$@"' sh)
    stuck resolver
    ask_why -p "$pid"
    expects '^4 of 4 .* the resolver'
    expects 'UDP to 127.0.0.1:53'
}
scene stall "C: all workers are in the resolver, in a container" resolver

used_up_pool() {
    stuck small_pool
    local server=$pid
    stuck clients "$(told port)"
    ask_why -p "$server"
    expects 'unread +100 requests'
    expects look_up_price
}
scene stall "C: a pool that is used up, while clients queue" used_up_pool

stopped() {
    stuck idle_pool
    kill -STOP "$pid"
    await all_in_state T
    ask_why -p "$pid"
    expects stopped
}
scene stall "C: SIGSTOP" stopped

# flock(1) takes the lock and ends, so the container's /proc/locks lists neither it nor its waiter.
# shellcheck disable=SC2016
orphan_lock_in_container() {
    need flock
    unshare --pid --fork --mount-proc true 2>/dev/null || skip "no namespace of processes can be made"
    local program=$PMP
    PMP=$(command -v unshare) exits 0 --pid --fork --mount-proc --kill-child bash -c '
        exec 9>nightly.lock && flock 9
        sleep 600 &
        echo $! >holder && exec 9>&-
        flock nightly.lock true &
        until grep -q lock "/proc/$!/wchan"; do sleep 0.01; done
        "$0" why -p $! "$@"' "$program" "${why_rounds[@]}"
    grade_answer
    expects 'nightly\.lock'
    holders_are "$(cat holder)"
}
scene stall "a file lock in a container, whose taker has ended" orphan_lock_in_container

spin_on_accept() {
    build stuck scenes/stuck.c
    main_runs=1 launch ./stuck spin_on_accept
    local stop=()
    [ "$PMP_CAPTURE" != ptrace ] || stop=(--stop running)
    ask_why -p "$pid" "${stop[@]}"
    expects accept
}
scene stall "C: a loop that spins on accept" spin_on_accept

at_rest() {
    stuck "$1"
    ask_why -p "$pid"
}
scene calm "C: an idle pool, an acceptor and a timer" at_rest idle_pool
scene calm "C: workers that take turns at accept" at_rest accept_mutex

rust_deadlock() {
    need_full
    need rustc
    cached "locks-$1-$2.rs" rustc -O -C "symbol-mangling-version=$2" "$tests/targets/scenes/locks.rs" -o ||
        cached "locks-$1-$2.rs" rustc -O "$tests/targets/scenes/locks.rs" -o
    launch "$cache/locks-$1-$2.rs" "$1"
    await all_in_state S
    ask_why -p "$pid"
    expects '^2 of [23] .* (a mutex|a read-write lock)'
    expects 'stack .*move_goods'
}
scene stall "Rust: a deadlock on Mutex" rust_deadlock mutex v0
scene stall "Rust: a deadlock on RwLock" rust_deadlock rwlock v0

python_scene() {
    need_full
    need /usr/bin/python3
    launch /usr/bin/python3 "$tests/targets/scenes/locks.py" "$1"
    await all_in_state S
    ask_why -p "$pid"
    [ "$1" != deadlock ] || expects deadlock
}
scene stall "Python: a deadlock on threading.Lock" python_scene deadlock
scene calm "Python: an idle web server" python_scene server

# node_scene SCENE REGEX...
node_scene() {
    need_full
    need node
    mkfifo fifo
    launch node "$tests/targets/scenes/loop.js" "$1"
    kill -USR2 "$pid"
    await grep -q blocking "$said"
    [ "$1" = hash ] || await all_in_state S
    [ "$1" != child ] || remember "$(await pgrep -P "$pid")"
    ask_why -p "$pid"
    local fact
    for fact in "${@:2}"; do
        expects "$fact"
    done
}
scene calm "Node: an idle server" node_scene idle
scene stall "Node: execFileSync" node_scene child '^1 of 1 .*execSync.*event loop'
scene stall "Node: readFileSync of a FIFO" node_scene fifo '^1 of 1 .*event loop \(open' 'file +fifo'
# Which of that call's functions is the innermost hot one depends on the CPU.
scene stall "Node: pbkdf2Sync" node_scene hash 'event loop' 'stack .*(PBKDF2|pbkdf2|HMAC_|sha512_)'
scene stall "Node: all of libuv's pool is in open" node_scene pool "^4 of 4 .*libuv's pool" 'file +fifo'

# java_scene SCENE FRAME COUNT REGEX...: from a dump, once that many threads are in that frame.
java_scene() {
    need_full
    need java javac jstack
    [ -e "$scratch/Stuck.class" ] || javac -d "$scratch" "$tests/targets/scenes/Stuck.java"
    launch java -XX:+UseSerialGC -cp "$scratch" Stuck "$1"
    has_frames() {
        jstack "$pid" >dump && [ "$(grep -c -- "$1" dump)" -ge "$2" ]
    }
    await has_frames "$2" "$3"
    ask_why dump
    local fact
    for fact in "${@:4}"; do
        expects "$fact"
    done
}
scene stall "Java: jstack's own account of a deadlock" java_scene locks 'Found one' 1 '^A deadlock holds 2' 'held by +left' 'Stuck.moveGoods'
scene stall "Java: a class's initializer" java_scene class 'initialization monitor\|receive0' 4 '^3 of .*class.*Settings' 'held by +loader.*receive0'
scene stall "Java: a pool of connections" java_scene pool Semaphore.acquire 4 '^4 of 4 .*pool' 'stack .*Stuck.getConnection'
