# shellcheck shell=bash
# Real servers. Each holder is planted among ten innocent transactions on the same table.
# shellcheck disable=SC2154,SC2034

row_lock() {
    database "$1"
    open_innocents
    hold 'BEGIN; UPDATE t SET k = 5 WHERE id = 1'
    queue 6 'UPDATE t SET k = 6 WHERE id = 1'
    ask_why "${server[@]}"
    holders_are "$holder"
    expects '^6 of [67] .* a row lock on (app\.)?t\b'
    expects "to end it +(KILL |SELECT pg_terminate_backend\()$holder\b"
    forbids suspect
}
for kind in mariadb postgres; do
    scene stall "$kind: a row lock" row_lock "$kind"
done

two_holders() {
    database mariadb
    hold 'BEGIN; UPDATE t SET k = 5 WHERE id = 1'
    local first=$holder
    hold 'BEGIN; UPDATE u SET id = 7'
    queue 4 'UPDATE t SET k = 6 WHERE id = 1'
    queue 2 'DELETE FROM u'
    ask_why "${server[@]}"
    holders_are "$first" "$holder"
    expects '^4 of 6 .* on app\.t'
    expects '^2 of 6 .* on app\.u'
}
scene stall "mariadb: two stalls with two holders" two_holders

rolling_back() {
    database mariadb --innodb-buffer-pool-size=6M --innodb-flush-log-at-trx-commit=0 --skip-log-bin
    query 'CREATE TABLE big (id int PRIMARY KEY, a char(32), b char(32), KEY (a), KEY (b))'
    hold "BEGIN; UPDATE t SET k = 5 WHERE id = 1; INSERT INTO big SELECT seq, md5(seq), md5(-seq) FROM seq_1_to_120000"
    queue 3 'UPDATE t SET k = 6 WHERE id = 1'
    query "KILL $holder"
    why_rounds=(-n 12 -i 10ms)
    ask_why "${server[@]}"
    holders_are "$holder"
    expects 'rolls back'
    forbids KILL
}
scene stall "mariadb: a killed transaction that rolls back" rolling_back

global_lock() {
    database mariadb
    connect
    local writer=$id
    tell "$id" 'UPDATE t SET k = SLEEP(1000) WHERE id = 2'
    await is_in_state "$id" 'User sleep'
    queue 1 'FLUSH TABLES WITH READ LOCK'
    queue 3 'UPDATE u SET id = 3'
    ask_why "${server[@]}"
    holders_are "$writer"
    expects '^4 of 4 '
    forbids '^[13] of '
}
scene stall "mariadb: writers behind a waiting FLUSH TABLES WITH READ LOCK" global_lock

commit_four() {
    for _ in 1 2 3 4; do
        spawn repeat 'INSERT INTO u (id) VALUES (3)' >/dev/null 2>&1
    done
    await eval '[ "$(others | wc -l)" = 4 ]'
}

no_replica() {
    database mariadb
    query "SET GLOBAL rpl_semi_sync_master_enabled = ON, rpl_semi_sync_master_timeout = 1000000, rpl_semi_sync_master_wait_point = AFTER_SYNC"
    commit_four
    ask_why "${server[@]}"
    expects '^4 of 4 .* a semi-synchronous replica'
    forbids '^[0-9].*(disk|log to be written)'
}
scene stall "mariadb: AFTER_SYNC with no replica" no_replica

slow_log() {
    database mariadb "${@:2}"
    touch "$slow_disk"
    commit_four
    ask_why "${server[@]}"
    expects "^[0-9].* of the $1 log"
}
scene stall "mariadb: a slow binary log" slow_log binary --sync-binlog=1 --innodb-flush-log-at-trx-commit=0
scene stall "mariadb: a slow redo log" slow_log redo --skip-log-bin

pool_used_up() {
    database pool --thread-pool-size=1 --thread-pool-max-threads=3 --thread-pool-stall-limit=10
    local clients=0 sleepers=()
    for _ in 1 2 3 4 5 6 7 8; do
        connect
        sleepers+=("$id")
    done
    for id in "${sleepers[@]}"; do
        tell "$id" 'SELECT SLEEP(1000)'
    done
    await eval 'run "${server[@]}" -f folded && [ "$(total Item_func_sleep)" -ge 2 ]'
    ask_why "${server[@]}"
    expects 'unread +[56] requests.*pool'
}
scene stall "mariadb: every worker of the pool sleeps" pool_used_up

spilling_sort() {
    database mariadb
    query 'CREATE TABLE big AS SELECT seq, md5(seq) AS a FROM seq_1_to_200000'
    spawn repeat 'SET sort_buffer_size = 32768; SELECT a FROM big ORDER BY a LIMIT 199999, 1' >/dev/null
    await eval '[ -n "$(others)" ]'
    ask_why "${server[@]}"
    expects 'temporary files'
}
scene stall "mariadb: a sort that spills" spilling_sort

