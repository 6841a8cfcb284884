# shellcheck shell=bash
# Scenes that were written without sight of pmp's code.
# shellcheck disable=SC2154,SC2034

unseen=$tests/targets/unseen

# sleep_in REGEX N [PID]: so many threads of that process, or of the last target, sleep in such a
# function of the kernel.
sleep_in() {
    [ "$(grep -slE -- "$1" "/proc/${3:-$pid}/task/"*/wchan | wc -l)" -ge "$2" ]
}

# Waits for children of the last target, and has them ended with it. The last one's id is in $child.
adopt_children() {
    await pgrep -P "$pid" >children
    while read -r; do
        child=$REPLY
        remember "$child"
    done <children
}

# A peer on loopback that takes requests and never answers. It sets $peer, $port and $peer_said.
start_silent_peer() {
    launch /usr/bin/python3 "$unseen/jobs.py" silent
    peer=$pid port=$(cat port) peer_said=$said
}

# server_lists N CONDITION: so many connections meet it.
server_lists() {
    local list=information_schema.processlist
    [ "$dialect" = mysql ] || list=pg_stat_activity
    [ "$(query "SELECT COUNT(*) FROM $list WHERE $2")" -ge "$1" ]
}

serve_postgres_to_the_end() {
    serve postgres
    trap 'pid=$server_pid stop_postgres; end_started' EXIT
}

# MariaDB and MySQL

inserts_into_locked_gap() {
    need mariadbd mariadb
    serve mariadb
    query "CREATE TABLE bookings (id int AUTO_INCREMENT PRIMARY KEY, room int, KEY (room));
        INSERT INTO bookings (room) VALUES (10), (20), (90)"
    connect
    complete_in "$id" 'BEGIN; UPDATE t SET k = 7 WHERE id = 1'
    connect
    local checker=$id
    complete_in "$checker" 'BEGIN; SELECT id FROM bookings WHERE room = 50 FOR UPDATE'
    queue 3 'INSERT INTO bookings (room) VALUES (60)'
    ask_why "${server[@]}"
    expects '\b[Ll]ock'
    expects bookings
    holders_are "$checker"
}
scene stall 'MariaDB: inserts wait for a gap that a search for a missing row locked' inserts_into_locked_gap

export_into_pipe() {
    client <<<'SELECT * FROM articles;' 1<>export.pipe
}

export_that_nobody_reads() {
    need mariadbd mariadb
    serve mariadb
    query "CREATE TABLE articles (id int PRIMARY KEY, body text) ENGINE = MyISAM;
        INSERT INTO articles SELECT seq, REPEAT('x', 1000) FROM seq_1_to_8000"
    mkfifo export.pipe
    spawn export_into_pipe
    local exporter=$spawned reader
    await sleep_in pipe_write 1 "$exporter"
    reader=$(query "SELECT id FROM information_schema.processlist WHERE info = 'SELECT * FROM articles'")
    queue 3 "UPDATE articles SET body = 'new' WHERE id = 5"
    ask_why "${server[@]}"
    expects '\b[Ll]ock'
    expects articles
    holders_are "$reader" "$exporter"
}
scene stall 'MariaDB: an export whose output is stuck keeps a MyISAM table locked' export_that_nobody_reads

commits_without_replica() {
    need mariadbd mariadb
    serve mariadb
    query 'SET GLOBAL rpl_semi_sync_master_timeout = 1000000, GLOBAL rpl_semi_sync_master_enabled = ON'
    local i
    for i in 11 12 13; do
        connect
        tell "$id" "INSERT INTO t VALUES ($i, 0, 'new')"
    done
    await server_lists 3 "state LIKE '%semi-sync%'"
    ask_why "${server[@]}"
    expects '[Ss]emi.?[Ss]ync|[Rr]eplica|slave'
    forbids '^[^ ].*(row lock|metadata lock|to the disk)'
}
scene stall 'MariaDB: commits wait for a semi-synchronous replica that is gone' commits_without_replica

