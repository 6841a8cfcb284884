# shellcheck shell=bash
# Debian's ClickHouse on loopback, from the folder in $clickhouse, and hosts to fill it. Needs harness.sh.
# shellcheck disable=SC2154,SC2034

# engine SQL [SHARD]: the answer, as text with tabs.
engine() {
    curl -sS --fail-with-body --noproxy '*' --data-binary "$1" "http://127.0.0.1:${ports[${2:-0} * 3]}/?database=${database:-default}"
}

shard_answers() {
    database=default engine 'SELECT 1' "$1" >/dev/null 2>&1
}

# start_shard 0|1: its id goes to ${shards[N]}.
start_shard() {
    LD_LIBRARY_PATH=$(echo "$clickhouse"/root/usr/lib/*-linux-gnu) spawn "$clickhouse/root/usr/sbin/clickhouse-server" \
        --config-file="$fleet_home/$1/config.xml" >"$fleet_home/$1/output" 2>&1
    shards[$1]=$spawned
    await shard_answers "$1"
}

# Each shard has three ports: HTTP, HTTPS and its own protocol. The user `dba` has the password in $password.
start_clickhouse() {
    fleet_home=$(mktemp -d "$PWD/clickhouse.XXXXXX") password='s3cr:et@/ pw'
    mapfile -t ports < <(free_ports 6)
    export no_proxy=127.0.0.1
    if [ -n "${PMP_TEST_CHDB:-}" ]; then
        spawn node "$tests/chdb.js" "${ports[0]}" "$fleet_home"
        await shard_answers 0
        return
    fi
    openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test -addext subjectAltName=IP:127.0.0.1 \
        -keyout "$fleet_home/key.pem" -out "$fleet_home/certificate.pem" 2>/dev/null
    local shard home rights='<networks><ip>127.0.0.1</ip></networks><profile>default</profile><quota>default</quota>'
    for shard in 0 1; do
        home=$fleet_home/$shard
        mkdir "$home"
        cat >"$home/config.xml" <<END
<yandex>
  <logger><level>warning</level><log>$home/log</log></logger>
  <listen_host>127.0.0.1</listen_host>
  <http_port>${ports[shard * 3]}</http_port>
  <https_port>${ports[shard * 3 + 1]}</https_port>
  <tcp_port>${ports[shard * 3 + 2]}</tcp_port>
  <openSSL><server>
    <certificateFile>$fleet_home/certificate.pem</certificateFile><privateKeyFile>$fleet_home/key.pem</privateKeyFile>
    <verificationMode>none</verificationMode>
  </server></openSSL>
  <path>$home/data/</path><tmp_path>$home/tmp/</tmp_path><timezone>UTC</timezone>
  <mark_cache_size>500000000</mark_cache_size>
  <remote_servers><two>
    <shard><replica><host>127.0.0.1</host><port>${ports[2]}</port></replica></shard>
    <shard><replica><host>127.0.0.1</host><port>${ports[5]}</port></replica></shard>
  </two><replicas><shard>
    <replica><host>127.0.0.1</host><port>${ports[2]}</port></replica>
    <replica><host>127.0.0.1</host><port>${ports[5]}</port></replica>
  </shard></replicas></remote_servers>
  <profiles><default></default><limited>
    <max_result_rows>20</max_result_rows><result_overflow_mode>break</result_overflow_mode><max_block_size>10</max_block_size>
  </limited></profiles>
  <quotas><default></default></quotas>
  <users>
    <default><password></password>$rights</default>
    <limited><password></password>${rights/profile>default/profile>limited}</limited>
    <dba><password>$password</password>$rights</dba>
  </users>
</yandex>
END
        start_shard "$shard"
    done
}

# new_fleet NAME: over both shards. Its URL is then in $url.
new_fleet() {
    database=$1 url=clickhouse://127.0.0.1:${ports[0]}/$1
    if [ -n "${PMP_TEST_CHDB:-}" ]; then
        "$PMP" init "$url"
    else
        "$PMP" init "clickhouse://127.0.0.1:${ports[3]}/$1" --cluster two -q && "$PMP" init "$url" --cluster two
    fi
}

merge_parts() {
    if [ -n "${PMP_TEST_CHDB:-}" ]; then
        engine 'OPTIMIZE TABLE runs FINAL'
    else
        engine 'OPTIMIZE TABLE runs_local FINAL' 0 && engine 'OPTIMIZE TABLE runs_local FINAL' 1
    fi
}

# as_host STORE COPY NAME NUMBER [SQL]: a copy of the store, as if another host had written it.
as_host() {
    sqlite3 "$1" ".backup $2"
    sqlite3 "$2" "INSERT OR IGNORE INTO string(text) VALUES('${3//\'/\'\'}');
        UPDATE run SET host = (SELECT id FROM string WHERE text = '${3//\'/\'\'}'), uid = random(), started = started + $4 * 1000; ${5:-}"
}
