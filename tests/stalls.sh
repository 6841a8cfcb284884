# shellcheck shell=bash
# Plants stalls in a real server, which `serve` starts. The tests and the benchmark use it. Needs
# harness.sh and servers.sh.
# shellcheck disable=SC2154,SC2034

# serve mariadb|pool|mysql|postgres [OPTION...]: with tables t and u, and a disk that is slow while the file
# $slow_disk is there. The options that pick it out are then in the array `server`.
serve() {
    build slow_sync.so slow_sync.c -shared -fPIC
    slow_disk=$PWD/slow
    before_server=(env SLOW_SYNC="$slow_disk" LD_PRELOAD="$PWD/slow_sync.so")
    dialect=mysql
    case $1 in
    mariadb) start_mariadb --log-bin=log --binlog-checksum=NONE --server-id=1 --innodb-flush-log-at-trx-commit=1 --innodb-lock-wait-timeout=1000 "${@:2}" ;;
    pool) start_mariadb --innodb-flush-log-at-trx-commit=1 --innodb-lock-wait-timeout=1000 --thread-handling=pool-of-threads --thread-pool-size=16 "${@:2}" ;;
    mysql) start_mysql --innodb-lock-wait-timeout=1000 "${@:2}" ;;
    postgres) dialect=postgres && start_postgres -c fsync=on -c primary_conninfo=password=secret9 "${@:2}" ;;
    esac
    server_pid=$pid
    server=(-p "$pid")
    [ "$dialect" != postgres ] || server=(-b "$postgres_name")
    [ "$dialect" != mysql ] || sql 'CREATE DATABASE app'
    query "CREATE TABLE t (id int PRIMARY KEY, k int, s varchar(4000)); CREATE TABLE u (id int);
        INSERT INTO t VALUES (1, 1, 'a'), (2, 2, 'b'); INSERT INTO u VALUES (1)"
}

# The client, which reads statements from its input.
client() {
    if [ "$dialect" = mysql ]; then
        exec mariadb --no-defaults -S "$mariadb_home/socket" -u root -N --unbuffered --quick --comments app
    fi
    exec "$postgres_bin/psql" -X -qAt -v ON_ERROR_STOP=1
}

query() {
    (client) <<<"$1;"
}

# repeat STATEMENTS: a client that sends them again and again.
repeat() {
    client < <(yes "$1;")
}

client_on() {
    client <>"$1" >"$2" 2>&1
}

# connect: a client that stays connected. Its id, as the server numbers it, is then in $id.
connect() {
    local own='CONNECTION_ID()' pipe
    [ "$dialect" = mysql ] || own='pg_backend_pid()'
    clients=$((${clients:-0} + 1))
    mkfifo "client$clients"
    exec {pipe}<>"client$clients"
    : >"answers$clients"
    spawn client_on "client$clients" "answers$clients"
    echo "SELECT $own;" >&"$pipe"
    await test -s "answers$clients"
    id=$(cat "answers$clients")
    pipes[id]=$pipe answers[id]=answers$clients
}

# tell ID STATEMENTS: does not wait for them.
tell() {
    printf '%s;\n' "$2" >&"${pipes[$1]}"
}

# complete_in ID STATEMENTS
complete_in() {
    local mark=done$RANDOM$RANDOM
    tell "$1" "$2; SELECT '$mark'"
    await grep -q "$mark" "${answers[$1]}"
}

# The statement that the server itself lists for that connection.
statement_of() {
    if [ "$dialect" = mysql ]; then
        query "SELECT info FROM information_schema.processlist WHERE id = $1 AND info IS NOT NULL"
    else
        query "SELECT query FROM pg_stat_activity WHERE pid = $1 AND state = 'active'"
    fi
}

# Whether the server says that so many wait for a lock.
have_queued() {
    local count
    if [ "$dialect" = mysql ]; then
        count=$(query "SELECT COUNT(*) FROM information_schema.processlist WHERE state LIKE 'Waiting for % lock' OR state = 'User lock'")
        count=$((count + $(query "SHOW GLOBAL STATUS LIKE 'Innodb_row_lock_current_waits'" | cut -f 2)))
    else
        count=$(query "SELECT COUNT(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock'")
    fi
    [ "$count" -ge "$1" ]
}