idle_connections() {
    database mariadb --max-connections=30
    open_innocents
    connect_idle 18
    ask_why "${server[@]}"
    expects '^28 connections'
    expects 'are of root@localhost'
    expects '^10 are idle in a transaction, the oldest'
    expects 'max_connections is 30'
}
scene calm "mariadb: idle sessions use up the connections" idle_connections

logins() {
    database mariadb
    spawn eval 'while :; do sql "SELECT 1"; done' >/dev/null 2>&1
    why_rounds=(-n 300 -i 5ms)
    ask_why "${server[@]}"
    expects 'new connections'
}
scene calm "mariadb: many short connections" logins

parallel_query() {
    database postgres
    query 'CREATE TABLE big AS SELECT generate_series(1, 20000) AS a'
    connect
    tell "$id" 'SET min_parallel_table_scan_size = 0; SET parallel_setup_cost = 0; SET jit = off;
        SELECT count(*) FROM big, generate_series(1, 100000) b WHERE a + b > 5'
    await eval 'pgrep -P "$server_pid" -f "parallel worker" >/dev/null'
    ask_why "${server[@]}"
    expects "pid $id, with parallel workers? [0-9, -]+ \(postgres@"
}
scene stall "postgres: a parallel query" parallel_query

# standby conflict|pause
standby() {
    database postgres
    local primary=$postgres_home home=$postgres_home/standby
    "${plain_user[@]}" "$postgres_bin/pg_basebackup" -N -R -c fast -D "$home"
    mkdir -m 777 "$primary/sockets"
    spawn "${plain_user[@]}" "$postgres_bin/postgres" -D "$home" -k "$primary/sockets" -h '' -N 150 -F \
        -c max_standby_streaming_delay=-1 -c dynamic_shared_memory_type=mmap >standby.log 2>&1
    standby_pid=$spawned
    trap 'pid=$standby_pid stop_postgres; pid=$server_pid stop_postgres; end_started' EXIT
    export PGHOST=$primary/sockets
    await "$postgres_bin/pg_isready" -q
    hold 'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT * FROM t'
    [ "$1" != pause ] || query 'SELECT pg_wal_replay_pause()'
    PGHOST=$primary query 'DELETE FROM t WHERE id = 1; VACUUM (TRUNCATE false) t; INSERT INTO u VALUES (5)'
    await eval '[ "$(query "SELECT count(*) FROM pg_stat_activity WHERE wait_event ~ '"'^Recovery(Pause|Conflict)'"'")" = 1 ]'
    ask_why -p "$standby_pid"
    expects '^1 of 1 .*replay'
    if [ "$1" = pause ]; then expects paused; else expects "suspect +pid $holder "; fi
}
scene stall "postgres: replay behind an old snapshot" standby conflict
scene stall "postgres: replay that is paused" standby pause

calm_database() {
    database "$1"
    open_innocents
    ask_why "${server[@]}"
}
scene calm "postgres: open transactions that hold nobody up" calm_database postgres
scene calm "pool: open transactions that hold nobody up" calm_database pool

redis_script() {
    need_full
    need redis-check-rdb redis-cli sqlite3
    start_redis --lua-time-limit 1
    spawn redis-cli -s redis.socket eval 'while true do end' 0 >/dev/null 2>&1
    await eval 'redis-cli -s redis.socket ping 2>&1 | grep -q BUSY'
    exits 0 -p "$pid" -o s.db
    exits 0 runs s.db@exe=redis-server
    ask_why -p "$pid"
    expects '^[0-9].* in (lua|eval)'
}
scene stall "Redis: an endless script" redis_script

redis_at_rest() {
    need_full
    need redis-check-rdb
    start_redis
    await all_in_state S
    ask_why -p "$pid"
}
scene calm "Redis: idle" redis_at_rest

silent_upstream() {
    need_full
    need_toolchain nginx
    need perl
    stuck silent_server
    local backend=$pid port
    port=$(told port)
    start_nginx "location / { proxy_pass http://127.0.0.1:$port; }"
    local master=$pid
    # shellcheck disable=SC2016
    [ "$1" = 0 ] || launch perl -MIO::Socket::UNIX -e '$| = 1; @s = map { IO::Socket::UNIX->new("nginx.socket") } 1 .. $ARGV[0];
        print $_ "GET / HTTP/1.0\r\n\r\n" for @s; print "ready\n"; sleep' "$1"
    why_rounds=(-n 50 -i 50ms)
    ask_why -p "$master"
    [ "$1" != 0 ] || return 0
    expects "TCP to 127.0.0.1:$port"
    expects "$1 requests unanswered"
    holders_are "$backend"
}
scene stall "nginx: an upstream that never answers" silent_upstream 100
scene calm "nginx: idle" silent_upstream 0
