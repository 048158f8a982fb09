#!/usr/bin/env bats
# Real servers, on sockets in a folder. Installing them starts them, so that takes
# scripts/install-deps --servers.
load helpers
load recording

setup() {
    require_perf_events
    PATH=$PATH:/usr/sbin:$(printf '%s:' /usr/lib/postgresql/*/bin)
    enter_public_folder
    as_user=() as_owner=()
    ((EUID != 0)) || as_user=(runuser -u nobody --)
}

teardown() {
    [[ ! -s ${public_folder-}/pid ]] || kill "$(head -n 1 "${public_folder-}/pid")" 2>/dev/null || :
    wait
    rm -rf "${public_folder-}"
}

# serve SOCKET COMMAND...
serve() {
    "${as_owner[@]}" collect -q -s on -i on -o run.er "${as_user[@]:${#as_owner[@]}}" "${@:2}" >log 2>&1 3>&- &
    for _ in {1..600}; do
        [[ -S $1 && -s pid ]] && return
        sleep 0.1
    done
    return 1
}

# stop SIGNAL FUNCTION
stop() {
    kill "-$1" "$(head -n 1 pid)"
    wait $!
    rm -f pid
    report
    assert_json '.overview | .complete, .proven_stacks >= 0.99 * .samples' report.json
    # shellcheck disable=SC2016 # this variable is jq's
    assert_json '.overview.totals.cpu as $all | [.functions[] | select(.name == "<Unsampled>").exclusive.cpu] | (add // 0) < 0.05 * $all' report.json
    assert_json ".functions | named(\"$2\").inclusive.cpu > 0" report.json
}

@test "PostgreSQL serves pgbench" {
    require_tool postgres pgbench
    "${as_user[@]}" initdb -D data -A trust -N >/dev/null
    serve .s.PGSQL.5432 postgres -D data -k "$PWD" -c listen_addresses= -c fsync=off -c external_pid_file="$PWD/pid"
    PGHOST=$PWD timeout 60 sh -c 'until pg_isready -q; do sleep 0.1; done'
    "${as_user[@]}" pgbench -h "$PWD" -q -i postgres
    # A backend can end with 32 ticks of system time unsampled. For four at 250 Hz, stop's 5% holds
    # that once the server has used 10 s.
    run -0 "${as_user[@]}" pgbench -h "$PWD" -c 4 -t 12500 postgres
    assert_contains "$output" 'processed: 50000/50000'
    stop INT PostgresMain
    analyzer -json -processes -programs -locks run.er >report.json
    assert_json 'any(.processes[]; .title == "postgres: walwriter"), (.programs | named("postgres").processes > 8),
        all(.locks[] | select(.kind == "semaphore"); .place == "shared")' report.json
}

# The CPU time of the server, its children and those that it has reaped, by /proc.
kernel_seconds() {
    local pid
    for pid in "$1" $(pgrep -P "$1"); do
        cat "/proc/$pid/stat"
    done | awk -v tick="$(getconf CLK_TCK)" '{ sum += $14 + $15 + $16 + $17 } END { print sum / tick }'
}

@test "-P on PostgreSQL's postmaster takes the whole server" {
    require_tool postgres pgbench
    "${as_user[@]}" initdb -D data -A trust -N >/dev/null
    "${as_user[@]}" postgres -D data -k "$PWD" -c listen_addresses= -c fsync=off -c autovacuum=off \
        -c external_pid_file="$PWD/pid" >log 2>&1 3>&- &
    PGHOST=$PWD timeout 60 sh -c 'until pg_isready -q; do sleep 0.1; done'
    "${as_user[@]}" pgbench -h "$PWD" -q -i postgres
    local server collector before after
    server=$(head -n 1 pid)
    is_idle() { ! pgrep -P "$server" -f '\[local\]' >/dev/null; }
    until is_idle; do sleep 0.1; done
    collect -O run.er -P "$server" 2>messages 3>&- &
    collector=$!
    timeout 60 sh -c 'until grep -q attached messages; do sleep 0.1; done'
    before=$(kernel_seconds "$server")
    "${as_user[@]}" pgbench -h "$PWD" -c 4 -t 1500 postgres
    until is_idle; do sleep 0.1; done
    after=$(kernel_seconds "$server")
    kill -INT "$collector"
    wait "$collector"
    analyzer -json -overview -processes -programs run.er >report.json
    assert_json ".overview.totals.cpu | near($after - $before; 0.05 * ($after - $before) + 0.1)" report.json
    assert_json 'any(.processes[]; .title == "postgres: checkpointer"),
        ([.processes[] | select(.title // "" | contains("[local]"))] | length >= 4),
        [.programs[] | select(.processes).name] == ["postgres"]' report.json
}

# The first screen names the sync of the write-ahead log, wherever that takes a noticeable time.
assert_names_wal_sync() {
    local screen idle='Checkpointer|BackgroundWriter|AutoVac|ApplyLauncher|PostmasterMain|secure_read'
    analyzer -json -blocked -overview run.er >report.json
    assert_json "all(.blocked[] | select(.cause | test(\"poll|select\")); .name | test(\"$idle\") | not)" report.json
    jq -e '.overview.totals | .["wall-blocked"] > 0.2 * .cpu' report.json >/dev/null ||
        skip "this file system syncs at once"
    screen=$(analyzer run.er)
    [[ ${screen%%Hot spots*} =~ (fdatasync|LWLockAcquireOrWait)[^$'\n']*XLog ]]
    [[ ! ${screen%%Hot spots*} =~ $idle ]]
}

# Rows are locked as seldom as the smallest scale allows.
load_postgres() {
    "${as_user[@]}" pgbench -h "$PWD" -N -c 4 -T 2 postgres
}

@test "with no option, PostgreSQL's first screen names the sync of its log and no idle helper" {
    require_tool postgres pgbench
    local server=(postgres -D data -k "$PWD" -c listen_addresses= -c autovacuum=off -c external_pid_file="$PWD/pid")
    "${as_user[@]}" initdb -D data -A trust -N >/dev/null
    collect -q -o run.er "${as_user[@]}" "${server[@]}" >log 2>&1 3>&- &
    PGHOST=$PWD timeout 60 sh -c 'until pg_isready -q; do sleep 0.1; done'
    "${as_user[@]}" pgbench -h "$PWD" -q -i postgres
    load_postgres
    kill -INT "$(head -n 1 pid)"
    wait $!
    assert_names_wal_sync

    require_perf_events
    "${as_user[@]}" "${server[@]}" >log 2>&1 3>&- &
    PGHOST=$PWD timeout 60 sh -c 'until pg_isready -q; do sleep 0.1; done'
    load_postgres 3>&- &
    collect -q -O run.er -t 2 -P "$(head -n 1 pid)"
    wait $!
    assert_names_wal_sync
}

@test "nginx serves files" {
    require_tool nginx curl
    {
        echo "daemon off; worker_processes 2; pid $PWD/pid; events {} http { access_log off;"
        printf '%s_temp_path temporary;\n' client_body proxy fastcgi uwsgi scgi
        echo "server { listen unix:$PWD/socket; root $PWD; } }"
    } >nginx.conf
    echo served >page
    serve socket nginx -e stderr -p "$PWD" -c nginx.conf
    (($(curl -s --noproxy '*' --unix-socket socket 'http://localhost/page?[1-40000]' | grep -c served) == 40000))
    stop QUIT ngx_http_core_run_phases
}

@test "redis serves, and saves in a child" {
    require_tool redis-server redis-benchmark
    as_owner=("${as_user[@]}") # so that root's run tries an ordinary user's collect too
    serve socket redis-server --port 0 --unixsocket socket --pidfile pid
    redis-benchmark -s socket -q -n 200000 -t incr >/dev/null
    [[ $(redis-cli -s socket get counter:__rand_int__) == 200000 ]]
    redis-cli -s socket bgsave
    until [[ $(redis-cli -s socket info persistence) == *rdb_bgsave_in_progress:0* ]]; do sleep 0.1; done
    [[ -s dump.rdb ]]
    stop TERM processCommand
    analyzer -json -blocked -threads run.er >report.json
    assert_json 'all(.blocked[]; .stack | test("aeApiPoll|background_thread") | not),
        all(.blocked[] | select(.cause == "<syscall:futex>"); .stack | test("pthread_cond") | not),
        ([.threads[] | select(.thread > 1 and .idle > 0.9 * .blocked)] | length >= 3)' report.json
}
