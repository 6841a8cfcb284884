# shellcheck shell=bash
# Real servers on scratch folders and Unix sockets. start_X leaves the server's id in $pid, and
# load_X keeps it busy until it is ended, with the client's id in $load. Needs harness.sh.
# shellcheck disable=SC2154,SC2034

# Words that come before a server's command.
before_server=()

sql() {
    mariadb --no-defaults -S "$mariadb_home/socket" -u root -N -e "$1"
}

mariadb_answers() {
    sql 'SELECT 1' >/dev/null 2>&1
}

# start_mariadb [OPTION...]
# shellcheck disable=SC2120
start_mariadb() {
    mariadb_home=$(mktemp -d "$PWD/mariadb.XXXXXX")
    mkdir "$mariadb_home/data"
    spawn "${before_server[@]}" mariadbd --no-defaults --user="$(id -un)" --datadir="$mariadb_home/data" \
        --socket="$mariadb_home/socket" --log-error="$mariadb_home/error.log" --skip-networking \
        --skip-grant-tables --max-connections=1000 --innodb-log-file-size=16M \
        --innodb-flush-log-at-trx-commit=2 --loose-innodb-buffer-pool-size-max=128M "$@" >/dev/null 2>&1
    pid=$spawned
    await mariadb_answers
}

# start_mysql [OPTION...]: the one in $toolchain. MariaDB's client and the functions here work on it.
start_mysql() {
    mariadb_home=$(mktemp -d "$PWD/mysql.XXXXXX")
    local common=("$toolchain/bin/mysqld" --no-defaults --user="$(id -un)" --datadir="$mariadb_home/data"
        --log-error="$mariadb_home/error.log" --innodb-redo-log-capacity=8M)
    "${common[@]}" --initialize-insecure --innodb-doublewrite=OFF --innodb-flush-method=nosync
    spawn "${before_server[@]}" "${common[@]}" --socket="$mariadb_home/socket" --skip-networking --mysqlx=OFF "$@"
    pid=$spawned
    await mariadb_answers
}

has_connections() {
    [ "$(sql "SELECT COUNT(*) FROM information_schema.processlist WHERE command = 'Sleep'")" -ge "$1" ]
}

# connect_idle N: connections that log in and then say nothing.
connect_idle() {
    local server=$pid
    target idle_clients "$mariadb_home/socket" "$1"
    pid=$server
    await has_connections "$1"
}

sysbench_on() {
    exec sysbench "$1" --db-driver=mysql --mysql-socket="$mariadb_home/socket" --mysql-user=root \
        --tables=2 --table-size=10000 "${@:2}"
}

# load_mariadb TEST [OPTION...]: its output goes to sysbench.log.
load_mariadb() {
    sql 'CREATE DATABASE sbtest'
    (sysbench_on "$1" prepare) >/dev/null
    spawn sysbench_on "$@" --time=7200 --report-interval=1 run >sysbench.log 2>&1
    load=$spawned
    await grep -q 'Threads started' sysbench.log
}

postgres_bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)

# start_postgres [OPTION...]
# shellcheck disable=SC2120
# The server refuses to be root. It runs under a name that no other server has.
start_postgres() {
    postgres_home=$(mktemp -d "$PWD/postgres.XXXXXX")
    [ "$EUID" != 0 ] || chown 65534:65534 "$postgres_home"
    "${plain_user[@]}" "$postgres_bin/initdb" -N -A trust -U postgres -D "$postgres_home/data" >/dev/null
    postgres_name=pg$BASHPID
    ln -s "$postgres_bin/postgres" "$postgres_home/$postgres_name"
    spawn "${plain_user[@]}" "${before_server[@]}" "$postgres_home/$postgres_name" -D "$postgres_home/data" \
        -k "$postgres_home" -h '' -N 150 -F -c dynamic_shared_memory_type=mmap "$@" >postgres.log 2>&1
    pid=$spawned
    export PGHOST=$postgres_home PGUSER=postgres PGDATABASE=postgres
    await "$postgres_bin/pg_isready" -q
    "$postgres_bin/pgbench" -i -q -s 2 2>/dev/null
}

# SIGKILL would leave its shared memory behind.
stop_postgres() {
    kill -QUIT "$pid"
    wait "$pid" || true
}

has_backends() {
    [ "$(pgrep -c -P "$pid" -f 'postgres postgres \[local\]')" -ge "$1" ]
}

# load_postgres CLIENTS: its output goes to pgbench.log. SIGALRM ends it with a report.
load_postgres() {
    spawn "$postgres_bin/pgbench" -n -c "$1" -T 7200 >pgbench.log 2>&1
    load=$spawned
    await has_backends "$1"
}

# start_redis [OPTION...]: redis-tools holds the server, under the name of a tool, and starts no service.
# shellcheck disable=SC2120
start_redis() {
    ln -sf "$(command -v redis-check-rdb)" redis-server
    spawn ./redis-server --port 0 --unixsocket "$PWD/redis.socket" --save '' "$@" >/dev/null
    pid=$spawned
    await test -S redis.socket
}

redis_is_busy() {
    [ "$(redis-cli -s redis.socket dbsize)" -gt 0 ]
}

load_redis() {
    spawn redis-benchmark -s redis.socket -l -q -r 10000 -n 20000 -P 8 \
        -t set,get,incr,sadd,hset,zadd,lrange_100 >/dev/null 2>&1
    load=$spawned
    await redis_is_busy
}

# start_nginx DIRECTIVES: the one in $toolchain, on nginx.socket. The only worker's id is in $worker.
start_nginx() {
    cat >nginx.conf <<END
daemon off; pid nginx.pid; user $(id -un) $(id -gn); thread_pool default threads=2; events {}
http {
    access_log off; client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .;
    scgi_temp_path .;
    server { listen unix:$PWD/nginx.socket; $1 }
}
END
    spawn "$toolchain/usr/sbin/nginx" -p "$PWD" -c nginx.conf -e nginx.log
    pid=$spawned
    await pgrep -P "$pid" -f 'worker process' >worker
    worker=$(cat worker)
    remember "$worker"
}

# db_bench is server and load in one.
start_rocksdb() {
    spawn db_bench --db="$PWD/rocksdb" --benchmarks=readrandomwriterandom --readwritepercent=50 \
        --threads=4 --num=200000 --duration=7200 --write_buffer_size=4000000 >rocksdb.log 2>&1
    pid=$spawned
    await grep -q 'finished' rocksdb.log
}

# start_loaded SERVER
start_loaded() {
    "start_$1"
    case $1 in
    mariadb) load_mariadb oltp_read_write --threads=8 ;;
    postgres) load_postgres 8 ;;
    redis) load_redis ;;
    esac
}