# queue N STATEMENT: more connections that wait in it. Their ids are then in the array `waiters`.
queue() {
    local i
    waiters=()
    for ((i = 0; i < $1; i++)); do
        connect
        tell "$id" "$2"
        waiters+=("$id")
    done
    queued=$((${queued:-0} + $1))
    await have_queued "$queued"
}

# hold STATEMENTS: a new connection runs them, and then stays. Its id is in $holder.
hold() {
    connect
    holder=$id
    complete_in "$id" "$1"
}

# Ten transactions that have written to t, and hold nobody up.
open_innocents() {
    local row
    query "INSERT INTO t (id) VALUES $(printf '(%d), ' {101..109}) (110)"
    for row in {101..110}; do
        hold "BEGIN; UPDATE t SET k = 0 WHERE id = $row"
    done
}

# is_in_state CONNECTION STATE: of MariaDB or MySQL.
is_in_state() {
    [ "$(query "SELECT state FROM information_schema.processlist WHERE id = $1")" = "$2" ]
}

others() {
    if [ "$dialect" = mysql ]; then
        query "SELECT id FROM information_schema.processlist WHERE id <> CONNECTION_ID() AND db = 'app'"
    else
        query "SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid() AND backend_type = 'client backend'"
    fi
}

is_deserted() {
    [ -z "$(others)" ]
}

# Ends all connections, and so any stall.
calm_down() {
    local other
    rm -f "$slow_disk"
    for other in $(others); do
        if [ "$dialect" = mysql ]; then query "KILL $other"; else query "SELECT pg_terminate_backend($other)"; fi >/dev/null 2>&1 || true
    done
    await is_deserted
    queued=0
}

# serve_for_load mariadb|postgres: as `serve`, with the tables of sysbench or pgbench, and a connection
# $planter. The array `plantable` then has the stalls that `plant` knows there.
serve_for_load() {
    serve "$1"
    if [ "$1" = mariadb ]; then
        sql 'CREATE DATABASE sbtest'
        (sysbench_on oltp_read_write prepare) >/dev/null
        plantable=(row table disk global)
    else
        "$postgres_bin/pgbench" -q -i -s 4 >/dev/null 2>&1
        plantable=(row table disk)
    fi
    connect
    planter=$id
}

# add_load CLIENTS: they read and write. Its id is in $load.
add_load() {
    if [ "$dialect" = mysql ]; then
        spawn sysbench_on oltp_read_write --threads="$1" --rand-type=uniform --time=7200 run >sysbench.log 2>&1
        load=$spawned
        await grep -q 'Threads started' sysbench.log
    else
        load_postgres "$1"
    fi
}

# plant STALL SECONDS: holds the load up for so long. $cause then has what pmp why should say of it.
plant() {
    local statement ending=COMMIT
    case $dialect-$1 in
    mysql-row) statement='BEGIN; SELECT COUNT(c) FROM sbtest.sbtest1 FOR UPDATE' cause='row lock' ;;
    mysql-table) statement='LOCK TABLES sbtest.sbtest1 WRITE' ending='UNLOCK TABLES' cause='metadata lock' ;;
    mysql-global) statement='FLUSH TABLES WITH READ LOCK' ending='UNLOCK TABLES' cause='server-wide lock' ;;
    postgres-row) statement='BEGIN; SELECT bid FROM pgbench_branches FOR UPDATE' cause='row lock' ;;
    postgres-table) statement='BEGIN; LOCK TABLE pgbench_history' cause='table lock' ;;
    *-disk)
        cause='sync to the disk|log to be written'
        touch "$slow_disk" && sleep "$2" && rm "$slow_disk"
        return
        ;;
    esac
    complete_in "$planter" "$statement"
    sleep "$2"
    complete_in "$planter" "$ending"
}