migration_behind_reader() {
    need mariadbd mariadb
    serve pool
    query 'CREATE TABLE invoices (id int PRIMARY KEY); INSERT INTO invoices VALUES (1)'
    connect
    local reader=$id
    complete_in "$reader" 'SET autocommit = 0; SELECT COUNT(*) FROM invoices'
    queue 1 'ALTER TABLE invoices ADD COLUMN note text'
    local migration=$id
    queue 4 'SELECT * FROM invoices WHERE id = 1'
    ask_why "${server[@]}"
    expects invoices
    expects "^  held by .*\b$reader\b"
    holders_are "$reader" "$migration"
    forbids '^[^ ].*row lock'
}
scene stall 'MariaDB pool: reads queue behind a migration that waits for an idle reader' migration_behind_reader

backup_behind_report() {
    need mariadb
    need_toolchain mysql
    serve mysql
    connect
    local report=$id
    tell "$report" 'SELECT k, SLEEP(1000) FROM t'
    await server_lists 1 "state = 'User sleep'"
    connect
    local backup=$id
    tell "$backup" 'FLUSH TABLES WITH READ LOCK'
    await server_lists 1 "state = 'Waiting for table flush'"
    queue 3 'INSERT INTO u VALUES (2)'
    ask_why "${server[@]}"
    expects 'FLUSH|[Ff]lush|global|server-wide'
    holders_are "$report" "$backup"
    forbids '^[^ ].*row lock'
}
scene stall "MySQL: a backup's global lock waits for a long report, and writes wait for it" backup_behind_report

orphaned_xa_transaction() {
    need mariadb
    need_toolchain mysql
    serve mysql
    query "CREATE TABLE payments (id int PRIMARY KEY, cents int); INSERT INTO payments VALUES (1, 0);
        XA START 'pay'; UPDATE payments SET cents = 5 WHERE id = 1; XA END 'pay'; XA PREPARE 'pay'"
    connect
    complete_in "$id" 'BEGIN; UPDATE t SET k = 7 WHERE id = 1'
    queue 3 'UPDATE payments SET cents = cents + 1 WHERE id = 1'
    ask_why "${server[@]}"
    expects '\b[Ll]ock'
    expects payments
    # The holder has no connection, so ending one cannot help.
    forbids '^  to end it .*KILL|^  held by +connection [1-9]'
}
scene stall 'MySQL: a prepared XA transaction outlives its client and keeps a row' orphaned_xa_transaction

repeat_slowly() {
    client < <(while echo "$1;"; do sleep 0.1; done)
}

has_counted_to() {
    [ "$(query 'SELECT k FROM t WHERE id = 2')" -ge "$1" ]
}

locks_that_nobody_wants() {
    need mariadbd mariadb
    serve mariadb
    connect
    complete_in "$id" "SELECT GET_LOCK('scheduler', 0)"
    connect
    complete_in "$id" 'BEGIN; UPDATE t SET k = 7 WHERE id = 1'
    connect
    complete_in "$id" 'START TRANSACTION WITH CONSISTENT SNAPSHOT; SELECT * FROM t'
    spawn repeat_slowly 'UPDATE t SET k = k + 1 WHERE id = 2'
    await has_counted_to 4
    ask_why "${server[@]}"
    forbids '^  to end it'
}
scene calm 'MariaDB: light writes pass by open transactions whose locks nobody wants' locks_that_nobody_wants

# PostgreSQL

index_behind_old_snapshot() {
    need "$postgres_bin/postgres"
    serve_postgres_to_the_end
    connect
    local analyst=$id
    complete_in "$analyst" 'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT COUNT(*) FROM u'
    queue 1 'CREATE INDEX CONCURRENTLY by_branch ON pgbench_tellers (bid)'
    ask_why "${server[@]}"
    expects 'INDEX|[Ii]ndex|pgbench_tellers'
    holders_are "$analyst"
}
scene stall 'PostgreSQL: a concurrent index build waits for a snapshot on another table' index_behind_old_snapshot

names_a_standby() {
    [ "$(query 'SHOW synchronous_standby_names')" = standby1 ]
}

