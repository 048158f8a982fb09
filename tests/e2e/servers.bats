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
}