# The checkpointer learns of the setting a little later, so a first commit may still pass.
another_commit_hangs() {
    server_lists 3 "wait_event = 'SyncRep'" && return
    connect
    tell "$id" 'INSERT INTO u VALUES (2)'
    return 1
}

commits_without_standby() {
    need "$postgres_bin/postgres"
    serve_postgres_to_the_end
    query "ALTER SYSTEM SET synchronous_standby_names = 'standby1'; SELECT pg_reload_conf()"
    await names_a_standby
    await another_commit_hangs
    ask_why "${server[@]}"
    expects '[Ss]tandby|[Rr]eplica|SyncRep'
    forbids '^[^ ].*(row lock|table lock|to the disk)'
}
scene stall 'PostgreSQL: commits wait for a synchronous standby that is gone' commits_without_standby

foreign_key_chain() {
    need "$postgres_bin/postgres"
    serve_postgres_to_the_end
    query "CREATE TABLE customers (id int PRIMARY KEY); INSERT INTO customers VALUES (1);
        CREATE TABLE orders (id int PRIMARY KEY, customer int REFERENCES customers)"
    connect
    local editor=$id
    complete_in "$editor" 'BEGIN; SELECT id FROM customers WHERE id = 1 FOR UPDATE'
    queue 1 'INSERT INTO orders VALUES (7, 1)'
    local first=$id
    queue 3 'INSERT INTO orders VALUES (7, 1) ON CONFLICT DO NOTHING'
    ask_why "${server[@]}"
    expects 'orders|customers'
    expects "^  held by .*\b$editor\b"
    holders_are "$editor" "$first"
}
scene stall 'PostgreSQL: retries wait for an insert, which waits for its foreign key' foreign_key_chain

listeners_and_wal_archive() {
    need "$postgres_bin/postgres" "$postgres_bin/pg_receivewal"
    serve_postgres_to_the_end
    mkdir archive
    spawn "$postgres_bin/pg_receivewal" -n -D archive
    await server_lists 1 "wait_event = 'WalSenderMain'"
    connect
    complete_in "$id" 'SELECT pg_advisory_lock(42)'
    connect
    complete_in "$id" 'LISTEN jobs'
    connect
    complete_in "$id" 'BEGIN; SELECT id FROM t LIMIT 1 FOR UPDATE SKIP LOCKED'
    connect
    complete_in "$id" 'BEGIN; SELECT id FROM t LIMIT 1 FOR UPDATE SKIP LOCKED'
    ask_why "${server[@]}"
    forbids '^  to end it'
}
scene calm 'PostgreSQL: a job queue has a leader, a listener and claimed rows, and WAL is streamed' listeners_and_wal_archive

# Redis, nginx and RocksDB

# redis_says REGEX COMMAND...
redis_says() {
    [[ $(redis-cli -s redis.socket "${@:2}" 2>&1) =~ $1 ]]
}

runaway_script() {
    need redis-check-rdb redis-cli
    start_redis --lua-time-limit 100
    spawn redis-cli -s redis.socket eval "while not redis.call('get', 'released') do end" 0
    await redis_says BUSY ping
    ask_why -p "$pid"
    expects '[Ll]ua|[Ss]cript|eval|EVAL'
}
scene stall 'Redis: a script that never ends shuts out all clients' runaway_script

migration_to_silent_node() {
    need redis-check-rdb redis-cli /usr/bin/python3
    start_silent_peer
    start_redis
    await redis_says OK set cart full
    spawn redis-cli -s redis.socket migrate 127.0.0.1 "$port" cart 0 600000
    await grep -q asked "$peer_said"
    spawn redis-cli -s redis.socket get cart
    ask_why -p "$pid"
    expects "migrate|MIGRATE|\b$port\b"
}
scene stall 'Redis: MIGRATE to a node that does not answer blocks the event loop' migration_to_silent_node

consumers_of_empty_queues() {
    need redis-check-rdb redis-cli
    start_redis --appendonly yes
    local i
    for i in 1 2 3; do
        spawn redis-cli -s redis.socket blpop jobs 0
        spawn redis-cli -s redis.socket xread block 0 streams events '$'
    done
    spawn redis-cli -s redis.socket -r -1 -i 0.1 incr heartbeat >/dev/null
    await redis_says blocked_clients:6 info clients
    ask_why -p "$pid"
}
scene calm 'Redis: consumers block on empty queues while a heartbeat is logged' consumers_of_empty_queues

access_log_to_stopped_shipper() {
    need curl
    need_toolchain nginx
    mkfifo access.pipe
    spawn cat access.pipe >/dev/null
    local shipper=$spawned
    start_nginx "access_log $PWD/access.pipe; return 200;"
    kill -STOP "$shipper"
    await in_state T "$shipper"
    spawn curl -qs --noproxy '*' --unix-socket nginx.socket -A "$(printf '%03000d' 0)" 'http://localhost/[1-500]'
    await sleep_in pipe_write 1 "$worker"
    ask_why -p "$worker"
    expects 'access\.pipe|ngx_http_log'
    holders_are "$shipper"
}
scene stall 'nginx: the access log is a pipe whose reader is stopped' access_log_to_stopped_shipper

idle_keep_alive_clients() {
    need /usr/bin/python3
    need_toolchain nginx
    start_nginx 'return 200;'
    launch /usr/bin/python3 "$unseen/jobs.py" browse
    ask_why -p "$worker"
}
scene calm 'nginx: forty keep-alive clients have their answers and stay connected' idle_keep_alive_clients

throttled_flushes() {
    need db_bench
    spawn db_bench --db="$PWD/rocksdb" --benchmarks=fillrandom --threads=4 --num=10000000 --value_size=1000 \
        --compression_type=none --write_buffer_size=4000000 --rate_limiter_bytes_per_sec=50000 >rocksdb.log 2>&1
    pid=$spawned
    await grep -qs 'Stopping writes' rocksdb/LOG
    ask_why -p "$pid"
    expects '[Ww]rite.?[Ss]tall|DelayWrite|[Ff]lush|[Rr]ate.?[Ll]imit|memtable'
}
scene stall 'RocksDB: writes stop because a rate limit starves the flushes' throttled_flushes

# C, C++ and Rust

handler_takes_held_mutex() {
    need cc
    build daemon unseen/daemon.c -g
    launch ./daemon rotate
    await sleep_in futex 5
    ask_why -p "$pid"
    expects 'reopen_log|log_line'
    holders_are "$pid"
}
scene stall 'C: a signal handler wants the log mutex that its own thread holds' handler_takes_held_mutex

lock_inherited_by_agent() {
    need cc
    build daemon unseen/daemon.c -g
    ./daemon job
    local agent
    agent=$(cat agent)
    remember "$agent"
    launch ./daemon job
    await sleep_in lock 1
    ask_why -p "$pid"
    expects 'nightly\.lock'
    holders_are "$agent"
}
scene stall "C: a job waits for a file lock that the last run's child inherited" lock_inherited_by_agent

shipper_of_quiet_log() {
    need cc tail
    build daemon unseen/daemon.c -g
    echo 'first line' >app.log
    launch ./daemon ship
    await grep -q 'first line' "$said"
    remember "$(cat follower)"
    ask_why -p "$pid"
}
scene calm 'C: a shipper reads a quiet log from tail, while main joins it' shipper_of_quiet_log

pool_waits_for_itself() {
    need g++
    compiler=g++ build reports unseen/reports.cc -g
    launch ./reports
    await sleep_in futex 5
    ask_why -p "$pid"
    expects render_report
}
scene stall 'C++: all threads of a pool wait for futures that only the pool can fulfil' pool_waits_for_itself

launch_indexer() {
    need /usr/bin/rustc
    local name
    name=indexer-$(cat "$unseen/indexer.rs" <(/usr/bin/rustc -V) | cksum | cut -d ' ' -f 1)
    cached "$name" /usr/bin/rustc --edition 2021 -O -g "$unseen/indexer.rs" -o
    cp "$cache/$name" indexer
    launch ./indexer "$1"
}

guard_kept_across_send() {
    launch_indexer jam
    await sleep_in futex 2
    ask_why -p "$pid"
    expects publish_batch
    expects apply_changes
}
scene stall 'Rust: a sender keeps a mutex on a full channel, and the receiver wants it' guard_kept_across_send

workers_share_a_receiver() {
    launch_indexer rest
    await sleep_in futex 6
    ask_why -p "$pid"
}
scene calm 'Rust: idle workers queue for the mutex around their shared receiver' workers_share_a_receiver

# Java, Node and Python

launch_shop() {
    launch java -Xmx64m -XX:TieredStopAtLevel=1 "$unseen/Shop.java" "$@"
}

token_refresh_under_monitor() {
    need java javac /usr/bin/python3
    start_silent_peer
    launch_shop token "$port"
    await grep -q asked "$peer_said"
    ask_why -p "$pid"
    expects '[Mm]onitor|\b[Ll]ock|synchronized'
    expects "\b$port\b"
    forbids '^[^ ].*[Dd]eadlock'
}
scene stall 'Java: requests wait for a monitor whose owner reads from a silent server' token_refresh_under_monitor

dump_shows_both_initializers() {
    jstack "$pid" >threads.txt
    [ "$(grep -c 'waiting on the Class initialization monitor' threads.txt)" -ge 2 ]
}

classes_initialize_each_other() {
    need java javac jstack
    launch_shop classes
    await dump_shows_both_initializers
    ask_why threads.txt
    expects 'Settings|Metrics'
    expects '[Ii]nitiali[sz]|clinit|[Dd]eadlock'
}
scene stall 'Java: a dump has two runnable threads in a deadlock of class initializers' classes_initialize_each_other

service_without_requests() {
    need java javac
    launch_shop rest
    ask_why -p "$pid"
}
scene calm 'Java: a service has idle pools and timers, and main waits on a latch' service_without_requests

synchronous_command_hangs() {
    need node curl /usr/bin/python3
    start_silent_peer
    launch node "$unseen/service.js" hook "$port"
    adopt_children
    await grep -q asked "$peer_said"
    ask_why -p "$pid"
    expects "curl|\b$child\b|SyncProcessRunner|[Ss]pawnSync|child"
}
scene stall 'Node: the event loop stands in execFileSync while curl gets no answer' synchronous_command_hangs

workers_wait_on_atomics() {
    need node
    launch node "$unseen/service.js" rest
    ask_why -p "$pid"
}
scene calm 'Node: workers with no tasks rest in Atomics.wait' workers_wait_on_atomics

wait_before_reading() {
    need /usr/bin/python3 seq
    launch /usr/bin/python3 "$unseen/jobs.py" capture
    adopt_children
    await sleep_in pipe_write 1 "$child"
    ask_why -p "$pid"
    expects "\b(seq|$child)\b"
    expects pipe
}
scene stall 'Python: a parent waits for a child that has filled the pipe to it' wait_before_reading

sqlite_shell() {
    exec sqlite3 orders.db <>commands >replies
}

sqlite_left_in_transaction() {
    need /usr/bin/python3 sqlite3
    sqlite3 orders.db 'CREATE TABLE orders (id)'
    mkfifo commands
    spawn sqlite_shell
    echo "BEGIN; INSERT INTO orders VALUES (1); SELECT 'begun';" >commands
    await grep -qs begun replies
    launch /usr/bin/python3 "$unseen/jobs.py" record
    await sleep_in nanosleep 1
    ask_why -p "$pid"
    expects '\b[Ll]ock|[Bb]usy'
    expects 'orders\.db|[Ss][Qq][Ll]ite'
}
scene stall 'Python: a write to SQLite retries while a shell has a transaction open' sqlite_left_in_transaction

process_pool_without_work() {
    need /usr/bin/python3
    launch /usr/bin/python3 "$unseen/jobs.py" pool
    adopt_children
    local each targets=$pid
    while read -r each; do
        await in_state S "$each"
        targets+=,$each
    done <children
    ask_why -p "$targets"
}
scene calm "Python: idle workers of a process pool queue for their queue's lock" process_pool_without_work
